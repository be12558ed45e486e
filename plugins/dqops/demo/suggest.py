"""A bare table gets its suggestions. One is accepted, and stops the next bad load."""

from contextlib import ExitStack

from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.demo.scene import Scene, Trigger
from dqops.quality.contracts.dispatch import run_now
from dqops.quality.suggest import export, queue
from dqops.quality.suggest.odcs_forms import describe_rule
from dqops.sql.names import Relation

SQL = queries("demo/suggest")

SHIPMENTS = Relation("depot", "shipments")


def prepare(ctx: Context, _: ExitStack) -> None:
    with ctx.warehouse.write() as tx:
        tx.execute(SQL["depot"])
    with (ctx.root / "dqops.yaml").open("a", encoding="utf-8") as settings:
        settings.write("\nsuggest:\n  embedding_model: null # the demo downloads nothing\n")


def dag_runs(ctx: Context, trigger: Trigger) -> None:
    # A run's conf may name only tables that the project declares.
    export.first_contract(ctx, {SHIPMENTS: ()}, ctx.root / "contracts" / "shipments.odcs.yaml", "demo")
    trigger("dqops_suggest", {"tables": [str(SHIPMENTS)]})
    pending = queue.list_suggestions(ctx, SHIPMENTS)
    sums = [each for each in pending if each.kind == "relation" and "charged" in each.columns]
    queue.accept(ctx, [each.id for each in sums if each.id], "demo")
    with ctx.warehouse.write() as tx:
        tx.execute(SQL["bad_load"])
    run_now(ctx, [str(SHIPMENTS)])


def tell(ctx: Context) -> list[str]:
    waiting = queue.list_suggestions(ctx, SHIPMENTS)
    lines = [f"{len(waiting)} suggested rules wait for {SHIPMENTS}, which had none."]
    lines += [
        f"  {describe_rule(suggestion.rule)}: true of all but {suggestion.failing_rows} rows, which are probably bugs."
        for suggestion in waiting
        if not suggestion.holds
    ]
    with ctx.warehouse.read() as tx:
        results = {row.check_id: row for row in tx.execute(SQL["verdict"])}
    for suggestion in queue.list_suggestions(ctx, SHIPMENTS, "accepted"):
        result = results[suggestion.rule["id"]]
        outcome = f"{result.status}, {result.failed_rows} rows"
        lines.append(f"  {describe_rule(suggestion.rule)}: accepted. After the next load: {outcome}.")
    return lines


SCENE = Scene("Suggested rules", prepare, tell, dag_runs)
