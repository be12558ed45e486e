"""Break a healthy table as loaders do. A near miss looks like a fault, but its plain repair is wrong."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

from dqops.files.reader.names import column_names
from dqops.loading.drift.changes import RepairClass

Cells = tuple[str | None, ...]
TITLES = ("Monthly report", "Informe de gestión 2024", "Open data portal: table 3")
NOTES = ("Source: national statistics office", "Nota: datos provisorios", "* Provisional figures")


@dataclass(frozen=True)
class Grid:
    names: tuple[str, ...]
    rows: Sequence[Cells]

    def column(self, position: int) -> list[str | None]:
        return [row[position] for row in self.rows]

    def pick(self, positions: Sequence[int]) -> "Grid":
        rows = [tuple(row[position] for position in positions) for row in self.rows]
        return Grid(tuple(self.names[position] for position in positions), rows)

    def with_column(self, position: int, name: str, cells: Sequence[str | None]) -> "Grid":
        """In place of the column at this position, or after the last."""
        rows = [(*row[:position], cell, *row[position + 1 :]) for row, cell in zip(self.rows, cells, strict=True)]
        return Grid((*self.names[:position], name, *self.names[position + 1 :]), rows)

    def by_name(self) -> dict[str, list[str | None]]:
        return {name: self.column(position) for position, name in enumerate(self.names)}


Step = Callable[[Grid, Random], Grid]


@dataclass(frozen=True)
class Plant:
    """`change` is what really happened to the data, so its result is the only right repair. `fault` then breaks it."""

    fault: Step
    change: Step | None = None


def _titled(grid: Grid, rng: Random) -> Grid:
    title, width = rng.choice(TITLES), len(grid.names)
    above = rng.choice([[], [_alone(None, width)], [_alone("Updated on the first of the month", width)]])
    labels = [title] * width if rng.random() < 0.3 else _alone(title, width)
    return Grid(column_names(labels), [*above, grid.names, *grid.rows])


def _title_for_header(grid: Grid, rng: Random) -> Grid:
    return Grid(column_names(_alone(rng.choice(TITLES), len(grid.names))), grid.rows)


def _unnamed(grid: Grid, rng: Random) -> Grid:
    pattern = rng.choice(["col_{}", "Unnamed: {}"])
    return replace(grid, names=tuple(pattern.format(position) for position in range(len(grid.names))))


def _blank_line_on_top(grid: Grid, rng: Random) -> Grid:
    return replace(_unnamed(grid, rng), rows=[grid.names, *grid.rows])


def _last_unnamed(grid: Grid, _: Random) -> Grid:
    return replace(grid, names=(*grid.names[:-1], f"Unnamed: {len(grid.names) - 1}"))


def _with_notes(grid: Grid, rng: Random) -> Grid:
    notes = [_alone(note, len(grid.names)) for note in rng.sample(NOTES, rng.randint(1, 2))]
    return replace(grid, rows=[*grid.rows, *notes])


def _with_empty_column(grid: Grid, _: Random) -> Grid:
    return grid.with_column(len(grid.names), f"Unnamed: {len(grid.names)}", [None] * len(grid.rows))


def _headerless(grid: Grid, _: Random) -> Grid:
    return Grid(column_names(grid.rows[0]), grid.rows[1:])


def _collapsed(grid: Grid, rng: Random) -> Grid:
    out = io.StringIO()
    csv.writer(out, delimiter=rng.choice(";|"), lineterminator="\0").writerows([grid.names, *grid.rows])
    header, *lines = out.getvalue().split("\0")[:-1]
    return Grid(column_names([header]), [(line,) for line in lines])


def _collapsed_unevenly(grid: Grid, rng: Random) -> Grid:
    return _collapsed(replace(grid, rows=[*grid.rows[:-1], ("stray", *grid.rows[-1])]), rng)


def _garbled(grid: Grid, _: Random) -> Grid:
    def garble(text: str) -> str:
        return text.encode().decode("latin-1")

    rows = [tuple(cell and garble(cell) for cell in row) for row in grid.rows]
    return Grid(column_names([garble(name) for name in grid.names]), rows)


def _characters_lost(grid: Grid, _: Random) -> Grid:
    def lose(text: str) -> str:
        return text.encode("latin-1", "replace").decode(errors="replace")

    return Grid(tuple(map(lose, grid.names)), [tuple(cell and lose(cell) for cell in row) for row in grid.rows])


def _renamed(grid: Grid, rng: Random) -> Grid:
    position = rng.randrange(len(grid.names))
    return grid.with_column(position, f"new {grid.names[position]}"[:40], grid.column(position))


def _unchanged(grid: Grid, _: Random) -> Grid:
    return grid


def _shuffled(grid: Grid, rng: Random) -> Grid:
    first, second = rng.sample(range(len(grid.names)), 2)
    order = list(range(len(grid.names)))
    order[first], order[second] = second, first
    return grid.pick(order)


def _names_shuffled(grid: Grid, rng: Random) -> Grid:
    return _titled(replace(grid, names=_shuffled(grid, rng).names), rng)


def _last_replaced(grid: Grid, rng: Random) -> Grid:
    kinds: list[Callable[[], str]] = [
        lambda: rng.choice(["open", "closed", "pending", "void"]),
        lambda: f"{rng.lognormvariate(4, 1):.2f}",
        lambda: rng.choice(grid.rows)[0] or "none",
    ]
    draw = rng.choice(kinds)
    return grid.with_column(len(grid.names) - 1, "another column", [draw() for _ in grid.rows])


def _nearly_empty_column(grid: Grid, _: Random) -> Grid:
    return grid.with_column(
        len(grid.names), f"Unnamed: {len(grid.names)}", [*[None] * (len(grid.rows) - 1), "see note"]
    )


def _sparse_last_row(grid: Grid, _: Random) -> Grid:
    return replace(grid, rows=[*grid.rows, _alone(grid.rows[0][0] or "0", len(grid.names))])


def _accented_values(grid: Grid, _: Random) -> Grid:
    return grid.with_column(len(grid.names), "comment", ["señal"] * len(grid.rows))


def _alone(cell: str | None, width: int) -> Cells:
    return (cell, *[None] * (width - 1))


FAULTS: dict[RepairClass, Sequence[Plant]] = {
    "title_as_columns": [Plant(_titled)],
    "placeholder_columns": [Plant(_blank_line_on_top), Plant(_unnamed), Plant(_last_unnamed)],
    "trailing_garbage": [Plant(_with_notes), Plant(_with_empty_column)],
    "header_as_data": [Plant(_headerless)],
    "delimiter_collapsed": [Plant(_collapsed)],
    "mojibake_header": [Plant(_garbled)],
    "renamed_columns": [Plant(_renamed)],
}
NEAR_MISSES: dict[RepairClass, Sequence[Plant]] = {
    "title_as_columns": [Plant(_title_for_header, _shuffled), Plant(_titled, _last_replaced), Plant(_names_shuffled)],
    "placeholder_columns": [Plant(_unnamed, _shuffled), Plant(_last_unnamed, _last_replaced)],
    "trailing_garbage": [Plant(_with_notes, _nearly_empty_column), Plant(_with_notes, _sparse_last_row)],
    "header_as_data": [Plant(_headerless, _shuffled), Plant(_headerless, _last_replaced)],
    "delimiter_collapsed": [Plant(_collapsed_unevenly), Plant(_collapsed, _shuffled)],
    "mojibake_header": [Plant(_characters_lost, _accented_values)],
    "renamed_columns": [Plant(_unchanged, _last_replaced), Plant(_renamed, _shuffled)],
}
