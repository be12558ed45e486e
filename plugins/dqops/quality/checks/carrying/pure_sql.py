"""Recognise users' SQL whose answer depends on one table's rows alone. What is not listed here is taken not to."""

import re
from collections.abc import Collection

from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from dqops.messages.errors import Refusal
from dqops.quality.checks.carrying.provable import FUNCTIONS, PLAIN_TYPES, is_plain
from dqops.sql import types
from dqops.sql.catalog import Table
from dqops.sql.user_sql import parse_query

_ON_ONE_ROW = {
    *(exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null, exp.Paren, exp.Tuple, exp.Interval, exp.Var),
    *(exp.And, exp.Or, exp.Not, exp.Is, exp.In, exp.Between, exp.Like, exp.ILike, exp.RegexpLike, exp.RegexpILike),
    *(exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.DPipe, exp.Cast, exp.DataType, exp.DataTypeParam),
    *(exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least, exp.Abs, exp.Ceil, exp.Floor, exp.Round),
    *(exp.Length, exp.Lower, exp.Upper, exp.Trim, exp.Left, exp.Right, exp.Substring),
}
# No sum or average: that of floats depends on the order of the rows.
_ON_ONE_TABLE = _ON_ONE_ROW | {
    *(exp.Select, exp.From, exp.Table, exp.TableAlias, exp.Subquery, exp.Where, exp.Group, exp.Having, exp.Alias),
    *(exp.Star, exp.Count, exp.Min, exp.Max),
}
_KEYWORDS = {
    *("select", "from", "where", "by", "having", "and", "or", "not", "in", "between", "like", "ilike", "case", "when"),
    *("then", "else", "cast", "coalesce", "nullif", "greatest", "least", "trim", "numeric", "decimal", "varchar"),
}
_SYSTEM_COLUMNS = {"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"}
_TIMES = types.MOMENT | types.CLOCK
_STRING = re.compile(r"""("(?:[^"]|"")*")|'(?:[^']|'')*'""")
# The parser takes some names that PostgreSQL lacks, such as `nvl`, for functions that it has.
_CALLED = re.compile(r'([\w$]+|")\s*\(')
_CLOCK_OR_ZONE = re.compile(r"(?<![a-z])(now|today|tomorrow|yesterday)(?![a-z])|^\s*\d.*[a-z]/[a-z]", re.IGNORECASE)


def is_pure_condition(sql: str, table: Table) -> bool:
    query = _parse(f"select {sql}")
    return query is not None and all(_is_pure(node, table, _ON_ONE_ROW, set()) for node in query.selects[0].walk())


def is_pure_query(sql: str, table: Table, *, must_count: bool) -> bool:
    """With `must_count`, the answer is a count, which is safe to store: it is no value from the data."""
    query = _parse(sql)
    if query is None or (must_count and [type(each.unalias()) for each in query.selects] != [exp.Count]):
        return False
    aliases = {each.alias for each in query.find_all(exp.Alias)}
    sources = {table.relation.name} | {each.name for each in query.find_all(exp.TableAlias)}
    if aliases & (_SYSTEM_COLUMNS | sources):  # such a name might be read as more than the alias
        return False
    return all(_is_pure(node, table, _ON_ONE_TABLE, aliases) for node in query.walk())


def _parse(sql: str) -> exp.Query | None:
    bare = _STRING.sub(lambda found: '""' if found[1] else "''", sql)
    if "--" in bare or "/*" in bare or not {name.lower() for name in _CALLED.findall(bare)} <= FUNCTIONS | _KEYWORDS:
        return None
    try:
        return normalize_identifiers(parse_query(sql, "postgres"), dialect="postgres")
    except Refusal:
        return None


def _is_pure(node: exp.Expr, table: Table, allowed: Collection[type], aliases: set[str]) -> bool:
    if type(node) not in allowed:
        return False
    match node:
        case exp.Column():
            column = table.columns.get(node.name)
            # `t.f` calls the function `f` on the row, if `t` has no such column.
            is_own = not node.db and (not node.table or (allowed is _ON_ONE_ROW and node.table == table.relation.name))
            return is_own and (is_plain(column) if column else node.name in aliases)
        case exp.Literal():
            return not _CLOCK_OR_ZONE.search(node.name)
        case exp.Cast():
            target = types.base_name(node.to.sql("postgres"))
            return target in PLAIN_TYPES and (target not in _TIMES or _is_fixed_time(node.this, table, aliases))
        case exp.Table():
            return (node.db, node.name) == (table.relation.schema, table.relation.name)
        case exp.TableAlias():
            return not node.columns
    return True


def _is_fixed_time(node: exp.Expr, table: Table, aliases: set[str]) -> bool:
    """Whether a cast to a date or time is safe from the clock. A column of text might hold `today`."""
    if isinstance(node, exp.Column) and node.name in table.columns.keys() - aliases:
        return table.columns[node.name].base in _TIMES
    return isinstance(node, exp.Literal)
