"""Lay out a lineage graph, with each relation to the left of those that read it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

WIDTH, HEIGHT = 250, 46
COLUMN, ROW = WIDTH + 80, HEIGHT + 12


@dataclass(frozen=True)
class Picture:
    boxes: Mapping[str, tuple[int, int]]
    """The top left corner of each node."""
    curves: Sequence[str]
    width: int
    height: int
    box: tuple[int, int] = (WIDTH, HEIGHT)


def draw(nodes: Sequence[str], edges: Sequence[tuple[str, str]]) -> Picture:
    """Place the nodes and the edges, each a `(source, reader)`. Within a column, nodes keep the order given."""
    depths = _depths(nodes, edges)
    columns = defaultdict(list)
    for node in nodes:
        columns[max(depths.values()) - depths[node]].append(node)
    rows = max(map(len, columns.values()))
    boxes = {
        node: (column * COLUMN, row * ROW + (rows - len(members)) * ROW // 2)
        for column, members in columns.items()
        for row, node in enumerate(members)
    }
    curves = [_curve(boxes[source], boxes[reader]) for source, reader in edges]
    return Picture(boxes, curves, max(columns) * COLUMN + WIDTH, (rows - 1) * ROW + HEIGHT)


def _depths(nodes: Sequence[str], edges: Sequence[tuple[str, str]]) -> dict[str, int]:
    """The length of the longest path from each node to a node that nothing reads."""
    readers: dict[str, list[str]] = {node: [] for node in nodes}
    for source, reader in edges:
        readers[source].append(reader)
    try:
        order = list(TopologicalSorter(readers).static_order())
    except CycleError:  # two marts that swapped places, while only one has been rebuilt
        order = list(nodes)
    depths: dict[str, int] = {}
    for node in order:
        depths[node] = max((depths.get(reader, 0) + 1 for reader in readers[node]), default=0)
    return depths


def _curve(source: tuple[int, int], reader: tuple[int, int]) -> str:
    (x1, y1), (x2, y2) = (source[0] + WIDTH, source[1] + HEIGHT // 2), (reader[0], reader[1] + HEIGHT // 2)
    bend = (COLUMN - WIDTH) // 2
    return f"M{x1},{y1} H{x2 - 2 * bend} C{x2 - bend},{y1} {x2 - bend},{y2} {x2},{y2}"
