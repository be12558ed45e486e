"""Give any engine's types the base names that `sql.types` knows."""

from functools import cache

from sqlglot import exp
from sqlglot.errors import SqlglotError

from dqops.sql.types import list_modifiers

_KINDS = {  # sqlglot's names
    "int2": "TINYINT UTINYINT SMALLINT",
    "int4": "USMALLINT INT",
    "int8": "UINT BIGINT UBIGINT INT128 UINT128",
    "numeric": "DECIMAL",
    "float4": "FLOAT",
    "float8": "DOUBLE",
    "text": "TEXT VARCHAR",
    "bpchar": "CHAR",
    "bytea": "BINARY VARBINARY",
    "uuid": "UUID",
    "enum": "ENUM",
    "inet": "INET IPADDRESS",
    "interval": "INTERVAL",
    "bool": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP TIMESTAMPNTZ TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_NS DATETIME",
    "timestamptz": "TIMESTAMPTZ TIMESTAMPLTZ",
    "time": "TIME TIME_NS",
    "timetz": "TIMETZ",
    "json": "JSON",
    "record": "STRUCT MAP",
    "array": "ARRAY LIST",
}
_BASES = {kind: base for base, kinds in _KINDS.items() for kind in kinds.split()}
_BY_NAME = {"struct": "record", "row": "record", "map": "record", "array": "array", "timestamptz_ns": "timestamptz"}


@cache
def base_name(declared: str, dialect: str) -> str:
    """`int8` for `BIGINT`, and `other` for a type that has no likeness in PostgreSQL."""
    if declared.endswith("]"):
        return "array"
    outer = declared.lower().replace("<", "(").partition("(")[0]  # the names of fields may not parse
    try:
        return _BY_NAME.get(outer) or _BASES.get(exp.DataType.build(declared, dialect=dialect).this.name, "other")
    except (SqlglotError, ValueError):
        return "other"


def exact_name(declared: str, dialect: str) -> str | None:
    """A decimal type as PostgreSQL prints it, which tells whether it holds only integers."""
    return f"numeric({','.join(list_modifiers(declared))})" if base_name(declared, dialect) == "numeric" else None


def is_same_type(written: str, declared: str, dialect: str) -> bool:
    """Whether a column is of the type that a person wrote. A length counts only where the engine keeps one."""
    wanted = base_name(written, dialect)
    if wanted != base_name(declared, dialect):
        return wanted == "other"
    modifiers, actual = list_modifiers(written), list_modifiers(declared)
    if wanted == "numeric" and len(modifiers) == 1:
        modifiers.append("0")
    return not modifiers or not actual or modifiers == actual
