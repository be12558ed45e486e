"""Each job through the command line and through its DAG under a real scheduler, on twin warehouses.

    python benchmarks/interfaces.py DSN [SIZE...] [--cli-only]

For a DAG it prints the seconds from its first task's start to its last task's end, and those of its longest task.
"""

import argparse
import shutil
import tempfile
from datetime import datetime
from pathlib import Path

from dqops.core.paths import DAGS
from dqops.integrations.local.airflow import local_airflow
from dqops.integrations.local.connection import warehouse_variable
from dqops.stages import CHAIN
from harness import scratch
from marts import LOADS, stacked_marts

SIZES = {"tiny": (10, 3, 100), "medium": (2_700, 71, 100_000), "large": (27_000, 710, 1_000_000)}
"""Tables, marts, and the rows of the file and of the table that the other jobs work on."""

ORDERS = """
    create table public.orders as
    select
        n as id, 'REF-' || upper(left(md5(n::text), 10)) as ref, (array['new', 'paid', 'sent'])[1 + n % 3] as status,
        (n % 9973 / 7.0)::numeric(9, 2) as amount, date '2025-01-01' + n % 700 as day
    from generate_series(1, {rows}) as n;
    create table public.moved (id integer primary key, status text);
    analyze public.orders"""
CONTRACT = """
apiVersion: v3.1.0
kind: DataContract
id: orders
version: "1"
status: active
schema:
  - name: orders
    properties:
      - {name: id, logicalType: integer, required: true, unique: true}
      - {name: ref, logicalType: string, required: true, logicalTypeOptions: {pattern: "^REF-[0-9A-F]{10}$"}}
      - {name: status, quality: [{metric: invalidValues, arguments: {validValues: [new, paid, sent]}, mustBe: 0}]}
      - {name: amount, logicalType: number, logicalTypeOptions: {minimum: 0}}
      - {name: day, logicalType: date}
"""
FILE = ".dqops/inbox/orders.csv"
PROJECT = {
    FILE: "",
    "dqops.yaml": "suggest: {embedding_model: null}",
    "contracts/orders.yaml": CONTRACT,
    "submissions/orders.yaml": CONTRACT,
    "sources/shop.yaml": f"resources: [{{id: 'shop::orders', location: {FILE}, types: {{amount: number}}}}]",
    "migrations/move.yaml": "{source: select * from orders, key: id, transform: 'steps:move', target: public.moved}",
    "steps.py": "def move(record):\n    return {'id': record['id'], 'status': record['status']}\n",
}
REGISTER_DAG = f"""
from airflow.sdk import DAG
from dqops.operators import RegisterOperator

with DAG("register"):
    RegisterOperator(task_id="register", query={LOADS!r})
"""


def jobs(root):
    """For each: its name, its command, and its DAG with the conf."""
    submit = ["submit", "--contract", "orders", f"orders={root / FILE}", "--out", root / "out"]
    return [
        ("register", ["register", "--query", LOADS], "register", {}),
        ("build", ["build"], "dqops_mart_build", {}),
        ("contract", ["check", "orders"], "dqops_contracts", {"contracts": ["orders"]}),
        ("submission", submit, "dqops_submission", {"contract": "orders", "files": {"orders": "orders.csv"}}),
        ("migration", ["migrate", "move"], "dqops_migration", {"migration": "move"}),
        ("suggest", ["suggest", "public.orders"], "dqops_suggest", {"tables": ["public.orders"]}),
        ("maintenance", ["maintain"], "dqops_maintenance", {}),
    ]


def prepare(bench, tables, marts, rows):
    stacked_marts(bench, tables, marts)
    bench.db.execute(ORDERS.format(rows=rows))
    for name, text in PROJECT.items():
        bench.write(name, text)
    with (bench.root / FILE).open("wb") as file, bench.db.cursor().copy("copy orders to stdout csv header") as out:
        file.writelines(out)


def by_command(bench):
    seconds = {name: bench.dqops(*command).seconds for name, command, _, _ in jobs(bench.root)}
    seconds |= {stage: bench.dqops("run", stage).seconds for stage in CHAIN}
    return seconds | {"a second night": bench.dqops("run").seconds}


def by_dag(bench, server_dsn):
    with tempfile.TemporaryDirectory() as folder, scratch(server_dsn) as metadata:
        home = Path(folder)
        shutil.copytree(DAGS, home / "dags")
        (home / "dags/register.py").write_text(REGISTER_DAG)
        environment = warehouse_variable(bench.dsn) | {
            "DQOPS_PROJECT": str(bench.root),
            "AIRFLOW__CORE__DAGS_FOLDER": str(home / "dags"),
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": metadata.dsn.replace("postgresql:", "postgresql+psycopg:"),
        }
        with local_airflow(home, environment, port=0) as airflow:
            airflow.wait_until_ready()
            airflow.run("dqops_maintenance", {"persist": False})  # the first task after a start pays for the worker's
            runs = {name: [airflow.run(dag_id, conf)] for name, _, dag_id, conf in jobs(bench.root)}
            runs |= {stage: [run] for stage, run in zip(CHAIN, airflow.run_chain(CHAIN), strict=True)}
            runs["a second night"] = list(airflow.run_chain(CHAIN))
            return {name: task_seconds(airflow, each) for name, each in runs.items()}


def task_seconds(airflow, runs):
    assert all(run["state"] == "success" for run in runs), runs
    tasks = [
        task
        for run in runs
        for task in airflow.get(f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances")["task_instances"]
    ]
    start, end = min(task["start_date"] for task in tasks), max(task["end_date"] for task in tasks)
    whole = datetime.fromisoformat(end) - datetime.fromisoformat(start)
    return whole.total_seconds(), max(task["duration"] for task in tasks)


def outcome(bench):
    found = bench.db.execute("select resource_id, detector from dqops.ingestion_findings order by 1, 2").fetchall()
    return found, bench.db.execute("select mart_id, last_row_count from dqops.servable_marts order by 1").fetchall()


def measure(dsn, size, cli_only):
    print("{}: {:,} tables, {} marts, {:,} rows".format(size, *SIZES[size]), flush=True)
    with scratch(dsn) as bench:
        prepare(bench, *SIZES[size])
        commands, expected = by_command(bench), outcome(bench)
    dags = {}
    if not cli_only:
        with scratch(dsn) as bench:
            prepare(bench, *SIZES[size])
            dags = by_dag(bench, dsn)
            assert outcome(bench) == expected, "the DAGs and the commands left different findings or marts"
    for name, seconds in commands.items():
        dag = "  DAG {:6.1f} s  its longest task {:6.1f} s".format(*dags[name]) if dags else ""
        print(f"  {name:<16}command {seconds:6.1f} s{dag}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dsn")
    parser.add_argument("sizes", nargs="*", metavar="SIZE", help=", ".join(SIZES))
    parser.add_argument("--cli-only", action="store_true")
    options = parser.parse_args()
    for size in options.sizes or SIZES:
        measure(options.dsn, size, options.cli_only)
