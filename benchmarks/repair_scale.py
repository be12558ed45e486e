"""The time that the drift stage takes over many tables, and that one repair takes on a large one.

    python benchmarks/repair_scale.py DSN sweep [TABLES...]
    python benchmarks/repair_scale.py DSN large [ROWS]

Times are of whole `dqops` processes. Each table of the sweep has 15 columns and 120 rows.
"""

import json
import sys

from harness import median_seconds, scratch

VALUES = (
    "({h} % 100000)::bigint",
    "({h} % 1000000 / 100.0)::numeric(10, 2)",
    "('category ' || chr(97 + {h} % 9))::varchar(20)",
    "date '2020-01-01' + {h} % 1200",
    "('REF-' || {h} % 1000000)::varchar(20)",
)
TYPES = ("bigint", "numeric", "text", "date", "text")
STEP = 250


def select(seed, rows):
    hashes = (f"(hashint4(i * 31 + {seed} * 7919 + {n} * 104729) & 2147483647)" for n in range(15))
    cells = (f"{VALUES[n % 5].format(h=h)} as c{n}" for n, h in enumerate(hashes))
    return f"select {', '.join(cells)} from generate_series(1, {rows}) as i"


def each_table(db, numbers, statements):
    db.execute("set synchronous_commit = off")
    for start in range(0, len(numbers), STEP):
        db.execute("; ".join(map(statements, numbers[start : start + STEP])))
    db.execute("select pg_stat_force_next_flush()")


def drift(bench, night):
    timing = bench.dqops("run", "drift", "--json")
    summary = json.loads(timing.output)["stages"]["drift"]
    assert not summary["not_evaluated"], summary
    counts = {key: value for key, value in summary.items() if type(value) is int and value}
    print(f"  {night:<38}{timing.seconds:6.1f} s {timing.megabytes:4.0f} MB  {counts}", flush=True)
    return timing.seconds


def nights(bench, size):
    def create(number, rows=120):
        return f"create table many.t{number} with (autovacuum_enabled = off) as {select(number, rows)}"

    bench.write("dqops.yaml", "watch: [many]")
    bench.db.execute("create schema many")
    each_table(bench.db, range(size), create)
    bench.db.execute("analyze pg_class, pg_attribute")
    yield drift(bench, "first snapshots, never analysed")
    yield drift(bench, "nothing changed")

    each_table(bench.db, range(0, size, 10), lambda n: f"drop table many.t{n}; {create(n, 130)}")
    each_table(bench.db, range(0, size, 100), lambda n: f"alter table many.t{n} drop column c14")
    yield drift(bench, "a tenth replaced")

    each_table(bench.db, range(size), lambda n: f"analyze many.t{n}")
    bench.db.execute("delete from dqops.schema_snapshots")
    yield drift(bench, "first snapshots, analysed")

    # As if each had been replaced, with other values in every column. Really doing so takes minutes.
    bench.db.execute(
        "update dqops.schema_snapshots set stamp = null, storage = 'replaced',"
        """ profile = regexp_replace(profile::text, '"null_share":[0-9.]+', '"null_share":0.001', 'g')::json"""
    )
    each_table(bench.db, range(0, size, 10), lambda n: f"alter table many.t{n} drop column c13")
    yield drift(bench, "all replaced, analysed")


def sweep(dsn, *sizes):
    seconds = []
    for size in sizes or (2_700, 27_000):
        print(f"{size:,} tables")
        with scratch(dsn) as bench:
            seconds.append(list(nights(bench, size)))
    if len(seconds) > 1:
        print("Last against first:", *(f"{b / a:.1f}x" for a, b in zip(seconds[0], seconds[-1], strict=True)))


def large(dsn, rows=500_000):
    """A title became the header, so that 9 of the 15 columns need their type back."""
    names = ["report", *(f'"Unnamed: {n}"' for n in range(1, 15))]
    header, cells = ", ".join(f"'c{n}'" for n in range(15)), ", ".join(f"c{n}::text" for n in range(15))
    typed = ", ".join(f"{name}::{TYPES[n % 5]}" for n, name in enumerate(names))
    with scratch(dsn) as bench:
        bench.write("loader.py", "def load(): ...")
        register = ("register", "public.big", "--as", "bench::big", "--parser", bench.root / "loader.py")
        bench.db.execute(f"create table big as {select(1, rows)}")
        bench.dqops(*register)
        bench.db.execute(
            f"create table broken ({', '.join(names)}) as select {header} union all select {cells} from big;"
            "drop table big; alter table broken rename to big"
        )
        bench.dqops(*register)
        copy = f"drop table if exists plain; create table plain as select {typed} from big where report <> 'c0'"
        print(f"{'CREATE TABLE AS, with casts':<32}{median_seconds(lambda: bench.db.execute(copy)):6.1f} s")
        for command in ("run rescue", "repair approve 1", "repair revert 1"):
            print(f"dqops {command:<26}{bench.dqops(*command.split()).seconds:6.1f} s")


if __name__ == "__main__":
    {"sweep": sweep, "large": large}[sys.argv[2]](sys.argv[1], *map(int, sys.argv[3:]))
