"""Names and values as SQL text. Generated queries are text because each is stored for a person to run."""

from collections.abc import Iterable
from functools import lru_cache

from psycopg import sql

from dqops.core.errors import refusal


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
