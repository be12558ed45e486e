"""Small pieces of SQL for any adapter: sqlglot's translation of one tree, unless the adapter spells it itself.

A name may end in a type's base name, as `text.array` does, and then wins for columns of that type.
"""

from functools import cache

from sqlglot import exp

from dqops.messages.errors import refusal
from dqops.sql.engines.adapter import Adapter

X, PATTERN, ITEM, N, ROWS, SAME = (
    exp.Var(this=f"{{{name}}}") for name in ("x", "pattern", "item", "n", "rows", "same")
)
ONE = exp.Literal.number(1)

PIECES: dict[str, exp.Expr | None] = {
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
    # An engine that does not spell these leaves the rules that need them not evaluated.
    "items": None,  # a JSON array as an array, in which equal values are equal
    "keys": None,  # the keys of a JSON object, struct or map, as an array
    "json_text": None,  # JSON as text, without leading space
}


def spell(engine: Adapter, name: str, base: str = "", /, **operands: str) -> str:
    """Write a piece. Each operand is SQL that needs no brackets. Raises a `Refusal` if the engine lacks the piece."""
    own = engine.spellings.get(f"{name}.{base}") or engine.spellings.get(name)
    if template := own or _translate(name, engine.dialect):
        return template.format(**operands)
    raise refusal("engines.cannot", engine=engine.dialect, piece=name)


@cache
def _translate(name: str, dialect: str) -> str | None:
    tree = PIECES[name]
    return tree.sql(dialect) if tree else None
