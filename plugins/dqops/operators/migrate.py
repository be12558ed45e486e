"""Data migrations in a DAG."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext

from dqops.core.summary import Summary
from dqops.operators.operator import DqopsOperator

if TYPE_CHECKING:
    from dqops.core.context import Context


class MigrationOperator(DqopsOperator):
    """Migrates the records that are new or failed last time. A record that fails does not fail the task.

    :param migration: Its name in the ledger. Without `source`, it is read from `migrations/<name>.yaml`.
    :param tag: Attempt only the records that last failed with this tag.
    :param source: The query that gives the records.
    :param key: The column or columns that identify a record.
    :param transform: A function from a `Record` to the target's row, or its `module:function`.
    :param target: The table to insert into, as `schema.table`.
    :param options: Any other keys of a migration file, such as `batch_size`.
    """

    template_fields: Sequence[str] = (*DqopsOperator.template_fields, "migration", "tag", "source", "target")

    def __init__(
        self,
        *,
        migration: str,
        tag: str | None = None,
        source: str | None = None,
        key: str | Sequence[str] | None = None,
        transform: str | Callable[..., Any] | None = None,
        target: str | None = None,
        options: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        given = [part is not None for part in (source, key, transform, target)]
        if any(given) != all(given) or (options and not any(given)):
            raise ValueError("Give all of source, key, transform and target, or only the name of a migration file.")
        super().__init__(**kwargs)
        self.migration = migration
        self.tag = tag
        self.source = source
        self.key = key
        self.transform = transform
        self.target = target
        self.options = options or {}

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.migrate.definition import Migration, read_migration
        from dqops.migrate.run import migrate

        if self.source is None:
            migration = read_migration(ctx.root, self.migration)
        else:
            parts = {"source": self.source, "key": self.key, "transform": self.transform, "target": self.target}
            migration = Migration.model_validate(parts | self.options)
        return migrate(ctx, self.migration, migration, tag=self.tag or None)
