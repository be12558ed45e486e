"""Snapshot the tables that are new or changed, and say whose change it was."""

from dqops.operators.dags import chain_dag, stage_tasks

with chain_dag("drift", doc=__doc__) as dag:  # an Airflow DAG
    stage_tasks("drift")
