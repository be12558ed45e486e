"""Build marts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext

from dqops.core.resources import resource_id
from dqops.core.summary import Summary
from dqops.messages import message
from dqops.messages.errors import failure, refusal
from dqops.operators.operator import DqopsOperator, as_list
from dqops.operators.writing import WritingOperator

if TYPE_CHECKING:
    from dqops.core.context import Context


class BuildMartsOperator(WritingOperator):
    """Builds marts in dependency order. If any fails or is held, the rest are still built, and then the task fails.

    :param marts: The ids of the marts to build. By default, all.
    :param with_later: Also build the marts after those, except `manual` ones.
    :param only_due: In a scheduled run, build just the hourly and daily marts whose time has come.
    """

    template_fields: Sequence[str] = (*DqopsOperator.template_fields, "marts")

    def __init__(
        self,
        *,
        marts: Sequence[str] | str | None = None,
        only_due: bool = False,
        with_later: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.marts = marts
        self.only_due = only_due
        self.with_later = with_later

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.marts.build import build_marts, rebuild, summarise
        from dqops.marts.due import list_scheduled_marts

        self.begin_writing(ctx, "build")
        if self.only_due and context["dag_run"].run_type == "scheduled":
            builds = build_marts(ctx, list_scheduled_marts(ctx))
        else:
            builds = (rebuild if self.with_later else build_marts)(ctx, as_list(self.marts) or None)
        self.keep_only(resource_id("mart", build.id) for build in builds)
        summary = summarise(builds)
        if statuses := {build.status for build in builds if build.failed}:
            error = failure if statuses == {"postponed"} else refusal  # Airflow retries only the first
            errors = [message("marts.build_error", mart=each.id, error=each.error) for each in builds if each.failed]
            raise error("marts.builds_failed", errors=errors)
        return summary
