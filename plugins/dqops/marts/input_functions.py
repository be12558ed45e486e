"""Find the database's own functions that a mart's query may call, so that replacing one makes the mart due.

PostgreSQL does not record what a function's body calls, so names are matched. A false match only costs a rebuild.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dqops.core.database import Tx, fetch
from dqops.core.queries import queries
from dqops.sql.names import Relation

SQL = queries("marts/input_functions")
OUTSIDE_READERS = frozenset({"dblink", "pg_read_file", "pg_read_binary_file"})


class Function(NamedTuple):
    name: str
    digest: str
    text: str
    is_opaque: bool
    """It is written in a language that can read outside the database."""
    is_implicit: bool
    """An operator or a cast calls it without its name."""


def read_functions(tx: Tx) -> dict[str, Function]:
    return {function.name: function for function in fetch(tx, Function, SQL["functions"])}


def find_called(
    tx: Tx, functions: Mapping[str, Function], sql: str, views: Sequence[Relation]
) -> tuple[dict[str, str], bool]:
    """Return the digest of each function that the SQL or the views may call, and whether one reads outside data."""
    names = _find_names(sql) | {name for name, function in functions.items() if function.is_implicit}
    if views:
        names |= {row.name for row in tx.execute(SQL["called_by_views"], {"views": [view.sql for view in views]})}
    called: dict[str, str] = {}
    while new := (names & functions.keys()) - called.keys():
        for name in new:
            called[name] = functions[name].digest
            names |= _find_names(functions[name].text)
    return called, bool(names & OUTSIDE_READERS) or any(functions[name].is_opaque for name in called)


def list_replaced(called: Mapping[str, str], functions: Mapping[str, Function]) -> list[str]:
    """List those of the functions that `find_called` gave which have been replaced or dropped since."""
    return sorted(name for name, digest in called.items() if name not in functions or functions[name].digest != digest)


def _find_names(sql: str) -> set[str]:
    return {
        *re.findall(r"[\w$]+", sql.lower()),
        *re.findall(r"\w+", sql.lower()),
        *re.findall(r'"([^"]+)"', sql.lower()),
    }
