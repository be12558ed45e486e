"""The monitors on files. `tests/watched_lake.py` has what is also run on Trino and Spark."""

import shutil
from datetime import UTC, datetime, timedelta

import duckdb
import pytest

from conformance import Lake
from dqops.quality.contracts.stored_values import clear_newly_sensitive
from watched_lake import FAULTS, NOW, load_parts, query_of, run_stage, select_orders

ORDERS = "watch::lake.main.orders"
CONTRACT = """
    apiVersion: v3.1.0
    kind: DataContract
    id: shop
    version: 1.0.0
    status: active
    servers: [{{server: files, type: local, path: "./data/{{model}}.csv", format: csv}}]
    schema: [{{name: {name}, properties: [{properties}]}}]
"""


@pytest.fixture
def write(project):
    """Write the orders, and watch the files that are named like them."""

    def write(fault=None, name="orders.parquet", more="", columns="*", options="", where="true"):
        (project.root / "data").mkdir(exist_ok=True)
        query = select_orders(lake, fault and FAULTS[fault][0], where)
        db.execute(f"copy (select {columns} from ({query})) to '{project.root}/data/{name}' {options}")
        files = name.replace("orders", "{model}")
        project.write("dqops.yaml", f"watch_servers: {{lake: {{files: 'data/{files}'}}}}\n{more}")

    with duckdb.connect() as db:
        load_parts(lake := Lake("duckdb", "main", db.execute, None, 0))
        yield write


def test_a_finding_on_files_is_shown_and_decided(write, ctx, project, db):
    write("level", "orders", columns="*, ordered_at::date as day", options="(format parquet, partition_by day)")
    [finding] = run_stage(ctx)[1]
    assert (finding.resource_id, finding.severity) == (ORDERS, "critical")
    assert len(duckdb.connect().execute(query_of(finding)).fetchall()) == 48
    project.json("run", "mart_audit")
    assert db.execute("select resource_id from dqops.audited_resources").fetchall() == [(ORDERS,)]  # the board's list
    assert project.json("monitor", "show", "lake.main.orders")["plan"]["time_column"] == "ordered_at"
    [command] = [part for part in finding.remediation.split("`") if part.startswith("dqops monitor real")]
    project.json(*command.split()[1:])
    assert run_stage(ctx)[1] == []


def test_a_backtest_and_a_dry_run_leave_no_trace(write, project):
    late = datetime.now(UTC).date() - NOW.date()
    write("nulls", columns=f"* replace (ordered_at + to_days({late.days}) as ordered_at)")
    before = project.state()
    assert len(project.json("monitor", "backtest", "lake.main.orders", "--days", "5")["anomalies"]) == 1
    assert project.json("run", "expectations", "--no-persist")["stages"]["expectations"]["findings"] == 1
    assert project.state() == before
    assert "lake.main.other" in project.json("monitor", "backtest", "lake.main.other", exit_code=2)["error"]


def test_text_is_read_as_a_contract_says(write, ctx, project):
    properties = "{name: ordered_at, logicalType: timestamp}, {name: amount, logicalType: number}"
    project.write("contracts/shop.yaml", CONTRACT.format(name="orders", properties=properties))
    write(name="orders.csv", columns="* replace (if(order_id < 1200, 'n/a', amount::text) as amount)")
    [finding] = run_stage(ctx)[1]
    assert "2026-03-18" in finding.message and "amount" in finding.message
    assert len(duckdb.connect().execute(query_of(finding)).fetchall()) == 240


@pytest.mark.parametrize("is_late", [False, True])
def test_a_name_that_any_contract_classifies_is_never_shown(write, ctx, project, db, is_late):
    write("level")
    assert not is_late or "JP" in run_stage(ctx)[1][0].message
    project.write("contracts/shop.yaml", CONTRACT.format(name="people", properties="{name: country, tags: [pii]}"))
    clear_newly_sensitive(ctx) if is_late else run_stage(ctx)
    for table in ("metrics", "monitors", "ingestion_findings"):
        [(stored,)] = db.execute(f"select string_agg(t::text, '') from dqops.{table} as t")
        assert "JP" not in stored


def test_what_cannot_be_read_is_not_evaluated_and_keeps_its_findings(write, ctx, project):
    metrics = "{mean: avg(amount), wrong: sum(nothing), file: \"(select count(*) from 'data/orders.parquet')\"}"
    write("level", more=f"monitors: {{'lake.*': {{metrics: {metrics}}}}}")
    project.write("data/broken.parquet", "no Parquet")
    summary, found = run_stage(ctx)
    [anomaly] = [each.id for each in found if each.check == "anomaly"]
    gaps = sorted(reason.partition(": ")[0] for reason in summary["not_evaluated_reasons"])
    assert gaps == ["watch::lake.main.broken", f"{ORDERS} anomaly file", f"{ORDERS} anomaly wrong"]
    assert "custom:mean" in project.json("monitor", "show", "lake.main.orders")["metrics"]
    shutil.rmtree(project.root / "data")
    for _ in range(3):
        summary, found = run_stage(ctx)
    assert summary["evaluated"] == 0 and anomaly in [each.id for each in found]
    assert [each.resource_id for each in found if each.check == "not_evaluated"] == ["watch::lake.main"]
    checks = project.json("doctor", exit_code=2)["checks"]
    assert [each["status"] for each in checks if each["subject"] == "watch"] == ["fail"]
    write()
    assert run_stage(ctx)[1] == []


def test_a_table_without_a_time_column_is_held_to_its_earlier_runs(write, ctx):
    for night in range(3):
        write(columns="* exclude ordered_at", where=f"k < {400 + night}")
        assert run_stage(ctx, NOW + timedelta(night))[1] == []
    write(columns="* exclude ordered_at replace (null::text as email)", where="k < 100")
    assert sorted(each.check for each in run_stage(ctx, NOW + timedelta(3))[1]) == ["anomaly", "null_share", "volume"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("watch_servers: {lake: {schemas: [a]}}", "contracts.servers.lake"),
        ("{watch_servers: {lake: {}}, contracts: {servers: {lake: c}}}", "needs schemas"),
        ("watch_servers: {lake: {files: data/*.parquet}}", "{model}"),
        ("{watch: [lake], watch_servers: {lake: {database: a.duckdb}}}", "watched schema"),
    ],
)
def test_a_wrong_server_is_refused(project, text, words):
    [problem] = project.json("lint", project.write("dqops.yaml", text), exit_code=1)["problems"]
    assert words in str(problem)


def test_a_file_that_is_gone_is_a_finding_until_it_is_given_up(write, ctx, project):
    write("level")
    shutil.copy(project.root / "data/orders.parquet", project.root / "data/other.parquet")
    [anomaly] = [each.id for each in run_stage(ctx)[1] if each.resource_id == ORDERS]
    (project.root / "data/orders.parquet").unlink()
    found = {each.check: each for each in run_stage(ctx)[1] if each.resource_id == ORDERS}
    assert found["anomaly"].id == anomaly and "`lake.main.orders: false`" in found["not_evaluated"].message
    with (project.root / "dqops.yaml").open("a") as settings:
        settings.write("monitors: {lake.main.orders: false}")
    assert ORDERS not in [each.resource_id for each in run_stage(ctx)[1]]


def test_an_anomaly_outlives_edits_to_the_contract_that_gives_the_types(write, ctx, project):
    properties = "{name: ordered_at, logicalType: timestamp}, {name: amount, logicalType: number}"
    text = CONTRACT.format(name="orders", properties=properties)
    write("level", "orders.csv")
    found = []
    for edited in (text, f"{text}    descripton: x", text.replace("./data/{model}.csv", "data/*.csv")):
        project.write("contracts/shop.yaml", edited)
        found.append([each.id for each in run_stage(ctx)[1] if each.check == "anomaly"])
    assert found == [[1]] * 3


@pytest.mark.parametrize("kind", ["timestamp_ns", "timestamptz_ns"])
def test_a_time_column_in_nanoseconds(write, ctx, kind):
    write("level", columns=f"* replace (ordered_at::{kind} as ordered_at)")
    [finding] = run_stage(ctx)[1]
    assert finding.severity == "critical"
