"""Follow the argument of each `to_numeric` through subqueries, CTEs and unions, to the columns that it comes from."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope
from sqlglot.schema import MappingSchema

from dqops.core.database import Tx
from dqops.files.reader.notation import CURRENCY
from dqops.marts.resolve import Stack
from dqops.marts.sources import SourceTable, read_columns
from dqops.marts.template import MartTemplate
from dqops.messages.errors import Refusal
from dqops.sql.user_sql import parse_query

DEFAULT_SCHEMA = "public"
_SIGNS = re.compile(f"(?:{CURRENCY}|[% ])+")


class Origin(NamedTuple):
    table: SourceTable
    column: str
    stack: Stack | None
    """None for a table that the SQL names itself."""
    removed: str = ""
    """The signs that are taken out of its values on their way, such as `$`."""
    is_computed: bool = False
    """It is only an input of an expression, which may do anything to its marks."""


def find_origins(tx: Tx, template: MartTemplate, stacks: Sequence[Stack]) -> dict[str, list[Origin | None]]:
    """Return the origins of each call, by its function. None is for values that are computed or cannot be followed."""
    origins: dict[str, list[Origin | None]] = defaultdict(list)
    by_name = {stack.macro.relation: stack for stack in stacks}
    try:
        query = normalize_identifiers(parse_query(template.text), dialect="postgres")
        for scope in traverse_scope(_qualify(tx, query, by_name)):
            for call in scope.find_all(exp.Anonymous):
                if any(call.name == number.function for number in template.numbers):
                    origins[call.name] += _follow(call.expressions[0], scope, by_name, set())
    except (Refusal, SqlglotError):  # PostgreSQL may still run it
        return {number.function: [None] for number in template.numbers}
    return origins


def _qualify(tx: Tx, query: exp.Query, stacks: dict[str, Stack]) -> exp.Expr:
    """Expand each `*`, and give each column its table."""
    named = {SourceTable("", table.db or DEFAULT_SCHEMA, table.name) for table in query.find_all(exp.Table)}
    schemas: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for table, names in read_columns(tx, list(named)).items():
        schemas[table.schema_name][table.table_name] = dict.fromkeys(names, "text")
    for name, stack in stacks.items():
        schemas[DEFAULT_SCHEMA][name] = dict.fromkeys(filter(None, (*stack.names, stack.macro.source_marker)), "text")
    schema = MappingSchema(dict(schemas), dialect="postgres", normalize=False)
    return qualify(
        query,
        dialect="postgres",
        db=DEFAULT_SCHEMA,
        schema=schema,
        expand_alias_refs=False,
        validate_qualify_columns=False,
    )


def _follow(value: exp.Expr, scope: Scope, stacks: dict[str, Stack], seen: set[int]) -> Iterator[Origin | None]:
    value = value.unalias().unnest()
    if id(value) in seen or isinstance(value, exp.Null):
        return
    seen.add(id(value))
    if not isinstance(value, exp.Column):
        yield from _follow_expression(value, scope, stacks, seen)
        return
    match scope.sources.get(value.table):
        case exp.Table() as table if table.alias_column_names or not table.name:
            yield None
        case exp.Table() as table if stack := stacks.get(table.name):
            yield from (
                Origin(each, own, stack) for each in stack.tables if (own := stack.find_columns(each).get(value.name))
            )
        case exp.Table() as table:
            yield Origin(SourceTable("", table.db, table.name), value.name, None)
        case Scope(expression=exp.Query() as inner) as source if value.name in inner.named_selects:
            position = inner.named_selects.index(value.name)
            for branch in _list_branches(source):
                select = branch.expression
                if isinstance(select, exp.Select) and not select.is_star and position < len(select.selects):
                    yield from _follow(select.selects[position], branch, stacks, seen)
                else:
                    yield None
        case _:
            yield None


def _follow_expression(
    value: exp.Expr, scope: Scope, stacks: dict[str, Stack], seen: set[int]
) -> Iterator[Origin | None]:
    if passed := _find_passed_on(value):
        choices, removed = passed
        for origin in (origin for choice in choices for origin in _follow(choice, scope, stacks, seen)):
            yield origin and origin._replace(removed=origin.removed + removed)
        return
    yield None
    for column in value.find_all(exp.Column):
        origins = _follow(column, scope, stacks, set(seen))
        yield from (origin._replace(is_computed=True) for origin in origins if origin)


def _find_passed_on(value: exp.Expr) -> tuple[list[exp.Expr], str] | None:
    """The values that an expression passes on with their digits and marks untouched, and the signs that it removes."""
    match value, value.args:
        case exp.Coalesce() | exp.Nullif(), _:
            return [value.this, *value.expressions], ""
        case exp.Case(), {"ifs": ifs}:
            return [*(each.args["true"] for each in ifs), value.args.get("default") or exp.Null()], ""
        case exp.Trim(), _ if not value.expression:
            return [value.this], ""
        case (
            (exp.Trim(), {"expression": exp.Literal(this=signs)})
            | (exp.Translate(), {"from_": exp.Literal(this=signs), "to": exp.Literal(this="")})
            | (exp.Replace(), {"expression": exp.Literal(this=signs), "replacement": exp.Literal(this="")})
        ) if _SIGNS.fullmatch(signs):
            return [value.this], signs
    return None


def _list_branches(scope: Scope) -> list[Scope]:
    return [branch for side in scope.set_operation_scopes for branch in _list_branches(side)] or [scope]
