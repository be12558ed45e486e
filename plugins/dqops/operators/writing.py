"""The base class of the operators that load tables or build marts, which reports them to OpenLineage."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dqops.operators.operator import DqopsOperator

if TYPE_CHECKING:
    from airflow.providers.openlineage.extractors import OperatorLineage

    from dqops.core.context import Context
    from dqops.findings.lineage.written import Start, Work


class WritingOperator(DqopsOperator):
    _start: "Start | None" = None

    def begin_writing(self, ctx: "Context", *work: "Work", resources: Sequence[str] | None = None) -> None:
        """Note where the warehouse stands, so that what is published after this can be reported."""
        from dqops.findings.lineage.written import note_start

        if ctx.persist:
            with ctx.warehouse.read() as tx:
                self._start = note_start(tx, work, resources)

    def keep_only(self, resources: Iterable[str]) -> None:
        """Leave out what other tasks publish meanwhile."""
        self._start = self._start and replace(self._start, resources=list(resources))

    def get_openlineage_facets_on_complete(self, task_instance: Any) -> "OperatorLineage[Any, Any] | None":
        """The OpenLineage provider calls this, after a failure too."""
        from dqops.integrations.connections import AirflowClients
        from dqops.integrations.openlineage import publications

        if not self._start:
            return None
        with closing(AirflowClients().warehouse(self.conn_id, writable=False)) as warehouse:
            return publications(warehouse, self._start, self.root)
