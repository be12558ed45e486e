"""Probe one resource of each portal, and find the sources that are late."""

from dqops.operators.dags import chain_dag, stage_tasks

with chain_dag("canary", doc=__doc__) as dag:  # an Airflow DAG
    stage_tasks("canary")
