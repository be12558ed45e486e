"""Check one finding again, as a person asked on the board."""

from typing import TYPE_CHECKING

from airflow.sdk import Context as TaskContext

from dqops.core.summary import Summary
from dqops.operators.operator import DqopsOperator

if TYPE_CHECKING:
    from dqops.core.context import Context


class RecheckOperator(DqopsOperator):
    """Checks the finding that the run's `finding` param names. One that stays open does not fail the task."""

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.stages.recheck import check_again

        result = check_again(ctx, context["params"]["finding"])
        return {"resolved": int(result.is_resolved), "not_evaluated": len(result.not_evaluated)}
