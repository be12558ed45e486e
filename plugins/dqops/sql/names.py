"""Names and values as SQL text. This is the one way that dqops quotes them.

Generated queries are plain text, because many are stored for a person to run. A name may hold `%`, so run such a query
without parameters, and write its values in with `literal`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from psycopg import sql

from dqops.core.database import Tx, scalar
from dqops.messages.errors import failure, refusal

_PART = r'"(?:[^"\0]|"")+"|[^".\0]+'


@dataclass(frozen=True)
class Relation:
    """The name of a table, view or materialized view."""

    schema: str
    name: str

    def __str__(self) -> str:
        """`schema.name`, unquoted, for a person to read."""
        return f"{self.schema}.{self.name}"

    @property
    def sql(self) -> str:
        return f"{identifier(self.schema)}.{identifier(self.name)}"

    @property
    def folded(self) -> "Relation":
        """The name in lower case, to compare names that were written in different places."""
        return Relation(self.schema.lower(), self.name.lower())


def parse_relation(tx: Tx, name: str) -> Relation:
    """Read `schema.table` as PostgreSQL does: unquoted parts are folded to lower case."""
    parts = scalar(tx, "select pg_catalog.parse_ident(%s)", [name])
    if len(parts) != 2:
        raise failure("registry.not_qualified", name=name)
    return Relation(*parts)


def parse_table_name(name: str) -> Relation:
    """Parse `schema.table`, keeping its case. Double quotes go around a name that holds a dot."""
    match = re.fullmatch(rf"({_PART})\.({_PART})", name)
    if not match:
        raise failure("suggest.bad_name", name=repr(name))
    return Relation(*map(_unquote, match.groups()))


def parse_schema_name(name: str) -> str | None:
    """Parse a name of one part, or return None."""
    return _unquote(name) if re.fullmatch(_PART, name) else None


def _unquote(part: str) -> str:
    return part[1:-1].replace('""', '"') if part[0] == '"' else part


@lru_cache(maxsize=4096)
def identifier(name: str) -> str:
    return sql.Identifier(name).as_string()


def identifiers(names: Iterable[str]) -> str:
    """Quoted names, separated by commas."""
    return ", ".join(map(identifier, names))


@lru_cache(maxsize=4096)
def literal(value: str) -> str:
    if "\0" in value:
        raise refusal("checks.bad_value", value=repr(value), type="text")
    return sql.Literal(value).as_string().lstrip()


def literal_array(values: Iterable[object], element_type: str = "text") -> str:
    return f"array[{', '.join(literal(str(value)) for value in values)}]::{element_type}[]"


def any_of(conditions: Iterable[str]) -> str:
    return " or ".join(conditions) or "false"
