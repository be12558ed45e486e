"""Static SQL lives in `include/sql`, as queries that each follow a `-- name: some_name` line."""

import re
from functools import cache

from dqops.core.paths import SQL


@cache
def queries(name: str) -> dict[str, str]:
    """The queries of `include/sql/<name>.sql`, by name."""
    _, *parts = re.split(r"^-- name: (\w+)\n", (SQL / f"{name}.sql").read_text(encoding="utf-8"), flags=re.MULTILINE)
    return {key: body.strip() for key, body in zip(parts[::2], parts[1::2], strict=True)}
