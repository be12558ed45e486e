"""Gather what the audit's checks need from the catalogs, in a fixed number of statements."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, reason_of
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.marts.definition import mart_paths
from dqops.marts.input_functions import list_replaced, read_functions
from dqops.marts.numbers.expressions import shorten
from dqops.marts.resolve import AUTHORED, CLOSING
from dqops.marts.sources import STORE
from dqops.messages.errors import Refusal
from dqops.sql.names import Relation
from dqops.sql.user_sql import parse_query

SQL = queries("marts/audit/facts")


@dataclass(frozen=True)
class MartColumn:
    name: str
    type: str | None
    type_oid: int | None
    is_text: bool = False
    description: str | None = None
    values: Sequence[str] | None = None
    """A few values of a text column, from the planner's statistics. They must not reach a message."""


@dataclass(frozen=True)
class MartFacts:
    """What the catalogs say about a mart, or about a relation in a watched schema."""

    resource_id: str
    name: str
    quoted_name: str = ""
    """Of a relation, as SQL names it."""
    watched: bool = False
    is_raw: bool = False
    """A dbt source, which its staging model is there to cast."""
    exists: bool = False
    busy: bool = False
    columns: Sequence[MartColumn] = ()
    estimated_rows: int | None = None
    """The planner's figure. None means never analysed, which is not zero."""
    sql: str | None = None
    lacks_sql: bool = False
    """A dbt model whose present code has not been compiled."""
    built: bool = False
    stored_rows: int | None = None
    last_status: str | None = None
    blocked: bool = False
    has_file: bool = True
    canonical_columns: Sequence[MartColumn] = ()
    coverage: Sequence[tuple[int, int]] = ()
    """Kept and candidate tables, for each macro that recorded them."""
    sources: int = 0
    source_rows: int | None = None
    changed_sources: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The sources that are `lost` or `superseded`."""


def gather_facts(ctx: Context) -> list[MartFacts]:
    files = {path.stem for path in mart_paths(ctx.root)}
    with ctx.warehouse.read(transaction_isolation="repeatable read") as tx:
        relations = _read_relations(tx, ctx.settings.watch)
        marts = list(_read_marts(tx, relations, files))
    undeclared = [MartFacts(resource_id("mart", name), name) for name in sorted(files - {mart.name for mart in marts})]
    return marts + undeclared + [relation for relation in relations.values() if relation.watched]


def find_missing_schemas(ctx: Context) -> list[str]:
    with ctx.warehouse.read() as tx:
        return [row.name for row in tx.execute(SQL["missing_schemas"], {"watch": list(ctx.settings.watch)})]


def count_traffic(ctx: Context) -> tuple[Counter[str], str | None]:
    """Count thirty days of queries by resource. The second value is the error, if they could not be read."""
    hits: Counter[str] = Counter()
    try:
        if ctx.settings.traffic_sql:
            parse_query(ctx.settings.traffic_sql)
        with ctx.warehouse.read(statement_timeout="60s") as tx:
            for relation, count in tx.execute(ctx.settings.traffic_sql or SQL["traffic"], binary=True):
                name = str(relation).removeprefix("mart.")
                hits[resource_id("watch" if "." in name else "mart", name)] += int(count or 0)
    except psycopg.Error as error:
        return hits, reason_of(error)
    except Refusal as refused:
        return hits, str(refused)
    except (TypeError, ValueError):
        return hits, "traffic_sql must return two columns: a mart id or schema.relation, and a count"
    return hits, None


def _read_marts(tx: Tx, relations: Mapping[Relation, MartFacts], files: Collection[str]) -> Iterator[MartFacts]:
    functions = read_functions(tx)
    for row in tx.execute(SQL["marts"], {"authored": AUTHORED}):
        replaced = [f"{name}()" for name in list_replaced(row.functions or {}, functions)]
        view, table = relations.get(Relation("mart", row.mart_id)), relations.get(Relation(STORE, row.mart_id))
        declared = [MartColumn(*column) for column in row.canonical_columns]
        yield MartFacts(
            resource_id("mart", row.mart_id),
            row.mart_id,
            exists=view is not None,
            busy=any(relation.busy for relation in (view, table) if relation),
            columns=_join_columns(view.columns, table.columns if table else (), declared) if view else (),
            estimated_rows=table.estimated_rows if table else None,
            sql=row.sql and shorten(row.sql.removesuffix(CLOSING)),
            built=row.built,
            stored_rows=row.last_row_count,
            last_status=row.last_refresh_status,
            blocked=row.blocked,
            has_file=row.mart_id in files,
            canonical_columns=declared,
            coverage=[(kept, candidates) for kept, candidates in row.coverage],
            sources=row.sources + len(replaced),
            source_rows=row.source_rows,
            changed_sources={"lost": row.lost or (), "superseded": [*(row.superseded or ()), *replaced]},
        )


def _join_columns(
    served: Sequence[MartColumn], stored: Sequence[MartColumn], declared: Sequence[MartColumn]
) -> list[MartColumn]:
    """Give the view's columns the statistics of the table behind it, and the descriptions in the mart's file."""
    values = {column.name: column.values for column in stored}
    descriptions = {column.name: column.description for column in declared}
    return [
        replace(each, values=values.get(each.name), description=descriptions.get(each.name) or each.description)
        for each in served
    ]


def _read_relations(tx: Tx, watch: Sequence[str]) -> dict[Relation, MartFacts]:
    """Read the watched relations, and also the view and the table of each mart."""
    return {
        Relation(row.schema_name, row.name): MartFacts(
            resource_id("watch", f"{row.schema_name}.{row.name}"),
            f"{row.schema_name}.{row.name}",
            quoted_name=Relation(row.schema_name, row.name).sql,
            watched=row.watched,
            is_raw=row.is_raw,
            exists=True,
            busy=row.busy or (row.aggregates and row.sql is None),
            columns=[MartColumn(*column) for column in row.columns],
            estimated_rows=row.estimated_rows,
            sql=row.sql,
            lacks_sql=row.lacks_sql,
            built=row.populated,
            # A table with a primary key belongs to an application, and may well be empty. Others were built by a query.
            stored_rows=None if row.has_primary_key else row.estimated_rows,
        )
        for row in tx.execute(SQL["relations"], {"watch": list(watch)})
    }
