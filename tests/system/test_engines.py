"""The conformance suite, and contracts as a user runs them, on a real Trino and a real Spark."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import psutil
import pytest
import yaml

from conformance import *  # noqa: F403
from conformance import Lake
from dqops.findings.triage import open_findings
from dqops.integrations.local.ports import free_port
from dqops.quality.checks.rules import Scalar, WrongItems, WrongKeys
from dqops.quality.contracts.dispatch import dispatch
from dqops.sql.engines.spark import Spark
from dqops.sql.engines.trino import Trino
from engine_servers import spark_server, trino_server
from monitor_conformance import *  # noqa: F403
from watched_lake import assert_each_fault_is_found, run_stage

ZONE = "America/Los_Angeles"
SLOW = {
    "trino": "select sum(sqrt(1e0 * a * b + c)) from "
    + ", ".join(f"unnest(sequence(1, 9999)) {x} ({x})" for x in "abc"),
    "spark": "select max(hash(id)) from range(1000000000000)",
}


def as_lake(engine):
    return Lake(engine.dialect, "default", lambda sql: engine.query(sql, 300), lambda: engine, 3, SLOW[engine.dialect])


@pytest.fixture(scope="module", params=["trino", "spark"])
def address(request, tmp_path_factory):
    with {"trino": trino_server, "spark": spark_server}[request.param](tmp_path_factory.mktemp(request.param)) as found:
        yield found


@pytest.fixture(scope="module")
def lake(address):
    with closing((Trino if address.kind == "trino" else Spark)(address, None, ZONE)) as engine:
        yield as_lake(engine)


def write_contract(project, address, quality=(), **keys):
    """Its host does not exist."""
    server = {"server": "lake", "host": "nowhere.invalid", "schema": "default"}
    trino = {"type": "trino", "port": 1, "catalog": "memory"}
    server |= trino if address.kind == "trino" else {"type": "databricks", "catalog": "spark_catalog"}
    properties = [{"name": "id", "logicalType": "integer", "unique": True}, {"name": "email", "tags": ["pii"]}]
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "shop", "version": "1", "status": "active"}
    body = {"servers": [server], "schema": [{"name": "orders", "properties": properties, "quality": list(quality)}]}
    project.write("contracts/shop.yaml", yaml.safe_dump(head | body | keys))
    project.write("dqops.yaml", "contracts: {servers: {lake: my_lake}}")


@pytest.fixture
def start(project, address):
    """Write the contract, and start a command on it with the server's connection."""

    def start(*arguments, quality=(), address=address):
        write_contract(project, address, quality)
        connection = {"conn_type": address.kind, "host": address.host, "port": address.port, "login": "tester"}
        environment = os.environ | {"AIRFLOW_CONN_MY_LAKE": json.dumps(connection), "DQOPS_DSN": project.dsn}
        command = [sys.executable, "-m", "dqops", *arguments, "--json"]
        return subprocess.Popen(command, cwd=project.root, env=environment, stdout=subprocess.PIPE)

    return start


def finish(process):
    return json.loads(process.communicate()[0]), process.returncode


def test_a_contract_runs_through_its_connection(lake, start, db, address):
    lake.load("orders", {"id": "int", "email": "text"}, [(1, "a@b.c"), (1, None), (2, "secret")])
    own = {"trino": "cardinality(split(email, '@')) = 2", "spark": "size(split(`email`, '@')) = 2"}[lake.dialect]
    rule = {"id": "at", "type": "custom", "engine": "dqops", "implementation": {"expect": own}}
    document, exit_code = finish(start("check", "shop", quality=[rule]))
    failed = {each["id"]: each["value"] for each in document["checks"] if each["status"] != "pass"}
    assert (exit_code, failed, document["runs"][0]["review"]) == (1, {"orders.id.unique": 1, "at": 1}, 1)
    assert db.execute("select count(*) from dqops.failing_rows").fetchone() == (3,)
    assert "secret" not in json.dumps(document)
    assert finish(start("lint", quality=[rule]))[1] == 0
    for where, status in ((address, "ok"), (replace(address, port=free_port()), "fail")):
        document, _ = finish(start("doctor", address=where))
        assert [each["status"] for each in document["checks"] if each["subject"] == "engine"] == [status]


def test_a_schedule_waits_for_its_server_and_a_good_run_closes_the_review(lake, address, project):
    write_contract(project, address, customProperties=[{"property": "schedule", "value": "@daily"}])
    lake.load("orders", {"id": "int", "email": "text"}, [(1, "a"), (1, "b")])
    project.clients.databases["my_lake"] = replace(address, port=free_port())
    assert dispatch(project.context())["not_run"] == 1
    project.clients.databases["my_lake"] = address
    assert [dispatch(project.context())["with_review"] for _ in range(2)] == [["shop"], []]
    lake.load("orders", {"id": "int", "email": "text"}, [(1, "a")])
    assert dispatch(project.context(), datetime.now(UTC) + timedelta(days=1))["runs"] == 1
    assert project.json("review", "list")["reviews"] == open_findings(project.context()) == []


def test_the_monitors_watch_a_schema(lake, address, ctx, project):
    project.clients.databases["my_lake"] = address
    project.write("dqops.yaml", "{contracts: {servers: {lake: my_lake}}, watch_servers: {lake: {schemas: [sales]}}}")
    assert_each_fault_is_found(lake, ctx, "sales")
    project.clients.databases["my_lake"] = replace(address, port=free_port())
    summary, _ = run_stage(ctx)
    assert (summary["evaluated"], summary["not_evaluated"]) == (0, 3)  # the schema, and the two tables seen there


def test_a_server_that_is_down_is_no_verdict(start, address):
    document, exit_code = finish(start("check", "shop", address=replace(address, port=free_port())))
    assert (exit_code, document["runs"]) == (2, [])
    assert "cannot be used" in document["error"]


def test_a_stopped_command_cancels_its_query(lake, start, address):
    [server] = {each.pid for each in psutil.net_connections() if each.laddr.port == address.port and not each.raddr}

    def is_running():
        if lake.dialect == "trino":
            query = (
                "select count(*) from system.runtime.queries where state = 'RUNNING' and query like '%sum(sq' || 'rt%'"
            )
            return lake.execute(query).rows[0][0] > 0
        threads = subprocess.check_output(["jstack", str(server)], text=True)
        return "GeneratedIteratorForCodegenStage1.hashAgg" in threads

    def wait_until(condition, seconds):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.5)

    lake.load("orders", {"id": "int", "email": "text"}, [(1, "a")])
    wait_until(lambda: not is_running(), 30)
    process = start("check", "shop", quality=[{"type": "sql", "query": lake.slow_query, "mustBe": 0}])
    try:
        wait_until(lambda: is_running() and not time.sleep(3) and is_running(), 180)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 128 + signal.SIGTERM
        wait_until(lambda: not is_running(), 30)
    finally:
        process.kill()


def test_a_rule_runs_no_code_and_reads_no_path(lake, tmp_path):
    lake.load("t", {"n": "int"}, [(1,)])
    (tmp_path / "other.csv").write_text("1\n")
    queries = ["select reflect('java.lang.Math', 'abs', 0)", "select transform(n) using 'cat' as (n) from t"]
    queries += [
        f"select count(*) from csv.`{tmp_path}/other.csv`",
        "select * from table(sequence(0, 0))",
        "drop table t",
    ]
    assert [result.status for result in lake.run(*map(Scalar, queries))] == ["error"] * len(queries)


def test_nested_values(lake):
    columns = {
        "trino": "map(array['k'], array[1]) m, cast(row(1) as row(j int)) r, json '[1, 1]' j, x'00ff' b",
        "spark": "map('k', cast(null as int)) as m, named_struct('j', 1) as r, '[1, 1]' as j, x'00ff' as b",
    }
    lake.create("t", f"select {columns[lake.dialect]}")
    keys = [WrongKeys(name, required=("k",)) for name in "mr"]
    assert lake.values(*keys, WrongItems("j", unique=True)) == [
        0,
        1,
        1 if lake.dialect == "trino" else "checks.unsuitable_type",
    ]
    assert len(lake.run(keys[1])[0].samples) == 1
