"""Stop a pipeline when a contract fails, and dispatch the contracts that are due."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext
from airflow.sdk.exceptions import AirflowFailException

from dqops.core.summary import Summary
from dqops.operators.operator import DqopsOperator, as_list

if TYPE_CHECKING:
    from airflow.providers.openlineage.extractors import OperatorLineage

    from dqops.core.context import Context
    from dqops.quality.contracts.runs import ContractRun
    from dqops.quality.contracts.schedules import Interval


class ChecksOperator(DqopsOperator):
    """What the operators that run checks share: logging the stored run, and stopping the pipeline."""

    def __init__(self, *, samples: int | None = None, whole: bool = False, gate: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.samples = samples
        self.whole = whole
        self.gate = gate
        self._last_run: ContractRun | None = None

    def needs_schema(self, persist: bool) -> bool:
        return persist

    def conclude(self, ctx: "Context", context: TaskContext, run: "ContractRun") -> Summary:
        from dqops.findings.redaction import without_values
        from dqops.quality.contracts import runs

        self._last_run = run
        for note in filter(None, [*run.notes, run.carried]):
            self.log.info("%s", note.text(ctx.settings.language))
        for result in run.results:
            if result.message:
                reason = without_values(result.message).text(ctx.settings.language)
                self.log.info("%s %s: %s", result.status, result.check.id, reason)
        if self.gate and run.needs_review:
            self.push_summary(context, run.summary)
            raise runs.build_failure_error(run)
        return run.summary

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> "OperatorLineage[Any, Any] | None":
        """The OpenLineage provider calls this, after a failure too."""
        from dqops.integrations.openlineage import assertions

        return assertions(self._last_run) if self._last_run else None


class ContractOperator(ChecksOperator):
    """Runs an ODCS contract, and fails if the run needs review.

    Bad data or a bad contract fails the task without a retry. A lost connection, a lock or a timeout is retried as the
    task's `retries` say. The summary is the task's XCom, also when it fails.

    Row filters get the run's data interval. If that is empty, they get the last window that had ended at the run's
    logical date, of the object's schedule or else of the DAG's.

    :param contract: A contract file, or the id or name of one in the project.
    :param objects: The objects to check. By default, all.
    :param samples: How many failing rows to keep for each check. By default, as `dqops.yaml` says.
    :param whole: True reads every row, and carries nothing over from the last look.
    :param gate: False reports and stores the run, and lets the pipeline go on whatever the data is like.
    """

    template_fields: Sequence[str] = (*DqopsOperator.template_fields, "contract", "objects")

    def __init__(
        self,
        *,
        contract: str,
        objects: Sequence[str] = (),
        samples: int | None = None,
        whole: bool = False,
        gate: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(samples=samples, whole=whole, gate=gate, **kwargs)
        self.contract = contract
        self.objects = objects

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.quality.contracts import files, runs, schedules, store
        from dqops.settings.yaml_file import FileError

        try:
            contract = files.find_contract(ctx, str(self.contract))
        except FileError as error:
            raise AirflowFailException(str(error)) from None
        interval = schedules.interval_between(context.get("data_interval_start"), context.get("data_interval_end"))
        as_of = context.get("logical_date") or getattr(context["dag_run"], "run_after", None) or datetime.now(UTC)
        intervals = contract.same_interval_for_all(interval)
        if not intervals and (window := self._last_window_of_dag(as_of)):
            intervals = {table.name: window for table in contract.objects if table.schedule is None}
        objects = as_list(self.objects)
        run = runs.evaluate(
            ctx, contract, objects=objects, intervals=intervals, samples=self.samples, as_of=as_of, whole=self.whole
        )
        return self.conclude(ctx, context, store.store(ctx, run, "operator"))

    def _last_window_of_dag(self, as_of: datetime) -> "Interval | None":
        """The period of the DAG's schedule that had ended at `as_of`. None unless it is a cron or a duration."""
        from dqops.quality.contracts.schedules import ContractSchedule, Interval, find_schedule_problem

        timetable = self.dag.timetable
        if isinstance(period := getattr(timetable, "delta", None), timedelta):
            return Interval(as_of - period, as_of)
        zone = getattr(timetable, "timezone", "UTC")
        schedule = ContractSchedule(getattr(timetable, "expression", ""), getattr(zone, "name", str(zone)))
        return None if find_schedule_problem(schedule) else schedule.last_window(as_of)


class DispatchContractsOperator(DqopsOperator):
    """Runs the project's contracts that are due. Failing checks open reviews, and do not fail the task.

    :param contracts: The ids or names of contracts to run now, in place of those that are due.
    """

    template_fields: Sequence[str] = (*DqopsOperator.template_fields, "contracts")

    def __init__(self, *, contracts: Sequence[str] | str = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.contracts = contracts

    def run(self, ctx: "Context", context: TaskContext) -> Summary | list[list[str]]:
        from dqops.quality.contracts.dispatch import run_now
        from dqops.stages.contracts import STAGE
        from dqops.stages.runner import run_stage

        return run_now(ctx, as_list(self.contracts)) if self.contracts else run_stage(STAGE, ctx)


class ShareContractsOperator(DispatchContractsOperator):
    """Returns one `contracts` argument for each dispatcher task to start, for Airflow to map over."""

    def run(self, ctx: "Context", context: TaskContext) -> list[list[str]]:
        from dqops.quality.contracts.dispatch import count_dispatchers

        return [as_list(self.contracts)] if self.contracts else [[] for _ in range(count_dispatchers(ctx))]
