"""Read the renames that a person approved for a resource. Its later files are read, checked and served under them.

They are read off the repairs themselves: an approval adds its renames, and a rejection or a revert takes them away.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from dqops.core.database import Tx
from dqops.core.queries import queries

SQL = queries("loading/registry/renames")

Renames = Mapping[str, str]
"""For each name in the file, the name that the column is given."""


def read_remembered(tx: Tx, resources: Sequence[str]) -> dict[str, Renames]:
    remembered: dict[str, dict[str, str]] = defaultdict(dict)
    for row in tx.execute(SQL["decided"], {"ids": list(resources)}):
        known = remembered[row.resource_id]
        for source, name in renames_in(row.recipe).items():
            if row.status == "applied":
                known[source] = name
            elif known.get(source) == name:
                del known[source]
    return {resource: known for resource, known in remembered.items() if known}


def read_renames(tx: Tx, resource: str) -> Renames:
    return read_remembered(tx, [resource]).get(resource, {})


def renames_in(recipe: Mapping[str, Any]) -> Renames:
    """Return a stored recipe's renames; or none, if it takes any name from elsewhere than the table's own header."""
    renamed = [column for column in recipe["columns"] if column["name"] != column["source"]]
    if recipe.get("first_row") or any(column.get("label") != column["source"] for column in renamed):
        return {}
    return {column["source"]: column["name"] for column in renamed}
