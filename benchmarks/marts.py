"""The builds, the audit and the guard on many tables, and a build of one large one.

python benchmarks/marts.py DSN [--tables 27000] [--marts 71] [--rows 2000000]
"""

import argparse
import json
from math import ceil

from dqops.core.database import Warehouse
from dqops.marts.guard import guard
from harness import median_seconds, scratch

COLUMNS = ["ejercicio", "credito_vigente", "credito_devengado", *(f"campo_{n}" for n in range(30))]
LOADS = """
    select replace(tablename, '_', '::') as resource_identity, schemaname as schema_name, tablename as table_name
    from pg_tables where schemaname = 'raw'"""


def report(what, seconds):
    print(f"{what:<58}{seconds:9.3f} s", flush=True)


def stacked_marts(bench, tables, marts):
    """One mart in ten stacks 500 tables of 33 columns; the others stack 50."""
    definition = ", ".join(f"{name} varchar(40)" for name in COLUMNS)
    for first in range(0, tables, 500):
        names = [f"raw.p{n // 500}_g{n // 50 % 10}t{n}" for n in range(first, min(first + 500, tables))]
        bench.db.execute(
            "; ".join(f"create table {t} ({definition}); insert into {t} values (2024, 2, 1)" for t in names)
        )
    bench.db.execute("analyze pg_class, pg_attribute")
    for n in range(marts):
        pattern = f"p{n % max(tables // 500, 1)}::" + (f"g{n % min(10, ceil(tables / 50))}*" if n % 10 else "*")
        source = f"{{{{ live_tables_by_pattern('{pattern}', expected_columns={COLUMNS}, require_all_columns=True) }}}}"
        sql = f"""
            select ejercicio, sum(credito_devengado::numeric) as total from {source}
            where credito_devengado <= credito_vigente group by 1"""
        bench.write(f"marts/m{n}.yaml", json.dumps({"id": f"m{n}", "sql": sql}))


def many_tables(bench, tables, marts):
    stacked_marts(bench, tables, marts)
    report(f"register {tables:,} tables from a query", bench.dqops("register", "--query", LOADS).seconds)
    report(f"build {marts} marts", bench.dqops("build").seconds)
    bench.dqops("run")
    report("run mart_audit", median_seconds(lambda: bench.dqops("run", "mart_audit")))
    report("run, the whole chain again", bench.dqops("run").seconds)
    report("findings", median_seconds(lambda: bench.dqops("findings")))

    warehouse = Warehouse.from_dsn(bench.dsn)
    query = "with t as (select * from mart.m0) select sum(t.total) from t join mart.m1 using (ejercicio)"
    report("guard, the function", median_seconds(lambda: guard(warehouse, query), 200))
    report("guard, the command", median_seconds(lambda: bench.dqops("guard", query)))


def large_table(bench, rows):
    bench.db.execute(
        f"create table raw.big as select n, md5(n::text) as a, n % 97 as b from generate_series(1, {rows}) n"
    )
    bench.db.execute("vacuum analyze raw.big")
    bench.write("marts/big.yaml", "{id: big, sql: select * from raw.big, refresh: {unique_index: n}}")
    create = "create materialized view plain as select * from raw.big; create unique index on plain (n); analyze plain"
    report(f"first build of {rows:,} rows", bench.dqops("build").seconds)
    report("  a materialized view with that index", median_seconds(lambda: bench.db.execute(create), 1))
    report("rebuild", median_seconds(lambda: bench.dqops("build")))
    for refresh in ("refresh materialized view concurrently plain", "refresh materialized view plain"):
        report(f"  {refresh.removesuffix(' plain')}", median_seconds(lambda sql=refresh: bench.db.execute(sql)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dsn")
    for option, default in (("--tables", 27_000), ("--marts", 71), ("--rows", 2_000_000)):
        parser.add_argument(option, type=int, default=default)
    options = parser.parse_args()
    if options.tables:
        with scratch(options.dsn) as bench:
            many_tables(bench, options.tables, options.marts)
    if options.rows:
        with scratch(options.dsn) as bench:
            large_table(bench, options.rows)
