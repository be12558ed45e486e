"""Publish a hold or restore a mart, as a person asked on the board.

The board starts it. To do the same by hand, run `dqops hold publish` or `dqops mart restore`.
"""

from airflow.sdk import Param

from dqops.operators.dags import suite_dag
from dqops.operators.holds import HoldRequestOperator

request = Param(0, type="integer", description="The request that the board recorded.")

with suite_dag("holds", doc=__doc__, schedule=None, params={"request": request}, is_paused_upon_creation=False) as dag:
    HoldRequestOperator(task_id="decide")
