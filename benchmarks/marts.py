"""The builds, the audit and the guard on many tables, and a build of one large one.

python benchmarks/marts.py DSN [--tables 27000] [--marts 71] [--rows 2000000]
"""

import argparse
import json
from math import ceil
from statistics import median

import psycopg

from dqops.core.database import Warehouse
from dqops.marts.guard import guard
from harness import median_seconds, scratch

COLUMNS = ["ejercicio", "credito_vigente", "credito_devengado", *(f"campo_{n}" for n in range(30))]
LOADS = """
    select replace(tablename, '_', '::') as resource_identity, schemaname as schema_name, tablename as table_name
    from pg_tables where schemaname = 'raw'"""
SIZES = """
    select sum(pg_total_relation_size(oid)), pg_total_relation_size('plain')
    from pg_class where relnamespace = 'dqops_store'::regnamespace and relkind = 'r'"""
REBUILDS = 5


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
    checks = "refresh: {unique_index: n}, expectations: {min_rows: 1000, not_null: [n, a], business_key: n}"
    bench.write("marts/big.yaml", f"{{id: big, sql: select * from raw.big, {checks}}}")
    create = "create materialized view plain as select * from raw.big; create unique index on plain (n); analyze plain"
    report(f"first build of {rows:,} rows", bench.dqops("build").seconds)
    report("  a materialized view with that index", median_seconds(lambda: bench.db.execute(create), 1))
    builds, refreshes = [], []
    for n in range(REBUILDS):  # in turns, so that a busy machine slows both alike
        bench.db.execute(f"update raw.big set b = b + 1 where n = {n + 1}")
        builds.append(bench.dqops("build").seconds)
        refreshes.append(median_seconds(lambda: bench.db.execute("refresh materialized view plain"), 1))
    report("rebuild", median(builds))
    report("  refresh materialized view", median(refreshes))
    stored, plain = bench.db.execute(SIZES).fetchone()
    print(
        f"a rebuild takes {median(builds) / median(refreshes):.2f} times the time, {stored / plain:.2f} times the disk"
    )
    with psycopg.connect(bench.dsn) as reader:
        reader.execute("table mart.big limit 1")
        bench.db.execute("update raw.big set b = b + 1 where n = 1")
        report("rebuild beside a long reader", bench.dqops("build").seconds)
    concurrently = "refresh materialized view concurrently plain"
    report("  refresh materialized view concurrently", median_seconds(lambda: bench.db.execute(concurrently), 1))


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
