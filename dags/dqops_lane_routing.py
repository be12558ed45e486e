"""Count the resources that share each signature, and send what recurs to the code lane too."""

from dqops.operators.dags import chain_dag, stage_tasks

with chain_dag("lane_routing", doc=__doc__) as dag:  # an Airflow DAG
    stage_tasks("lane_routing")
