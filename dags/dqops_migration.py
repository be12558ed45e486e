"""Run one data migration of the project, on the records that are new or failed last time."""

from airflow.sdk import Param

from dqops.operators.dags import suite_dag
from dqops.operators.migrate import MigrationOperator

PARAMS = {
    "migration": Param(type="string", description="The name of a file in migrations/, without .yaml."),
    "tag": Param(None, type=["null", "string"], description="Attempt only the records that last failed with this tag."),
}

with suite_dag("migration", doc=__doc__, params=PARAMS, schedule=None) as dag:  # an Airflow DAG
    MigrationOperator(task_id="migrate", migration="{{ params.migration }}", tag="{{ params.tag or '' }}")
