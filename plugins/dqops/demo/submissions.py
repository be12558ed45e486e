"""A budget submission fails on three rows of one file. Its correction passes, with one cross-file warning."""

import csv
import io
import shutil
from contextlib import ExitStack

from dqops.core.context import Context
from dqops.demo.scene import Scene, Trigger
from dqops.submissions import desk, inbox, runner
from dqops.submissions.jobs import Submission
from dqops.submissions.summary import headline

CONTRACT = "budget"
USER = "demo"


def prepare(ctx: Context, _: ExitStack) -> None:
    """Submit the files twice, so that one failed submission is left to see beside the one that gets corrected."""
    shutil.copytree(ctx.root / inbox.FOLDER / CONTRACT, ctx.root / ctx.settings.submissions.inbox, dirs_exist_ok=True)
    for _copy in range(2):
        sent = desk.create_from_inbox(ctx, CONTRACT, {"accounts": "accounts.csv", "lines": "lines.csv"}, USER)
        runner.run(ctx, sent.id or 0)


def dag_runs(ctx: Context, trigger: Trigger) -> None:
    [latest] = desk.list_submissions(ctx, contract=CONTRACT, limit=1)
    trigger("dqops_submission", {"job_id": latest.id, "files": {"lines": "lines_corrected.csv"}})


def tell(ctx: Context) -> list[str]:
    corrected, failed = desk.list_submissions(ctx, contract=CONTRACT, limit=2)
    return [
        headline(failed),
        *_report_lines(ctx, failed, "lines_errors.csv"),
        f"With lines.csv corrected, only that file and the cross-file rules ran again. {headline(corrected)}",
        *_report_lines(ctx, corrected, "cross_warnings.csv"),
    ]


def _report_lines(ctx: Context, submission: Submission, name: str) -> list[str]:
    rows = csv.DictReader(io.StringIO(b"".join(desk.read_report(ctx, submission, name)).decode()))
    return [f"  {name}, row {row['Row Number']} ({row['Field Name']}): {row['Rule Message']}" for row in rows]


SCENE = Scene("A submission", prepare, tell, dag_runs)
