"""See and triage the contract runs that need a person."""

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._results import result_text
from dqops.cli._text import printable, table
from dqops.quality.contracts.reviews import TRIAGE_STATES, Review, Triage, get_review, list_reviews, run_results, triage

command = click.Group("review")


@command.command("list")
@click.option("--assignee", metavar="OWNER", help="Only this owner's.")
@click.option("--all", "everything", is_flag=True, help="Also those decided, closed or superseded.")
@with_invocation
def list_waiting(cli: Invocation, assignee: str | None, everything: bool) -> None:
    """The reviews that wait for a person."""
    reviews = list_reviews(cli.context(), assignee=assignee, everything=everything)
    header = ("id", "contract", "opened", "score", "failed", "errors", "assignee", "state")
    rows = [
        (r.id, r.contract_id, f"{r.opened_at:%F %R}", r.score, r.failed, r.errors, r.assignee, _describe_state(r))
        for r in reviews
    ]
    cli.report({"reviews": reviews}, table(header, rows, "No review is waiting."))


@command.command("show")
@click.argument("review_id", type=int, metavar="ID")
@with_invocation
def show(cli: Invocation, review_id: int) -> None:
    """A review's failing checks, their rows, and the query that returns them all."""
    ctx = cli.context()
    review = get_review(ctx, review_id)
    results = run_results(ctx, review.run)
    lines = [_headline(review), *map(printable, (review.note or "").splitlines())]
    for result in results:
        reason = result.reason(ctx.settings.language)
        lines.append(
            result_text(result.status, result.severity, result.check_id, reason, result.column_name, result.samples)
        )
        if result.query and result.status == "fail":
            lines.append(f"{'':9}{printable(result.query)};")
    checks = [vars(result) | {"message": result.reason(ctx.settings.language)} for result in results]
    cli.report({"review": review, "checks": checks}, "\n".join(lines))


@command.command("triage")
@click.argument("review_id", type=int, metavar="ID")
@click.argument("state", type=click.Choice(TRIAGE_STATES))
@click.option("--note", help="Why.")
@with_invocation
def decide(cli: Invocation, review_id: int, state: Triage, note: str | None) -> None:
    """Record your assessment of a run. It changes no rule."""
    review = triage(cli.context(), review_id, state, cli.user, note)
    cli.report({"review": review}, cli.mark_dry(_headline(review)))


def _headline(review: Review) -> str:
    decided = f" by {review.decided_by}" if review.decided_by else ""
    score = "" if review.score is None else f", score {review.score:g}"
    return printable(f"Review {review.id} of {review.contract_id}{score}: {_describe_state(review)}{decided}.")


def _describe_state(review: Review) -> str:
    return "superseded" if review.superseded and review.state == "pending" else review.state
