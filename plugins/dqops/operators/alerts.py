"""Send alerts."""

from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext
from airflow.sdk import Variable

from dqops.core.summary import Summary
from dqops.operators.operator import DqopsOperator

if TYPE_CHECKING:
    from dqops.core.context import Context

ANNOUNCED_OUTAGE = "dqops_announced_outage"


class AlertOperator(DqopsOperator):
    """Sends the findings that have not been alerted yet. A failed delivery stays pending, and does not fail the task.

    If the task cannot work at all, as when the warehouse is down, it says so to the channels once, and fails.

    :param on_timer: In a scheduled run, send only what cannot wait for the chain, and check that the chain still runs.
    """

    def __init__(self, *, on_timer: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.on_timer = on_timer

    def execute(self, context: TaskContext) -> Any:
        if not self.persists(context):
            return super().execute(context)
        # Airflow's own "previous successful run" is blank in a run that an asset or a person started.
        outage_variable = f"{ANNOUNCED_OUTAGE}.{self.dag_id}"
        try:
            summary = super().execute(context)
        except Exception as error:
            from dqops.findings.alerts.outage import announce_outage
            from dqops.integrations.connections import AirflowClients

            if not Variable.get(outage_variable, default=None) and announce_outage(self.root, AirflowClients(), error):
                Variable.set(outage_variable, context["run_id"])
            raise
        Variable.delete(outage_variable)
        return summary

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.stages.alert import STAGE, TIMER
        from dqops.stages.runner import run_stage

        is_timer_run = self.on_timer and context["dag_run"].run_type == "scheduled"
        return {"persist": ctx.persist} | run_stage(TIMER if is_timer_run else STAGE, ctx)
