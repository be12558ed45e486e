"""The tracker: corrections, duplicates, killed workers, the inbox, dry runs and maintenance."""

import io
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from dqops.demo.submissions import SCENE
from dqops.messages.errors import DqopsError, Refusal
from dqops.quality.contracts.files import project_contracts
from dqops.submissions import desk, inbox, runner
from dqops.submissions.contract import lint

FAULTY = {"accounts": "accounts.csv", "lines": "lines.csv"}
CORRECT = {"accounts": "accounts.csv", "lines": "lines_corrected.csv"}
ALL_JOBS = ["accounts", "lines", "accounts+lines"]


@pytest.fixture
def send(ctx, budget):
    def create(files, **options):
        return desk.create_from_inbox(ctx, "budget", files, "tester", **options).id

    return create


def states(submission):
    return [job.state for job in submission.jobs]


def test_a_correction_reruns_only_its_file_and_what_reads_it(ctx, send, attempts, staging_tables):
    job_id = send(FAULTY)
    assert states(desk.get_submission(ctx, job_id)) == ["ready", "ready", "waiting"]
    first = runner.run(ctx, job_id)
    assert (first.status, first.errors, states(first)) == ("failed", 3, ["finished", "finished", "waiting"])

    assert send({"lines": "lines_corrected.csv"}, job_id=job_id) == job_id
    second = runner.run(ctx, job_id)
    assert (second.status, second.errors, second.warnings) == ("passed", 0, 1)
    assert attempts() == ["accounts", "lines", "lines", "accounts+lines"]
    assert second.jobs[0] == first.jobs[0]
    assert staging_tables() == {job.outcome.table for job in second.jobs[:2]}


def test_each_set_of_files_is_gated_and_rerun_on_its_own(contract, submit, attempts):
    child = [{"name": "id", "required": True, "relationships": [{"to": "a.id"}]}, {"name": "n"}]
    contract(a=[{"name": "id"}], b=child, c=child)
    sent = submit(a="id\nx\n", b="id,n\ny,1\n", c="id,n\n,1\n")
    assert (sent.states["a+b"], sent.states["a+c"]) == ("finished", "waiting")
    corrected = submit("--correct", sent["job_id"], c="id,n\nx,1\nz,1\n")
    assert attempts() == ["a", "b", "c", "a+b", "c", "a+c"]
    assert corrected.found("cross_errors") == [(2, "b.id.relationship"), (3, "c.id.relationship")]


def test_a_changed_contract_reruns_everything(contract, submit, attempts):
    contract(a=[{"name": "id"}, {"name": "n"}], b=[{"name": "id"}])
    sent = submit(a="id,n\n,1\n", b="id\nx\n")
    contract(a=[{"name": "id", "required": True}, {"name": "n"}], b=[{"name": "id"}])
    assert (sent["errors"], submit("--correct", sent["job_id"], b="id\ny\n")["errors"]) == (0, 1)
    assert attempts() == ["a", "b", "a", "b"]


def test_workers_that_start_together_leave_one_result(project, ctx, send, attempts):
    job_id = send(CORRECT)
    ids = [job_id, job_id, desk.get_submission(ctx, job_id).jobs[2].id]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(runner.run, [project.context() for _ in ids], ids))
    assert [each == results[0] for each in results] == [True] * 3
    assert (results[0].status, sorted(attempts())) == ("passed", sorted(ALL_JOBS))


def test_a_request_that_comes_twice_is_one_submission(ctx, send):
    assert send(FAULTY, request="run") == send(FAULTY, request="run") != send(FAULTY, request="other")


@pytest.fixture
def stalled(project, contract, db, dsn, ctx):
    """A submission whose rule waits for a lock that the test holds: its id, the lock's holder, and a wait for that."""
    db.execute("create table codes as select 'a' as code")
    query = "select row_number from {object} where code not in (select code from codes)"
    known = {"id": "KNOWN", "type": "custom", "engine": "dqops", "implementation": {"failing_rows": query}}
    contract(file={"properties": [{"name": "code"}], "quality": [known]})
    project.write(".dqops/inbox/bad.csv", "code\na\nb\n")
    project.write(".dqops/inbox/good.csv", "code\na\n")

    def until_waiting():
        deadline = time.monotonic() + 60
        while not db.execute("select 1 from pg_locks where relation = 'codes'::regclass and not granted").fetchone():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    with psycopg.connect(dsn) as holder:
        holder.execute("lock table codes")
        yield desk.create_from_inbox(ctx, "sample", {"file": "bad.csv"}, "tester").id, holder, until_waiting


def test_a_worker_killed_half_way_leaves_the_job_to_the_next(project, ctx, stalled, attempts, staging_tables):
    job_id, holder, until_waiting = stalled
    command = [sys.executable, "-m", "dqops", "--project", project.root, "--dsn", project.dsn, "submission", "run"]
    with subprocess.Popen([*command, str(job_id)]) as worker:
        until_waiting()
        worker.kill()
    holder.rollback()
    assert states(desk.get_submission(ctx, job_id)) == ["running"]

    result = runner.run(ctx, job_id)
    assert (result.errors, attempts(), staging_tables()) == (1, ["file"], {result.jobs[0].outcome.table})
    assert b"".join(desk.read_report(ctx, result, "file_errors.csv")).count(b"\n") == 2


def test_a_correction_voids_the_job_that_it_overtakes(project, ctx, stalled, attempts, staging_tables):
    job_id, holder, until_waiting = stalled
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(runner.run, project.context(), job_id)
        until_waiting()
        desk.create_from_inbox(ctx, None, {"file": "good.csv"}, "tester", job_id=job_id)
        holder.rollback()
    assert (running.result().status, attempts(), len(staging_tables())) == ("passed", ["file"], 1)


def test_a_fault_of_ours_fails_one_job_and_the_next_run_mends_it(ctx, send, budget):
    job_id = send(CORRECT)
    (budget / "accounts.csv").rename(budget / "away.csv")
    result = runner.run(ctx, job_id)
    assert (result.status, states(result)) == ("error", ["failed", "finished", "waiting"])
    (budget / "away.csv").rename(budget / "accounts.csv")
    assert runner.run(ctx, job_id).status == "passed"


@pytest.mark.parametrize("loss", ["drop table", "truncate"])
def test_staged_rows_that_were_lost_are_staged_again(ctx, db, send, loss):
    first = runner.run(ctx, send(FAULTY))
    db.execute(f"{loss} {first.jobs[0].outcome.table}")
    second = runner.run(ctx, send({"lines": "lines_corrected.csv"}, job_id=first.id))
    assert (second.status, second.warnings) == ("passed", 1)


def test_a_dry_run_gives_the_same_counts_and_leaves_no_trace(project, ctx, send, submit, budget):
    failed, ready = runner.run(ctx, send(FAULTY)).id, send(CORRECT)
    before = project.state(), sorted(project.root.parent.rglob("*"))
    files = {name: budget / file for name, file in CORRECT.items()}
    new = submit("--no-persist", contract="budget", **files)
    corrected = submit("--no-persist", "--correct", failed, contract="budget", lines=files["lines"])
    for result in (new, corrected, project.json("submission", "run", ready, "--no-persist")):
        assert (result["status"], result["warnings"]) == ("passed", 1)
    assert (project.state(), sorted(project.root.parent.rglob("*"))) == before


def test_outside_names_reach_only_the_inbox_and_the_projects_contracts(project, ctx, send, budget):
    secret = project.write("secret.csv", "line\n1\n")
    (budget / "link.csv").symlink_to(secret)
    for name in (str(secret), "../../secret.csv", "link.csv", f"{budget}/../../secret.csv", "s3://b/k", "a\0", ""):
        with pytest.raises(Refusal, match="not a file in the inbox"):
            send({"lines": name})
    with pytest.raises(DqopsError, match="the name of one contract"):
        desk.create_from_inbox(ctx, str(project.root / "submissions" / "budget.odcs.yaml"), FAULTY, "tester")
    assert desk.list_submissions(ctx) == []
    assert send({"lines": str(budget / "lines.csv")})


def test_what_the_board_does(project, ctx, send, budget, db):
    name = inbox.upload(ctx, "..\\..\\my lines.csv", io.BytesIO((budget / "lines.csv").read_bytes()))
    assert name.endswith("/my_lines.csv")
    job_id = send({"accounts": "accounts.csv", "lines": name})
    runner.run(ctx, job_id)
    later = send(CORRECT)

    [listed] = desk.list_submissions(ctx, contract="budget", before=later)
    counts = [(count.label, count.field, count.findings) for count in listed.jobs[1].outcome.counts]
    assert counts == [("type", "paid_on", 1), ("required", "payee", 1), ("L2", "amount, kind", 1)]
    assert b"F-1002" in b"".join(desk.read_report(ctx, listed, "lines_errors.csv"))
    with pytest.raises(DqopsError, match="has no report"):
        desk.read_report(ctx, listed, "../../dqops.yaml")
    assert [row.decided_by for row in db.execute("table dqops.decisions")] == ["tester", "tester"]
    assert [each["status"] for each in project.json("submission", "list")["submissions"]] == ["pending", "failed"]
    assert "not run X1" in project.cli("submission", "show", job_id).stdout


def test_an_upload_past_the_limit_is_refused(project):
    project.write("dqops.yaml", "intake: {max_file_mb: 1}")
    with pytest.raises(Refusal, match="larger than the limit"):
        inbox.upload(project.context(), "big.csv", io.BytesIO(b"x" * (2**20 + 1)))
    assert not (project.root / ".dqops").exists()


def test_maintenance_drops_old_staging_tables_and_nothing_else(project, ctx, db, dsn, send, staging_tables):
    old, recent = (runner.run(ctx, send(CORRECT)) for _ in range(2))
    db.execute("update dqops.submissions set updated_at = now() - interval '8 days' where id = %s", [old.id])
    db.execute("create table dqops_staging.someones ()")
    before = staging_tables()
    assert project.json("maintain", "--no-persist")["chores"]["staging_tables"]["dropped"] == 2
    assert staging_tables() == before

    with psycopg.connect(dsn) as reader:
        reader.execute(f"table {old.jobs[0].outcome.table}")
        assert project.json("maintain")["chores"]["staging_tables"] == {"dropped": 1, "in_use": 1, "kept": 2}
    project.json("maintain")
    assert staging_tables() == {"dqops_staging.someones", *(job.outcome.table for job in recent.jobs[:2])}
    assert b"X1" in b"".join(desk.read_report(ctx, old, "cross_warnings.csv"))


def test_the_demo_fails_a_submission_and_corrects_it(ctx, budget):
    def trigger(dag_id, conf):
        runner.run(ctx, desk.create_from_inbox(ctx, None, conf["files"], "tester", job_id=conf["job_id"]).id)

    SCENE.prepare(ctx, ExitStack())
    SCENE.dag_runs(ctx, trigger)
    told = SCENE.tell(ctx)
    assert told[0].endswith("failed, with 3 errors, 0 warnings.")
    assert told[4].endswith("passed, with 0 errors, 1 warning.")
    assert lint(ctx.root / "submissions" / "budget.odcs.yaml") == []
    assert project_contracts(ctx) == ([], {})
