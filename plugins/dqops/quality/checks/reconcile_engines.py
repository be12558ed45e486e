"""Reconcile counts and sums on any engine, or between two. Each totals its own side, and Python compares them."""

from collections.abc import Sequence
from contextlib import nullcontext
from datetime import UTC, date, datetime
from decimal import Context, Decimal

from sqlglot import exp

from dqops.messages.errors import DqopsError, Refusal, failure
from dqops.quality.checks import rules
from dqops.quality.checks.executor import Executor, build_scope
from dqops.quality.checks.model import Check, Result, Suite
from dqops.quality.checks.portable_writer import PortableWriter
from dqops.quality.checks.postgres_writer import POSTGRES
from dqops.quality.checks.reconcile import judge_groups, pair_columns, refuse_same_table
from dqops.quality.checks.scope import Scope
from dqops.quality.diff.groups import MAX_GROUPS, Group, Totals, require_numbers
from dqops.quality.diff.model import Comparison, Side
from dqops.quality.diff.options import EXACT_DIGITS
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.engines import Engine, QueryFailed
from dqops.sql.engines.adapter import Adapter
from dqops.sql.names import Relation

FLOAT_SUMS = "decimal(38, 18)"  # a sum of floats would depend on the order in which an engine adds them


def reconcile_engines(executor: Executor, scope: Scope, check: Check) -> Result:
    try:
        return _reconcile(executor, scope, check)
    except QueryFailed as error:
        return Result(check, "error", message=executor.explain_error(error, scope))
    except DqopsError as error:  # also another server that is down, which leaves this one's checks standing
        return Result(check, "error", message=error.message)


def _reconcile(executor: Executor, scope: Scope, check: Check) -> Result:
    rule, suite = check.rule, scope.suite
    assert isinstance(rule, rules.Reconcile)
    if rule.compare == "rows":
        raise failure("diff.not_here")
    partners = pair_columns(rule, scope.table)
    if rule.server is None:
        refuse_same_table(rule, suite)
    elif suite.open_server is None:
        raise failure("engines.no_server", server=rule.server)
    # If the other side is text, it is read like this one. What is added up is any number.
    own = {name: scope.table.column(name) for name in partners}
    families = {partners[name]: sorted(types.families(each.base, each.stored)) for name, each in own.items()}
    families |= {partners[name]: ["number"] for name in rule.options.columns}
    here = executor.engine, rule.find_other(suite.objects)
    with (
        suite.open_server(rule, families) if rule.server and suite.open_server else nullcontext(here) as (there, other)
    ):
        a, b = (
            _open_side(executor.engine, suite.relation, rule.options.where_a),
            _open_side(there, other, rule.options.where_b),
        )
        queries = (
            _write_totals(executor.engine, a, rule.by, rule.options.columns),
            _write_totals(
                there, b, [partners[name] for name in rule.by], [partners[name] for name in rule.options.columns]
            ),
        )
        sides = list(zip((executor.engine, there), (a, b), queries, strict=True))
        totals = [_measure(*side, len(rule.by), executor.timeout_seconds) for side in sides]
        shown = [engine.make_standalone(query) for engine, _, query in sides]
    comparison = Comparison(a, b, rule.options, frozenset(map(str.lower, suite.sensitive)), executor.samples)
    return judge_groups(check, rule, comparison, totals, shown)


def _open_side(engine: Engine, relation: Relation, where: str | None) -> Side:
    tables = engine.describe([relation])
    if relation not in tables:
        raise Refusal(engine.explain_missing(relation))
    writer = PortableWriter(engine) if isinstance(engine, Adapter) else POSTGRES
    return Side(tables[relation], build_scope(Suite(relation, (), row_filter=where), tables, writer).row_filter)


def _write_totals(engine: Engine, side: Side, by: Sequence[str], sums: Sequence[str]) -> str:
    """The query for one side's groups, counts and sums. A side without rows has no groups."""
    groups = [_group_by(side.table.column(name)) for name in by]
    totals = [exp.Sum(this=_make_exact(column)) for column in require_numbers(side, sums)]
    query = exp.select(*groups, "count(*)", *totals).having("count(*) > 0").group_by(*groups)
    query.set("from_", exp.From(this=exp.Var(this=side.rows)))
    return engine.render(query)


def _group_by(column: Column) -> exp.Expr:
    value = exp.column(column.name, quoted=True)
    if column.base in types.FLOAT:
        return _make_exact(column)
    return value if column.base in types.NUMBER | types.MOMENT else exp.cast(value, "text")


def _make_exact(column: Column) -> exp.Expr:
    value = exp.column(column.name, quoted=True)
    if column.base in types.FLOAT:
        return exp.cast(exp.cast(value, "text"), FLOAT_SUMS)
    return exp.cast(value, "decimal(38, 0)") if column.base in types.INTEGER else value


def _measure(engine: Engine, side: Side, query: str, width: int, timeout_seconds: int) -> dict[Group, Totals]:
    rows = engine.query(f"{query} limit {MAX_GROUPS + 1}", timeout_seconds).rows
    if len(rows) > MAX_GROUPS:
        raise failure("diff.too_many_groups", table=str(side.table.relation), limit=MAX_GROUPS)
    return {tuple(map(_name, row[:width])): Totals(row[width], tuple(map(_trim, row[width + 1 :]))) for row in rows}


def _name(value: Decimal | int | date | str | None) -> str | None:
    """Name a group alike on every engine: a number has no trailing zeros, and midnight is just its date."""
    if isinstance(value, Decimal):
        return f"{_trim(value):f}"
    if isinstance(value, datetime):
        return str(value.astimezone(UTC)) if value.tzinfo else str(value).removesuffix(" 00:00:00")
    return None if value is None else str(value)


def _trim(number: Decimal | None) -> Decimal | None:
    return None if number is None else number.normalize(Context(prec=EXACT_DIGITS))
