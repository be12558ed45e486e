"""Repair the versions that were rejected. One becomes live only if its repaired table is then admitted."""

from dqops.operators.dags import chain_dag, stage_tasks

with chain_dag("rescue", doc=__doc__) as dag:  # an Airflow DAG
    stage_tasks("rescue")
