"""A task with several outlets, as dbt's has, and a DAG that they start as they would the chain."""

from airflow.sdk import DAG, Asset, task

from dqops.operators.dags import after_any_of

MODELS = ["dbt_orders", "dbt_customers", "dbt_payments"]

with DAG("several_outlets"):
    task(task_id="dbt", outlets=[Asset(name) for name in MODELS])(lambda: None)()

with DAG("after_outlets", schedule=after_any_of(MODELS), max_active_runs=1, is_paused_upon_creation=False):
    task(task_id="ingest")(lambda: None)()
