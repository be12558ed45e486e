"""Repair the versions that the gate rejected. One becomes live only if its table then passes the gate."""

from dqops.operators.dags import chain_dag, stage_tasks

with chain_dag("rescue", doc=__doc__) as dag:  # an Airflow DAG
    stage_tasks("rescue")
