"""Someone's own Airflow DAG, which publishes only what passes its contract."""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG

from dqops.operators import ContractOperator

with DAG("gated_pipeline"):
    ContractOperator(task_id="check", contract="contracts/shop.odcs.yaml", retries=2) >> EmptyOperator(
        task_id="publish"
    )
