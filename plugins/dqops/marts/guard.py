"""Decide whether a query may run, before it is sent: for a SQL sandbox, a chat, or a data API."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

import psycopg
from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from dqops.core.database import Warehouse
from dqops.core.queries import queries
from dqops.core.resources import name_of, resource_id
from dqops.messages import Message, message
from dqops.messages.errors import Refusal, describe
from dqops.quality.dbt.nodes import find_nodes
from dqops.settings import Settings
from dqops.sql.user_sql import MAX_LENGTH, RUNS_SQL, parse_query

log = logging.getLogger(__name__)
SQL = queries("marts/guard")
DEFAULTS = Settings.model_construct()


@dataclass(frozen=True)
class GuardResult:
    allowed: bool
    reason: str | None = None
    marts: Sequence[str] = ()
    """The marts that the query reaches."""
    notice: str | None = None
    """How old the data is, when it is old. A fact to show quietly beside the answer, not a warning."""


def guard(warehouse: Warehouse, query: str, settings: Settings = DEFAULTS, *, record: bool = False) -> GuardResult:
    """Refuse a query that reads a blocked mart, or that cannot be analysed well enough to rule that out.

    With `record`, an allowed query counts as traffic for what it reads.
    """
    try:
        tree = normalize_identifiers(parse_query(query), dialect="postgres")
    except Refusal as refused:
        return GuardResult(False, _explain_refusal(warehouse, query, refused.message, settings))
    tables = [table for table in tree.find_all(exp.Table) if table.name and not _is_cte(table)]
    params = {
        "schemas": [table.db or None for table in tables],
        "tables": [table.name for table in tables],
        "functions": _list_possible_functions(tree),
        "runs_sql": RUNS_SQL.pattern,
    }
    # The planner expects a recursion to reach thousands of objects, and would scan whole catalogs for them.
    with warehouse.read(enable_hashjoin="off", enable_mergejoin="off") as tx:
        reached = tx.execute(SQL["reached"], params).fetchall()
    marts = sorted({row.mart_id for row in reached if row.mart_id})
    if blocked := next((row for row in reached if row.blocked_by), None):
        block = _describe_block(blocked.mart_id, blocked.blocked_by, blocked.reason)
        return GuardResult(False, block.text(settings.language), marts)
    if opaque := next((message("marts.opaque", name=row.name) for row in reached if row.opaque), None):
        return GuardResult(False, _explain_refusal(warehouse, query, opaque, settings), marts)
    if record and warehouse.writable:
        with warehouse.write(synchronous_commit="off") as tx:
            of_dbt = find_nodes(tx, [resource_id("watch", row.name) for row in reached]) if settings.dbt else {}
            watched = {row.name for row in reached if row.schema_name in settings.watch} | set(map(name_of, of_dbt))
            tx.execute(SQL["record"], {"relations": list(watched | {f"mart.{mart}" for mart in marts})})
    return GuardResult(True, marts=marts, notice=data_age_notice(warehouse, marts, settings))


def data_age_notice(warehouse: Warehouse, marts: Sequence[str], settings: Settings = DEFAULTS) -> str | None:
    """Return a sentence on the oldest source behind these marts, if it is old. An error is only logged."""
    if not marts:
        return None
    try:
        with warehouse.read(statement_timeout="1s") as tx:
            oldest = tx.execute(SQL["oldest"], {"marts": list(marts), "days": settings.data_age_notice_days}).fetchone()
    except psycopg.Error as error:
        log.warning("The age of the data could not be read: %s", describe(error))
        return None
    return message("marts.data_age", **oldest._asdict()).text(settings.language) if oldest else None


def _describe_block(mart: str, blocked_by: str, reason: str) -> Message:
    if blocked_by == mart:
        return message("marts.blocked", mart=mart, reason=reason)
    return message("marts.blocked_upstream", mart=mart, upstream=blocked_by, reason=reason)


def _explain_refusal(warehouse: Warehouse, query: str, objection: Message, settings: Settings) -> str:
    """Say why a query cannot be analysed. If its text mentions a blocked mart, add the reason for that block."""
    words = set(re.findall(r"\w[\w-]*", query[:MAX_LENGTH].lower()))
    with warehouse.read() as tx:
        blocked = [row for row in tx.execute(SQL["blocked"]) if row.mart_id.lower() in words]
    blocks = [_describe_block(row.mart_id, row.blocked_by, row.reason) for row in blocked[:1]]
    return " ".join(reason.text(settings.language) for reason in (objection, *blocks))


def _is_cte(table: exp.Table) -> bool:
    """Whether a table name refers to a CTE. In a WITH that is not recursive, a CTE sees only those before it."""
    inner: exp.Expr = table
    while not table.db and (outer := inner.parent):
        if isinstance(outer, exp.With):
            visible = outer.expressions if outer.recursive else outer.expressions[: inner.index]
        else:
            visible = outer.ctes if isinstance(outer, exp.Query) and not isinstance(inner, exp.With) else []
        if any(cte.alias == table.name for cte in visible):
            return True
        inner = outer
    return False


def _list_possible_functions(tree: exp.Expr) -> list[str]:
    """List every name in the query, because even `row.f` can call a function."""
    names = {node.name for node in tree.find_all(exp.Identifier, exp.Anonymous)}
    names |= {name for function in tree.find_all(exp.Func) for name in function.sql_names()}
    return list(names | {name.lower() for name in names})
