"""The two tasks of a DAG of the chain: run the stage, then tell the next DAG."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext

from dqops.core.summary import Summary
from dqops.operators.operator import DqopsOperator
from dqops.stages import CHAIN, load_stage

if TYPE_CHECKING:
    from dqops.core.context import Context


class StageOperator(DqopsOperator):
    """Runs one stage of the chain. Findings do not fail the task; a crash does.

    :param stage: The stage's name, such as `mart_audit`.
    :param units: The units to run it on, such as `mart::sales`. By default, all of the stage's own.
    """

    template_fields: Sequence[str] = (*DqopsOperator.template_fields, "units")

    def __init__(self, *, stage: str, units: Sequence[str] | None = None, **kwargs: Any) -> None:
        if stage not in CHAIN:
            raise ValueError(f"There is no stage {stage}. The stages are: {', '.join(CHAIN)}.")
        super().__init__(**kwargs)
        self.stage = stage
        self.units = units

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.core.stage import run_stage

        return run_stage(load_stage(self.stage), ctx, self.units)


class PublishOperator(DqopsOperator):
    """Emits a stage's asset event however the stage ended, so that the chain always reaches the alert."""

    def __init__(self, *, stage: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stage = stage

    def execute(self, context: TaskContext) -> Summary:
        persist = self.persists(context)
        summary = context["ti"].xcom_pull(task_ids=self.stage)
        if summary is None and persist:
            try:
                super().execute(context)
            except Exception:
                self.log.exception("The stage's failure could not be recorded")
        event = {"persist": persist, "failed": summary is None, "summary": summary or {}}
        context["outlet_events"][self.outlets[0]].extra = event
        return event

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        """A task that was killed could not record its own failure."""
        from dqops.core.stage import has_failure_on_record, record_run

        if not has_failure_on_record(ctx, self.stage):
            record_run(ctx, self.stage, datetime.now(UTC), {}, error="its task was killed, or failed as it started")
        return {}
