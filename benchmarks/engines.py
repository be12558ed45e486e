"""Time `dqops check` on Parquet files beside its peers, as whole processes, in interleaved rounds.

    python benchmarks/engines.py KIT VENVS [duckdb] [trino] [spark] [memory] [--rows N] [--rounds N]

KIT is that of checks.py, and gives W1's checks. VENVS holds `dc-duckdb`, with `datacontract-cli[duckdb,parquet]`, and
`soda-engines`, with `soda-duckdb`, `soda-trino` and `soda-sparkdf`. Trino and Spark are started as in the system tests,
and warmed by one round that does not count. `memory` checks 50 times the rows, and fails at 2 GB. Every program's
counts are compared with those of plain SQL.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median

import duckdb
import yaml

from checks import DQOPS, failing_counts, report
from harness import timed

HERE = Path(__file__).resolve().parent
MEMORY_LIMIT_MB = 2000
# W1's orders: each fault is planted in a row now and then.
ORDERS = """
    with drawn as (select range + 1 as i, (hash(range) >> 1)::bigint as h from range({rows})),
    bought as (
        select *, 1 + h // 11 % {customers} as buyer, if(i % 20000 = 31, 500, 1 + h // 13 % 20)::int as quantity,
            ((500 + h // 17 % 49500) * 0.01)::decimal(10, 2) as unit_price,
            (h // 19 % 400 * 0.01)::decimal(10, 2) as discount,
            timestamptz '2025-01-01 00:00+00' + to_seconds(i * 20000000 // {rows}) as created_at
        from drawn
    )
    select
        i - (i % 100000 = 11)::int as order_id,
        'ORD-' || upper(md5((i - (i % 200000 = 13)::int)::text)[:16]) as order_ref,
        if(i % 40000 = 17, 9000000 + i % 900000, buyer) as customer_id,
        if(i % 10000 = 19, 'bogus', ['new', 'paid', 'shipped', 'delivered', 'cancelled'][1 + h % 5]) as status,
        ['web', 'app', 'store', 'phone'][1 + h // 5 % 4] as channel,
        ['USD', 'EUR', 'GBP'][1 + h // 20 % 3] as currency,
        ['US', 'DE', 'GB', 'FR', 'ES', 'IT', 'NL', 'PL'][1 + h // 60 % 8] as country,
        case when i % 8000 = 29 then 'not-an-email' when i % 4000 <> 23 then 'user' || buyer || '@example.com' end
            as email,
        if(i % 80000 = 43, 'SKU-123456789', 'SKU-' || lpad((h // 7 % 5000)::text, 5, '0')) as sku,
        quantity, unit_price, discount,
        (quantity * unit_price - discount + (i % 50000 = 37)::int)::decimal(12, 2) as total,
        created_at, created_at + to_hours(if(i % 25000 = 41, -24, 48)) as shipped_at
    from bought"""
DATACONTRACT = """
from datacontract.data_contract import DataContract
checks = DataContract(data_contract_file="w1.odcs.yaml").test().checks
checks = [check for check in checks if check.type != "field_type"]  # it does not check these in Parquet
not_run = [(check.key, check.reason) for check in checks if check.result.value not in ("passed", "failed")]
assert checks and not not_run, not_run
print(sum(check.result.value == "failed" for check in checks))
"""


def write_data(folder, rows):
    """Write the tables, and return the failing counts that one plain query for each check gives."""
    from workloads import W1

    customers = max(rows // 20, 1)
    with duckdb.connect(config={"memory_limit": "4GB", "temp_directory": f"{folder}/spill"}) as db:
        db.execute("set timezone = 'UTC'; create schema w1")
        queries = {"orders": ORDERS.format(rows=rows, customers=customers)}
        queries["customers"] = f"select range + 1 as customer_id, 'Customer ' || range as name from range({customers})"
        for name, query in queries.items():
            (folder / name).mkdir()
            db.execute(f"copy ({query}) to '{folder}/{name}/data.parquet'")
            db.execute(f"create view w1.{name} as from '{folder}/{name}/data.parquet'")
        counts = {}
        for check in W1:
            failing = {
                "unique": f"select 1 from w1.orders group by {check.col} having count(*) > 1",
                "fk": "from w1.orders anti join w1.customers using (customer_id)",
                "sql": check.arg,
            }.get(check.kind, f"from w1.orders where {check.bad() or 'false'}")
            [(counts[f"orders.{check.name}"],)] = db.execute(f"select count(*) from ({failing})").fetchall()
    return {name: count for name, count in counts.items() if count}


def write_contract(folder, server):
    from contracts.generate import contract

    text = contract("w1") if server["type"] != "local" else contract("w1").replace("w1.orders", "orders")
    document = yaml.safe_load(text) | {"servers": [{"server": "bench", **server}]}
    (folder / "w1.odcs.yaml").write_text(yaml.safe_dump(document, sort_keys=False))
    (folder / "dqops.yaml").write_text("contracts: {servers: {bench: lake}}" if server["type"] != "local" else "{}")


def race(name, commands, folder, rounds, expected):
    timings = defaultdict(list)
    for _ in range(rounds):
        for program, command in commands.items():
            timing = timed(command, folder)
            if program == "datacontract-cli":  # it has two checks for a range
                assert int(timing.output.split()[-1]) >= len(expected), timing.output
            elif (found := (failing_counts if "dqops" in program else json.loads)(timing.output)) != expected:
                sys.exit(f"{program} gave a wrong result: {found.items() ^ expected.items()}")
            timings[program].append(timing)
    if name:
        report(name, timings)
    return timings


def ours(samples):
    return [*DQOPS, "check", "w1.odcs.yaml", "--no-persist", "--json", "--samples", str(samples)]


def contenders(options, *soda_arguments):
    soda = [options.venvs / "soda-engines/bin/python", HERE / "engines_soda.py", options.kit, *soda_arguments]
    return {"dqops": ours(0), "dqops, 20 rows": ours(20), "soda": soda}


def on_duckdb(options, folder, expected):
    write_contract(folder, {"type": "local", "path": "./{model}/data.parquet", "format": "parquet"})
    peer = {"datacontract-cli": [options.venvs / "dc-duckdb/bin/python", "-c", DATACONTRACT]}
    timings = race("duckdb", contenders(options, "duckdb", "0") | peer, folder, options.rounds, expected)
    for program, runs in timings.items():  # the engine is inside each process, so this holds on a busy machine too
        print(f"duckdb   {program:18} {median(run.cpu_seconds for run in runs):6.2f} s of CPU", flush=True)


def on_server(engine_name, options, folder, expected):
    import engine_servers
    from dqops.sql.engines.connect import import_adapter

    (home := folder / engine_name).mkdir()
    with getattr(engine_servers, f"{engine_name}_server")(home, megabytes=3000, java_options=()) as address:
        catalog = "hive" if engine_name == "trino" else "spark_catalog"
        with closing(import_adapter(engine_name.title())(address, catalog, "UTC")) as engine:
            engine.query("create schema w1", 600)
            for table in ("orders", "customers"):
                described = duckdb.sql(f"describe from '{folder}/{table}/data.parquet'").fetchall()
                columns = ", ".join(f"{name} {kind.removesuffix(' WITH TIME ZONE')}" for name, kind, *_ in described)
                on_trino = f"({columns}) with (format = 'PARQUET', external_location = 'file://{folder}/{table}')"
                on_spark = f"using parquet location '{folder}/{table}'"
                engine.query(f"create table w1.{table} {on_trino if engine_name == 'trino' else on_spark}", 600)
        kind = "trino" if engine_name == "trino" else "databricks"
        port = {"port": address.port} if engine_name == "trino" else {}
        write_contract(folder, {"type": kind, "host": address.host, **port, "catalog": catalog, "schema": "w1"})
        connection = {"conn_type": address.kind, "host": address.host, "port": address.port}
        os.environ.update(AIRFLOW_CONN_LAKE=json.dumps(connection), AIRFLOW_HOME=str(folder / "airflow"))
        commands = contenders(options, engine_name, str(address.port))
        race(None, commands, folder, 1, expected)
        race(engine_name, commands, folder, options.rounds, expected)


def within_memory(rows):
    with tempfile.TemporaryDirectory() as name:
        # In a process of its own: a child's peak memory starts from that of its parent.
        with ProcessPoolExecutor(1) as pool:
            expected = pool.submit(write_data, Path(name), rows).result()
        write_contract(Path(name), {"type": "local", "path": "./{model}/data.parquet", "format": "parquet"})
        [timing] = race(f"{rows:,}", {"dqops": ours(20)}, name, 1, expected)["dqops"]
    if timing.megabytes >= MEMORY_LIMIT_MB:
        sys.exit(f"dqops used {timing.megabytes:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kit", type=lambda path: Path(path).resolve())
    parser.add_argument("venvs", type=lambda path: Path(path).absolute())
    parser.add_argument("parts", nargs="*", default=["duckdb", "trino", "spark", "memory"])
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    sys.path += [str(options.kit), str(HERE.parent / "tests")]
    if "memory" in options.parts:
        within_memory(50 * options.rows)
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1) as pool:
        expected = pool.submit(write_data, Path(name), options.rows).result()
        if "duckdb" in options.parts:
            on_duckdb(options, Path(name), expected)
        for engine_name in (each for each in ("trino", "spark") if each in options.parts):
            on_server(engine_name, options, Path(name), expected)


if __name__ == "__main__":
    main()
