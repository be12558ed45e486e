"""Three marts that are wrong while every stored signal calls them healthy, beside one that is right and one blocked."""

from contextlib import ExitStack

from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.demo.scene import Scene
from dqops.loading.registry.register import loads_from_query, register
from dqops.marts.build import build_marts
from dqops.marts.guard import guard

SQL = queries("demo/marts")
MARTS = (
    "presupuesto_nacional_ejecutado",
    "presupuesto_consolidado",
    "mediaciones_prejudiciales",
    "poblacion_por_provincia",
    "pobreza_por_region",
)


def prepare(ctx: Context, _: ExitStack) -> None:
    with ctx.warehouse.write() as tx:
        tx.execute(SQL["tables"])
    register(ctx, loads_from_query(ctx, SQL["loads"]))
    build_marts(ctx, MARTS)
    with ctx.warehouse.write() as tx:
        tx.execute(SQL["as_found"])


def tell(ctx: Context) -> list[str]:
    lines = []
    for query in ("select * from mart.pobreza_por_region", "select * from mart.poblacion_por_provincia"):
        answer = guard(ctx.warehouse, query, ctx.settings)
        lines += [query, f"  allowed. {answer.notice}" if answer.allowed else f"  refused. {answer.reason}"]
    return lines


SCENE = Scene("The guard", prepare, tell)
