"""Which files, tables and columns a rule names. That decides when it can run, and what its findings show."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dqops.messages import Message
from dqops.messages.errors import Refusal
from dqops.quality.checks import rules
from dqops.quality.checks.model import Suite
from dqops.quality.checks.scope import Scope
from dqops.quality.contracts.flags import column_name
from dqops.quality.contracts.model import ContractObject
from dqops.sql.catalog import Column, Table
from dqops.sql.names import Relation

_HOME = "_dq_home"


@dataclass(frozen=True)
class Mentions:
    columns: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)
    """The file that each of these table names stands for."""
    tables: tuple[str, ...] = ()
    """Other tables of the contract's schema, such as lists of codes."""
    fault: Message | None = None
    """Why the rule's SQL may not run, so that what it names is unknown."""


def mentions(rule: rules.Rule, own: ContractObject, objects: Sequence[ContractObject]) -> Mentions:
    if isinstance(rule, rules.Expect | rules.Scalar | rules.FailingRows):
        try:
            return _in_sql(rule, own, objects)
        except Refusal as refused:
            return Mentions(fault=refused.message)
    parent = rule.parent if isinstance(rule, rules.Orphans) else None
    return Mentions(rules.columns_of(rule), {each.name: each.name for each in objects if each.relation == parent})


def _in_sql(
    rule: rules.Expect | rules.Scalar | rules.FailingRows, own: ContractObject, objects: Sequence[ContractObject]
) -> Mentions:
    """The engine fills in the SQL for imaginary tables, so placeholders and bare names mean what they will mean."""
    from sqlglot import exp  # a contract without SQL does not pay for the parser
    from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

    from dqops.quality.checks import sql_rules
    from dqops.sql.user_sql import parse_query

    relations = {each.name: Relation(_HOME, each.name) for each in objects}
    tables = {relations[each.name]: _imaginary(relations[each.name], each) for each in objects}
    scope = Scope(Suite(relations[own.name], (), objects=relations), tables[relations[own.name]], tables)
    if isinstance(rule, rules.Expect):
        text = f"select {sql_rules.condition(rule.expression, scope, rule.column).sql}"
    else:
        text = sql_rules.query(rule.query, scope, rule.column)
    tree = normalize_identifiers(parse_query(text), dialect="postgres")

    known = {name.lower(): each.name for each in objects for name in (each.relation.name, each.name)}
    named = sorted({table.name for table in tree.find_all(exp.Table) if table.db == _HOME})
    # PostgreSQL cuts a name to 63 bytes, as the staged columns were.
    used = [column.name.encode()[:63].decode(errors="ignore") for column in tree.find_all(exp.Column, bfs=False)]
    columns = dict.fromkeys(name for name in (rule.column, *used) if name in scope.table.columns)
    files = {name: known[name.lower()] for name in named if name.lower() in known}
    return Mentions(tuple(filter(None, columns)), files, tuple(name for name in named if name not in files))


def _imaginary(relation: Relation, declared: ContractObject) -> Table:
    names = map(column_name, declared.element["properties"])
    columns = {name: Column(name, "text", "text", bytewise=True) for name in names}
    return Table(relation, columns, addressable=False, pages=None, primary_key=(), unique_keys=())
