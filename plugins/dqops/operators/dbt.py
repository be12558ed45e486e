"""Stop a pipeline when a dbt project's data tests fail."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from airflow.sdk import Context as TaskContext

from dqops.core.summary import Summary
from dqops.operators.contracts import ChecksOperator
from dqops.operators.operator import as_list

if TYPE_CHECKING:
    from dqops.core.context import Context


class DbtTestOperator(ChecksOperator):
    """Runs a dbt project's data tests from its compiled manifest, and fails where `dbt test` would.

    Bad data fails the task without a retry. A lost connection, a lock, a timeout or a manifest that cannot be used is
    retried as the task's `retries` say. The summary is the task's XCom, also when a test fails.

    :param select: The models, sources, tests or tags whose tests to run. By default, all.
    :param exclude: Those whose tests to leave out.
    :param target_path: The folder or S3 prefix of `manifest.json`. By default, as `dqops.yaml` says.
    :param samples: How many failing rows to keep for each test. By default, as `dqops.yaml` says.
    :param whole: True reads every row, and carries nothing over from the last look.
    :param gate: False reports and stores the run, and lets the pipeline go on whatever the data is like.
    """

    template_fields: Sequence[str] = (*ChecksOperator.template_fields, "select", "exclude", "target_path")

    def __init__(
        self,
        *,
        select: Sequence[str] | str = (),
        exclude: Sequence[str] | str = (),
        target_path: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.select = select
        self.exclude = exclude
        self.target_path = target_path

    def run(self, ctx: "Context", context: TaskContext) -> Summary:
        from dqops.quality.dbt.data_tests.runs import run_tests
        from dqops.quality.dbt.data_tests.store import store_tests

        select, exclude = as_list(self.select), as_list(self.exclude)
        run = run_tests(
            ctx, target=self.target_path, select=select, exclude=exclude, samples=self.samples, whole=self.whole
        )
        return self.conclude(ctx, context, store_tests(ctx, run, "operator"))
