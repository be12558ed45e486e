"""Audit every mart and watched relation, from the catalogs alone."""

from dqops.operators.dags import chain_dag, stage_tasks

with chain_dag("mart_audit", doc=__doc__) as dag:  # an Airflow DAG
    stage_tasks("mart_audit")
