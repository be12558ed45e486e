"""The tasks of a chain DAG: run the stage, whole or in shards, and then start the next DAG."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext

from dqops.core.summary import Summary, merge
from dqops.operators.operator import DqopsOperator, as_list
from dqops.operators.writing import WritingOperator
from dqops.stages import CHAIN, load_stage

if TYPE_CHECKING:
    from dqops.core.context import Context
    from dqops.findings.lineage.written import Work

SPLIT = "split"
WORK: "dict[str, tuple[Work, ...]]" = {
    **dict.fromkeys(("ingest", "repair", "rescue"), ("load",)),
    "retry": ("load", "build"),
}


class StageOperator(WritingOperator):
    """Runs one stage of the chain. Findings do not fail the task; a crash does.

    :param stage: The stage's name, such as `mart_audit`.
    :param units: The units to run it on, such as `mart::sales`. By default, all of the stage's own.
    :param shard: `[index, count]`, to run one share of the units as a mapped task.
    """

    template_fields: Sequence[str] = (*DqopsOperator.template_fields, "units")

    def __init__(
        self, *, stage: str, units: Sequence[str] | None = None, shard: Sequence[int] | None = None, **kwargs: Any
    ) -> None:
        if stage not in CHAIN:
            raise ValueError(f"There is no stage {stage}. The stages are: {', '.join(CHAIN)}.")
        super().__init__(**kwargs)
        self.stage = stage
        self.units = units
        self.shard = shard

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.stages.runner import run_shard, run_stage

        if self.stage in WORK:
            self.begin_writing(ctx, *WORK[self.stage], resources=as_list(self.units) or None)
        if self.shard:
            return run_shard(load_stage(self.stage), ctx, *self.shard)
        return run_stage(load_stage(self.stage), ctx, None if self.units is None else as_list(self.units))


class SplitOperator(DqopsOperator):
    """Splits a stage's units into shards, and returns them for Airflow to map over."""

    def __init__(self, *, stage: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stage = stage

    def run(self, ctx: "Context", context: TaskContext) -> list[list[int]]:
        from dqops.stages.runner import count_shards

        count = count_shards(load_stage(self.stage), ctx)
        return [[index, count] for index in range(count)]


class PublishOperator(DqopsOperator):
    """Emits a stage's asset event however the stage ended, so that the chain always reaches the alert."""

    def __init__(self, *, stage: str, sharded: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stage = stage
        self.sharded = sharded

    def execute(self, context: TaskContext) -> Summary:
        persist = self.persists(context)
        summary = self._summary(context)
        if persist and (self.sharded or summary is None):
            try:
                super().execute(context)
            except Exception:
                self.log.exception("The stage's run could not be recorded")
        event: Summary = {"persist": persist, "failed": summary is None, "summary": summary or {}}
        context["outlet_events"][self.outlets[0]].extra = event
        return event

    def run(self, ctx: "Context", context: TaskContext) -> None:
        """Record what the stage's own tasks could not: the sum of their shards, or that one was killed."""
        from dqops.stages.runner import has_failure_on_record, record_run

        started = context["dag_run"].start_date or datetime.now(UTC)
        if (summary := self._summary(context)) is not None:
            record_run(ctx, self.stage, started, summary)
        elif not has_failure_on_record(ctx, self.stage):
            record_run(ctx, self.stage, started, {}, error="its task was killed, or failed as it started")

    def _summary(self, context: TaskContext) -> Summary | None:
        """Merge the summaries of the stage's tasks, or return None if any of them did not succeed."""
        pull = context["ti"].xcom_pull
        indexes = [index for index, _ in pull(task_ids=SPLIT) or ()] if self.sharded else [-1]
        summaries = [pull(task_ids=self.stage, map_indexes=index) for index in indexes]
        return merge(*summaries) if summaries and None not in summaries else None
