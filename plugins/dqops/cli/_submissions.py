"""Print a submission as the result of a command."""

from pathlib import Path

from dqops.cli._invocation import COULD_NOT_WORK, DATA_FAILED, Invocation
from dqops.cli._text import printable
from dqops.core.context import Context
from dqops.submissions import desk
from dqops.submissions.jobs import Submission
from dqops.submissions.summary import build_document, headline, job_lines

_EXIT_CODES = {"failed": DATA_FAILED, "incomplete": DATA_FAILED, "error": COULD_NOT_WORK}


def report(cli: Invocation, ctx: Context, submission: Submission, out: str | None, *, set_exit: bool = True) -> None:
    """Save the reports in `out`, print the result and, with `set_exit`, exit as its status says."""
    language = ctx.settings.language
    lines = [*job_lines(submission, language), "", headline(submission)]
    saved = []
    if out and cli.persist:
        saved = desk.save_reports(ctx, submission, out if out.startswith("s3://") else str(Path(out).absolute()))
        lines.append(f"The reports are in {out}.")
    elif out:
        lines.append("Dry run: no reports were written.")
    elif cli.persist and (submission.errors or submission.warnings):
        lines.append(f"For the reports: dqops submission show {submission.id} --out DIR")
    document = build_document(submission, language) | {"persist": cli.persist, "reports": saved}
    exit_code = _EXIT_CODES.get(submission.status, 0) if set_exit else 0
    cli.report(document, "\n".join(map(printable, lines)), exit_code=exit_code)
