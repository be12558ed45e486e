"""Ingest and data migrations against the database's own limit.

    python benchmarks/intake.py DSN [copy | memory | files | migration]...

Works in a database of its own, which it creates on that server and drops. Times are of whole `dqops` processes.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from uuid import uuid4

import psycopg
from psycopg.conninfo import make_conninfo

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


class Bench:
    def __init__(self, dsn, root):
        self.dsn, self.root = dsn, root
        self.db = psycopg.connect(dsn, autocommit=True)
        self.dqops("db", "upgrade")

    def dqops(self, *arguments):
        """The seconds and peak megabytes of one command."""
        started = time.perf_counter()
        command = [sys.executable, "-m", "dqops", "--project", self.root, "--dsn", self.dsn, *arguments]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0, arguments
        return time.perf_counter() - started, usage.ru_maxrss / 1024

    def csv(self, name, rows, first=1):
        hashes = (f"(hashint4extended(i, {seed}) & 2147483647)" for seed in range(len(COLUMNS)))
        values = ", ".join(f"{VALUES[c[0]].format(h)} as {c}" for c, h in zip(COLUMNS, hashes, strict=True))
        query = f"select {values} from generate_series({first}, {first + rows - 1}) as i"
        with (
            (self.root / name).open("wb") as file,
            self.db.cursor().copy(f"copy ({query}) to stdout csv header") as out,
        ):
            file.writelines(out)
        return self.root / name

    def bare_copy(self, path, typed):
        self.db.execute("checkpoint")
        started = time.perf_counter()
        with self.db.transaction(), path.open("rb") as file:
            columns = (f"{column} {SQL_TYPES[column[0]] if typed else 'text'}" for column in COLUMNS)
            self.db.execute(f"create table bare ({', '.join(columns)})")
            with self.db.cursor().copy("copy bare from stdin csv header") as copy:
                while block := file.read(2**17):
                    copy.write(block)
        seconds = time.perf_counter() - started
        self.db.execute("drop table bare")
        return seconds

    def ingest(self, path, rows, typed=False):
        self.db.execute("checkpoint")
        identity = f"bench::{uuid4().hex}"
        types = [f"--type={column}={TYPES[column[0]]}" for column in COLUMNS if typed and column[0] in TYPES]
        measured = self.dqops("ingest", path, "--as", identity, *types)
        [table] = self.one("select table_name from dqops.live_tables where resource_identity = %s", identity)
        assert self.one(f"select count(*) from raw.{table}") == (rows,)
        self.db.execute(f"drop table raw.{table}")
        shutil.rmtree(self.root / ".dqops")  # so that the next run archives its evidence too
        return measured

    def one(self, query, *params):
        return self.db.execute(query, params or None).fetchone()


def copy(bench):
    path = bench.csv("million.csv", 10**6)
    for typed in (False, True):
        pairs = [(bench.bare_copy(path, typed), bench.ingest(path, 10**6, typed)[0]) for _ in range(REPEATS)]
        bare, ours = map(min, zip(*pairs, strict=True))  # other work on the machine only ever adds time
        kind = "12 typed columns" if typed else "text"
        print(
            f"1M rows as {kind}: COPY {bare:.2f} s, dqops ingest {ours:.2f} s, {ours / bare:.2f}x (best of {REPEATS})"
        )


def memory(bench):
    for rows in (10**6, 10**7):
        seconds, megabytes = bench.ingest(bench.csv("large.csv", rows), rows)
        print(f"{rows:,} rows: {seconds:.1f} s, {megabytes:.0f} MB at most")


def files(bench):
    paths = [bench.csv(f"small{n}.csv", 50, first=n * 50) for n in range(1000)]
    (bench.root / "sources").mkdir()
    resources = "".join(f"- {{id: 'portal{n % 50}::{n}', location: {path.name}}}\n" for n, path in enumerate(paths))
    (bench.root / "sources" / "small.yaml").write_text(f"resources:\n{resources}")
    new, unchanged = (bench.dqops("run", "ingest")[0] for _ in range(2))
    assert bench.one("select count(*) from dqops.live_tables where resource_identity like 'portal%'") == (1000,)
    print(f"1,000 files of 50 rows: {new:.1f} s new, {unchanged:.1f} s unchanged")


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
        first, again = (bench.dqops("migrate", name)[0] for _ in range(2))
        assert bench.one(f"select count(*) from {name}") == (records,)
        print(f"{records:,} records {label}: {records / first:,.0f} a second; with nothing left to do, {again:.1f} s")


def main(dsn, *names):
    database = f"dqops_bench_{uuid4().hex[:8]}"
    cases = {case.__name__: case for case in (copy, memory, files, migration)}
    with psycopg.connect(dsn, autocommit=True) as admin, tempfile.TemporaryDirectory() as folder:
        admin.execute(f"create database {database}")
        try:
            bench = Bench(make_conninfo(dsn, dbname=database), Path(folder))
            for name in names or cases:
                cases[name](bench)
        finally:
            admin.execute(f"drop database {database} with (force)")


if __name__ == "__main__":
    main(*sys.argv[1:])
