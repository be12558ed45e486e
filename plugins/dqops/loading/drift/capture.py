"""Profile many tables: in bulk from the planner's statistics, and from samples where those are missing or stale."""

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import psycopg

from dqops.core.context import Context
from dqops.core.database import reason_of
from dqops.findings.gaps import explain_gap
from dqops.loading.drift.edge_rows import read_notes
from dqops.loading.drift.snapshot import data_columns
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError
from dqops.quality.profile.model import Profile
from dqops.quality.profile.sample import SAMPLE_ROWS, SMALL_ROWS, profile_sample, profile_small_tables
from dqops.quality.profile.statistics import profile_from_statistics
from dqops.sql.catalog import Located
from dqops.sql.names import Relation

log = logging.getLogger(__name__)

TABLES_PER_THREAD = 100
TABLES_PER_STATEMENT = 25
SHORT_TIMEOUTS = {"lock_timeout": "200ms", "statement_timeout": "5s"}


@dataclass(frozen=True)
class Capture:
    profile: Profile
    notes: int = 0
    gap: Message | None = None
    """Why its values could not be read. They are then recorded as unknown, and read by a later sweep."""


def capture(
    ctx: Context, tables: Mapping[Relation, Located], with_notes: Collection[Relation] = (), *, sampled: bool = False
) -> dict[Relation, Capture]:
    """Profile the tables within the budget for samples. Those in `with_notes` may have notes below their data.

    With `sampled`, their statistics are not used.
    """
    deadline = time.monotonic() + ctx.settings.drift.sample_seconds
    names = list(tables)

    def capture_batch(start: int) -> dict[Relation, Capture]:
        profiles = _profile_in_bulk(
            ctx, {name: tables[name] for name in names[start : start + TABLES_PER_THREAD]}, deadline, sampled
        )
        return {name: _complete(ctx, profile, name in with_notes, deadline) for name, profile in profiles.items()}

    with ThreadPoolExecutor(2) as pool:  # the server reads one batch while the other is summarised
        batches = pool.map(capture_batch, range(0, len(names), TABLES_PER_THREAD))
        return {name: captured for batch in batches for name, captured in batch.items()}


def _profile_in_bulk(
    ctx: Context, tables: Mapping[Relation, Located], deadline: float, sampled: bool
) -> dict[Relation, Profile]:
    """Take the statistics of all the tables. Small tables seldom have any, so those are read whole, many at once."""
    with ctx.warehouse.read() as tx:
        profiles = _by_relation(list(profile_from_statistics(tx, tables)))
    if sampled:
        profiles = {table: replace(profile, stale=True) for table, profile in profiles.items()}
    small = [
        profile
        for table, profile in profiles.items()
        if tables[table].has_addresses and not _is_usable(profile) and (profile.rows or 0) <= SMALL_ROWS
    ]
    for start in range(0, len(small), TABLES_PER_STATEMENT):
        if time.monotonic() >= deadline:
            break
        try:
            with ctx.warehouse.read(**SHORT_TIMEOUTS) as tx:
                profiles |= _by_relation(profile_small_tables(tx, small[start : start + TABLES_PER_STATEMENT]))
        except psycopg.Error as error:
            log.info("Sampling these tables one by one: %s", reason_of(error))
    return profiles


def _by_relation(profiles: Sequence[Profile]) -> dict[Relation, Profile]:
    return {profile.relation: profile for profile in profiles}


def _is_usable(profile: Profile) -> bool:
    return not profile.stale and all(column.values for column in profile.columns)


def _complete(ctx: Context, profile: Profile, from_file: bool, deadline: float) -> Capture:
    """Sample the table if its profile is not usable yet, and count the notes below its data."""
    usable = _is_usable(profile)
    if usable and not (from_file and _may_have_notes(profile)):
        return Capture(profile)
    known = profile if usable else _without_values(profile)
    if time.monotonic() >= deadline:
        return Capture(known, gap=message("core.budget_spent"))
    try:
        # One transaction for each table, so that no loader waits for the rest of the sweep.
        with ctx.warehouse.read(**SHORT_TIMEOUTS) as tx:
            known = profile if usable else profile_sample(tx, profile.relation)
            return Capture(known, len(read_notes(tx, known)) if from_file and _may_have_notes(known) else 0)
    except psycopg.Error as error:
        return Capture(known, gap=explain_gap(error))
    except DqopsError as error:  # dropped just now
        return Capture(known, gap=error.message)


def _without_values(profile: Profile) -> Profile:
    """Drop the values: statistics of rows that have been replaced are worse than none."""
    return replace(profile, columns=tuple(replace(column, values=None) for column in profile.columns), source="none")


def _may_have_notes(profile: Profile) -> bool:
    """A note leaves all but the first cell of its row empty, which a profile of the whole table would show."""
    others = [column.values for column in data_columns(profile).values()][1:]
    if not others or not all(others):
        return False
    is_only_a_sample = (profile.rows or 0) > (profile.sampled_rows or SAMPLE_ROWS)
    return is_only_a_sample or all(values and (values.null_share or "" in dict(values.shapes)) for values in others)
