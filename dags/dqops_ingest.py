"""Load each declared source whose bytes are new. This starts the chain."""

from dqops.operators.dags import chain_dag, stage_tasks

with chain_dag("ingest", doc=__doc__) as dag:  # an Airflow DAG
    stage_tasks("ingest", fan_out=True)
