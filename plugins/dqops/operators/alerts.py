"""Send alerts."""

from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext

from dqops.core.summary import Summary
from dqops.operators.operator import DqopsOperator

if TYPE_CHECKING:
    from dqops.core.context import Context


class AlertOperator(DqopsOperator):
    """Sends the findings that nobody has heard of yet. A failed delivery stays pending, and does not fail the task.

    :param on_timer: In a scheduled run, send only what cannot wait for the chain, and check that the chain still runs.
    """

    def __init__(self, *, on_timer: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.on_timer = on_timer

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.core.stage import run_stage
        from dqops.stages.alert import STAGE, TIMER

        ticked = self.on_timer and context["dag_run"].run_type == "scheduled"
        return {"persist": ctx.persist} | run_stage(TIMER if ticked else STAGE, ctx)
