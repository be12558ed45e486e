"""Measure one class of repair on the user's own data, by planting its fault in scratch copies of healthy tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle
from random import Random
from typing import Literal

import psycopg
from psycopg import sql

from dqops.core.context import Context
from dqops.core.database import Tx, reason_of
from dqops.core.decisions import record_decision
from dqops.core.progress import progress
from dqops.files.reader.names import ROW, column_names, is_placeholder
from dqops.loading.drift.changes import RepairClass, changes_between, class_of, signature
from dqops.loading.drift.snapshot import Snapshot
from dqops.loading.registry.admission import rejection_of
from dqops.loading.repair.autonomy import SQL, wilson_lower_bound
from dqops.loading.repair.fault_injection import FAULTS, NEAR_MISSES, Grid, Plant
from dqops.loading.repair.proposers import propose
from dqops.loading.repair.recipe import read_broken
from dqops.loading.repair.rewrite import Reading
from dqops.loading.repair.verifier import temporary_schema, write_verified
from dqops.messages.errors import DqopsError, Refusal, failure
from dqops.quality.profile.model import ColumnProfile, Profile
from dqops.quality.profile.sample import of_rows, sample_rows

PLANTED, ENOUGH = 100, 90
MAX_TABLES = 50
MIN_ROWS, MAX_ROWS, MAX_COLUMNS = 10, 400, 12
_KEPT_TYPES = ("smallint", "integer", "bigint", "numeric", "double precision", "date", "boolean")

Result = Literal["right", "wrong", "not_applied"]


@dataclass(frozen=True)
class Calibration:
    """A repair that would wait for a person is neither `repaired` nor `wrong`: autonomy plays no part in it."""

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
class _Specimen:
    columns: Sequence[ColumnProfile]
    grid: Grid


def calibrate(ctx: Context, user: str, repair_class: RepairClass, planted: int | None = None) -> Calibration:
    """The same tables give the same result. It writes only temporary tables, and the measurement itself."""
    specimens = list(_specimens(ctx))
    if not specimens:
        raise failure("repair.no_specimen", rows=MIN_ROWS)
    rng, turns = Random(repair_class), cycle(specimens)

    def run(plants: Sequence[Plant], trials: int) -> Counter[Result]:
        results: Counter[Result] = Counter()
        for done in range(1, trials + 1):
            with ctx.warehouse.scratch() as tx:
                results[_trial(tx, repair_class, next(turns), rng.choice(plants), rng)] += 1
            if done % 10 == 0 or done == trials:
                progress("trials", done, trials)
        return results

    faults = run(FAULTS[repair_class], planted or PLANTED)
    # Only repairs that would be applied say anything of precision, and some classes leave many to a person.
    while not planted and faults["right"] + faults["wrong"] < ENOUGH and faults.total() < 3 * PLANTED:
        faults += run(FAULTS[repair_class], 20)
    misses = run(NEAR_MISSES[repair_class], faults.total() // 2)
    tables, wrong = min(len(specimens), faults.total()), faults["wrong"] + misses["wrong"]
    measured = Calibration(repair_class, tables, faults.total(), misses.total(), faults["right"], wrong)
    if ctx.persist:
        with ctx.warehouse.write() as tx:
            tx.execute(SQL["record_calibration"], vars(measured) | {"user": user})
            record_decision(tx, user, "calibrate", f"class::{repair_class}", measured=measured)
    return measured


def _specimens(ctx: Context) -> Iterator[_Specimen]:
    with ctx.warehouse.read() as tx:
        tables = tx.execute(SQL["healthy_tables"], {"limit": MAX_TABLES}).fetchall()
    for schema, table in tables:
        try:
            with ctx.warehouse.read(lock_timeout="1s", statement_timeout="10s") as tx:
                empty, rows = sample_rows(tx, schema, table)
        except psycopg.Error as error:
            reason_of(error)  # any other table will do, unless the connection is lost
            continue
        except DqopsError:
            continue
        named = [p for p, column in enumerate(empty.columns) if column.name != ROW and not is_placeholder(column.name)]
        cells = [tuple(None if cell == "NaN" else (cell or "").strip() or None for cell in row) for row in rows]
        grid = Grid(tuple(column.name for column in empty.columns), cells).pick(named)
        if len(named) >= 2 and len(rows) >= MIN_ROWS and not rejection_of(grid.names, grid.rows):
            yield _Specimen([_plainly_typed(empty.columns[position]) for position in named], grid)


def _plainly_typed(column: ColumnProfile) -> ColumnProfile:
    return column if column.type.partition("(")[0] in _KEPT_TYPES else ColumnProfile(column.name, "text", "S")


def _trial(tx: Tx, repair_class: RepairClass, specimen: _Specimen, plant: Plant, rng: Random) -> Result:
    reference, healthy = _two_versions(specimen, repair_class, rng)
    truth = plant.change(healthy, rng) if plant.change else healthy
    planted = plant.fault(truth, rng)
    _store(tx, planted)
    rejection = rejection_of(planted.names, planted.rows)
    fault = rejection.code.partition(".")[2] if rejection else None
    broken = read_broken(tx, temporary_schema(tx), "planted", fault, reference)
    after = Snapshot("calibration", of_rows(broken.table, broken.sample), fault=fault, notes=len(broken.notes))
    # The copy is all text, as a broken load is. That alone is no part of the fault.
    changes = [change for change in changes_between(reference, after) if change.kind != "type_change"]
    if class_of(signature(after, changes)) != repair_class:
        return "not_applied"
    with suppress(Refusal):
        if recipe := propose(repair_class, broken):
            verified = write_verified(tx, broken, recipe, Reading())
            if not verified.verification.doubts:
                return "right" if _read(tx, verified.profile).by_name() == truth.by_name() else "wrong"
    return "not_applied"


def _two_versions(specimen: _Specimen, repair_class: RepairClass, rng: Random) -> tuple[Snapshot, Grid]:
    """Some of the table's columns; and two draws of its rows, the later one with most of the earlier or with none."""
    width = len(specimen.columns)
    positions = sorted(rng.sample(range(width), rng.randint(min(3, width), min(width, MAX_COLUMNS))))
    grid = specimen.grid.pick(positions)
    if repair_class == "mojibake_header":  # only an accent can be garbled
        grid = replace(grid, names=column_names([f"año {grid.names[0][:20]}", *grid.names[1:]]))
    rows = rng.sample(list(grid.rows), min(len(grid.rows), rng.randint(MAX_ROWS // 4, MAX_ROWS)))
    cut = len(rows) // 2 if len(rows) > 10 * MIN_ROWS and rng.random() < 0.3 else 0
    earlier, later = (rows[:cut], rows[cut:]) if cut else (rows[: len(rows) * 9 // 10], rows)
    columns = tuple(replace(specimen.columns[p], name=name) for p, name in zip(positions, grid.names, strict=True))
    profile = of_rows(Profile("", "", columns, "none", len(earlier)), earlier)
    return Snapshot("calibration", profile), replace(grid, rows=later)


def _store(tx: Tx, grid: Grid) -> None:
    columns = sql.SQL(", ").join(sql.SQL("{} text").format(sql.Identifier(name)) for name in grid.names)
    tx.execute(sql.SQL("create table pg_temp.planted (_row bigint, {})").format(columns))
    with tx.cursor().copy("copy pg_temp.planted from stdin") as copy:
        for number, row in enumerate(grid.rows, 2):
            copy.write_row((number, *row))


def _read(tx: Tx, table: Profile) -> Grid:
    empty, rows = sample_rows(tx, table.schema, table.table)
    grid = Grid(tuple(column.name for column in empty.columns), sorted(rows, key=lambda row: int(row[0] or 0)))
    return grid.pick(range(1, len(grid.names)))
