"""How often drift is right, and how often a repair is: planted faults, harmless changes and wrong proposals.

    python benchmarks/repair.py DSN [SEED [calibrate]]

Needs pandas and vega_datasets. Half of the files are read by a naive parser through ingest, and half by pandas, which
replaces its table and registers it. A repair is right if it equals what the same loader makes of the unbroken file.
Every verified repair is approved, compared and reverted. Those that ask no person are what apply_known applies.
"""

import io
import logging
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from random import Random

import pandas as pd
import sqlalchemy
from psycopg import connect, sql

import repair_cases as cases
from dqops.core.context import open_context
from dqops.core.database import Warehouse
from dqops.demo.story import NoClients
from dqops.loading.drift.changes import CLASSES
from dqops.loading.drift.history import list_verdicts
from dqops.loading.registry.register import Load, register
from dqops.loading.repair import decisions
from dqops.loading.repair.calibration import MAX_TABLES, calibrate
from dqops.loading.repair.cases import list_open_cases, load_case, read_table
from dqops.loading.repair.recipe import Recipe
from dqops.loading.repair.records import WAITING, list_repairs
from dqops.loading.repair.verifier import write_and_verify
from dqops.messages.errors import Refusal
from dqops.stages import load_stage
from dqops.stages.runner import run_stage
from harness import scratch

PER_FAULT, PER_OTHER = 44, 16
NAIVE = """import csv

def parse(path):
    with open(path, encoding="utf-8", newline="") as file:
        yield from csv.reader(file)
"""


@dataclass(frozen=True)
class Case:
    name: str
    group: str
    kind: str
    about: str
    by_pandas: bool
    earlier: str
    later: str
    truth: cases.Table

    @property
    def resource(self):
        return f"bench::{self.name}"


def make_cases(rng):
    real, made = cases.real_tables(), []
    plans = [
        *(("fault", kind, lambda table, rng: table, fault, PER_FAULT) for kind, fault in cases.FAULTS.items()),
        *(("near miss", kind, *steps, PER_OTHER) for kind, steps in cases.NEAR_MISSES.items()),
        *(("harmless", kind, change, cases.clean, PER_OTHER) for kind, change in cases.HARMLESS.items()),
        *(("breaking", kind, change, cases.clean, PER_OTHER) for kind, change in cases.BREAKING.items()),
    ]
    for group, kind, change, write, count in plans:
        for _ in range(count):
            truth = None
            while truth is None:
                table = rng.choice(real) if rng.random() < 0.5 else cases.generated_table(rng)
                if kind == "mojibake_header":
                    table = replace(table, names=[f"{table.names[0]} (según año)", *table.names[1:]])
                how, earlier, later = cases.two_versions(table, rng)
                truth = change(later, rng)
            about = f"{table.origin}, {how}, {len(later.rows)} rows, {table.names}"
            made.append(
                Case(
                    f"c{len(made)}",
                    group,
                    kind,
                    about,
                    len(made) % 2 == 1,
                    cases.clean(earlier),
                    write(truth, rng),
                    truth,
                )
            )
    return made


class Run:
    def __init__(self, bench, ctx, made):
        self.bench, self.ctx, self.cases = bench, ctx, {case.resource: case for case in made}
        self.engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: connect(bench.dsn))
        bench.write("naive.py", NAIVE)
        parsed = [
            {"id": c.resource, "location": f"{c.name}.csv", "parser": "naive:parse"} for c in made if not c.by_pandas
        ]
        bench.write("sources/all.yaml", repr({"resources": parsed}))

    def load(self, version):
        loads = []
        for case in self.cases.values():
            if not case.by_pandas:
                self.bench.write(f"{case.name}.csv", getattr(case, version))
                continue
            with suppress(pd.errors.ParserError):  # pandas itself gives up, so there is no new version
                frame = pd.read_csv(io.StringIO(getattr(case, version)))
                frame.to_sql(case.name, self.engine, schema="public", if_exists="replace", index=False, method=copied)
                loads.append(Load(case.resource, "public", case.name, parser_version="pandas-loader-1"))
        for start in range(0, len(loads), 100):
            register(self.ctx, loads[start : start + 100])
        self.stages("ingest", "drift")

    def stages(self, *names):
        for name in names:
            run_stage(load_stage(name), self.ctx)

    def live(self, case):
        query = "select schema_name, table_name from dqops.live_tables where resource_identity = %s"
        return self.read(self.bench.db, *self.bench.db.execute(query, [case.resource]).fetchone())

    @staticmethod
    def read(db, schema, table):
        cursor = db.execute(sql.SQL("table {}").format(sql.Identifier(schema, table)))
        return contents([column.name for column in cursor.description], cursor.fetchall())

    @staticmethod
    def expected(case):
        if not case.by_pandas:
            return contents(case.truth.names, [[cell.strip() for cell in row] for row in case.truth.rows])
        frame = pd.read_csv(io.StringIO(cases.clean(case.truth)))
        return contents(list(frame.columns), frame.astype(object).where(frame.notna(), None).to_numpy().tolist())


def copied(table, connection, names, rows):
    statement = sql.SQL("copy {} from stdin").format(sql.Identifier(table.schema, table.name))
    with connection.connection.cursor().copy(statement) as copy:
        for row in rows:
            copy.write_row(row)


def contents(names, rows):
    """Names and rows in no set order, with 5 and 5.0 as one."""

    def plain(cell):
        try:
            return f"{Decimal(str(cell)).normalize():.13g}"
        except InvalidOperation:
            return "" if cell is None else str(cell)

    order = sorted((name, position) for position, name in enumerate(names) if name != "_row")
    return [name for name, _ in order], Counter(tuple(plain(row[position]) for _, position in order) for row in rows)


def report_drift(run):
    flagged = {v.resource for v in list_verdicts(run.ctx) if v.breaking or v.signature in CLASSES}
    with run.ctx.warehouse.read() as tx:
        loaded = {
            row[0] for row in tx.execute("select resource_identity from dqops.raw_table_versions where version = 2")
        }
    harmful = {resource for resource in loaded if run.cases[resource].group != "harmless"}
    for resource in sorted(flagged ^ harmful):
        note("drift: false alarm" if resource in flagged else "drift: missed", run.cases[resource])
    hits = len(flagged & harmful)
    print(f"Drift: {len(loaded)} changes, {len(harmful)} harmful ({len(run.cases) - len(loaded)} files did not load)")
    print(f"  precision {hits / len(flagged):.3f} ({hits}/{len(flagged)}), recall {hits / len(harmful):.3f}")


def wrong_recipes(recipe, broken, rng):
    """Two names traded, all names shifted by one, a row of data dropped, and a column left out."""
    columns = list(recipe.columns)
    first, second = rng.sample(range(len(columns)), 2)
    traded = list(columns)
    traded[first], traded[second] = (
        replace(columns[first], name=columns[second].name),
        replace(columns[second], name=columns[first].name),
    )
    yield replace(recipe, columns=tuple(traded))
    yield replace(recipe, columns=tuple(replace(column, name=columns[n - 1].name) for n, column in enumerate(columns)))
    if kept := [line for line in broken.head if line not in recipe.dropped]:
        yield replace(recipe, dropped=(*recipe.dropped, kept[0]))
    yield replace(recipe, columns=tuple(columns[:-1]), first_row=recipe.first_row and recipe.first_row[:-1])


def report_wrong_proposals(run, rng):
    outcomes = Counter()
    with run.ctx.warehouse.read() as tx:
        rows = [row for row in list_open_cases(tx, None) if row.repair_status in WAITING]
    for row in rows[::3]:
        case = run.cases[row.resource_identity]
        with run.ctx.warehouse.scratch() as tx:
            opened = load_case(tx, row)
            broken = read_table(tx, opened)
            for number, recipe in enumerate(wrong_recipes(Recipe.from_json(row.recipe), broken, rng)):
                try:
                    verification, profile = write_and_verify(tx, broken, recipe, opened.reading)
                except Refusal:
                    outcomes["refused"] += 1
                    continue
                if run.read(tx, profile.schema, profile.table) != run.expected(case):
                    outcomes["left to a person" if verification.doubts else "PASSED"] += 1
                    if not verification.doubts:
                        note(f"wrong proposal {number} passed", case)
    print(f"Wrong proposals: {outcomes.total()}, {dict(outcomes)}")


def report_calibration(run):
    print("Calibration on these tables:")
    for repair_class in CLASSES:
        found = calibrate(run.ctx, "benchmark", repair_class)
        print(
            f"  {repair_class:<21}right {found.repaired}/{found.planted}, wrong {found.wrong}, bound {found.bound:.3f}"
        )


def report_repairs(run):
    before = {resource: run.live(case) for resource, case in run.cases.items() if case.group in ("fault", "near miss")}
    repairs, outcomes, exact = {r.resource: r for r in list_repairs(run.ctx)}, defaultdict(Counter), Counter()
    for resource, case in run.cases.items():
        repair, outcome = repairs.get(resource), "not repaired"
        if repair and repair.status in WAITING:
            decisions.approve(run.ctx, "benchmark", repair.id)
        if repair and repair.status != "refused":
            right, doubted = run.live(case) == run.expected(case), bool(repair.verification["doubts"])
            outcome = ("right" if right else "WRONG") + (", asks a person" if doubted else "")
            decisions.revert(run.ctx, "benchmark", repair.id)
            exact[run.live(case) == before.get(resource)] += 1
        outcomes[case.kind if case.group == "fault" else case.group][outcome] += 1
        if outcome.startswith("WRONG") or (case.group == "fault" and outcome != "right"):
            note(f"{outcome}: {repair and repair.repair_class} {repair and repair.reason}", case)
    total = sum((counts for kind, counts in outcomes.items() if kind in CLASSES), Counter())
    print("Repairs:")
    for kind, counts in {**outcomes, "all faults": total}.items():
        print(f"  {kind:<21}{counts.total():>4}  {dict(sorted(counts.items()))}")
    right = total["right"] + total["right, asks a person"]
    print(f"Repaired: {right / total.total():.1%}, and {total['right'] / total.total():.1%} with no need of a person")
    print(f"Reverts: {exact[True]} exact of {exact.total()}")


def note(what, case):
    print(f"{what} | {case.name} {case.kind}, {'pandas' if case.by_pandas else 'naive'}, {case.about}", file=sys.stderr)


def main(dsn, seed=71, mode="repair"):
    logging.disable(logging.WARNING)
    rng = Random(int(seed))
    made = make_cases(rng)[: MAX_TABLES if mode == "calibrate" else None]
    with scratch(dsn) as bench, open_context(Warehouse.from_dsn(bench.dsn), bench.root, NoClients()) as ctx:
        run = Run(bench, ctx, made)
        run.load("earlier")
        if mode == "calibrate":
            report_calibration(run)
            return
        run.load("later")
        report_drift(run)
        run.stages("lane_routing", "repair", "rescue")
        report_wrong_proposals(run, rng)
        report_repairs(run)


if __name__ == "__main__":
    main(*sys.argv[1:])
