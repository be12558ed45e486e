"""A contract and the monitors on files, in a real Airflow and on its board."""

from datetime import UTC, datetime

import duckdb

from board_session import board_session
from conformance import Lake
from real_airflow import airflow, airflow_home, bot, dsn, project_root, running_airflow
from watched_lake import FAULTS, NOW, load_parts, select_orders

__all__ = ["airflow", "airflow_home", "bot", "dsn", "project_root", "running_airflow"]  # fixtures

CONTRACT = """
    apiVersion: v3.1.0
    kind: DataContract
    id: shop
    version: 1.0.0
    status: active
    servers: [{server: files, type: local, path: "data/{model}.parquet", format: parquet}]
    customProperties: [{property: schedule, value: "@daily"}]
    schema:
      - name: orders
        properties: [{name: amount, logicalType: integer, logicalTypeOptions: {maximum: 100}}]
"""
ORDERS = "watch::lake.main.orders"


def test_files_are_scheduled_reviewed_monitored_and_shown(airflow, project):
    (project.root / "data").mkdir()
    with duckdb.connect() as db:
        load_parts(lake := Lake("duckdb", "main", db.execute, None, 0))
        moved = f"ordered_at + to_days({(datetime.now(UTC).date() - NOW.date()).days}) as ordered_at"
        query = f"select * replace ({moved}) from ({select_orders(lake, FAULTS['level'][0])})"
        db.sql(query).write_parquet(str(project.root / "data/orders.parquet"))
    project.write("contracts/shop.yaml", CONTRACT)
    project.write("dqops.yaml", "watch_servers: {lake: {files: 'data/{model}.parquet'}}")
    assert airflow.run("dqops_contracts")["state"] == "success"
    project.json("run", "expectations")
    [review] = project.json("review", "list")["reviews"]

    with board_session(airflow, "editor") as editor:
        pages = editor.crawl()
        assert {address: page.status_code for address, page in pages.items() if page.status_code >= 400} == {}
        assert any("/rows/" in address and "@example.com" in page.text for address, page in pages.items())
        assert "lake.main.orders" in editor.get("marts", params={"kind": "watch"}).text
        assert "only where country" in editor.get("monitors", params={"id": ORDERS}).text
        decide = editor.form(f"monitors?id={ORDERS}", "monitors/decision")
        assert "The anomaly is closed" in decide(outcome="real").text
        assert editor.get(f"reviews/{review['id']}", follow_redirects=True).status_code == 200
