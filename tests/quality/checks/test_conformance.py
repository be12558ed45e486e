"""The conformance suite on PostgreSQL and DuckDB. `tests/system/test_engines.py` runs it on Trino and Spark."""

from contextlib import closing
from itertools import cycle

import duckdb
import pytest

from conformance import *  # noqa: F403
from conformance import Lake
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.checks.rules import Duplicates
from dqops.sql.engines import Database, QueryFailed
from dqops.sql.engines.duckdb import DuckDB
from dqops.sql.engines.postgres import PostgresEngine
from monitor_conformance import *  # noqa: F403
from watched_lake import assert_each_fault_is_found


class PostgresLake(Lake):
    """Its tables take turns at the layouts that have fast paths of their own."""

    layouts = cycle(["plain", "small", "view"])

    def create(self, name, query):
        self.execute(f'drop table if exists "stored_{name}" cascade; drop table if exists "{name}"')
        layout = next(self.layouts)
        self.execute(f'create table "{"stored_" * (layout == "view")}{name}" as {query}')
        then = {"view": f'create view "{name}" as table "stored_{name}"', "small": f'analyze "{name}"'}
        self.execute(then.get(layout, "select"))

    def executor(self, samples=20, timeout=120):
        return PostgresExecutor(self.engine().read, samples, 2, timeout)


@pytest.fixture
def postgres(db, ctx):
    return PostgresLake(
        "postgres", "public", db.execute, lambda: PostgresEngine(ctx.warehouse.read), 25, "select pg_sleep(60)"
    )


@pytest.fixture
def duck(tmp_path):
    """A database file, which is opened anew after each write."""
    path, opened, statements = tmp_path / "lake.duckdb", [], []

    def engine():
        if statements:
            while opened:
                opened.pop().close()
            with duckdb.connect(path) as writer:
                writer.execute(";".join(statements))
            statements.clear()
            opened.append(DuckDB(Database("file", str(path)), path, "America/Los_Angeles", 256))
        return opened[0]

    yield Lake("duckdb", "main", statements.append, engine, 12, "select max(hash(range)) from range(100000000000)")
    opened[0].close()


@pytest.fixture(params=["postgres", "duck"])
def lake(request):
    return request.getfixturevalue(request.param)


def test_the_monitors_watch_a_database_file(duck, ctx, project, tmp_path):
    server = f"{{database: {tmp_path}/lake.duckdb, schemas: [sales]}}"
    project.write("dqops.yaml", f"{{contracts: {{files: [{tmp_path}]}}, watch_servers: {{lake: {server}}}}}")
    assert_each_fault_is_found(duck, ctx, "sales")


def test_keys_too_many_for_the_memory_are_counted_slice_by_slice(tmp_path):
    with duckdb.connect(path := tmp_path / "large.duckdb") as writer:
        key = "repeat(md5((range - (range % 10000 = 1)::int)::text), 4)"
        writer.execute(f"create table t as select range as n, {key} as key from range(1000000)")
    with closing(DuckDB(Database("file", str(path)), path, "UTC", 20)) as engine:
        with pytest.raises(QueryFailed, match="Out of Memory"):
            engine.query("select count(*) from (select 1 from t group by key having count(*) > 1)", 60)
        [result] = Lake("duckdb", "main", None, lambda: engine, 0).run(Duplicates(("key",)), samples=30)
    assert (result.value, result.failed_rows, len(result.samples)) == (100, 200, 30)
    assert {int(sample["n"]) % 10000 for sample in result.samples} == {0, 1}
