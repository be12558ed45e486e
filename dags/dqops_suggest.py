"""Suggest rules for tables, and queue them for review.

`tables` names tables of a contract, of a watched schema, or of `mart` and `raw`. Empty takes the contracts' tables.
"""

from airflow.sdk import Param

from dqops.operators.dags import suite_dag
from dqops.operators.suggest import SuggestOperator

tables = Param([], type="array", items={"type": "string"}, description="Each as schema.table.")

with suite_dag(
    "suggest", doc=__doc__, schedule=None, params={"tables": tables}, render_template_as_native_obj=True
) as dag:  # an Airflow DAG
    SuggestOperator(task_id="suggest", tables="{{ params.tables }}")
