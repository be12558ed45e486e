"""Read the dbt project's artifacts, and say what is wrong in it."""

from datetime import UTC, datetime

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import scalar
from dqops.findings import Evaluation, Finding, Unevaluated
from dqops.quality.dbt import problems
from dqops.quality.dbt.artifacts import MANIFEST
from dqops.quality.dbt.nodes import SQL
from dqops.quality.dbt.state import Artifacts, list_absent, merge_state, read_artifacts, read_state, store_state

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
    gaps = [each for each in found if isinstance(each, Unevaluated)]
    return findings.evaluation(
        ctx, MODE, sorted(resources), [each for each in found if isinstance(each, Finding)], gaps
    )
