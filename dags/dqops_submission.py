"""Validate a submission: files in, row-level error and warning reports out.

Give a `job_id` to run a submission that exists, a `contract` and `files` to make one, or a `job_id` and `files` to
correct one. When `submissions.queue` is set, a run starts each minute and takes job ids from that SQS queue.
"""

from datetime import timedelta

from airflow.sdk import Param

from dqops.integrations.project import project_root
from dqops.operators.dags import suite_dag
from dqops.operators.submissions import EnterSubmissionOperator, RunSubmissionsOperator
from dqops.settings import load_settings

PARAMS = {
    "job_id": Param(None, type=["null", "integer"], description="The id of a submission, or of one of its jobs."),
    "contract": Param(None, type=["null", "string"], description="The id of a contract in submissions/."),
    "files": Param(
        None,
        type=["null", "object"],
        additionalProperties={"type": "string"},
        description="For each object, the name of its file in the inbox.",
    ),
}
RETRY_DELAY = timedelta(minutes=1)
schedule = "* * * * *" if load_settings(project_root()).submissions.queue else None

with suite_dag(
    "submission", doc=__doc__, params=PARAMS, schedule=schedule, max_active_runs=4, is_paused_upon_creation=False
) as dag:  # an Airflow DAG
    workers = EnterSubmissionOperator(task_id="enter", retries=2, retry_delay=RETRY_DELAY)
    RunSubmissionsOperator.partial(task_id="validate", retries=2, retry_delay=RETRY_DELAY).expand(job_id=workers.output)
