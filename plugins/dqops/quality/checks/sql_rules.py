"""Prepare the SQL that a user wrote in a rule: fill its placeholders, validate it and add schemas to its tables."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import traverse_scope

from dqops.messages.errors import refusal
from dqops.quality.checks import rules
from dqops.quality.checks.model import Suite
from dqops.quality.checks.postgres_writer import PostgresWriter
from dqops.quality.checks.scope import Scope, require_table
from dqops.sql.catalog import Column, Table
from dqops.sql.engines.adapter import QuotedTable
from dqops.sql.names import Relation
from dqops.sql.user_sql import parse_query

OBJECT_NAMES = ("object", "table", "model")
COLUMN_NAMES = ("property", "column", "field")

_TOKEN = re.compile(
    r"""
      (?P<comment> --[^\n]* | /\*.*?\*/ )
    | (?P<quote>['"]) \$?\{ (?P<quoted>object|table|model|property|column|field|schema) \} (?P=quote) (?!(?P=quote))
    | \b[eE]'(?:[^'\\]|\\.|'')*' | '(?:[^']|'')*' | "(?:[^"]|"")*" | `[^`]*` | (?P<dollar>\$\w*\$).*?(?P=dollar)
    | (?:\$?\{schema\}\.)? \$?\{ (?P<name>[^{}]+) \}
    """,
    re.VERBOSE | re.DOTALL,
)
_COUNT_FROM = r"select\s+count\s*\(\s*[*1]\s*\)[\w\s]*?\sfrom\s+(.*)"
_SUBQUERY = r"\(\s*select\s[\w\s,*]+?\sfrom\s+(.*)\)[\w\s]*"
_TABLE_WHERE = r'(?:"(?:[^"]|"")*"|`[^`]*`|[\w.])+\s+where\b(.*)'


@dataclass(frozen=True)
class Condition:
    """A user's condition, ready to run. Only one without a subquery can share the table's parallel scan."""

    sql: str
    has_no_subquery: bool


@dataclass
class _MadeUpWriter(PostgresWriter):
    """Quotes names in a dialect. That is all that validating SQL needs, so it needs no engine."""

    dialect: str

    def identifier(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.dialect)


def compile_condition(text: str, scope: Scope, column: str | None = None) -> Condition:
    prefix = "select "
    sql, tree = _prepare(prefix + _fill_placeholders(text, scope, column, scope.table.sql), scope)
    if _list_clauses(tree) != {"expressions"} or len(tree.expressions) != 1:
        raise refusal("checks.not_an_expression")
    return Condition(sql.removeprefix(prefix), has_no_subquery=not tree.expressions[0].find(exp.Query))


def compile_query(text: str, scope: Scope, column: str | None = None) -> str:
    """Prepare a whole query. Under a row filter, the object's name stands for the filtered rows."""
    sql, _ = _prepare_query(text, scope, column)
    if scope.row_filter is None:
        return sql
    quoted = scope.writer.identifier(scope.table.relation.name)
    hint = " not materialized" if scope.writer.dialect == "postgres" else ""
    filtered = f"{quoted} as{hint} (select * from {scope.table.sql} where ({scope.row_filter}))"
    return f"with {filtered} select * from ({sql}) as _dq_query"


def find_count_filter(text: str, scope: Scope, column: str | None) -> str | None:
    """Return the WHERE condition if the query only counts the object's rows, so that it can share the scan."""
    sql, tree = _prepare_query(text, scope, column)
    if not (counted := re.fullmatch(_COUNT_FROM, sql, re.IGNORECASE | re.DOTALL)):
        return None
    source = counted[1]
    if _list_clauses(tree) == {"expressions", "from_"} and (inner := re.fullmatch(_SUBQUERY, source, re.I | re.DOTALL)):
        tree, source = tree.args["from_"].this.this, inner[1]
        if not all(name == "*" or name in scope.table.columns for name in getattr(tree, "named_selects", [""])):
            return None
    where = re.fullmatch(_TABLE_WHERE, source, re.IGNORECASE | re.DOTALL)
    if not where or _list_clauses(tree) != {"expressions", "from_", "where"} or tree.args["where"].find(exp.Query):
        return None
    table = tree.args["from_"].this
    # Under a row filter, the table's name with its schema means all of its rows, and the scan reads only some.
    own_names = [Relation("", scope.table.relation.name), *([] if scope.row_filter else [scope.table.relation])]
    return where[1].strip() if Relation(table.db, table.name) in own_names and not table.catalog else None


def validate_rule(rule: rules.SqlRule, objects: Collection[str], dialect: str = "postgres") -> None:
    """Validate a rule's SQL without a database, by compiling it for a made-up table. Raises a `Refusal`."""
    relation = Relation("schema", "table")
    table = make_up_table(relation, [rule.column] if rule.column else [])
    writer = _MadeUpWriter(dialect)
    name = f"{writer.identifier(relation.schema)}.{writer.identifier(relation.name)}"
    table = QuotedTable(**vars(table), sql=name, source=name)
    suite = Suite(relation, (), objects=dict.fromkeys(objects, relation))
    compile_rule(rule, Scope(suite, table, {relation: table}, writer=writer))


def compile_rule(rule: rules.SqlRule, scope: Scope) -> str:
    """Return the rule's SQL as a whole query."""
    if isinstance(rule, rules.Expect):
        return f"select {compile_condition(rule.expression, scope, rule.column).sql}"
    return compile_query(rule.query, scope, rule.column)


def make_up_table(relation: Relation, column_names: Iterable[str]) -> Table:
    columns = {name: Column(name, "text", "text", bytewise=True) for name in column_names}
    return Table(relation, columns, addressable=False, pages=None, primary_key=(), unique_keys=())


def _fill_placeholders(text: str, scope: Scope, column: str | None, own_table: str) -> str:
    identifier, literal = scope.writer.identifier, scope.writer.literal

    def resolve_name(placeholder: str) -> str:
        if placeholder in COLUMN_NAMES and column is not None:
            return scope.table.column(column).name
        if placeholder in OBJECT_NAMES:
            return scope.table.relation.name
        if placeholder == "schema":
            return scope.table.relation.schema
        raise refusal("checks.unknown_placeholder", name=placeholder)

    def fill_token(token: re.Match[str]) -> str:
        if token["comment"]:
            return " "
        if token["quoted"]:
            return (literal if token["quote"] == "'" else identifier)(resolve_name(token["quoted"]))
        if token["name"] is None:
            return token[0]
        name = token["name"].strip()
        if name in OBJECT_NAMES or scope.suite.objects.get(name) == scope.suite.relation:
            is_qualifier = scope.table.source != scope.table.sql and text.startswith(".", token.end())
            return identifier(scope.table.relation.name) if is_qualifier else own_table
        if name in scope.suite.objects and name not in (*COLUMN_NAMES, "schema"):
            return require_table(scope.tables, scope.suite.objects[name]).sql
        return identifier(resolve_name(name))

    return _TOKEN.sub(fill_token, text).strip().rstrip("; \t\r\n")


def _prepare_query(text: str, scope: Scope, column: str | None) -> tuple[str, exp.Query]:
    """Under a row filter the object keeps its bare name, which then stands for the filtered rows."""
    if scope.row_filter is None:
        return _prepare(_fill_placeholders(text, scope, column, scope.table.sql), scope)
    name = scope.table.relation.name
    return _prepare(_fill_placeholders(text, scope, column, scope.writer.identifier(name)), scope, keep_bare=name)


def _prepare(text: str, scope: Scope, keep_bare: str | None = None) -> tuple[str, exp.Query]:
    """Refuse SQL that may not run, and put the schema before each bare table name, so the search path has no effect."""
    tree = normalize_identifiers(parse_query(text, scope.writer.dialect), dialect=scope.writer.dialect)
    is_postgres = scope.writer.dialect == "postgres"
    keep_bare = keep_bare if is_postgres or keep_bare is None else keep_bare.lower()  # other engines ignore case
    starts = {
        table.this.meta["start"]
        for part in traverse_scope(tree)
        for table in part.tables
        if isinstance(table.this, exp.Identifier) and not table.db and table.name not in part.cte_sources
        if table.name != keep_bare and not (is_postgres and table.name.startswith("pg_"))
    }
    for start in sorted(starts, reverse=True):
        text = f"{text[:start]}{scope.writer.identifier(scope.table.relation.schema)}.{text[start:]}"
    return text, tree


def _list_clauses(tree: exp.Query) -> set[str]:
    return {name for name, clause in tree.args.items() if clause}
