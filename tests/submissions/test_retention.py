import io
import os
import time

import pytest

from dqops.messages.errors import DqopsError
from dqops.submissions import desk, inbox, runner

FAULTY = {"accounts": "accounts.csv", "lines": "lines.csv"}


@pytest.fixture
def age(db):
    query = "update dqops.submissions set updated_at = now() - make_interval(days => %s) where id = %s"
    return lambda submission, days: db.execute(query, [days, submission.id])


def sent(ctx, files, job_id=None):
    return runner.run(ctx, desk.create_from_inbox(ctx, "budget", files, "tester", job_id=job_id).id)


def test_old_reports_go_and_never_pass_for_clean_ones(project, ctx, budget, age, tmp_path):
    old, recent = sent(ctx, FAULTY), sent(ctx, FAULTY)
    sent(ctx, {"lines": "lines.csv"}, old.id)
    age(old, 91), age(recent, 89)
    store = project.root / ".dqops" / "reports"
    assert project.json("maintain", "reports", "--no-persist")["chores"] == {"reports": {"submissions": 1}}
    assert len(list(store.iterdir())) == 2
    assert [project.json("maintain", "reports")["chores"]["reports"]["submissions"] for _ in range(2)] == [1, 0]
    assert [folder.name for folder in store.iterdir()] == [recent.folder]

    shown = project.json("submission", "show", str(old.id), "--out", tmp_path / "out")
    assert (shown["status"], shown["errors"]) == ("failed", 3)
    assert "deleted after 90 days" in shown["jobs"][1]["notes"][0]
    assert not (tmp_path / "out" / "lines_errors.csv").exists()
    with pytest.raises(DqopsError, match="no report lines_errors"):
        desk.read_report(ctx, desk.get_submission(ctx, old.id), "lines_errors.csv")

    corrected = sent(ctx, {"lines": "lines_corrected.csv"}, old.id)
    assert corrected.status == "passed"
    assert b"X1" in b"".join(desk.read_report(ctx, corrected, "cross_warnings.csv"))


def test_uploads_go_only_when_asked_and_only_those_that_nothing_needs(project, ctx, budget, age):
    content = (budget / "lines.csv").read_bytes()
    names = {use: inbox.upload(ctx, use, io.BytesIO(content)) for use in ("old", "unused", "recent", "queued", "new")}
    age(sent(ctx, {"lines": names["old"]}), 40)
    sent(ctx, {"lines": names["recent"]})
    age(desk.create_from_inbox(ctx, "budget", {"lines": names["queued"]}, "tester"), 40)
    project.write(".dqops/inbox/uploads/mine/theirs", "a person's own")
    for path in budget.rglob("*"):
        if path.name != "new":
            os.utime(path, (time.time() - 40 * 86_400,) * 2)

    assert project.json("maintain", "uploads")["chores"]["uploads"] == {"files": 0}
    project.write("dqops.yaml", "submissions: {keep_uploads_days: 30}")
    assert project.json("maintain", "uploads", "--no-persist")["chores"]["uploads"] == {"files": 2}
    assert project.json("maintain", "uploads")["chores"]["uploads"] == {"files": 2}
    assert {path.name for path in budget.glob("uploads/*/*")} == {"recent", "queued", "new", "theirs"}
    assert (budget / "lines.csv").exists()
