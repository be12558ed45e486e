"""A submission gates someone's own pipeline."""

from airflow.sdk import DAG

from dqops.operators.submissions import SubmissionOperator

with DAG("users_submission"):
    SubmissionOperator(
        task_id="validate",
        contract="budget",
        files={"accounts": "submissions/budget/accounts.csv", "lines": "submissions/budget/{{ dag_run.conf.lines }}"},
        out="reports",
        retries=3,
    )
