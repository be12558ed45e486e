"""Suggest rules for tables."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext

from dqops.core.summary import Summary
from dqops.messages.errors import failure
from dqops.operators.operator import DqopsOperator, as_list, triggering_user

if TYPE_CHECKING:
    from dqops.core.context import Context


class SuggestOperator(DqopsOperator):
    """Suggests rules for tables, and queues them for review. It fails, after the others, if a table could not be read.

    :param tables: Each as `schema.table`. By default, every table of the project's contracts.
    :param declared_only: Take only tables of a contract, of a watched schema, or of `mart` and `raw`. Turn it off only
        where `tables` cannot come from a run's conf.
    """

    template_fields: Sequence[str] = (*DqopsOperator.template_fields, "tables")

    def __init__(self, *, tables: Sequence[str] | str = (), declared_only: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.tables = tables
        self.declared_only = declared_only

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.quality.suggest.run import declared_tables, suggest_tables
        from dqops.sql.names import parse_table_name

        names = as_list(self.tables)
        is_trusted = names and not self.declared_only
        relations = list(map(parse_table_name, names)) if is_trusted else declared_tables(ctx, names)
        summary = suggest_tables(ctx, relations, triggering_user(context))
        if summary["warnings"]:
            self.log.warning("There were warnings, which the board's Suggestions page shows")
        if summary["failed"]:
            self.push_summary(context, summary)
            raise failure("suggest.tables_failed", count=summary["failed"])
        return summary
