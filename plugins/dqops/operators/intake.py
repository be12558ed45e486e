"""Load a file, or register a table that another task loaded."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext

from dqops.core.summary import Summary
from dqops.messages.errors import DqopsError, Refusal
from dqops.operators.operator import DqopsOperator
from dqops.operators.writing import WritingOperator

if TYPE_CHECKING:
    from dqops.core.context import Context


class IngestOperator(WritingOperator):
    """Loads one file as a new version of a resource. A file that is rejected or held fails the task without retries.

    :param location: A path, which may be relative to the project, or an HTTP or S3 address.
    :param identity: The resource, as `portal::id`.
    :param settings: Keys of a source, such as `encoding` or `types`. They override what the project declares.
    """

    template_fields: Sequence[str] = (*DqopsOperator.template_fields, "location", "identity")

    def __init__(self, *, location: str, identity: str, settings: dict[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.location = location
        self.identity = identity
        self.settings = settings or {}

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.loading.ingestion import ingest_file
        from dqops.loading.intake.sweep import brief_reason

        self.begin_writing(ctx, "load", resources=[self.identity])
        result = ingest_file(ctx, self.identity, self.location, **self.settings)
        if reason := brief_reason(result):
            raise DqopsError(reason) if result.status == "failed" else Refusal(reason)
        return {"status": result.status, "version": result.version, "table": result.table, "rows": result.rows}


class RegisterOperator(WritingOperator):
    """Registers one table as a version of a resource, or every table that a query names.

    A table that is rejected or held is a finding, and does not fail the task.

    :param table: `schema.table`, with `identity`.
    :param identity: The resource, as `portal::id`.
    :param parser: The Python file that parsed the table, to be fingerprinted.
    :param source: The file that it was loaded from, to be kept as evidence.
    :param query: Instead of the above: a query that returns `resource_identity`, `schema_name` and `table_name`.
    """

    template_fields: Sequence[str] = (*DqopsOperator.template_fields, "table", "identity", "parser", "source", "query")

    def __init__(
        self,
        *,
        table: str | None = None,
        identity: str | None = None,
        parser: str | None = None,
        source: str | None = None,
        query: str | None = None,
        **kwargs: Any,
    ) -> None:
        is_one_table = table is not None and identity is not None and query is None
        is_query_alone = query is not None and all(part is None for part in (table, identity, parser, source))
        if not (is_one_table or is_query_alone):
            raise ValueError("Give table with identity, or else query alone.")
        super().__init__(**kwargs)
        self.table = table
        self.identity = identity
        self.parser = parser
        self.source = source
        self.query = query

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.loading.registration import register_query, register_table

        self.begin_writing(ctx, "register", resources=[self.identity] if self.identity else None)
        if self.query:
            return register_query(ctx, self.query)
        parser, source = (ctx.root / path if path else None for path in (self.parser, self.source))
        result = register_table(ctx, str(self.table), str(self.identity), parser=parser, source=source)
        return {"version": result.version, "new": result.new, "status": result.status}
