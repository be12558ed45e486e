"""PostgreSQL's types, by the names that people write and the families that checks care about."""

import re

_FAMILIES = {
    "integer": "int2 int4 int8",
    "number": "numeric float4 float8 money",
    "string": "text varchar bpchar name char citext uuid inet cidr macaddr macaddr8 xml bytea interval enum",
    "boolean": "bool",
    "date": "date",
    "timestamp": "timestamp",
    "timestamptz": "timestamptz",
    "time": "time",
    "timetz": "timetz",
    "json": "json jsonb",
    "array": "array",
    "record": "record hstore",
    "vector": "vector halfvec sparsevec",
}
_FAMILY_OF = {base: family for family, bases in _FAMILIES.items() for base in bases.split()}

_SPELLINGS = {
    "smallint": "int2 smallserial",
    "integer": "int int4 serial",
    "bigint": "int8 bigserial",
    "numeric": "decimal",
    "real": "float4",
    "double precision": "float8 float double",
    "character varying": "varchar",
    "character": "char bpchar",
    "boolean": "bool",
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "timestamptz",
    "time without time zone": "time",
    "time with time zone": "timetz",
}
_CANONICAL = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_KNOWN = {*_SPELLINGS, "text", "date", "uuid", "json", "jsonb", "bytea", "interval", "inet", "cidr", "money", "xml"}

TEXT = frozenset({"text", "varchar"})
INTEGER = frozenset(_FAMILIES["integer"].split())
FLOAT = frozenset({"float4", "float8"})
NUMBER = INTEGER | FLOAT | {"numeric"}
MOMENT = frozenset({"date", "timestamp", "timestamptz"})
CLOCK = frozenset({"time", "timetz"})
# Types with an equality of their own, which also sort and hash. The rest are compared as text.
COMPARABLE = NUMBER | MOMENT | CLOCK | {"bool", "uuid", "bytea", "citext", "jsonb", "inet", "interval", "enum"}


def families(base: str, declared: str) -> set[str]:
    """The families of a column, from its base type and its type as `format_type` prints it."""
    found = {_FAMILY_OF.get(base, "other")}
    if base in INTEGER or re.fullmatch(r"numeric\(\d+,0\)", declared):
        found |= {"integer", "number"}
    return found


def is_physical(written: str, declared: str) -> bool:
    """Whether a column is of the type that a person wrote. A foreign type, such as STRING, rules nothing out."""
    name, modifiers, is_array = _parts(written)
    actual_name, actual_modifiers, actual_is_array = _parts(declared)
    if name not in _KNOWN:
        return True
    if {name, actual_name} == {"text", "character varying"}:  # one type, unless a length sets them apart
        name = actual_name
    if name == "numeric" and len(modifiers) == 1:
        modifiers.append("0")
    return (name, is_array) == (actual_name, actual_is_array) and modifiers in ([], actual_modifiers)


def _parts(type_name: str) -> tuple[str, list[str], bool]:
    name = " ".join(re.sub(r"\(.*?\)|\[.*", " ", type_name.lower()).split())
    within = re.search(r"\((.*?)\)", type_name)
    modifiers = re.findall(r"-?\d+", within[1]) if within else []
    return _CANONICAL.get(name, name), modifiers, type_name.endswith("]")
