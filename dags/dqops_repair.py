"""Repair the live versions whose source changed shape."""

from dqops.operators.dags import chain_dag, stage_tasks

with chain_dag("repair", doc=__doc__) as dag:  # an Airflow DAG
    stage_tasks("repair")
