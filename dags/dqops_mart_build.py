"""Build the hourly and daily marts when they are due.

Triggered by hand, it builds the marts that you name, or all. Every run first applies the serving blocks in the files.
"""

from airflow.sdk import Param

from dqops.operators import BuildMartsOperator
from dqops.operators.dags import suite_dag

marts = Param([], type="array", items={"type": "string"}, description="Mart ids. Leave it empty to build all.")

with suite_dag(
    "mart_build", doc=__doc__, schedule="@hourly", params={"marts": marts}, render_template_as_native_obj=True
) as dag:
    BuildMartsOperator(task_id="build", marts="{{ params.marts }}", only_due=True, with_later=True)
