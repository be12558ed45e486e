"""Run the contracts that are due.

Triggered by hand with `contracts`, it runs those contracts of the project now, due or not.
"""

from airflow.sdk import Param

from dqops.operators.contracts import DispatchContractsOperator, ShareContractsOperator
from dqops.operators.dags import suite_dag

contracts = Param([], type="array", items={"type": "string"}, description="Contract ids. Empty runs what is due.")

with suite_dag(
    "contracts",
    doc=__doc__,
    schedule="*/5 * * * *",
    params={"contracts": contracts},
    max_active_runs=3,  # one slow contract must not hold up the others, or a run on demand
    render_template_as_native_obj=True,
) as dag:  # an Airflow DAG
    shares = ShareContractsOperator(task_id="share", contracts="{{ params.contracts }}")
    DispatchContractsOperator.partial(task_id="dispatch").expand(contracts=shares.output)
