"""How often suggested rules cry wolf, and how many planted faults they catch, beside a plain baseline.

    python benchmarks/suggest.py DSN DATA [--split random|ordered] [--seed N] [--only TABLE...] [--details]

`dqops suggest --out` writes a contract from one half of each table in suggest_tables.py. Every rule of it that fails
on the other half is a false alarm. Then faults are planted in that half, one at a time, in three rows of every column
that the kind of fault applies to. A fault is caught when some rule fails on more rows than it did before.
"""

import argparse
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from psycopg.rows import namedtuple_row

from dqops.checks import rules
from dqops.checks.model import Check, Suite
from dqops.checks.postgres import PostgresExecutor
from dqops.contracts.files import read_contract
from harness import scratch
from suggest_tables import TABLES, TUNED, load, read

FAULTY_ROWS = 3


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


def measure(bench, data, name, options):
    public, relation = TABLES[name], rules.Relation(name, name)
    whole = read(data / public.file)
    rows = whole.sample(fraction=1, shuffle=True, seed=options.seed) if options.split == "random" else whole
    first, second = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    bench.db.execute(f"create schema {name}")
    for parent, file in public.parents.items():
        load(bench.db, f"{name}.{parent}", read(data / file))
    load(bench.db, relation, first)
    path = bench.root / f"{name}.yaml"
    bench.dqops("suggest", relation, "--out", path)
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
        print(f"  alarm {name}: {str(check.rule)[:150]}, {shown_failing.get(check, 0)} then {clean[check]} rows")
    for kind, column, statement in faults(relation, whole, public):
        with bench.db.transaction(force_rollback=True):
            if not bench.db.execute(statement).rowcount:
                continue
            failed = failures(bench.db, relation, [check for check in every if column in str(check.rule)])
        for who, checks in contenders.items():
            is_caught = any(failed.get(check, 0) > clean.get(check, 0) for check in checks)
            counts[who].update({"faults": 1, "caught": is_caught, (kind, "faults"): 1, (kind, "caught"): is_caught})
            if options.details and who == "dqops" and not is_caught:
                print(f"  missed {name}: {kind} {column}")
    return counts


def line(label, counts):
    cells = [
        f"{who} {each['alarms']}/{each['rules']} alarms ({each['alarms'] / each['rules']:.1%}; {each['foreseen']}"
        f" failed when suggested), {each['caught']}/{each['faults']} caught ({each['caught'] / each['faults']:.1%})"
        for who, each in counts.items()
    ]
    print(f"{label:<15}", " | ".join(cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dsn")
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("random", "ordered"), default="random")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--details", action="store_true", help="List each false alarm and each missed fault.")
    options = parser.parse_args()
    totals = defaultdict(lambda: defaultdict(Counter))
    with scratch(options.dsn) as bench:
        bench.db.row_factory, bench.db.prepare_threshold = namedtuple_row, None
        for name in options.only:
            counts = measure(bench, options.data, name, options)
            line(name, counts)
            for group in ("tuned" if name in TUNED else "held out", "all"):
                for who in counts:
                    totals[group][who].update(counts[who])
    for group in sorted(totals, reverse=True):
        line(group.upper(), totals[group])
    for kind in sorted({key[0] for key in totals["all"]["dqops"] if isinstance(key, tuple)}):
        caught = [f"{who} {each[kind, 'caught']}/{each[kind, 'faults']}" for who, each in totals["all"].items()]
        print(f"{kind:<18}", " | ".join(caught))


if __name__ == "__main__":
    main()
