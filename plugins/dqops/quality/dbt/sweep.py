"""Read the dbt project's artifacts, and say what is wrong in it."""

from datetime import UTC, datetime

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, lock, scalar
from dqops.core.summary import Summary
from dqops.findings import Evaluation, Finding, Unevaluated
from dqops.quality.contracts import worsening
from dqops.quality.dbt import problems
from dqops.quality.dbt.artifacts import MANIFEST
from dqops.quality.dbt.nodes import SQL
from dqops.quality.dbt.state import (
    Artifacts,
    list_absent,
    merge_state,
    pick_own,
    read_artifacts,
    read_state,
    store_state,
)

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
            own = pick_own(state.results)
            return findings.evaluation(ctx, MODE, earlier, (), [each for each in list_open(tx) if each.key in own])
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


def record(tx: Tx, evaluation: Evaluation) -> Summary:
    """Record the findings. As with a contract's check, a test that has got much worse is news again."""
    failed = [each for each in evaluation.findings if each.check == problems.TEST_FAILED]
    sizes = {(each.resource_id, each.key): size for each in failed if (size := each.message.params.get("failures"))}
    lock(tx, f"findings:{MODE}")
    worsening.end_outgrown_episodes(tx, problems.TEST_FAILED, sizes)
    changes = findings.record(tx, evaluation)
    worsening.keep_least_sizes(tx, problems.TEST_FAILED, sizes)
    return changes


def store(ctx: Context, evaluation: Evaluation) -> Summary:
    with ctx.warehouse.write() as tx:
        return evaluation.summary | record(tx, evaluation)


def list_open(tx: Tx) -> list[Unevaluated]:
    """List a gap for each open finding. An evaluation leaves those open whose gaps it has."""
    rows = tx.execute(SQL["open_findings"])
    return [Unevaluated(resource, "not run", check, key, is_announced=True) for resource, check, key in rows]
