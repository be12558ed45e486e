"""The one table of PostgreSQL's types: their names, and the families that they fall into."""

import re
from typing import NamedTuple


class PostgresType(NamedTuple):
    base: str
    """Its name in `pg_type`."""
    family: str
    printed: str | None = None
    """Its name as `format_type` prints it. None for a type that a contract's physical type is not checked against."""
    aliases: tuple[str, ...] = ()


_TYPES = (
    PostgresType("int2", "integer", "smallint", ("smallserial",)),
    PostgresType("int4", "integer", "integer", ("int", "serial")),
    PostgresType("int8", "integer", "bigint", ("bigserial",)),
    PostgresType("numeric", "number", "numeric", ("decimal",)),
    PostgresType("float4", "number", "real"),
    PostgresType("float8", "number", "double precision", ("float", "double")),
    PostgresType("money", "number", "money"),
    PostgresType("varchar", "string", "character varying"),
    PostgresType("bpchar", "string", "character", ("char",)),
    *(PostgresType(base, "string", base) for base in ("text", "uuid", "inet", "cidr", "xml", "bytea", "interval")),
    *(PostgresType(base, "string") for base in ("name", "char", "citext", "macaddr", "macaddr8", "enum")),
    PostgresType("bool", "boolean", "boolean"),
    PostgresType("date", "date", "date"),
    PostgresType("timestamp", "timestamp", "timestamp without time zone"),
    PostgresType("timestamptz", "timestamptz", "timestamp with time zone"),
    PostgresType("time", "time", "time without time zone"),
    PostgresType("timetz", "timetz", "time with time zone"),
    *(PostgresType(base, "json", base) for base in ("json", "jsonb")),
    *(PostgresType(base, "record") for base in ("record", "hstore")),
    *(PostgresType(base, "vector") for base in ("vector", "halfvec", "sparsevec")),
    PostgresType("array", "array"),
)
_FAMILY_OF = {row.base: row.family for row in _TYPES}
_BASE_OF = {name: row.base for row in _TYPES if row.printed for name in (row.base, row.printed, *row.aliases)}

# Sets of base names.
TEXT = frozenset({"text", "varchar"})
CHARACTER = TEXT | {"bpchar"}
INTEGER_DIGITS = {"int2": 4, "int4": 9, "int8": 18}  # every number of so many digits fits
INTEGER = frozenset(INTEGER_DIGITS)
FLOAT = frozenset({"float4", "float8"})
NUMBER = INTEGER | FLOAT | {"numeric"}
MOMENT = frozenset({"date", "timestamp", "timestamptz"})
CLOCK = frozenset({"time", "timetz"})
# Types with an equality of their own, which also sort and hash. The rest are compared as text.
COMPARABLE = NUMBER | MOMENT | CLOCK | {"bool", "uuid", "bytea", "citext", "jsonb", "inet", "interval", "enum"}
_BITS_OF_REAL = 24  # `float(24)` is `real`
_IMPLIED_MODIFIERS = {base: ["6"] for base in ("timestamp", "timestamptz", "time", "timetz", "interval")}

SQL_TYPES = {
    "text": "text",
    "integer": "bigint",
    "number": "numeric",
    "boolean": "boolean",
    "date": "date",
    "time": "time",
    "timestamp": "timestamptz",
}
"""The type that stores each type that a file's column can be declared as."""


def base_name(type_name: str) -> str:
    """`varchar` for `character varying(5)`. An unknown name only loses its modifiers, and an array ends in `[]`."""
    name = " ".join(re.sub(r"\(.*?\)|\[.*", " ", type_name.lower()).split())
    return _BASE_OF.get(name, name) + ("[]" if type_name.endswith("]") else "")


def families(base: str, declared: str) -> set[str]:
    """The families of a column, from its base type and its type as `format_type` prints it."""
    names = {_FAMILY_OF.get(base, "other")}
    if base in INTEGER or re.fullmatch(r"numeric\(\d+,0\)", declared):
        names |= {"integer", "number"}
    return names


def is_physical(written: str, declared: str) -> bool:
    """Whether a column is of the type that a person wrote. Another database's type, such as STRING, always passes."""
    wanted, actual = base_name(written), base_name(declared)
    if wanted.removesuffix("[]") not in _BASE_OF:
        return True
    modifiers = list_modifiers(written)
    if wanted.startswith("numeric") and len(modifiers) == 1:
        modifiers.append("0")
    if wanted.startswith("float8") and len(modifiers) == 1 and int(modifiers[0]) <= _BITS_OF_REAL:
        wanted = wanted.replace("float8", "float4")
    if wanted.removesuffix("[]") in INTEGER | FLOAT:  # the catalog keeps no modifier for these
        modifiers = []
    implied = _IMPLIED_MODIFIERS.get(actual.removesuffix("[]"), [])
    # text and varchar are one type, unless a length sets them apart.
    is_same_type = wanted.replace("varchar", "text") == actual.replace("varchar", "text")
    return is_same_type and modifiers in ([], list_modifiers(declared) or implied)


def list_modifiers(type_name: str) -> list[str]:
    brackets = re.search(r"\((.*?)\)", type_name)
    return re.findall(r"-?\d+", brackets[1]) if brackets else []
