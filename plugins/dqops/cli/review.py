"""See and triage the contract runs that need a person."""

import click

from dqops.cli._invocation import Invocation, invoked
from dqops.cli._results import result_text
from dqops.cli._text import printable, table
from dqops.quality.contracts.reviews import TRIAGE_STATES, Review, Triage, get_review, list_reviews, run_results, triage


@click.group("review")
def command() -> None:
    pass


@command.command("list")
@click.option("--assignee", metavar="OWNER", help="Only this owner's.")
@click.option("--all", "everything", is_flag=True, help="Also those decided or superseded.")
@invoked
def list_waiting(cli: Invocation, assignee: str | None, everything: bool) -> None:
    """The reviews that wait for a person."""
    reviews = list_reviews(cli.context(), assignee=assignee, everything=everything)
    header = ("id", "contract", "opened", "score", "failed", "errors", "assignee", "state")
    rows = [
        (
            each.id,
            each.contract_id,
            f"{each.opened_at:%F %R}",
            each.score,
            each.failed,
            each.errors,
            each.assignee,
            each.state,
        )
        for each in reviews
    ]
    cli.report({"reviews": reviews}, table(header, rows, "No review is waiting."))


@command.command("show")
@click.argument("review_id", type=int, metavar="ID")
@invoked
def show(cli: Invocation, review_id: int) -> None:
    """A review's failing checks, their rows, and the query that returns them all."""
    ctx = cli.context()
    review = get_review(ctx, review_id)
    results = run_results(ctx, review.run)
    lines = [_headline(review)]
    for each in results:
        reason = each.reason(ctx.settings.language)
        lines.append(result_text(each.status, each.severity, each.check_id, reason, each.column_name, each.samples))
        if each.query and each.status == "fail":
            lines.append(f"{'':9}{printable(each.query)};")
    checks = [vars(each) | {"message": each.reason(ctx.settings.language)} for each in results]
    cli.report({"review": review, "checks": checks}, "\n".join(lines))


@command.command("triage")
@click.argument("review_id", type=int, metavar="ID")
@click.argument("state", type=click.Choice(TRIAGE_STATES))
@click.option("--note", help="Why.")
@invoked
def decide(cli: Invocation, review_id: int, state: Triage, note: str | None) -> None:
    """Record your assessment of a run. It changes no rule."""
    review = triage(cli.context(), review_id, state, cli.user, note)
    cli.report({"review": review}, _headline(review))


def _headline(review: Review) -> str:
    decided = f" by {review.decided_by}" if review.decided_by else ""
    return printable(f"Review {review.id} of {review.contract_id}, score {review.score:g}: {review.state}{decided}.")
