"""Measure one class of repair on the user's own data, by planting its fault in scratch copies of healthy tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle
from random import Random
from typing import Literal

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, reason_of
from dqops.core.decisions import deciding
from dqops.core.progress import progress
from dqops.core.resources import resource_id
from dqops.files.reader.names import ROW, column_names, is_placeholder
from dqops.loading.drift.changes import RepairClass, changes_between, class_of, signature_of
from dqops.loading.drift.snapshot import Snapshot
from dqops.loading.registry.admission import rejection_of
from dqops.loading.repair.autonomy import SQL, wilson_lower_bound
from dqops.loading.repair.fault_injection import FAULTS, NEAR_MISSES, Grid, Injection
from dqops.loading.repair.proposers import propose_repair
from dqops.loading.repair.recipe import read_broken
from dqops.loading.repair.rewrite import ReferenceSpellings
from dqops.loading.repair.verifier import write_and_verify
from dqops.messages.errors import DqopsError, Refusal, failure
from dqops.quality.profile.model import ColumnProfile, Profile
from dqops.quality.profile.sample import profile_rows, sample_rows
from dqops.sql.catalog import temporary_schema
from dqops.sql.names import Relation, identifier

PLANTED, EXTRA_PLANTED, MAX_PLANTED = 100, 20, 300  # faults planted at first, in each further round, and at most
ENOUGH_APPLIED = 90  # so many right repairs prove the precision that autonomy requires, with a little to spare
MAX_TABLES, MIN_ROWS, MAX_ROWS, MAX_COLUMNS = 50, 10, 400, 12  # varied enough to tell, and small enough to be quick
ALL_NEW_SHARE = 0.3  # of the trials, those whose later version shares no row with the earlier, as with a monthly file
_KEPT_TYPES = ("smallint", "integer", "bigint", "numeric", "double precision", "date", "boolean")

Result = Literal["right", "wrong", "not_applied"]


@dataclass(frozen=True)
class Calibration:
    """The result of a calibration. A repair that would wait for a person is neither `repaired` nor `wrong`."""

    repair_class: RepairClass
    tables: int
    planted: int
    near_misses: int
    repaired: int
    wrong: int

    @property
    def precision(self) -> float | None:
        return self.repaired / (self.repaired + self.wrong) if self.repaired + self.wrong else None

    @property
    def recall(self) -> float:
        return self.repaired / self.planted

    @property
    def bound(self) -> float:
        return wilson_lower_bound(self.repaired, self.wrong)


@dataclass(frozen=True)
class _SampleTable:
    columns: Sequence[ColumnProfile]
    grid: Grid


def calibrate(ctx: Context, user: str, repair_class: RepairClass, planted: int | None = None) -> Calibration:
    """Plant faults and near misses, try to repair them, and store the score. The same tables give the same score."""
    samples = list(_sample_healthy_tables(ctx))
    if not samples:
        raise failure("repair.no_specimen", rows=MIN_ROWS)
    rng, tables_in_turn = Random(repair_class), cycle(samples)

    def run_trials(injections: Sequence[Injection], trials: int) -> Counter[Result]:
        results: Counter[Result] = Counter()
        for done in range(1, trials + 1):
            with ctx.warehouse.scratch() as tx:
                results[_run_trial(tx, repair_class, next(tables_in_turn), rng.choice(injections), rng)] += 1
            if done % 10 == 0 or done == trials:
                progress("trials", done, trials)
        return results

    faults = run_trials(FAULTS[repair_class], planted or PLANTED)
    # Only repairs that would be applied say anything of precision, and some classes leave many to a person.
    while not planted and faults["right"] + faults["wrong"] < ENOUGH_APPLIED and faults.total() < MAX_PLANTED:
        faults += run_trials(FAULTS[repair_class], EXTRA_PLANTED)
    misses = run_trials(NEAR_MISSES[repair_class], faults.total() // 2)
    tables, wrong = min(len(samples), faults.total()), faults["wrong"] + misses["wrong"]
    measured = Calibration(repair_class, tables, faults.total(), misses.total(), faults["right"], wrong)
    with deciding(ctx, user) as decision:
        decision.record("calibrate", resource_id("class", repair_class), measured=measured)
        decision.tx.execute(SQL["record_calibration"], vars(measured) | {"user": user})
    return measured


def _sample_healthy_tables(ctx: Context) -> Iterator[_SampleTable]:
    with ctx.warehouse.read() as tx:
        tables = tx.execute(SQL["healthy_tables"], {"limit": MAX_TABLES}).fetchall()
    for schema, table in tables:
        try:
            with ctx.warehouse.read(lock_timeout="1s", statement_timeout="10s") as tx:
                empty, rows = sample_rows(tx, Relation(schema, table))
        except psycopg.Error as error:
            reason_of(error)  # any other table will do, unless the connection is lost
            continue
        except DqopsError:
            continue
        named = [p for p, column in enumerate(empty.columns) if column.name != ROW and not is_placeholder(column.name)]
        cells = [tuple(None if cell == "NaN" else (cell or "").strip() or None for cell in row) for row in rows]
        grid = Grid(tuple(column.name for column in empty.columns), cells).pick(named)
        if len(named) >= 2 and len(rows) >= MIN_ROWS and not rejection_of(grid.names, grid.rows):
            yield _SampleTable([_simplify_type(empty.columns[position]) for position in named], grid)


def _simplify_type(column: ColumnProfile) -> ColumnProfile:
    return column if column.type.partition("(")[0] in _KEPT_TYPES else ColumnProfile(column.name, "text", "S")


def _run_trial(tx: Tx, repair_class: RepairClass, sample: _SampleTable, injection: Injection, rng: Random) -> Result:
    reference, healthy = _draw_versions(sample, repair_class, rng)
    truth = injection.change(healthy, rng) if injection.change else healthy
    planted = injection.fault(truth, rng)
    _store_grid(tx, planted)
    rejection = rejection_of(planted.names, planted.rows)
    fault = rejection.key if rejection else None
    broken = read_broken(tx, Relation(temporary_schema(tx), "planted"), fault, reference)
    after = Snapshot("calibration", profile_rows(broken.table, broken.sample), fault=fault, notes=len(broken.notes))
    # The copy is all text, as a broken load is. That alone is no part of the fault.
    changes = [change for change in changes_between(reference, after) if change.kind != "type_change"]
    if class_of(signature_of(after, changes)) != repair_class:
        return "not_applied"
    with suppress(Refusal):
        if recipe := propose_repair(repair_class, broken):
            verification, profile = write_and_verify(tx, broken, recipe, ReferenceSpellings())
            if not verification.doubts:
                return "right" if _read_grid(tx, profile).by_name() == truth.by_name() else "wrong"
    return "not_applied"


def _draw_versions(sample: _SampleTable, repair_class: RepairClass, rng: Random) -> tuple[Snapshot, Grid]:
    """Draw a reference and a later version from some of the table's columns. They share most of their rows, or none."""
    width = len(sample.columns)
    positions = sorted(rng.sample(range(width), rng.randint(min(3, width), min(width, MAX_COLUMNS))))
    grid = sample.grid.pick(positions)
    if repair_class == "mojibake_header":  # only an accent can be garbled
        grid = replace(grid, names=column_names([f"año {grid.names[0][:20]}", *grid.names[1:]]))
    rows = rng.sample(list(grid.rows), min(len(grid.rows), rng.randint(MAX_ROWS // 4, MAX_ROWS)))
    cut = len(rows) // 2 if len(rows) > 10 * MIN_ROWS and rng.random() < ALL_NEW_SHARE else 0
    earlier, later = (rows[:cut], rows[cut:]) if cut else (rows[: len(rows) * 9 // 10], rows)
    columns = tuple(replace(sample.columns[p], name=name) for p, name in zip(positions, grid.names, strict=True))
    profile = profile_rows(Profile("", "", columns, "none", len(earlier)), earlier)
    return Snapshot("calibration", profile), replace(grid, rows=later)


def _store_grid(tx: Tx, grid: Grid) -> None:
    columns = ", ".join(f"{identifier(name)} text" for name in grid.names)
    tx.execute(f"create table pg_temp.planted (_row bigint, {columns})")
    with tx.cursor().copy("copy pg_temp.planted from stdin") as copy:
        for number, row in enumerate(grid.rows, 2):
            copy.write_row((number, *row))


def _read_grid(tx: Tx, table: Profile) -> Grid:
    empty, rows = sample_rows(tx, table.relation)
    grid = Grid(tuple(column.name for column in empty.columns), sorted(rows, key=lambda row: int(row[0] or 0)))
    return grid.pick(range(1, len(grid.names)))
