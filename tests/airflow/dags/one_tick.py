"""One scheduled run of the operators that act differently on a timer."""

from datetime import UTC, datetime

from airflow.sdk import DAG

from dqops.operators import AlertOperator, BuildMartsOperator

with DAG("one_tick", schedule="@once", start_date=datetime(2020, 1, 1, tzinfo=UTC)):
    BuildMartsOperator(task_id="build", only_due=True) >> AlertOperator(task_id="alert", on_timer=True)
