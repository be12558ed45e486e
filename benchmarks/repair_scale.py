"""The time that the drift stage takes over many tables, and that one repair takes on a large one.

    python benchmarks/repair_scale.py DSN sweep [TABLES...]
    python benchmarks/repair_scale.py DSN large [ROWS]

Times are of whole `dqops` processes. Each table of the sweep has 15 columns and 120 rows, and is analysed.
"""

import json
import sys
import time

from harness import scratch

VALUES = (
    "({h} % 100000)::bigint",
    "({h} % 1000000 / 100.0)::numeric(10, 2)",
    "('category ' || chr(97 + {h} % 9))::varchar(20)",
    "date '2020-01-01' + {h} % 1200",
    "('REF-' || {h} % 1000000)::varchar(20)",
)
STEP = 500


def select(seed, rows):
    hashes = (f"(hashint4(i * 31 + {seed} * 7919 + {n} * 104729) & 2147483647)" for n in range(15))
    cells = (f"{VALUES[n % 5].format(h=h)} as c{n}" for n, h in enumerate(hashes))
    return f"select {', '.join(cells)} from generate_series(1, {rows}) as i"


def each_table(db, first, last, statements):
    for start in range(first, last, STEP):
        db.execute("set synchronous_commit = off")
        db.execute("; ".join(statements(number) for number in range(start, min(start + STEP, last))))


def drift(bench):
    timing = bench.dqops("run", "drift", "--json")
    summary = json.loads(timing.output)["stages"]["drift"]
    counts = {key: value for key, value in summary.items() if type(value) is int and value}
    return f"{timing.seconds:6.1f} s {timing.megabytes:4.0f} MB  {counts}"


def sweep(bench, *sizes):
    """The second sweep is the worst night: every table was written to, and one in ten lost a column."""
    bench.write("dqops.yaml", "watch: [many]")
    bench.db.execute("create schema many")
    made = 0
    for turn, size in enumerate(sizes or (27_000,)):
        each_table(bench.db, made, size, lambda n: f"create table many.t{n} as {select(n, 120)}; analyze many.t{n}")
        made = size
        measure(bench, size, turn)


def measure(bench, size, turn):
    bench.db.execute(
        "truncate dqops.schema_snapshots, dqops.ingestion_findings cascade; select pg_stat_force_next_flush()"
    )
    print(f"{size:>6} tables, first snapshots   {drift(bench)}")
    print(f"{size:>6} tables, nothing changed   {drift(bench)}")
    # As if each had been replaced, with other values in every column. Really doing so takes minutes.
    bench.db.execute(
        "update dqops.schema_snapshots set stamp = null, storage = 'replaced',"
        """ profile = regexp_replace(profile::text, '"null_share":[0-9.]+', '"null_share":0.001', 'g')::json"""
    )
    each_table(bench.db, 0, size // 10, lambda n: f"alter table many.t{n * 10} drop column c{14 - turn}")
    print(f"{size:>6} tables, all replaced      {drift(bench)}")


def large(bench, rows=1_000_000):
    bench.write("loader.py", "def load(): ...")
    register = ("register", "public.big", "--as", "bench::big", "--parser", bench.root / "loader.py")
    bench.db.execute(f"create table big as {select(1, rows)}")
    bench.dqops(*register)
    bench.dqops("run", "drift")
    names = ", ".join(["report", *(f'"Unnamed: {n}"' for n in range(1, 15))])
    header, cells = ", ".join(f"'c{n}'" for n in range(15)), ", ".join(f"c{n}::text" for n in range(15))
    bench.db.execute(f"create table broken ({names}) as select {header} union all select {cells} from big")
    bench.db.execute("drop table big; alter table broken rename to big")
    bench.dqops(*register)
    started = time.perf_counter()
    casts = ("bigint", "numeric", "text", "date", "text")
    typed = ", ".join(f"{name}::{casts[n % 5]}" for n, name in enumerate(names.replace(", ", "|").split("|")))
    bench.db.execute(f"create table plain as select {typed} from big where report <> 'c0'")
    print(f"plain CREATE TABLE AS with casts {time.perf_counter() - started:6.1f} s")
    for command in (("run", "drift"), ("run", "rescue"), ("repair", "approve", 1), ("repair", "revert", 1)):
        print(f"dqops {' '.join(map(str, command)):<26} {bench.dqops(*command).seconds:6.1f} s")


if __name__ == "__main__":
    with scratch(sys.argv[1]) as bench:
        {"sweep": sweep, "large": large}[sys.argv[2]](bench, *map(int, sys.argv[3:]))
