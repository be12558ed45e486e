"""SQL that a user wrote: its placeholders filled, its tables qualified, and nothing else in it changed."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import traverse_scope

from dqops.messages.errors import refusal
from dqops.quality.checks import rules
from dqops.quality.checks.model import Suite
from dqops.quality.checks.scope import Scope, existing
from dqops.sql.catalog import Column, Table
from dqops.sql.names import Relation, identifier, literal
from dqops.sql.user_sql import parse_query

OBJECT_NAMES = ("object", "table", "model")
COLUMN_NAMES = ("property", "column", "field")

_TOKEN = re.compile(
    r"""
      (?P<comment> --[^\n]* | /\*.*?\*/ )
    | (?P<quote>['"]) \$?\{ (?P<quoted>object|table|model|property|column|field|schema) \} (?P=quote) (?!(?P=quote))
    | \b[eE]'(?:[^'\\]|\\.|'')*' | '(?:[^']|'')*' | "(?:[^"]|"")*" | (?P<dollar>\$\w*\$).*?(?P=dollar)
    | (?:\$?\{schema\}\.)? \$?\{ (?P<name>[^{}]+) \}
    """,
    re.VERBOSE | re.DOTALL,
)
_COUNT_FROM = r"select\s+count\s*\(\s*[*1]\s*\)[\w\s]*?\sfrom\s+(.*)"
_SUBQUERY = r"\(\s*select\s[\w\s,*]+?\sfrom\s+(.*)\)[\w\s]*"
_TABLE_WHERE = r'(?:"(?:[^"]|"")*"|[\w.])+\s+where\b(.*)'


@dataclass(frozen=True)
class Condition:
    """`simple` conditions hold no subquery, so they can share a parallel scan."""

    sql: str
    simple: bool


def condition(text: str, scope: Scope, column: str | None = None) -> Condition:
    prefix = "select "
    vetted, tree = _vetted(prefix + _filled(text, scope, column, scope.table.sql), scope, keep_bare=None)
    if _clauses(tree) != {"expressions"} or len(tree.expressions) != 1:
        raise refusal("checks.not_an_expression")
    return Condition(vetted.removeprefix(prefix), simple=not tree.expressions[0].find(exp.Query))


def query(text: str, scope: Scope, column: str | None = None) -> str:
    """A query that stands on its own. Under a row filter, the object's name means the filtered rows."""
    if scope.row_filter is None:
        return _vetted(_filled(text, scope, column, scope.table.sql), scope, keep_bare=None)[0]
    name = scope.table.relation.name
    vetted, _ = _vetted(_filled(text, scope, column, identifier(name)), scope, keep_bare=name)
    filtered = f"{identifier(name)} as not materialized (select * from {scope.rows()})"
    return f"with {filtered} select * from ({vetted}) as _dq_query"


def counted_condition(text: str, scope: Scope, column: str | None) -> str | None:
    """The condition of a query that only counts the object's rows that meet it. Such a query can share the scan."""
    vetted, tree = _vetted(_filled(text, scope, column, scope.table.sql), scope, keep_bare=None)
    counted = re.fullmatch(_COUNT_FROM, vetted, re.IGNORECASE | re.DOTALL)
    # Under a row filter, the table's name may mean the filtered rows or, with its schema, all of them.
    if not counted or scope.row_filter is not None:
        return None
    source = counted[1]
    if _clauses(tree) == {"expressions", "from_"} and (inner := re.fullmatch(_SUBQUERY, source, re.I | re.DOTALL)):
        tree, source = tree.args["from_"].this.this, inner[1]
        if not all(name == "*" or name in scope.table.columns for name in getattr(tree, "named_selects", [""])):
            return None
    where = re.fullmatch(_TABLE_WHERE, source, re.IGNORECASE | re.DOTALL)
    if not where or _clauses(tree) != {"expressions", "from_", "where"} or tree.args["where"].find(exp.Query):
        return None
    table = tree.args["from_"].this
    return where[1].strip() if Relation(table.db, table.name) in _own_names(scope) else None


def _own_names(scope: Scope) -> tuple[Relation, ...]:
    return scope.table.relation, Relation("", scope.table.relation.name)


def vet(rule: rules.Expect | rules.Scalar | rules.FailingRows, objects: Collection[str]) -> None:
    """Raise the refusal that the rule would meet on any table, by trying it on imaginary ones."""
    relation = Relation("schema", "table")
    columns = {rule.column: Column(rule.column, "text", "text", bytewise=True)} if rule.column else {}
    table = Table(relation, columns, addressable=False, pages=None, primary_key=(), unique_keys=())
    scope = Scope(Suite(relation, (), objects=dict.fromkeys(objects, relation)), table, {relation: table})
    if isinstance(rule, rules.Expect):
        condition(rule.expression, scope, rule.column)
    else:
        query(rule.query, scope, rule.column)


def _filled(text: str, scope: Scope, column: str | None, own_table: str) -> str:
    def name_of(placeholder: str) -> str:
        if placeholder in COLUMN_NAMES and column is not None:
            return scope.table.column(column).name
        if placeholder in OBJECT_NAMES:
            return scope.table.relation.name
        if placeholder == "schema":
            return scope.table.relation.schema
        raise refusal("checks.unknown_placeholder", name=placeholder)

    def filled(token: re.Match[str]) -> str:
        if token["comment"]:
            return " "
        if token["quoted"]:
            return (literal if token["quote"] == "'" else identifier)(name_of(token["quoted"]))
        if token["name"] is None:
            return token[0]
        name = token["name"].strip()
        if name in OBJECT_NAMES or scope.suite.objects.get(name) == scope.suite.relation:
            return own_table
        if name in scope.suite.objects and name not in (*COLUMN_NAMES, "schema"):
            return existing(scope.tables, scope.suite.objects[name]).sql
        return identifier(name_of(name))

    return _TOKEN.sub(filled, text).strip().rstrip("; \t\r\n")


def _vetted(text: str, scope: Scope, keep_bare: str | None) -> tuple[str, exp.Query]:
    """Refuse what may not run, and write the schema before each bare table name, whatever the search path."""
    tree = normalize_identifiers(parse_query(text), dialect="postgres")
    starts = {
        table.this.meta["start"]
        for part in traverse_scope(tree)
        for table in part.tables
        if isinstance(table.this, exp.Identifier) and not table.db and table.name not in part.cte_sources
        if table.name != keep_bare and not table.name.startswith("pg_")
    }
    for start in sorted(starts, reverse=True):
        text = f"{text[:start]}{identifier(scope.table.relation.schema)}.{text[start:]}"
    return text, tree


def _clauses(tree: exp.Query) -> set[str]:
    return {name for name, clause in tree.args.items() if clause}
