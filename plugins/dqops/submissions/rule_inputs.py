"""Find the files, tables and columns that a rule names. They decide when it can run and what its findings show."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dqops.messages import Message, message
from dqops.messages.errors import Refusal
from dqops.quality.checks import rules
from dqops.quality.checks.model import Suite
from dqops.quality.checks.scope import Scope
from dqops.quality.contracts.flags import column_name
from dqops.quality.contracts.model import ContractObject
from dqops.sql.names import Relation

_MADE_UP_SCHEMA = "_dq_home"


@dataclass(frozen=True)
class Mentions:
    columns: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)
    """The file that each of these table names stands for."""
    tables: tuple[str, ...] = ()
    """Other tables of the contract's schema, such as lists of codes."""
    fault: Message | None = None
    """Why the rule's SQL was refused. What it names is then unknown."""


def find_mentions(rule: rules.Rule, own: ContractObject, objects: Sequence[ContractObject]) -> Mentions:
    if isinstance(rule, rules.SqlRule):
        try:
            return _find_in_sql(rule, own, objects)
        except Refusal as refused:
            return Mentions(fault=refused.message)
    if isinstance(rule, rules.Reconcile):
        return Mentions(fault=message("diff.not_here"))
    parent = rule.parent if isinstance(rule, rules.Orphans) else None
    return Mentions(rules.columns_of(rule), {file.name: file.name for file in objects if file.relation == parent})


def _find_in_sql(rule: rules.SqlRule, own: ContractObject, objects: Sequence[ContractObject]) -> Mentions:
    """Compile the SQL for made-up tables, so that placeholders and bare names resolve as they will in a real run."""
    from sqlglot import exp  # a contract without SQL does not pay for the parser
    from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

    from dqops.quality.checks import sql_rules
    from dqops.sql.user_sql import parse_query

    relations = {declared.name: Relation(_MADE_UP_SCHEMA, declared.name) for declared in objects}
    tables = {}
    for declared in objects:
        relation = relations[declared.name]
        tables[relation] = sql_rules.make_up_table(relation, map(column_name, declared.element["properties"]))
    scope = Scope(Suite(relations[own.name], (), objects=relations), tables[relations[own.name]], tables)
    tree = normalize_identifiers(parse_query(sql_rules.compile_rule(rule, scope)), dialect="postgres")

    file_names = {name.lower(): file.name for file in objects for name in (file.relation.name, file.name)}
    table_names = sorted({table.name for table in tree.find_all(exp.Table) if table.db == _MADE_UP_SCHEMA})
    # PostgreSQL cuts a name to 63 bytes, as the staged columns were.
    used = [column.name.encode()[:63].decode(errors="ignore") for column in tree.find_all(exp.Column, bfs=False)]
    columns = dict.fromkeys(name for name in (rule.column, *used) if name in scope.table.columns)
    files = {name: file_names[name.lower()] for name in table_names if name.lower() in file_names}
    return Mentions(tuple(filter(None, columns)), files, tuple(name for name in table_names if name not in files))
