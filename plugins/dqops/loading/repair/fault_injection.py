"""Break a healthy table as loaders do, for calibration. A near miss looks like a fault, but repairing it is wrong."""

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
        """Return a copy in which this column replaces the one at `position`, or follows the last."""
        rows = [(*row[:position], cell, *row[position + 1 :]) for row, cell in zip(self.rows, cells, strict=True)]
        return Grid((*self.names[:position], name, *self.names[position + 1 :]), rows)

    def append_column(self, cells: Sequence[str | None], name: str | None = None) -> "Grid":
        return self.with_column(len(self.names), name or f"Unnamed: {len(self.names)}", cells)

    def map_text(self, convert: Callable[[str], str]) -> "Grid":
        rows = [tuple(cell and convert(cell) for cell in row) for row in self.rows]
        return Grid(tuple(map(convert, self.names)), rows)

    def by_name(self) -> dict[str, list[str | None]]:
        return {name: self.column(position) for position, name in enumerate(self.names)}


Step = Callable[[Grid, Random], Grid]


@dataclass(frozen=True)
class Injection:
    """One way to break a table. `change` is a real change, which a repair must keep; `fault` then breaks the load."""

    fault: Step
    change: Step | None = None


def _add_title(grid: Grid, rng: Random) -> Grid:
    title, width = rng.choice(TITLES), len(grid.names)
    above = rng.choice([[], [_pad_row(None, width)], [_pad_row("Updated on the first of the month", width)]])
    labels = [title] * width if rng.random() < 0.3 else _pad_row(title, width)
    return Grid(column_names(labels), [*above, grid.names, *grid.rows])


def _overwrite_header(grid: Grid, rng: Random) -> Grid:
    return Grid(column_names(_pad_row(rng.choice(TITLES), len(grid.names))), grid.rows)


def _drop_names(grid: Grid, rng: Random) -> Grid:
    pattern = rng.choice(["col_{}", "Unnamed: {}"])
    return replace(grid, names=tuple(pattern.format(position) for position in range(len(grid.names))))


def _add_blank_line(grid: Grid, rng: Random) -> Grid:
    return replace(_drop_names(grid, rng), rows=[grid.names, *grid.rows])


def _drop_last_name(grid: Grid, _: Random) -> Grid:
    return replace(grid, names=(*grid.names[:-1], f"Unnamed: {len(grid.names) - 1}"))


def _add_notes(grid: Grid, rng: Random) -> Grid:
    notes = [_pad_row(note, len(grid.names)) for note in rng.sample(NOTES, rng.randint(1, 2))]
    return replace(grid, rows=[*grid.rows, *notes])


def _add_empty_column(grid: Grid, _: Random) -> Grid:
    return grid.append_column([None] * len(grid.rows))


def _drop_header(grid: Grid, _: Random) -> Grid:
    return Grid(column_names(grid.rows[0]), grid.rows[1:])


def _join_columns(grid: Grid, rng: Random) -> Grid:
    out = io.StringIO()
    csv.writer(out, delimiter=rng.choice(";|"), lineterminator="\0").writerows([grid.names, *grid.rows])
    header, *lines = out.getvalue().split("\0")[:-1]
    return Grid(column_names([header]), [(line,) for line in lines])


def _join_unevenly(grid: Grid, rng: Random) -> Grid:
    return _join_columns(replace(grid, rows=[*grid.rows[:-1], ("stray", *grid.rows[-1])]), rng)


def _garble_text(grid: Grid, _: Random) -> Grid:
    garbled = grid.map_text(lambda text: text.encode().decode("latin-1"))
    return replace(garbled, names=column_names(garbled.names))


def _lose_characters(grid: Grid, _: Random) -> Grid:
    return grid.map_text(lambda text: text.encode("latin-1", "replace").decode(errors="replace"))


def _rename_column(grid: Grid, rng: Random) -> Grid:
    position = rng.randrange(len(grid.names))
    return grid.with_column(position, f"new {grid.names[position]}"[:40], grid.column(position))


def _swap_columns(grid: Grid, rng: Random) -> Grid:
    first, second = rng.sample(range(len(grid.names)), 2)
    order = list(range(len(grid.names)))
    order[first], order[second] = second, first
    return grid.pick(order)


def _swap_names(grid: Grid, rng: Random) -> Grid:
    return _add_title(replace(grid, names=_swap_columns(grid, rng).names), rng)


def _replace_last(grid: Grid, rng: Random) -> Grid:
    kinds: list[Callable[[], str]] = [
        lambda: rng.choice(["open", "closed", "pending", "void"]),
        lambda: f"{rng.lognormvariate(4, 1):.2f}",
        lambda: rng.choice(grid.rows)[0] or "none",
    ]
    draw = rng.choice(kinds)
    return grid.with_column(len(grid.names) - 1, "another column", [draw() for _ in grid.rows])


def _add_sparse_column(grid: Grid, _: Random) -> Grid:
    return grid.append_column([*[None] * (len(grid.rows) - 1), "see note"])


def _add_sparse_row(grid: Grid, _: Random) -> Grid:
    return replace(grid, rows=[*grid.rows, _pad_row(grid.rows[0][0] or "0", len(grid.names))])


def _add_accents(grid: Grid, _: Random) -> Grid:
    return grid.append_column(["señal"] * len(grid.rows), "comment")


def _pad_row(cell: str | None, width: int) -> Cells:
    return (cell, *[None] * (width - 1))


FAULTS: dict[RepairClass, Sequence[Injection]] = {
    "title_as_columns": [Injection(_add_title)],
    "placeholder_columns": [Injection(_add_blank_line), Injection(_drop_names), Injection(_drop_last_name)],
    "trailing_garbage": [Injection(_add_notes), Injection(_add_empty_column)],
    "header_as_data": [Injection(_drop_header)],
    "delimiter_collapsed": [Injection(_join_columns)],
    "mojibake_header": [Injection(_garble_text)],
    "renamed_columns": [Injection(_rename_column)],
}
NEAR_MISSES: dict[RepairClass, Sequence[Injection]] = {
    "title_as_columns": [
        Injection(_overwrite_header, _swap_columns),
        Injection(_add_title, _replace_last),
        Injection(_swap_names),
    ],
    "placeholder_columns": [Injection(_drop_names, _swap_columns), Injection(_drop_last_name, _replace_last)],
    "trailing_garbage": [Injection(_add_notes, _add_sparse_column), Injection(_add_notes, _add_sparse_row)],
    "header_as_data": [Injection(_drop_header, _swap_columns), Injection(_drop_header, _replace_last)],
    "delimiter_collapsed": [Injection(_join_unevenly), Injection(_join_columns, _swap_columns)],
    "mojibake_header": [Injection(_lose_characters, _add_accents)],
    "renamed_columns": [Injection(lambda grid, _: grid, _replace_last), Injection(_rename_column, _swap_columns)],
}
