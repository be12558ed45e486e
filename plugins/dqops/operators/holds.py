"""Publish a hold or restore a mart, as a person asked on the board."""

from typing import TYPE_CHECKING

from airflow.sdk import Context as TaskContext

from dqops.core.summary import Summary
from dqops.operators.operator import DqopsOperator

if TYPE_CHECKING:
    from dqops.core.context import Context


class HoldRequestOperator(DqopsOperator):
    """Carries out the row of `dqops.hold_requests` that the run's `request` param names."""

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.stages.hold_requests import carry_out

        return carry_out(ctx, context["params"]["request"])
