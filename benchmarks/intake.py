"""Ingest and data migrations against the database's own limit.

    python benchmarks/intake.py DSN [copy | memory | files | messy | migration]...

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


def bare_copy(db, path, typed):
    db.execute("checkpoint")
    started = time.perf_counter()
    with db.transaction(), path.open("rb") as file:
        columns = (f"{column} {SQL_TYPES[column[0]] if typed else 'text'}" for column in COLUMNS)
        db.execute(f"create table bare ({', '.join(columns)})")
        with db.cursor().copy("copy bare from stdin csv header") as copy:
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


def copy(bench):
    path = write_csv(bench, "million.csv", 10**6)
    for typed in (False, True):
        pairs = [(bare_copy(bench.db, path, typed), ingest(bench, path, 10**6, typed).seconds) for _ in range(REPEATS)]
        bare, ours = map(min, zip(*pairs, strict=True))  # other work on the machine only ever adds time
        kind = "12 typed columns" if typed else "text"
        print(
            f"1M rows as {kind}: COPY {bare:.2f} s, dqops ingest {ours:.2f} s, {ours / bare:.2f}x (best of {REPEATS})"
        )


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


def messy(bench, rows=100_000):
    """The same rows, with 12 typed columns, as people save them."""
    with write_csv(bench, "plain.csv", rows).open(newline="") as file:
        records = list(csv.reader(file))
    for label, save in SAVED.items():
        save(bench.root / "messy", records)
        print(f"{rows:,} typed rows, {label}: {ingest(bench, bench.root / 'messy', rows, typed=True).seconds:.1f} s")


def as_csv(path, records, encoding="utf-8", delimiter=","):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows(records)


def with_line_breaks(path, records):
    as_csv(path, [records[0], *([*record[:-1], f'{record[-1]}\nand "more"'] for record in records[1:])])


def in_spanish(path, records):
    spell = {
        "i": str,
        "n": lambda cell: cell.replace(".", ","),
        "d": lambda cell: "/".join(reversed(cell.split("-"))),
        "s": lambda cell: cell.replace("text", "año"),
    }
    as_csv(path, respelt(records, spell), "cp1252", ";")


def as_workbook(path, records):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for record in respelt(records, {"i": int, "n": float, "d": date.fromisoformat, "s": str}):
        sheet.append(record)
    book.save(path)


def respelt(records, spell):
    yield COLUMNS
    for record in records[1:]:
        yield [spell[column[0]](cell) for column, cell in zip(COLUMNS, record, strict=True)]


SAVED = {
    "plain": as_csv,
    "a line break in each": with_line_breaks,
    "Windows-1252 with semicolons, decimal commas and day-first dates": in_spanish,
    "a workbook": as_workbook,
}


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
    cases = {case.__name__: case for case in (copy, memory, files, messy, migration)}
    with scratch(dsn) as bench:
        for name in names or cases:
            cases[name](bench)


if __name__ == "__main__":
    main(*sys.argv[1:])
