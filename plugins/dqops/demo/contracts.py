"""A contract comes due, one of its checks fails, and its owner gets one review and one notice."""

from contextlib import ExitStack

from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.demo.scene import Scene, Trigger
from dqops.quality.contracts.reviews import list_reviews, run_results

SQL = queries("demo/contracts")


def prepare(ctx: Context, _: ExitStack) -> None:
    with ctx.warehouse.write() as tx:
        tx.execute(SQL["shop"])


def dag_runs(ctx: Context, trigger: Trigger) -> None:
    trigger("dqops_contracts")


def tell(ctx: Context) -> list[str]:
    lines = []
    for review in list_reviews(ctx):
        assignee = review.assignee or "anyone"
        lines.append(f"Review {review.id} of {review.contract_id}, score {review.score:g}, is for {assignee}.")
        for result in run_results(ctx, review.run):
            lines.append(f"  {result.check_id} ({result.severity}): {result.reason(ctx.settings.language)}")
            if result.samples:
                lines.append("    " + ", ".join(f"{name}={value}" for name, value in result.samples[0].items()))
    return lines


SCENE = Scene("A contract", prepare, tell, dag_runs)
