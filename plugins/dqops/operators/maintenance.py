"""Housekeeping in a DAG."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext

from dqops.core.summary import Summary
from dqops.messages.errors import failure
from dqops.operators.operator import DqopsOperator

if TYPE_CHECKING:
    from dqops.core.context import Context


class MaintenanceOperator(DqopsOperator):
    """Clears what is past its retention. A chore that fails lets the others run, and then fails the task.

    :param chores: The names of the chores to do. By default, all.
    """

    def __init__(self, *, chores: Sequence[str] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.chores = chores

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.stages.maintenance.retention import maintain

        summaries = maintain(ctx, self.chores)
        if failed := [name for name, summary in summaries.items() if "error" in summary]:
            raise failure("maintenance.chores_failed", chores=failed)
        return summaries
