"""Small pieces of SQL for any adapter: plain SQL or sqlglot's translation of a tree, unless the adapter has its own.

A name may end in a type's base name, as `text.array` does, and then wins for columns of that type.
"""

from collections.abc import Collection
from functools import cache

from sqlglot import exp

from dqops.messages.errors import refusal
from dqops.sql.engines.adapter import Adapter

X, PATTERN, ITEM, N, ROWS, SAME = (
    exp.Var(this=f"{{{name}}}") for name in ("x", "pattern", "item", "n", "rows", "same")
)
ONE = exp.Literal.number(1)

PIECES: dict[str, exp.Expr | str | None] = {
    "text": exp.cast(X, "text"),
    "length": exp.Length(this=X),
    "first_characters": exp.Substring(this=X, start=ONE, length=N),
    "matches": exp.RegexpLike(this=X, expression=PATTERN),  # anywhere in the text
    "first_group": exp.RegexpExtract(this=X, expression=PATTERN, group=ONE),  # NULL or empty if there is none
    "is_nan": exp.IsNan(this=X),
    "random": exp.Rand(),
    "size": exp.ArraySize(this=X),
    "distinct_size": exp.ArraySize(this=exp.ArrayDistinct(this=X)),  # NULL is an item too
    "contains": exp.ArrayContains(this=X, expression=ITEM),
    "is_in": exp.Exists(
        this=exp.select(ONE.copy()).from_(exp.Table(this=ROWS)).where(SAME)
    ),  # or: {x} is a {key} of {rows}
    # From ISO 8601 with a space, to the microsecond. NULL for a day that does not exist.
    "date": exp.TryCast(this=X, to=exp.DataType.build("date"), safe=True),
    "time": exp.TryCast(this=X, to=exp.DataType.build("time"), safe=True),
    "timestamp": exp.TryCast(this=X, to=exp.DataType.build("timestampntz"), safe=True),
    "timestamptz": exp.TryCast(this=X, to=exp.DataType.build("timestamptz"), safe=True),
    # For the monitors.
    "exact_text": exp.cast(X, "text"),  # equal only to the same characters
    "first_code": "ascii({x})",  # the first character's code point, and 0 for an empty text
    "bytes": "octet_length({x})",
    "float": "cast({x} as double)",
    "rounded": "round(cast({x} as double), 9)",
    "one_if_filled": "case when {x} is not null then 1 end",
    "row_key": "row({x})",  # the same for the same list of values, NULLs included
    "list": exp.Array(expressions=[X]),
    "materialized": "({x})",  # the query of a WITH that is read several times
    "local": exp.cast(X, "timestampntz"),  # a date or a moment, as the session's clock shows it
    "is_in_history": "extract(year from {x}) between 100 and 8999",
    "start_of": "date_trunc('{unit}', {x})",  # of a local time. Its name may end in the unit. Weeks start on Monday
    "timestamp_constant": "timestamp {x}",
    "timestamptz_constant": exp.cast(X, "timestamptz"),
    # An engine that does not spell these leaves the rules that need them not evaluated.
    "items": None,  # a JSON array as an array, in which equal values are equal
    "keys": None,  # the keys of a JSON object, struct or map, as an array
    "json_text": None,  # JSON as text, without leading space
    "hash": None,  # a whole number from 0 up, the same for equal lists of values. For keys too many for the memory
}


def spell(engine: Adapter, name: str, base: str = "", /, **operands: str) -> str:
    """Write a piece. Each operand is SQL that needs no brackets. Raises a `Refusal` if the engine lacks the piece."""
    own = engine.spellings.get(f"{name}.{base}") or engine.spellings.get(name)
    if template := own or _translate(name, engine.dialect):
        return template.format(**operands)
    raise refusal("engines.cannot", engine=engine.dialect, piece=name)


def list_templates(engine: Adapter, names: Collection[str]) -> dict[str, str]:
    """The engine's SQL for these pieces, and for each of their variants."""
    own = {name: sql for name, sql in engine.spellings.items() if name.partition(".")[0] in names}
    return {name: template for name in names if (template := _translate(name, engine.dialect))} | own


@cache
def _translate(name: str, dialect: str) -> str | None:
    tree = PIECES[name]
    return tree.sql(dialect) if isinstance(tree, exp.Expr) else tree
