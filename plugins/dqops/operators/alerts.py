"""Send alerts."""

from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext
from airflow.sdk import Variable
from airflow.sdk.exceptions import AirflowFailException

from dqops.core.summary import Summary
from dqops.operators.operator import DqopsOperator

if TYPE_CHECKING:
    from dqops.core.context import Context

ANNOUNCED_OUTAGE = "dqops_announced_outage"


class AlertOperator(DqopsOperator):
    """Sends the findings that nobody has heard of yet. A failed delivery stays pending, and does not fail the task.

    If the task cannot work at all, as when the warehouse is down, it says so to the channels once, and fails.

    :param on_timer: In a scheduled run, send only what cannot wait for the chain, and check that the chain still runs.
    """

    def __init__(self, *, on_timer: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.on_timer = on_timer

    def execute(self, context: TaskContext) -> Any:
        try:
            return super().execute(context)
        except AirflowFailException:  # the run's conf is wrong, not the installation
            raise
        except Exception as error:
            if self.persists(context):
                self._announce_once(error, context)
            raise

    def _announce_once(self, error: Exception, context: TaskContext) -> None:
        """An outage is known by the last run that went well, and an Airflow variable remembers the one announced."""
        from dqops.alerts.outage import announce_outage
        from dqops.operators.connections import AirflowClients

        key, outage = f"{ANNOUNCED_OUTAGE}.{self.dag_id}", f"after {context.get('prev_end_date_success')}"
        if Variable.get(key, default=None) != outage and announce_outage(self.root, AirflowClients(), error):
            Variable.set(key, outage)

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.core.stage import run_stage
        from dqops.stages.alert import STAGE, TIMER

        ticked = self.on_timer and context["dag_run"].run_type == "scheduled"
        return {"persist": ctx.persist} | run_stage(TIMER if ticked else STAGE, ctx)
