"""Order marts by all that they read. A mart's file does not show the marts that it reads through a view."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.marts.definition import Mart

SQL = queries("marts/build")


def order_marts(tx: Tx, marts: Mapping[str, Mart]) -> dict[str, set[str]]:
    """Return the marts that each mart reads, by its file or by its latest builds. Each comes after those."""
    declared = {name: set(mart.template.upstream & marts.keys()) for name, mart in marts.items()}
    upstream = dict(declared)
    for reader, read in tx.execute(SQL["marts_read"]):
        if reader in marts and read in marts:
            upstream[reader] = upstream[reader] | {read}
    try:
        graph = {name: sorted(upstream[name]) for name in sorted(upstream)}
        return {name: upstream[name] for name in TopologicalSorter(graph).static_order()}
    except CycleError:  # the files have changed since those builds
        return declared
