"""The same rows as CSV and in each other format: the time and the memory of `dqops ingest`.

    python benchmarks/formats.py DSN [ROWS [REPEATS]]

Works in a database of its own, which it creates on that server and drops. Times are of whole `dqops` processes; the
processor time is theirs alone, without PostgreSQL's.
"""

import gzip
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from harness import scratch
from intake import COLUMNS, ingest, write_csv


def as_gzip(csv, path):
    with csv.open("rb") as plain, gzip.open(path, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(plain, packed)


def scan(csv, decimals):
    import polars as pl

    kinds = {"i": pl.Int64, "n": pl.Decimal(10, 2) if decimals else pl.Float64, "d": pl.Date, "s": pl.String}
    return pl.scan_csv(csv, schema={column: kinds[column[0]] for column in COLUMNS})


def as_parquet(csv, path):
    scan(csv, decimals=True).sink_parquet(path)


def as_json_lines(csv, path):
    scan(csv, decimals=False).sink_ndjson(path)


def as_uneven_json_lines(csv, path):
    """Every hundredth line has a key more, so that all must be parsed."""
    as_json_lines(csv, even := path.with_suffix(".even"))
    with even.open() as lines, path.open("w") as out:
        out.writelines(line if n % 100 else line[:-2] + ',"more":[1]}\n' for n, line in enumerate(lines))
    even.unlink()


# For each: how it is saved, and whether it loads typed, so that it is compared with a CSV whose types are declared.
FORMATS = {
    "gzip": (as_gzip, False),
    "Parquet": (as_parquet, True),
    "JSON Lines": (as_json_lines, False),
    "JSON Lines with optional keys": (as_uneven_json_lines, False),
}


def measure(bench, path, rows, repeats, typed=False):
    """The best seconds, processor seconds and megabytes. Other work on the machine only ever adds to them."""
    runs = [ingest(bench, path, rows, typed) for _ in range(repeats)]
    return [min(getattr(run, figure) for run in runs) for figure in ("seconds", "cpu_seconds", "megabytes")]


def show(label, figures, csv):
    seconds, processor, megabytes = figures
    print(
        f"{label}: {seconds:.1f} s ({seconds / csv[0]:.2f}x), "
        f"{processor:.1f} s of processor ({processor / csv[1]:.2f}x), {megabytes:.0f} MB at most",
        flush=True,
    )


def main(dsn, rows=10**6, repeats=3):
    rows, repeats = int(rows), int(repeats)
    # Files are written by another process, because a child's peak memory starts at its parent's.
    with scratch(dsn) as bench, ProcessPoolExecutor(1, get_context("spawn")) as writer:
        csv, path = write_csv(bench, "rows.csv", rows), bench.root / "rows"
        plain = {typed: measure(bench, csv, rows, repeats, typed) for typed in (False, True)}
        show(f"{rows:,} rows as CSV", plain[False], plain[False])
        show("CSV with 12 typed columns", plain[True], plain[True])
        for label, (save, typed) in FORMATS.items():
            writer.submit(save, csv, path).result()
            show(label, measure(bench, path, rows, repeats), plain[typed])


if __name__ == "__main__":
    main(*sys.argv[1:])
