"""Validate submitted files in a DAG."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext
from airflow.sdk.exceptions import AirflowFailException

from dqops.core.summary import Summary
from dqops.messages.errors import DqopsError, failure
from dqops.operators.operator import DqopsOperator, triggering_user

if TYPE_CHECKING:
    from dqops.core.context import Context
    from dqops.submissions.definition import SubmissionType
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
        user, key = triggering_user(context), _task_key(ctx, context)
        submission = desk.validate(ctx, kind, desk.create(ctx, kind, files, user, job_id=job_id, request=key))
        if self.out and ctx.persist:
            desk.save_reports(ctx, submission, self.out)
        return _finish(self, ctx, context, submission, must_pass=self.gate)


class EnterSubmissionOperator(DqopsOperator):
    """Creates the submission that the run's params describe, and returns a `job_id` for each worker to start.

    The params `contract`, `files` and `job_id` can name only the project's contracts and files in the inbox.
    """

    def run(self, ctx: "Context", context: TaskContext) -> list[int | None]:
        from dqops.submissions import jobs, queue

        if requested := _submission_from_params(self, ctx, context):
            submission = requested[1]
            job_id, workers = (submission.id, len(jobs.list_unfinished(submission.jobs))) if ctx.persist else (None, 1)
        elif ctx.settings.submissions.queue:
            job_id, workers = None, queue.depth(ctx) if ctx.persist else 1
        else:
            raise AirflowFailException("Give a job_id, or a contract and its files. No SQS queue is set up.")
        return [job_id] * max(1, min(workers, ctx.settings.scale.max_tasks))


class RunSubmissionsOperator(DqopsOperator):
    """Validates submissions, as one of several workers. Errors in the files do not fail the task.

    :param job_id: The submission to work on. Without it, what the run's params ask for, or else the SQS queue.
    """

    def __init__(self, *, job_id: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.job_id = job_id

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.submissions import desk, queue, runner

        if self.job_id:
            return _finish(self, ctx, context, runner.run(ctx, self.job_id), must_pass=False)
        if requested := _submission_from_params(self, ctx, context):  # a dry run has entered nothing
            return _finish(self, ctx, context, desk.validate(ctx, *requested), must_pass=False)
        summary = queue.drain(ctx)
        if summary.get("error"):
            self.push_summary(context, summary)
            raise AirflowFailException("Some submissions could not be validated. See `dqops submission list`.")
        return summary


def _submission_from_params(
    operator: DqopsOperator, ctx: "Context", context: TaskContext
) -> "tuple[SubmissionType, Submission] | None":
    from dqops.submissions import desk, inbox

    contract, files, job_id = (operator.read_params(context).get(name) for name in ("contract", "files", "job_id"))
    if not contract and not files:
        return None if job_id is None else desk.get_submission_and_type(ctx, job_id)
    try:
        kind = inbox.find_project_type(ctx, desk.contract_name(ctx, contract, job_id))
        locations = {name: inbox.locate_in_inbox(ctx, file) for name, file in (files or {}).items()}
        user, key = triggering_user(context), _task_key(ctx, context)
        return kind, desk.create(ctx, kind, locations, user, job_id=job_id, request=key)
    except DqopsError as error:  # a retry would have the same conf
        raise AirflowFailException(str(error)) from None


def _finish(
    operator: DqopsOperator, ctx: "Context", context: TaskContext, submission: "Submission", *, must_pass: bool
) -> Summary:
    from dqops.findings.redaction import without_values
    from dqops.submissions.summary import build_summary, headline

    summary = build_summary(submission)
    for job in submission.jobs:
        reason = job.outcome.reason and without_values(job.outcome.reason).text(ctx.settings.language)
        operator.log.info("%s: %s. %s", job.name, job.state, reason or "")
        for count in job.outcome.counts:
            text = without_values(count.message).text(ctx.settings.language)
            operator.log.info("%d %s %s: %s", count.findings, count.severity, count.label, text)
    if submission.status == "error" or (must_pass and submission.status != "passed"):
        operator.push_summary(context, summary)
        if submission.status == "error":  # a fault of ours, which a retry may get past
            raise failure("submissions.not_finished", id=submission.id)
        raise AirflowFailException(headline(submission))
    return summary


def _task_key(ctx: "Context", context: TaskContext) -> str:
    """Identifies the task across its retries, so that they all work on one submission."""
    return f"{ctx.run_id}/{context['ti'].task_id}/{context['ti'].map_index}"
