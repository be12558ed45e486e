"""Check each mart against what its file declares, and each mart and watched relation against its own history."""

from dqops.operators.dags import chain_dag, stage_tasks

with chain_dag("expectations", doc=__doc__) as dag:  # an Airflow DAG
    stage_tasks("expectations", fan_out=True)
