"""The options of a comparison, and its result laid out for a terminal."""

import functools
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from textwrap import indent
from typing import Any

import click

from dqops.cli._invocation import Invocation
from dqops.cli._results import SHOWN_COLUMNS, cell_text
from dqops.cli._text import printable, table
from dqops.quality.diff.model import Diff, ExtraRow
from dqops.quality.diff.options import Options, Tolerance
from dqops.settings.contracts import MAX_SAMPLES


def with_diff_options(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the arguments `options` and `samples`. It goes right under `with_invocation`."""

    @click.option("--key", multiple=True, metavar="COLUMN", help="Match rows by this column. Repeatable.")
    @click.option("--no-key", is_flag=True, help="Compare whole rows as multisets, even if there is a key.")
    @click.option("--column", "columns", multiple=True, metavar="COLUMN", help="Compare only this one. Repeatable.")
    @click.option("--exclude", multiple=True, metavar="COLUMN", help="Leave this column out. Repeatable.")
    @click.option("--renamed", multiple=True, nargs=2, metavar="IN_A IN_B", help="One column's two names. Repeatable.")
    @click.option("--tolerance", metavar="AMOUNT", help="How far apart numbers may be, as 0.01 or 0.5%.")
    @click.option("--where", metavar="SQL", help="Compare only the rows that meet this condition, on both sides.")
    @click.option("--samples", type=click.IntRange(0, MAX_SAMPLES), help="How many rows of each kind to show.")
    @functools.wraps(function)
    def command(cli: Invocation, *, key: tuple[str, ...], no_key: bool, where: str | None, **arguments: Any) -> None:
        if key and no_key:
            raise click.UsageError("Give --key or --no-key, not both.")
        columns, exclude, renamed, written = map(arguments.pop, ("columns", "exclude", "renamed", "tolerance"))
        tolerance = None if written is None else Tolerance.parse(written)
        options = Options(() if no_key else key or None, columns, exclude, renamed, tolerance, where, where)
        function(cli, options=options, **arguments)

    return command


def diff_document(diff: Diff) -> dict[str, Any]:
    return {"same": diff.is_same, **vars(diff)}


def diff_text(diff: Diff, a: str = "A", b: str = "B") -> str:
    """`a` and `b` are what to call the sides."""
    blocks = ["\n".join(map(printable, _list_facts(diff, a, b)))]
    if names := [*diff.changed_by_column, *(name for name in diff.totals if name not in diff.changed_by_column)]:
        header = ("column", "changed rows", f"total in {a}", f"total in {b}")
        blocks.append(table(header, [_column_row(diff, name) for name in names]))
    shown = _choose_columns(diff)
    blocks += [_extra_rows_text(a, diff.samples_only_in_a, shown), _extra_rows_text(b, diff.samples_only_in_b, shown)]
    if diff.samples_changed:
        rows = [
            (*map(cell_text, row.key.values()), name, *_contrast(row.a[name], row.b[name]))
            for row in diff.samples_changed
            for name in row.a
        ]
        blocks.append("Changed:\n" + indent(table((*diff.key, "column", a, b), rows), "  "))
    counts = f"{diff.only_in_a:,} only in {a}, {diff.only_in_b:,} only in {b}"
    counts += f", {diff.changed:,} changed" if diff.key else ""
    verdict = "The same" if diff.is_same else "Different" if diff.differing_rows else "The columns differ"
    return "\n\n".join(filter(None, [*blocks, f"{verdict}. Rows: {counts}, {diff.unchanged:,} unchanged."]))


def _list_facts(diff: Diff, a: str, b: str) -> Iterator[str]:
    yield f"Rows in {a} ({diff.a}): {diff.rows.a:,}"
    yield f"Rows in {b} ({diff.b}): {diff.rows.b:,}"
    yield f"Key: {', '.join(diff.key)}" if diff.key else "No key: whole rows are compared. --key shows what changed."
    if diff.repeated_keys.a or diff.repeated_keys.b:
        counts = f"{diff.repeated_keys.a:,} in {a}, {diff.repeated_keys.b:,} in {b}"
        yield f"Repeated keys: {counts}. Their rows are compared whole, and exactly."
    for side, names in ((a, diff.columns_only_in_a), (b, diff.columns_only_in_b)):
        if names:
            yield f"Columns only in {side}: {', '.join(names)}"
    yield from (f"{name} is {one} in {a}, and {other} in {b}." for name, (one, other) in diff.retyped.items())


def _column_row(diff: Diff, name: str) -> list[str]:
    totals = (diff.totals[name].a, diff.totals[name].b) if name in diff.totals else (None, None)
    changed = f"{diff.changed_by_column.get(name, 0):,}" if diff.key else ""
    return [name, changed, *("" if total is None else f"{Decimal(total):,f}" for total in totals)]


def _choose_columns(diff: Diff) -> list[str]:
    """The columns that fit a line: the key or the first one, and then those whose samples differ between the sides."""
    sides = diff.samples_only_in_a, diff.samples_only_in_b
    names = next((list(rows[0].values) for rows in sides if rows), [])

    def looks_alike(name: str) -> bool:
        a, b = ({row.values[name] for row in rows} for rows in sides)
        return a == b

    chosen = list(dict.fromkeys([*(diff.key or names[:1]), *sorted(names, key=looks_alike)]))[:SHOWN_COLUMNS]
    return [name for name in names if name in chosen]


def _extra_rows_text(side: str, rows: Sequence[ExtraRow], names: Sequence[str]) -> str:
    if not rows:
        return ""
    body = [[*(cell_text(row.values[name]) for name in names), f"×{row.times:,}" * (row.times > 1)] for row in rows]
    return f"Only in {side}:\n" + indent(table([*names, ""], body), "  ")


def _contrast(a: str | None, b: str | None) -> tuple[str, str]:
    """Two values as cells. If they would look alike, as with a space at the end, they are quoted in full."""
    if a != b and printable(cell_text(a)).strip() == printable(cell_text(b)).strip():
        return "NULL" if a is None else repr(a), "NULL" if b is None else repr(b)
    return cell_text(a), cell_text(b)
