"""Store a run of `dqops dbt test`. Its results join dbt's own, so a test has one finding, whoever ran it last."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.findings import Evaluation, Finding
from dqops.messages import message
from dqops.quality.checks import model, rules
from dqops.quality.contracts.runs import ContractRun
from dqops.quality.contracts.store import record_history
from dqops.quality.contracts.stored_values import clear_newly_sensitive
from dqops.quality.dbt import problems, sweep
from dqops.quality.dbt.data_tests.runs import DbtRun
from dqops.quality.dbt.nodes import merge_nodes, name_database, read_nodes
from dqops.quality.dbt.results import Outcome, Result, merge_results
from dqops.quality.dbt.state import (
    State,
    find_other_target,
    merge_state,
    pick_own,
    read_artifacts,
    read_state,
    replace_rows,
)


def store_tests(ctx: Context, tested: DbtRun, trigger: str) -> ContractRun:
    """Store the run and return it with its id. A dry run, or one of another target, is not stored."""
    if not ctx.persist:
        return tested.run
    with ctx.warehouse.read() as tx:
        watched = read_nodes(tx)
        if ctx.settings.dbt and not watched:  # before the first night, only `dbt.target` says where the models are
            watched = dict(merge_state(tx, State({}, {}), read_artifacts(ctx)).nodes)
        if schemas := find_other_target(tx, tested.manifest, watched):
            return replace(tested.run, remarks=(*tested.run.remarks, message("dbt_tests.not_stored", **schemas)))
    clear_newly_sensitive(ctx, [tested.run.contract])
    with ctx.warehouse.write(lock_timeout="60s") as tx:
        lock(tx, "dbt")
        stored = read_state(tx).results
        results = _merge_run(stored, tested)
        replace_rows(tx, "results", stored, results)
        changed = {name for name in {*stored, *results} if stored.get(name) != results.get(name)}
        sweep.record(tx, _evaluate(ctx, tx, tested, results, changed))
        return record_history(ctx, tx, tested.run, trigger)


def _merge_run(stored: Mapping[str, Result], tested: DbtRun) -> dict[str, Result]:
    """Add the run's results. A test that dqops cannot even try leaves a failure in dbt as it is."""
    own = pick_own(stored)
    dropped = {name for name in own if name in tested.left_to_dbt or name not in tested.manifest.nodes}
    failed_in_dbt = {name for name, each in stored.items() if name not in own and each.outcome not in (None, "pass")}
    new = [
        _as_dbt_result(result, tested)
        for result in tested.run.results
        if not (isinstance(result.check.rule, rules.Unsupported) and result.check.id in failed_in_dbt)
    ]
    return merge_results({name: result for name, result in stored.items() if name not in dropped}, new)


def _as_dbt_result(result: model.Result, tested: DbtRun) -> Result:
    outcome: Outcome = "pass" if result.status == "pass" else "error"
    if result.status == "fail":
        outcome = "fail" if result.check.severity == "error" else "warn"
    measure = None if result.value is None else float(result.value)
    reason = asdict(result.message) if outcome == "error" and result.message else None
    return Result(result.check.id, tested.run.started_at, outcome, measure, target=tested.target, reason=reason)


def _evaluate(ctx: Context, tx: Tx, tested: DbtRun, results: Mapping[str, Result], changed: set[str]) -> Evaluation:
    """Find the problems of the tests whose result changed. Every other finding stays as it is."""
    nodes = merge_nodes({}, tested.manifest, name_database(tx), {})
    state = State(nodes, {name: result for name, result in results.items() if name in changed})
    is_on = ctx.settings.checks.enabled(problems.TEST_FAILED)
    reported = problems.check_results(tested.manifest, state) if is_on else ()
    earlier = sweep.list_open(tx)
    return Evaluation(
        sweep.MODE,
        sorted({each.resource_id for each in earlier}),
        [each for each in reported if isinstance(each, Finding)],
        [each for each in earlier if each.key not in changed],
    )
