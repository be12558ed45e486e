"""Read the dbt project's artifacts, and say what is wrong in it."""

from datetime import UTC, datetime

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, scalar
from dqops.core.queries import queries
from dqops.findings import Evaluation, Finding, Unevaluated
from dqops.quality.dbt import problems
from dqops.quality.dbt.artifacts import MANIFEST
from dqops.quality.dbt.nodes import SQL
from dqops.quality.dbt.state import Artifacts, State, list_absent, merge_state, read_artifacts, read_state, store_state

RETESTED = queries("quality/dbt/retested")["retested"]

MODE = "dbt"


def refresh(ctx: Context) -> None:
    """Store what is new in the artifacts. What is wrong with them is for `evaluate` to report."""
    if ctx.persist:
        store_state(ctx, read_artifacts(ctx) if ctx.settings.dbt else Artifacts())


def evaluate(ctx: Context) -> Evaluation:
    """Find the project's problems. While its manifest cannot be used, no other finding is resolved."""
    settings = ctx.settings.dbt
    artifacts = read_artifacts(ctx) if settings else Artifacts()
    with ctx.warehouse.read() as tx:
        earlier = findings.resources_with_findings(tx, MODE)
        state = merge_state(tx, read_state(tx), artifacts)
        absent, dbt_is_running = set(list_absent(tx)), scalar(tx, SQL["dbt_is_connected"])
        retested = _list_retested(tx, state)
    if settings is None:
        return findings.evaluation(ctx, MODE, earlier, ())
    resources = {problems.PROJECT}
    found: list[Finding | Unevaluated] = [
        *problems.check_artifacts(artifacts, state, settings.max_age_hours, datetime.now(UTC))
    ]
    if artifacts.manifest:
        found += problems.check_results(artifacts.manifest, state)
        found += problems.check_absent(state, absent, dbt_is_running=dbt_is_running)
        resources |= {*earlier, *(each.resource_id for each in found)}
    else:
        found += [Unevaluated(problems.PROJECT, artifacts.problems[MANIFEST], problems.ARTIFACTS, is_announced=True)]
    found = [each for each in found if not (each.check == "dbt_test_failed" and each.key in retested)]
    gaps = [each for each in found if isinstance(each, Unevaluated)]
    return findings.evaluation(
        ctx, MODE, sorted(resources), [each for each in found if isinstance(each, Finding)], gaps
    )


def _list_retested(tx: Tx, state: State) -> set[str]:
    """The tests whose failure in dbt is left to `dqops dbt test`, so that one failing test is one finding."""
    failed = [result for result in state.results.values() if result.outcome not in (None, "pass")]
    params = {
        "tests": [result.unique_id for result in failed],
        "times": [result.ran_at for result in failed],
        "outcomes": [result.outcome for result in failed],
    }
    return {row.unique_id for row in tx.execute(RETESTED, params)}
