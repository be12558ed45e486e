"""Validate submitted files in a DAG."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext
from airflow.sdk.exceptions import AirflowFailException

from dqops.core.errors import DqopsError
from dqops.core.summary import Summary
from dqops.operators.operator import DqopsOperator

if TYPE_CHECKING:
    from dqops.core.context import Context
    from dqops.submissions.jobs import Submission


class SubmissionOperator(DqopsOperator):
    """Validates files against a contract, and fails without a retry unless they pass.

    A fault of ours is retried as the task's `retries` say. Each try of a task works on the same submission. The summary
    is the task's XCom, also when it fails.

    :param contract: A contract file, or the id of one in the project's `submissions/` folder.
    :param files: Each object's file: a path, which may start at the project's folder, or an `s3://` address.
    :param job_id: The submission that these files correct.
    :param out: A folder or `s3://` prefix that gets a copy of the reports.
    :param gate: False lets the pipeline go on whatever the files are like.
    """

    template_fields: Sequence[str] = (*DqopsOperator.template_fields, "contract", "files", "job_id", "out")

    def __init__(
        self,
        *,
        contract: str,
        files: Mapping[str, str],
        job_id: int | str | None = None,
        out: str | None = None,
        gate: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.contract = contract
        self.files = files
        self.job_id = job_id
        self.out = out
        self.gate = gate

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.submissions import desk, inbox

        kind = inbox.find_type(ctx, self.contract)
        files = {name: file if "://" in str(file) else str(ctx.root / file) for name, file in self.files.items()}
        job_id = int(self.job_id) if self.job_id else None
        created = desk.create(ctx, kind, files, _user(context), job_id=job_id, request=_request(ctx, context))
        submission = desk.validate(ctx, kind, created)
        if self.out and ctx.persist:
            desk.save_reports(ctx, submission, self.out)
        return _concluded(self, ctx, context, submission, gate=self.gate)


class RunSubmissionsOperator(DqopsOperator):
    """Does what the run's params `contract`, `files` and `job_id` ask for; with none, what the SQS queue holds.

    They can name only the project's contracts and files in the inbox. Errors in the files do not fail the task.
    """

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.submissions import desk, inbox, queue, runner

        contract, files, job_id = (context["params"].get(name) for name in ("contract", "files", "job_id"))
        if contract or files:
            try:
                kind = inbox.declared_type(ctx, desk.contract_name(ctx, contract, job_id))
                created = desk.create_from_inbox(
                    ctx, kind.id, files or {}, _user(context), job_id=job_id, request=_request(ctx, context)
                )
            except DqopsError as error:  # a retry would have the same conf
                raise AirflowFailException(str(error)) from None
            return _concluded(self, ctx, context, desk.validate(ctx, kind, created), gate=False)
        if job_id is not None:
            return _concluded(self, ctx, context, runner.run(ctx, job_id), gate=False)
        if ctx.settings.submissions.queue is None:
            raise AirflowFailException("Give a job_id, or a contract and its files. No SQS queue is set up.")
        summary = queue.drain(ctx)
        if summary.get("error"):
            context["ti"].xcom_push("return_value", summary)
            raise AirflowFailException("Some submissions could not be validated. See `dqops submission list`.")
        return summary


def _concluded(
    operator: DqopsOperator, ctx: "Context", context: TaskContext, submission: "Submission", *, gate: bool
) -> Summary:
    from dqops.submissions.account import headline, job_lines, summary_of

    summary = summary_of(submission)
    for line in job_lines(submission, ctx.settings.language):
        operator.log.info("%s", line)
    if submission.status == "error" or (gate and submission.status != "passed"):
        context["ti"].xcom_push("return_value", summary)
        raise (DqopsError if submission.status == "error" else AirflowFailException)(headline(submission))
    return summary


def _user(context: TaskContext) -> str:
    return str(getattr(context["dag_run"], "triggering_user_name", None) or "airflow")


def _request(ctx: "Context", context: TaskContext) -> str:
    return f"{ctx.run_id}/{context['ti'].task_id}/{context['ti'].map_index}"
