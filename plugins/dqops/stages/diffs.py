"""Compare two tables of the warehouse, with the project's limits and its sensitive columns masked."""

from collections.abc import Collection

from dqops.core.context import Context
from dqops.quality.checks.comparer import Comparer
from dqops.quality.contracts.sensitive import sensitive_in
from dqops.quality.dbt.data_tests.sensitive import find_sensitive_in_models
from dqops.quality.diff.model import Diff
from dqops.quality.diff.options import Options
from dqops.quality.diff.rows import compare_rows
from dqops.sql.names import Relation

SAMPLES = 5


def diff_tables(
    ctx: Context,
    a: Relation,
    b: Relation,
    options: Options,
    *,
    samples: int | None = None,
    also_sensitive: Collection[str] = (),
    timeout_seconds: int | None = None,
) -> Diff:
    settings = ctx.settings.contracts
    sensitive = sensitive_in(ctx, a, b).union(also_sensitive) if settings.mask_sensitive else frozenset()
    sensitive |= find_sensitive_in_models(ctx, lambda relation: relation in (a.folded, b.folded))
    samples = min(SAMPLES, settings.samples) if samples is None else samples
    comparer = Comparer(ctx.warehouse.read, sensitive, samples, timeout_seconds or settings.timeout_seconds)
    return comparer.run(compare_rows, a, b, options)
