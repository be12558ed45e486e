"""Reload what failed through our own fault, then build the marts that need it."""

from dqops.operators.dags import chain_dag, stage_tasks

with chain_dag("retry", doc=__doc__) as dag:  # an Airflow DAG
    stage_tasks("retry")
