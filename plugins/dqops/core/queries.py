"""Load static SQL from `include/sql`, where each query follows a `-- name: some_name` line."""

import re
from functools import cache

from dqops.core.paths import SQL

FRAGMENTS = "sql/fragments"
"""The file of shared subqueries. `{{relations}}` in any query stands for the one named `relations`."""


@cache
def queries(name: str) -> dict[str, str]:
    """Return the queries of `include/sql/<name>.sql`, by name."""
    return {key: _expand_fragments(query) for key, query in _read(name).items()}


@cache
def _read(name: str) -> dict[str, str]:
    _, *parts = re.split(r"^-- name: (\w+)\n", (SQL / f"{name}.sql").read_text(encoding="utf-8"), flags=re.MULTILINE)
    return {key: body.strip() for key, body in zip(parts[::2], parts[1::2], strict=True)}


def _expand_fragments(query: str) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda found: f"(\n{_expand_fragments(_read(FRAGMENTS)[found[1]])}\n)", query)
