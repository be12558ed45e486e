"""How often suggested rules cry wolf, and how many planted faults they catch, beside a plain baseline.

    python benchmarks/suggest.py DSN DATA [--splits ordered|SEED...] [--only TABLE...] [--details]

`dqops suggest --out` writes a contract from one half of each table in suggest_tables.py: a random half for each seed,
and the file's first half for `ordered`. Every rule of it that fails on the other half is a false alarm.

In the first two splits, faults are then planted in that half, one at a time, in three rows of every column that the
kind of fault applies to. A fault is caught when some rule fails on more rows than it did before.
"""

import argparse
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from click.testing import CliRunner
from psycopg.rows import namedtuple_row

from dqops.cli import main as dqops
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.contracts.files import read_contract
from dqops.sql.names import Relation
from harness import scratch
from suggest_tables import TABLES, TUNED, load, read

FAULTY_ROWS = 3
# The engines were tuned on the seeds 1 to 4.
SPLITS = ["11", "ordered", "12", "13", "14", "15"]


def baseline(frame):
    """Not null, value sets under ten, and three standard deviations."""
    for column in frame:
        name, values = column.name, column.drop_nulls()
        if not column.null_count():
            yield rules.Missing(name)
        if 0 < values.n_unique() < 10:
            yield rules.Invalid(name, tuple(map(str, values.unique())))
        elif column.dtype.is_numeric() and len(values):
            yield rules.OutOfRange(name, *(f"{values.mean() + sign * 3 * values.std():f}" for sign in (-1, 1)))


def faults(table, whole, public):
    """(kind, column, statement). Which apply is decided from the whole table, never from the rules."""

    def update(column, change, where="true"):
        chosen = f'select ctid from {table} where "{column}" is not null and {where} order by md5(ctid::text)'
        return f'update {table} set "{column}" = {change} where ctid = any(array({chosen} limit {FAULTY_ROWS}))'

    for column in whole:
        name, quoted, values = column.name, f'"{column.name}"', column.drop_nulls()
        if not column.null_count():
            yield "missing value", name, update(name, "null")
        if column.dtype == pl.String and values.n_unique() <= 20:
            yield "misspelt category", name, update(name, f"{quoted} || right({quoted}, 1)")
        if column.dtype.is_numeric():
            yield "wrong unit", name, update(name, f"{quoted} * 1000", f"{quoted} <> 0")
        if column.dtype.is_numeric() and values.min() >= 0:
            yield "flipped sign", name, update(name, f"-{quoted}", f"{quoted} <> 0")
        if column.dtype.is_temporal():
            yield "wrong century", name, update(name, f"{quoted} + interval '100 years'")
            yield "wrong century", name, update(name, f"{quoted} - interval '100 years'")
    for name in public.codes:
        yield "malformed code", name, update(name, f"overlay(\"{name}\" placing ' ?' from 2 for 1)")
    for name in public.references:
        yield "orphan", name, update(name, f"repeat('Q', length(\"{name}\"))")
    for first, second in public.related:
        yield "swapped columns", first, update(first, f'"{second}", "{second}" = "{first}"', f'"{first}" <> "{second}"')
    if not whole.is_duplicated().any():
        yield (
            "repeated rows",
            "",
            f"insert into {table} select * from {table} order by md5(ctid::text) limit {FAULTY_ROWS}",
        )
    yield "partial load", "", f"delete from {table} where md5(ctid::text) < '8'"


def failures(db, relation, checks):
    """How badly each check fails, as this connection sees the table."""

    @contextmanager
    def savepoint(**_):
        with db.transaction(force_rollback=True):
            yield db

    [results] = PostgresExecutor(savepoint, samples=0, connections=1).run([Suite(relation, tuple(checks))])
    assert all(result.status in ("pass", "fail") for result in results), [each.message for each in results]
    return {result.check: result.failed_rows or 1 for result in results if result.status == "fail"}


def measure(bench, name, split, options):
    public, relation = TABLES[name], Relation(name, name)
    whole = read(options.data / public.file)
    rows = whole if split == "ordered" else whole.sample(fraction=1, shuffle=True, seed=int(split))
    first, second = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    bench.db.execute(f"drop schema if exists {name} cascade; create schema {name}")
    for parent, file in public.parents.items():
        load(bench.db, f"{name}.{parent}", read(options.data / file))
    load(bench.db, relation, first)
    path = bench.root / f"{name}-{split}.yaml"
    command = ["--project", bench.root, "--dsn", bench.dsn, "suggest", relation, "--out", path]
    suggested = CliRunner().invoke(dqops, list(map(str, command)))  # in this process, which loads the model once
    assert suggested.exit_code == 0, suggested.output
    ours = [check for check in read_contract(path).objects[0].checks if check.kind not in ("present", "type")]
    contenders = {"dqops": ours, "baseline": [Check(str(rule), "", rule) for rule in baseline(first)]}
    every = [check for checks in contenders.values() for check in checks]
    shown_failing = failures(bench.db, relation, every)

    load(bench.db, relation, second)
    clean = failures(bench.db, relation, every)
    counts = defaultdict(Counter)
    for who, checks in contenders.items():
        counts[who].update(rules=len(checks), alarms=sum(check in clean for check in checks))
        counts[who].update(foreseen=sum(check in clean and check in shown_failing for check in checks))
    for check in filter(clean.get, ours if options.details else ()):
        print(
            f"  alarm {split} {name}: {str(check.rule)[:150]}, {shown_failing.get(check, 0)} then {clean[check]} rows"
        )
    for kind, column, statement in faults(relation, whole, public) if split in options.splits[:2] else ():
        with bench.db.transaction(force_rollback=True):
            if not bench.db.execute(statement).rowcount:
                continue
            failed = failures(bench.db, relation, [check for check in every if column in str(check.rule)])
        for who, checks in contenders.items():
            is_caught = any(failed.get(check, 0) > clean.get(check, 0) for check in checks)
            counts[who].update({"faults": 1, "caught": is_caught, (kind, "faults"): 1, (kind, "caught"): is_caught})
            if options.details and who == "dqops" and not is_caught:
                print(f"  missed {split} {name}: {kind} {column}")
    return counts


def share(counts, part, whole):
    return f"{counts[part]} of {counts[whole]} ({counts[part] / (counts[whole] or 1):.1%})"


def report(label, counts):
    for who, each in counts.items():
        alarms = f"{share(each, 'alarms', 'rules')} alarms, of which {each['foreseen']} failed when suggested"
        caught = f"; {share(each, 'caught', 'faults')} caught" if each["faults"] else ""
        print(f"{label:<19}{who:<9}{alarms}{caught}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dsn")
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", nargs="+", default=SPLITS)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--details", action="store_true", help="List each false alarm and each missed fault.")
    options = parser.parse_args()
    totals = defaultdict(lambda: defaultdict(Counter))
    with scratch(options.dsn) as bench:
        bench.db.row_factory, bench.db.prepare_threshold = namedtuple_row, None
        for split in options.splits:
            order = "ordered" if split == "ordered" else "random"
            for name in options.only:
                groups = f"split {split}", f"{order}, {'tuned' if name in TUNED else 'held out'}", f"{order}, all"
                for who, counts in measure(bench, name, split, options).items():
                    for group in (*groups, "all"):
                        totals[group][who].update(counts)
            report(f"split {split}", totals.pop(f"split {split}"))
    everything = totals.pop("all")
    for group in sorted(totals, reverse=True):
        report(group, totals[group])
    for kind in sorted({key[0] for key in everything["dqops"] if isinstance(key, tuple)}):
        caught = [f"{who} {share(each, (kind, 'caught'), (kind, 'faults'))}" for who, each in everything.items()]
        print(f"{kind:<19}", " | ".join(caught))


if __name__ == "__main__":
    main()
