"""Profile many tables: from statistics in bulk, and from samples, under a budget, where those will not do."""

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, reason_of
from dqops.core.queries import queries
from dqops.loading.drift.edge_rows import notes
from dqops.loading.drift.snapshot import data_columns
from dqops.messages.errors import DqopsError
from dqops.quality.profile.model import Profile
from dqops.quality.profile.sample import SAMPLE_ROWS, SMALL_ROWS, from_sample, of_small_tables
from dqops.quality.profile.statistics import from_statistics

log = logging.getLogger(__name__)
SQL = queries("loading/drift/snapshots")
SHARE, AT_ONCE = 100, 25  # tables to a thread, and to a statement
BRIEFLY = {"lock_timeout": "200ms", "statement_timeout": "5s"}

Table = tuple[str, str]


@dataclass(frozen=True)
class Capture:
    profile: Profile
    notes: int = 0
    gap: str | None = None
    """Why its values could not be read. They are then recorded as unknown, and read by a later sweep."""


def relations(tx: Tx, tables: Collection[Table]) -> dict[Table, Any]:
    """The storage, stamp and kind of those that exist, from the catalog alone."""
    return {(row.schema_name, row.table_name): row for row in tx.execute(SQL["relations"], _names(tables))}


def capture(ctx: Context, tables: Mapping[Table, bool]) -> dict[Table, Capture]:
    """`tables` says of each whether it was loaded from a file, and so may have notes below its data."""
    deadline = time.monotonic() + ctx.settings.drift.sample_seconds
    names = list(tables)
    shares = [{table: tables[table] for table in names[start : start + SHARE]} for start in range(0, len(names), SHARE)]
    with ThreadPoolExecutor(2) as pool:  # the server reads one share while the other is summarised
        captured = pool.map(lambda share: _capture(ctx, share, deadline), shares)
        return {table: seen for share in captured for table, seen in share.items()}


def _capture(ctx: Context, tables: Mapping[Table, bool], deadline: float) -> dict[Table, Capture]:
    with ctx.warehouse.read() as tx:
        profiles = {(profile.schema, profile.table): profile for profile in from_statistics(tx, tables)}
        maybe_small = [t for t, p in profiles.items() if not _is_usable(p) and (p.rows or 0) <= SMALL_ROWS]
        plain = [profiles[row.schema_name, row.table_name] for row in tx.execute(SQL["plain"], _names(maybe_small))]
    for start in range(0, len(plain), AT_ONCE):
        if time.monotonic() < deadline:
            profiles |= _read_whole(ctx, plain[start : start + AT_ONCE])
    return {table: _completed(ctx, profile, tables[table], deadline) for table, profile in profiles.items()}


def _names(tables: Collection[Table]) -> dict[str, list[str]]:
    return {"schemas": [schema for schema, _ in tables], "tables": [table for _, table in tables]}


def _is_usable(profile: Profile) -> bool:
    return not profile.stale and all(column.values for column in profile.columns)


def _read_whole(ctx: Context, tables: Sequence[Profile]) -> dict[Table, Profile]:
    try:
        with ctx.warehouse.read(**BRIEFLY) as tx:
            return {(profile.schema, profile.table): profile for profile in of_small_tables(tx, tables)}
    except psycopg.Error as error:
        log.info("Sampling these tables one by one: %s", reason_of(error))
        return {}


def _completed(ctx: Context, profile: Profile, from_file: bool, deadline: float) -> Capture:
    usable = _is_usable(profile)
    if usable and not (from_file and _may_have_notes(profile)):
        return Capture(profile)
    known = profile if usable else _without_values(profile)
    if time.monotonic() >= deadline:
        return Capture(known, gap="the budget for samples was spent")
    try:
        # One transaction for each table, so that no loader waits for the rest of the sweep.
        with ctx.warehouse.read(**BRIEFLY) as tx:
            known = profile if usable else from_sample(tx, profile.schema, profile.table)
            return Capture(known, len(notes(tx, known)) if from_file and _may_have_notes(known) else 0)
    except psycopg.Error as error:
        return Capture(known, gap=reason_of(error))
    except DqopsError as error:  # dropped just now
        return Capture(known, gap=str(error))


def _without_values(profile: Profile) -> Profile:
    """Statistics of rows that have been replaced are worse than none."""
    return replace(profile, columns=tuple(replace(column, values=None) for column in profile.columns), source="none")


def _may_have_notes(profile: Profile) -> bool:
    """A note leaves the other cells of its row empty, which a profile of the whole table would show."""
    others = [column.values for column in data_columns(profile).values()][1:]
    if not others or not all(others):
        return False
    gaps = (values and (values.null_share or "" in dict(values.shapes)) for values in others)
    return (profile.rows or 0) > (profile.sampled_rows or SAMPLE_ROWS) or all(gaps)
