"""Names and values as SQL text. Generated queries are text because each is stored for a person to run."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from psycopg import sql

from dqops.messages.errors import refusal


@dataclass(frozen=True)
class Relation:
    """A table, view or materialized view. An exact name wins; failing that, the only one that differs by case."""

    schema: str
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def folded(self) -> "Relation":
        """In lower case, to compare names that were written in different places."""
        return Relation(self.schema.lower(), self.name.lower())


@lru_cache(maxsize=4096)
def identifier(name: str) -> str:
    return sql.Identifier(name).as_string()


@lru_cache(maxsize=4096)
def literal(value: str) -> str:
    if "\0" in value:
        raise refusal("checks.bad_value", value=repr(value), type="text")
    return sql.Literal(value).as_string().lstrip()


def any_of(conditions: Iterable[str]) -> str:
    return " or ".join(conditions) or "false"
