"""See the loads and builds that are held, and publish one that is right after all."""

from typing import Any

import click

from dqops.cli._diffs import diff_document, diff_text, with_diff_options
from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import printable, table, truncate
from dqops.messages import Language
from dqops.quality.candidates.holds import Hold
from dqops.quality.diff.options import Options
from dqops.quality.profile.measure import Measures
from dqops.stages import holds
from dqops.stages.hold_diffs import diff_hold

REASON_WIDTH = 70

command = click.Group("hold")
hold_id = click.argument("hold_id", metavar="ID", type=int)


@command.command("list")
@click.option("--all", "everything", is_flag=True, help="Also those that have ended.")
@with_invocation
def list_waiting(cli: Invocation, everything: bool) -> None:
    """The holds that wait for good data or for a person."""
    ctx = cli.context()
    found = [_document(hold, ctx.settings.language) for hold in holds.list_holds(ctx, everything=everything)]
    rows = [
        (h["id"], h["resource"], f"{h['held_at']:%F %R}", h["status"], truncate(" ".join(h["reasons"]), REASON_WIDTH))
        for h in found
    ]
    cli.report({"holds": found}, table(("id", "resource", "held", "status", "reason"), rows, "Nothing is held."))


@command.command()
@hold_id
@with_invocation
def show(cli: Invocation, hold_id: int) -> None:
    """Why it is held, and each column of the candidate against what is served."""
    ctx = cli.context()
    hold, language = holds.get_hold(ctx, hold_id), ctx.settings.language
    document = _document(hold, language)
    sides = (hold.candidate, hold.served or Measures(0, {}))
    names = dict.fromkeys(name for side in sides for name in side.columns)
    rows = [(name, *_cells(sides[0], name), *_cells(sides[1], name)) for name in names]
    served = f"{hold.served.rows:,}" if hold.served else "none"
    by = f" by {hold.published_by}" if hold.published_by else ""
    lines = [
        f"Hold {hold.id} of {hold.resource_id}: {hold.status}{by}.",
        *document["reasons"],
        f"Rows: {hold.candidate.rows:,}, against {served} served.",
    ]
    columns = table(("column", "values", "total", "served values", "served total"), rows, "")
    hint = [f"To see the rows that differ: dqops hold diff {hold.id}"] if hold.status == "held" and hold.served else []
    cli.report(document, "\n".join([*map(printable, lines), columns, *hint]))


@command.command()
@hold_id
@with_invocation
@with_diff_options
def diff(cli: Invocation, hold_id: int, options: Options, samples: int | None) -> None:
    """The candidate's rows against those that are served. A is what is served, and B the candidate."""
    found = diff_hold(cli.context(), hold_id, options, samples=samples)
    cli.report(diff_document(found), diff_text(found, "served", "candidate"))


@command.command()
@hold_id
@with_invocation
def publish(cli: Invocation, hold_id: int) -> None:
    """Serve this very candidate. It is refused if newer data has come."""
    hold = holds.publish(cli.context(), cli.user, hold_id)
    text = f"Hold {hold.id} is published: {hold.resource_id} serves its {hold.candidate.rows:,} rows."
    cli.confirm(printable(text), id=hold.id, resource=hold.resource_id, status=hold.status)


def _document(hold: Hold, language: Language) -> dict[str, Any]:
    document = {name: getattr(hold, name) for name in ("id", "status", "held_at", "ended_at", "published_by")}
    reasons = [reason.text(language) for reason in hold.reasons]
    return document | {
        "resource": hold.resource_id,
        "reasons": reasons,
        "candidate": hold.candidate,
        "served": hold.served,
    }


def _cells(measures: Measures, name: str) -> tuple[str, str]:
    if (column := measures.columns.get(name)) is None:
        return "no column", ""
    return f"{column.filled:,}", "" if column.sum is None else f"{column.sum:,f}"
