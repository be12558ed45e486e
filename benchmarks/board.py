"""How long the board's pages take on warehouses of three sizes, over HTTP from a real Airflow.

python benchmarks/board.py postgresql://postgres@localhost/postgres
"""

import statistics
import sys
import time
from pathlib import Path
from string import Template

from dqops.core import schema
from dqops.core.database import Warehouse
from dqops.integrations.local.airflow import local_airflow
from dqops.integrations.local.connection import warehouse_variable
from harness import scratch

REPEATS = 7
SIZES = {
    "tiny": {"tables": 10, "marts": 9, "findings": 20, "contracts": 1, "checks": 20, "attempts": 100},
    "medium": {"tables": 2700, "marts": 71, "findings": 10_000, "contracts": 5, "checks": 200, "attempts": 20_000},
    "large": {
        "tables": 27_000,
        "marts": 710,
        "findings": 100_000,
        "contracts": 50,
        "checks": 2000,
        "attempts": 200_000,
    },
}
PAGES = {
    "Inbox": "",
    "Inbox, a late page": "?page={late_inbox_page}",
    "Tables": "tables",
    "Tables, a search": "tables?q=table_2",
    "A source": "tables/view?id=portal1::table_1",
    "A watched relation": "tables/view?id=watch::raw.table_3",
    "Last night": "night",
    "Last night's loads and builds": "night?show=writes&page=2",
    "Findings": "findings",
    "Findings, a search": "findings?q=table_2",
    "Findings, one of the last pages": "findings?page={late_page}",
    "A finding of a source": "findings/1",
    "A finding of the mart that reads every table": "findings/{of_widest_mart}",
    "Marts": "marts",
    "Watched relations": "marts?kind=watch",
    "A mart": "marts/view?id=mart::mart_9",
    "The mart that reads every table": "marts/view?id=mart::mart_1",
    "Contracts": "contracts",
    "A contract": "contracts/view?id=contract_1",
    "A contract's run": "contracts/runs/1",
    "Reviews": "reviews?show=all",
    "Drift": "drift",
    "A verdict": "drift/view?id=portal1::table_1",
    "Ledger": "ledger",
    "Ledger, one tag": "ledger?tag=bad_date",
}


def fill(bench, size, tables_so_far):
    """Each size starts from an empty state, and adds to the tables of the one before."""
    bench.db.execute("drop schema dqops cascade")
    warehouse = Warehouse.from_dsn(bench.dsn)
    schema.upgrade(warehouse)
    warehouse.close()
    numbers = range(tables_so_far + 1, size["tables"] + 1)
    for start in range(0, len(numbers), 1000):
        bench.db.execute(";".join(f"create table raw.table_{n} (a integer)" for n in numbers[start : start + 1000]))
    bench.db.execute(Template(Path(__file__).with_suffix(".sql").read_text()).substitute(size))
    bench.db.execute("vacuum analyze")
    bench.db.execute("checkpoint")  # or the server would still be writing all this while the pages are timed


def addresses(db, size):
    [(finding,)] = db.execute("select min(id) from dqops.ingestion_findings where resource_id = 'mart::mart_1'")
    late_page = max(1, size["findings"] * 19 // 1000)
    given = {"late_page": late_page, "late_inbox_page": max(1, late_page // 2), "of_widest_mart": finding}
    return {name: page.format(**given) for name, page in PAGES.items()}


def milliseconds(airflow, address):
    times = []
    for _ in range(REPEATS + 1):
        started = time.perf_counter()
        airflow.api.get(f"/dqops/{address}").raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times[1:])


def main(server_dsn):
    figures, tables = {name: [] for name in PAGES}, 0
    with scratch(server_dsn) as bench:
        environment = warehouse_variable(bench.dsn) | {"DQOPS_PROJECT": str(bench.root)}
        with local_airflow(bench.root / "airflow", environment, port=0) as airflow:
            airflow.wait_until_ready()
            for size in SIZES.values():
                fill(bench, size, tables)
                tables = size["tables"]
                for name, address in addresses(bench.db, size).items():
                    figures[name].append(f"{milliseconds(airflow, address):.0f}")
    print(f"| Page | {' | '.join(name.title() for name in SIZES)} |")
    print("|---" * (1 + len(SIZES)) + "|")
    for name, row in figures.items():
        print(f"| {name} | {' | '.join(row)} |")


if __name__ == "__main__":
    main(sys.argv[1])
