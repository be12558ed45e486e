"""Clear what has grown old, such as the staging tables of submissions."""

from dqops.operators.dags import suite_dag
from dqops.operators.maintenance import MaintenanceOperator

with suite_dag("maintenance", doc=__doc__, schedule="30 3 * * *") as dag:  # an Airflow DAG
    MaintenanceOperator(task_id="maintain")
