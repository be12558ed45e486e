"""Check one finding again: load, build or migrate its resource, and run its checks.

The board starts it. To do the same by hand, run `dqops finding check`.
"""

from airflow.sdk import Param

from dqops.operators.dags import suite_dag
from dqops.operators.recheck import RecheckOperator

finding = Param(0, type="integer", description="The finding's id.")

with suite_dag(
    "recheck", doc=__doc__, schedule=None, params={"finding": finding}, is_paused_upon_creation=False
) as dag:
    RecheckOperator(task_id="check")
