"""A shop's export comes with a hundredth of its rows. It is held, and its mart goes on serving yesterday's numbers."""

from contextlib import ExitStack
from random import Random

from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.demo.scene import Scene
from dqops.loading.ingestion import ingest_file
from dqops.marts.build import build_marts
from dqops.quality.candidates.holds import describe_hold, list_holds

SQL = queries("demo/holds")
SALES, EXPORT = "retail::sales", "retail_sales.csv"
STORES = ("Centro", "Norte", "Oeste", "Puerto")

SOURCES = f"""\
resources:
  - {{id: "{SALES}", location: {EXPORT}, types: {{amount: number}}}}
"""
MART = """\
id: sales_by_store
description: Sales of each store in the latest export.
sql: |
  select store, count(*) as sales, sum(amount) as amount
  from {{ live_table('retail::sales') }}
  group by store
"""


def prepare(ctx: Context, _: ExitStack) -> None:
    (ctx.root / "sources" / "retail.yaml").write_text(SOURCES, encoding="utf-8")
    (ctx.root / "marts" / "sales_by_store.yaml").write_text(MART, encoding="utf-8")
    for rows in (9_900, 10_000):  # the last two days
        _export(ctx, rows)
        ingest_file(ctx, SALES, EXPORT)
        build_marts(ctx, ["sales_by_store"])
    _export(ctx, rows=100)


def tell(ctx: Context) -> list[str]:
    with ctx.warehouse.read() as tx:
        holds = list_holds(tx, SALES)
        [served] = tx.execute(SQL["served"])
    return [
        *(f"Hold {hold.id} of {SALES}: {describe_hold(hold).text(ctx.settings.language)}" for hold in holds),
        f"mart.sales_by_store serves {served.sales:,} sales, worth {served.amount:,}.",
    ]


def _export(ctx: Context, rows: int) -> None:
    rng = Random(rows)
    sales = "".join(f"S-{number},{rng.choice(STORES)},{rng.uniform(5, 900):.2f}\n" for number in range(rows))
    (ctx.root / EXPORT).write_text(f"sale,store,amount\n{sales}", encoding="utf-8")


SCENE = Scene("A bad file is held", prepare, tell)
