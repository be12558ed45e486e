"""A load and a build that would be retried at once if they failed by accident."""

from datetime import timedelta

from airflow.sdk import DAG

from dqops.operators import BuildMartsOperator, IngestOperator

with DAG("users_holds", default_args={"retries": 2, "retry_delay": timedelta(0)}):
    IngestOperator(task_id="ingest", location="sources/sales.csv", identity="shop::sales")
    BuildMartsOperator(task_id="build", marts="stock")
