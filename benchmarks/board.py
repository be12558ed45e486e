"""How long the board's pages take on a large warehouse, over HTTP from a real Airflow.

python benchmarks/board.py postgresql://postgres@localhost/postgres
"""

import statistics
import sys
import time
from pathlib import Path

from dqops.local.airflow import local_airflow
from dqops.local.connection import warehouse_variable
from harness import scratch

TABLES = 27_000
REPEATS = 7

PAGES = (
    "",
    "findings",
    "findings?page=1900",
    "findings?q=table_2699",
    "findings/1",
    "findings/10000",
    "marts",
    "marts?kind=watch",
    "marts/view?id=mart::mart_9",
    "marts/view?id=mart::mart_1",
    "contracts",
    "contracts/view?id=contract_1",
    "contracts/runs/1",
    "reviews?show=all",
    "drift",
    "drift/view?id=portal1::table_1",
    "ledger",
    "ledger?tag=bad_date",
)


def fill(db):
    for start in range(1, TABLES, 1000):
        db.execute(";".join(f"create table raw.table_{n} (a integer)" for n in range(start, start + 1000)))
    db.execute(Path(__file__).with_suffix(".sql").read_bytes())
    db.execute("vacuum analyze")


def milliseconds(airflow, page):
    times = []
    for _ in range(REPEATS + 1):
        started = time.perf_counter()
        airflow.api.get(f"/dqops/{page}").raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times[1:])


def main(server_dsn):
    with scratch(server_dsn) as bench:
        fill(bench.db)
        environment = warehouse_variable(bench.dsn) | {"DQOPS_PROJECT": str(bench.root)}
        with local_airflow(bench.root / "airflow", environment, port=0) as airflow:
            airflow.wait_until_ready()
            for page in PAGES:
                print(f"{milliseconds(airflow, page):6.0f} ms  /dqops/{page}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
