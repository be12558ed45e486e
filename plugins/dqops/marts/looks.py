"""Measure the tables and views that a mart read: their rows, NULLs, zeros and scales, and when they were loaded.

Whether a table has changed is told by the transaction ids on its rows. Unlike the write counters, those never lag, and
VACUUM FULL keeps them. Many tables go to a statement, a large one is sampled, and an unchanged one is only counted.
A view has no such ids, so every build measures it, within a time limit.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from dqops.core.database import Tx, fetch, jsonb, scalar
from dqops.core.queries import queries
from dqops.marts.input_units import Scale, blur_sensitive, measure_scales
from dqops.quality.candidates.bounded_reads import within_limit
from dqops.sql.delta import Snapshot
from dqops.sql.names import Relation, identifier

SQL = queries("marts/looks")

PAGES_READ = 1000  # 8 MB of a larger table give its rows to a few percent
MIN_SAMPLED_ROWS = 1000  # fewer mean that the table is mostly dead space, and that the sample says little
MAX_UNSAMPLED_ROWS = 100_000  # a view or a foreign table cannot be sampled, so its first rows are read
VIEW_TIMEOUT = "5s"  # for each of the three statements that measure a view
TABLES_PER_STATEMENT = 100


@dataclass(frozen=True)
class Look:
    """The measures of a table at one time. They stand for as long as the table does not change."""

    at: datetime
    rows: int
    share_read: float
    version_id: int | None
    data_at: datetime | None
    definition: str | None
    snapshot: str
    installation: int
    """Changes when the warehouse is restored from a dump, which gives every row a new transaction id."""
    null_shares: dict[str, float] = field(default_factory=dict)
    scales: dict[str, Scale] = field(default_factory=dict)
    is_partial: bool = False
    """It is a view that has more rows than could be counted in time."""
    zero_shares: dict[str, float] = field(default_factory=dict)
    """For each column of numbers or text, the share of rows in which it is zero or blank."""


LOOK = TypeAdapter(Look)


@dataclass(frozen=True)
class InputToMeasure:
    """A relation to measure. `loaded_at` is its version's, if it is registered."""

    relation: Relation
    kind: str
    version_id: int | None
    loaded_at: datetime | None
    definition: str | None


@dataclass(frozen=True)
class InputScan:
    """How to read a relation: a share of its pages, or the first rows if that is None."""

    relation: Relation
    share: float | None
    since: str | None = None
    """The snapshot after which a row counts as new."""
    columns: Sequence[str] = ()
    zero_columns: Sequence[str] = ()
    """Those of numbers or text."""


class InputCount(NamedTuple):
    rows: int
    new_rows: int
    null_shares: dict[str, float]
    zero_shares: dict[str, float]


class _Layout(NamedTuple):
    schema_name: str
    table_name: str
    oid: int
    now: datetime
    installation: int
    is_readable: bool
    has_children: bool
    pages: int
    has_stated_time: bool | None
    previous: dict[str, Any] | None


def take_looks(
    tx: Tx, targets: Sequence[InputToMeasure], snapshot: str, sensitive: Collection[str]
) -> dict[Relation, Look]:
    """Measure the tables that have changed since a published build read them, and keep the look of the others.

    A scale is made of values, so that of a column with a `sensitive` name is blurred.
    """
    wanted = [
        {"schema_name": each.relation.schema, "table_name": each.relation.name, "version_id": each.version_id}
        for each in targets
    ]
    rows = fetch(tx, _Layout, SQL["layouts"], {"tables": jsonb(wanted)}) if targets else []
    layouts = {Relation(row.schema_name, row.table_name): row for row in rows if row.is_readable}
    chosen = {each.relation: each for each in targets if _is_measured(each, layouts.get(each.relation))}
    previous = {name: LOOK.validate_python(layouts[name].previous) for name in chosen if layouts[name].previous}
    scans = {name: _plan_scan(target, layouts[name], previous.get(name)) for name, target in chosen.items()}

    counts = _count_by_table(tx, [scan for scan in scans.values() if scan.since])
    looks = {name: previous[name] for name in counts if _is_unchanged(chosen[name], previous[name], counts[name])}
    changed = {layouts[name].oid: scan for name, scan in scans.items() if name not in looks}
    columns = tx.execute(SQL["columns"], {"tables": list(changed)}).fetchall() if changed else []
    in_full = [replace(changed[row.oid], columns=row.names, zero_columns=row.zero_columns) for row in columns]
    for scan, count in _count_changed(tx, in_full, {name for name in chosen if chosen[name].kind == "view"}):
        name = scan.relation
        target, layout = chosen[name], layouts[name]
        looks[name] = Look(
            at=layout.now,
            rows=count.rows,
            null_shares=count.null_shares,
            zero_shares=count.zero_shares,
            share_read=scan.share or 0,
            version_id=target.version_id,
            data_at=_date_data(target, layout, previous.get(name), count),
            definition=target.definition,
            snapshot=snapshot,
            installation=layout.installation,
        )
        # Drift looks after the units of a registered table.
        scaled = [] if target.version_id else scan.zero_columns
        if target.kind == "view":
            looks[name] = _finish_view(tx, scan, scaled, looks[name])
        elif target.kind == "table" and scaled:
            looks[name] = _add_scales(tx, scan, scaled, looks[name])
        looks[name] = replace(looks[name], scales=blur_sensitive(looks[name].scales, sensitive))
    return looks


def _count_changed(
    tx: Tx, scans: Sequence[InputScan], views: Collection[Relation]
) -> list[tuple[InputScan, InputCount]]:
    """Return each count with the scan that gave it. A view may have none, and a sparse table is read whole."""
    counts = _count_by_table(tx, [scan for scan in scans if scan.relation not in views])
    for scan in (scan for scan in scans if scan.relation in views):
        with within_limit(tx, scan.relation, VIEW_TIMEOUT):
            counts |= _count_by_table(tx, [scan])
    whole = {
        scan.relation: replace(scan, share=1)
        for scan in scans
        if scan.share and scan.share < 1 and counts[scan.relation].rows * scan.share < MIN_SAMPLED_ROWS
    }
    counts |= _count_by_table(tx, list(whole.values()))
    return [(whole.get(scan.relation, scan), counts[scan.relation]) for scan in scans if scan.relation in counts]


def count_rows(tx: Tx, scans: Sequence[InputScan]) -> list[InputCount]:
    counts = []
    for start in range(0, len(scans), TABLES_PER_STATEMENT):
        batch = scans[start : start + TABLES_PER_STATEMENT]
        results = scalar(tx, f"select json_build_array({', '.join(map(_write_count, batch))})")
        for scan, (rows, new_rows, *cells) in zip(batch, results, strict=True):
            filled, zeros, share = cells[: len(scan.columns)], cells[len(scan.columns) :], scan.share or 1
            null_shares = {name: round(1 - n / rows, 4) for name, n in zip(scan.columns, filled, strict=True) if rows}
            zero_shares = {name: round(n / rows, 4) for name, n in zip(scan.zero_columns, zeros, strict=True) if rows}
            counts.append(InputCount(round(rows / share), round(new_rows / share), null_shares, zero_shares))
    return counts


def _count_by_table(tx: Tx, scans: Sequence[InputScan]) -> dict[Relation, InputCount]:
    return {scan.relation: count for scan, count in zip(scans, count_rows(tx, scans), strict=True)}


def _finish_view(tx: Tx, scan: InputScan, scaled: Sequence[str], look: Look) -> Look:
    """Add what there is time for to the look at a view's first rows: its scales, and the count of all its rows."""
    with within_limit(tx, scan.relation, VIEW_TIMEOUT):
        look = _add_scales(tx, scan, scaled, look)
    if look.rows == MAX_UNSAMPLED_ROWS:
        look = replace(look, is_partial=True)
        with within_limit(tx, scan.relation, VIEW_TIMEOUT):
            look = replace(look, rows=scalar(tx, f"select count(*) from {scan.relation.sql}"), is_partial=False)
    return look


def _add_scales(tx: Tx, scan: InputScan, scaled: Sequence[str], look: Look) -> Look:
    rows_read = look.rows * (scan.share or 1)
    return replace(look, scales=measure_scales(tx, _write_source(scan), scaled, rows_read, look.rows))


def _is_measured(target: InputToMeasure, layout: _Layout | None) -> bool:
    if layout is None:
        return False
    return not (target.kind == "foreign" and layout.has_children)  # the query may have skipped its foreign partitions


def _plan_scan(target: InputToMeasure, layout: _Layout, previous: Look | None) -> InputScan:
    if target.kind != "table":
        return InputScan(target.relation, None)
    since = previous.snapshot if previous and previous.installation == layout.installation else None
    return InputScan(target.relation, min(1, PAGES_READ / max(layout.pages, 1)), since)


def _is_unchanged(target: InputToMeasure, previous: Look, count: InputCount) -> bool:
    same_table = (target.version_id, target.definition) == (previous.version_id, previous.definition)
    return same_table and (count.rows, count.new_rows) == (previous.rows, 0)


def _date_data(target: InputToMeasure, layout: _Layout, previous: Look | None, count: InputCount) -> datetime | None:
    """Date a registered table's data. A load rewrites most rows or adds some; correcting a few is no load."""
    if target.loaded_at is None or previous is None or previous.data_at is None:
        return target.loaded_at
    was_loaded = count.new_rows > 0 and (count.rows > previous.rows or count.new_rows * 2 >= count.rows)
    if target.version_id != previous.version_id and (was_loaded or layout.has_stated_time or target.kind != "table"):
        return target.loaded_at
    return layout.now if was_loaded else previous.data_at


def _write_source(scan: InputScan) -> str:
    source = scan.relation.sql
    if scan.share is None:
        source = f"(select * from {source} limit {MAX_UNSAMPLED_ROWS}) as first_rows"
    elif scan.share < 1:
        source += f" tablesample system ({100 * scan.share}) repeatable (0)"
    return source


def _write_count(scan: InputScan) -> str:
    new_rows = f"count(*) filter (where {Snapshot.parse(scan.since).written_since})" if scan.since else "0"
    filled = (f"count({identifier(name)})" for name in scan.columns)
    zeros = (f"count(*) filter (where ltrim({identifier(name)}::text, '0.,- ') = '')" for name in scan.zero_columns)
    aggregates = ["count(*)", new_rows, *filled, *zeros]
    return f"(select array[{', '.join(aggregates)}] from {_write_source(scan)})"
