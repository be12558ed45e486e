"""A CSV of 20 columns, checked and staged, against bare COPY and a pandas batch loop.

    python benchmarks/submissions.py DSN [peers | saved | failing | memory | small]...

Works in a database of its own, which it creates on that server and drops. Times are of whole processes. `peers` needs
pandas, which dqops does not.
"""

import io
import json
import statistics
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import psycopg

from harness import scratch, timed
from saved_files import FORMS, Form

REPEATS = 3
KINDS = {
    "i": ("integer", "({} % 1000000)::text"),
    "n": ("number", "({} % 1000000 / 100.0)::numeric(10, 2)::text"),
    "d": ("date", "(date '2020-01-01' + ({} % 2000)::integer)::text"),
    "s": ("string", "'text ' || {}"),
}
COLUMNS = [f"{kind}{n}" for kind, count in zip(KINDS, (5, 5, 2, 8), strict=True) for n in range(count)]
REQUIRED = [*COLUMNS[:5], *COLUMNS[12:16]]
LONGEST = 40
# In a million rows: 100 of the wrong type, 200 that lack a required value, and 50 that are too long.
FEW = {"i1": ("i % 10000 = 1", "'x'"), "s0": ("i % 5000 = 2", "null"), "s1": ("i % 20000 = 3", "repeat('y', 50)")}
ALL = {
    "type": {"i1": ("true", "'x' || i")},
    "required": {"s0": ("true", "null")},
    "length": {"s1": ("true", "repeat('y', 41)")},
}


def contract():
    properties = [
        {"name": name, "logicalType": KINDS[name[0]][0], "required": name in REQUIRED}
        | ({"logicalTypeOptions": {"maxLength": LONGEST}} if name[0] == "s" else {})
        for name in COLUMNS
    ]
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "wide", "version": "1", "status": "active"}
    return head | {"schema": [{"name": "wide", "properties": properties}]}


def write_csv(bench, rows, faults, **more_columns):
    values = {
        name: KINDS[name[0]][1].format(f"(hashint4extended(i, {seed}) & 2147483647)")
        for seed, name in enumerate(COLUMNS)
    }
    for name, (when, wrong) in faults.items():
        values[name] = f"case when {when} then {wrong} else {values[name]} end"
    listed = ", ".join(f"{value} as {name}" for name, value in (values | more_columns).items())
    query = f"copy (select {listed} from generate_series(1, {rows}) as i) to stdout csv header"
    with (bench.root / "wide.csv").open("wb") as file, bench.db.cursor().copy(query) as out:
        file.writelines(out)
    return bench.root / "wide.csv"


def submit(bench, path, expected):
    out = bench.root / "out"
    timing = bench.dqops("submit", "--contract", "wide", f"wide={path}", "--out", out, "--json", exit_codes=(0, 1))
    [job] = json.loads(timing.output)["jobs"]
    assert {count["label"]: count["findings"] for count in job["counts"]} == expected, job
    assert sum(1 for report in out.glob("wide_*") for _ in report.open("rb")) == sum(expected.values()) + 2
    assert bench.db.execute(f"select count(*) from {job['staging_table']}").fetchone() == (job["staged_rows"],)
    bench.db.execute(f"drop table {job['staging_table']}")
    return timing


def peer(bench, name, path, expected, *arguments):
    bench.db.execute(f"create unlogged table bare ({', '.join(f'{column} text' for column in COLUMNS)})")
    timing = timed([sys.executable, __file__, bench.dsn, f"--{name}", path, *arguments])
    assert json.loads(timing.output) == expected
    bench.db.execute("drop table bare")
    return timing


def bare_copy(db, path, options):
    """No check and no type: the file's bytes into an unlogged table of text."""
    with path.open("rb") as file, db.cursor().copy(f"copy bare from stdin ({options})") as copy:
        while block := file.read(2**18):
            copy.write(block)
    return {}


def pandas_loop(db, path):
    """Counts the faults of each 10,000 rows and copies them as text. It writes no report."""
    import pandas

    counts = Counter()
    for batch in pandas.read_csv(path, dtype=str, chunksize=10_000):
        for name, text in batch.items():
            if name[0] == "s":
                counts["length"] += int((text.str.len() > LONGEST).sum())
            elif name[0] == "d":
                counts["type"] += _unread(text, pandas.to_datetime(text, format="%Y-%m-%d", errors="coerce"))
            else:
                counts["type"] += _unread(text, pandas.to_numeric(text, errors="coerce"))
        counts["required"] += int(batch[REQUIRED].isna().to_numpy().sum())
        batch.to_csv(lines := io.StringIO(), index=False, header=False)
        with db.cursor().copy("copy bare from stdin csv") as copy:
            copy.write(lines.getvalue())
    return counts


def _unread(text, values):
    return int((text.notna() & values.isna()).sum())


def planted(rows):
    return {"type": rows // 10_000, "required": rows // 5000, "length": rows // 20_000}


def peers(bench, rows=10**6):
    path, found = write_csv(bench, rows, FEW), planted(rows)
    copy = partial(peer, bench, "bare_copy", path, {}, Form().copy_options)
    rounds = [(copy(), submit(bench, path, found), peer(bench, "pandas_loop", path, found)) for _ in range(REPEATS)]
    bare, ours, pandas = (statistics.median(each.seconds for each in side) for side in zip(*rounds, strict=True))
    print(f"1M rows: dqops submit {ours:.2f} s; bare COPY {bare:.2f} s ({ours / bare:.2f}x as long)")
    print(f"         pandas loop {pandas:.1f} s ({pandas / ours:.1f}x faster)")


def saved(bench, rows=10**6):
    plain = write_csv(bench, rows, FEW)
    for label, form in FORMS.items():
        path = form.save(plain)
        copy = partial(peer, bench, "bare_copy", path, {}, form.copy_options)
        rounds = [(copy(), submit(bench, path, planted(rows))) for _ in range(REPEATS)]
        bare, ours = (statistics.median(each.seconds for each in side) for side in zip(*rounds, strict=True))
        print(f"{rows:,} rows, {label}: dqops submit {ours:.2f} s; bare COPY {bare:.2f} s ({ours / bare:.2f}x as long)")


def failing(bench, rows=10**6):
    for label, faults in ALL.items():
        timing = submit(bench, write_csv(bench, rows, faults), {label: rows})
        print(f"1M rows that all fail {label}: {timing.seconds:.1f} s, {timing.megabytes:.0f} MB at most")


def memory(bench):
    """A flex column makes every line be split into fields, which takes the most memory."""
    for rows in (10**6, 10**7):
        timing = submit(bench, write_csv(bench, rows, FEW, flex_note="i"), planted(rows))
        print(f"{rows:,} rows with a flex column: {timing.seconds:.1f} s, {timing.megabytes:.0f} MB at most")


def small(bench):
    path = write_csv(bench, 100, FEW)
    times = [submit(bench, path, {"type": 1, "required": 1, "length": 1}).seconds for _ in range(REPEATS)]
    print(f"100 rows: {statistics.median(times):.2f} s")


def main(dsn, *names):
    if names and names[0].startswith("--"):
        with psycopg.connect(dsn, autocommit=True) as db:
            run = {"--bare_copy": bare_copy, "--pandas_loop": pandas_loop}[names[0]]
            print(json.dumps(run(db, Path(names[1]), *names[2:])))
        return
    cases = {case.__name__: case for case in (peers, saved, failing, memory, small)}
    with scratch(dsn) as bench:
        bench.write("submissions/wide.yaml", json.dumps(contract()))
        for name in names or cases:
            cases[name](bench)


if __name__ == "__main__":
    main(*sys.argv[1:])
