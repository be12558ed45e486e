"""Ingest and data migrations against the database's own limit.

    python benchmarks/intake.py DSN [copy | saved | memory | files | messy | migration]...

Works in a database of its own, which it creates on that server and drops. Times are of whole `dqops` processes.
"""

import csv
import shutil
import sys
import time
from datetime import date
from uuid import uuid4

import openpyxl

from harness import scratch
from saved_files import FORMS, LINE_BREAKS, SPANISH, Form

REPEATS = 5
VALUES = {
    "i": "{} % 1000000",
    "n": "({} % 1000000 / 100.0)::numeric(10, 2)",
    "d": "date '2020-01-01' + ({} % 2000)::integer",
    "s": "'text ' || {}",
}
COLUMNS = [f"{kind}{n}" for kind, count in zip(VALUES, (5, 5, 2, 8), strict=True) for n in range(count)]
TYPES = {"i": "integer", "n": "number", "d": "date"}
SQL_TYPES = {"i": "bigint", "n": "numeric", "d": "date", "s": "text"}


def write_csv(bench, name, rows, first=1):
    hashes = (f"(hashint4extended(i, {seed}) & 2147483647)" for seed in range(len(COLUMNS)))
    values = ", ".join(f"{VALUES[c[0]].format(h)} as {c}" for c, h in zip(COLUMNS, hashes, strict=True))
    query = f"copy (select {values} from generate_series({first}, {first + rows - 1}) as i) to stdout csv header"
    with (bench.root / name).open("wb") as file, bench.db.cursor().copy(query) as out:
        file.writelines(out)
    return bench.root / name


def bare_copy(db, path, form, typed):
    db.execute("checkpoint")
    started = time.perf_counter()
    with db.transaction(), path.open("rb") as file:
        columns = (f"{column} {SQL_TYPES[column[0]] if typed else 'text'}" for column in COLUMNS)
        db.execute(f"create table bare ({', '.join(columns)})")
        with db.cursor().copy(f"copy bare from stdin ({form.copy_options})") as copy:
            while block := file.read(2**17):
                copy.write(block)
    seconds = time.perf_counter() - started
    db.execute("drop table bare")
    return seconds


def ingest(bench, path, rows, typed=False):
    bench.db.execute("checkpoint")
    identity = f"bench::{uuid4().hex}"
    types = [f"--type={column}={TYPES[column[0]]}" for column in COLUMNS if typed and column[0] in TYPES]
    timing = bench.dqops("ingest", path, "--as", identity, *types)
    live = "select table_name from dqops.live_tables where resource_identity = %s"
    [table] = bench.db.execute(live, [identity]).fetchone()
    assert count(bench, f"raw.{table}") == rows
    bench.db.execute(f"drop table raw.{table}")
    shutil.rmtree(bench.root / ".dqops")  # so that the next run archives its evidence too
    return timing


def count(bench, rows):
    return bench.db.execute(f"select count(*) from {rows}").fetchone()[0]


def compare(bench, label, path, rows, typed, bare):
    """Time ingest of `path` and COPY of `bare`, a file and its form, in turns."""
    pairs = [(bare_copy(bench.db, *bare, typed), ingest(bench, path, rows, typed).seconds) for _ in range(REPEATS)]
    theirs, ours = map(min, zip(*pairs, strict=True))  # other work on the machine only ever adds time
    print(
        f"{rows:,} rows, {label}, as {'12 typed columns' if typed else 'text'}: "
        f"COPY {theirs:.2f} s, dqops ingest {ours:.2f} s, {ours / theirs:.2f}x (best of {REPEATS})",
        flush=True,
    )


def copy(bench, rows=10**6):
    path = write_csv(bench, "million.csv", rows)
    for typed in (False, True):
        compare(bench, "plain", path, rows, typed, (path, Form()))


def memory(bench):
    for rows in (10**6, 10**7):
        timing = ingest(bench, write_csv(bench, "large.csv", rows), rows)
        print(f"{rows:,} rows: {timing.seconds:.1f} s, {timing.megabytes:.0f} MB at most")


def files(bench):
    paths = [write_csv(bench, f"small{n}.csv", 50, first=n * 50) for n in range(1000)]
    resources = "".join(f"- {{id: 'portal{n % 50}::{n}', location: {path.name}}}\n" for n, path in enumerate(paths))
    bench.write("sources/small.yaml", f"resources:\n{resources}")
    new, unchanged = (bench.dqops("run", "ingest").seconds for _ in range(2))
    assert count(bench, "dqops.live_tables where resource_identity like 'portal%'") == 1000
    print(f"1,000 files of 50 rows: {new:.1f} s new, {unchanged:.1f} s unchanged")


def saved(bench, rows=10**6):
    """COPY cannot read decimal commas as numbers, so into typed columns it is given the plain file instead."""
    plain = write_csv(bench, "million.csv", rows)
    for label, form in FORMS.items():
        path = form.save(plain)
        for typed in (False, True):
            bare = (plain, Form()) if typed and form is SPANISH else (path, form)
            compare(bench, label, path, rows, typed, bare)


def messy(bench, rows=100_000):
    """Forms that no fast path reads, with 12 typed columns."""
    plain = write_csv(bench, "plain.csv", rows)
    paths = {"plain": plain, "a line break in each": LINE_BREAKS.save(plain), "a workbook": as_workbook(plain)}
    for label, path in paths.items():
        print(f"{rows:,} typed rows, {label}: {ingest(bench, path, rows, typed=True).seconds:.1f} s")


def as_workbook(plain):
    read = {"i": int, "n": float, "d": date.fromisoformat, "s": str}
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(COLUMNS)
    with plain.open(newline="") as file:
        for record in csv.DictReader(file):
            sheet.append([read[column[0]](cell) for column, cell in record.items()])
    book.save(path := plain.with_suffix(".xlsx"))
    return path


def migration(bench, records=200_000):
    bench.db.execute(
        f"create table old as select i as id, 'name ' || i as name from generate_series(1, {records}) as i"
    )
    (bench.root / "migrations").mkdir()
    (bench.root / "steps.py").write_text(
        "def same(record):\n    return {'id': record['id'], 'name': record['name']}\n"
        "def upper(record):\n    return {'id': record['id'], 'name': record.derive(str.upper, 'name')}\n"
    )
    for name, label in (("same", "copied"), ("upper", "with one change record each")):
        bench.db.execute(f"create table {name} (id integer primary key, name text); checkpoint")
        definition = f"{{source: select * from old, key: id, transform: 'steps:{name}', target: public.{name}}}"
        (bench.root / "migrations" / f"{name}.yaml").write_text(definition)
        first, again = (bench.dqops("migrate", name).seconds for _ in range(2))
        assert count(bench, name) == records
        print(f"{records:,} records {label}: {records / first:,.0f} a second; with nothing left to do, {again:.1f} s")


def main(dsn, *names):
    cases = {case.__name__: case for case in (copy, saved, memory, files, messy, migration)}
    with scratch(dsn) as bench:
        for name in names or cases:
            cases[name](bench)


if __name__ == "__main__":
    main(*sys.argv[1:])
