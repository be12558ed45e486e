"""Run the contracts that are due, or those that are asked for by name."""

import logging
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, try_lock
from dqops.core.progress import progress
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.core.summary import Summary, merge
from dqops.findings import Evaluation, Finding, Unevaluated
from dqops.messages import message
from dqops.messages.errors import describe
from dqops.quality.contracts import store
from dqops.quality.contracts.accepted import UNWRITTEN, hand_over
from dqops.quality.contracts.files import find_project_contract, project_contracts, read_owner
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.runs import ContractRun, evaluate
from dqops.quality.contracts.schedules import Interval
from dqops.quality.contracts.stored_values import clear_newly_sensitive

log = logging.getLogger(__name__)
SQL = queries("quality/contracts/dispatch")

MODE = "contract_files"
RETIRED = "retired"


def dispatch(ctx: Context, now: datetime | None = None) -> Summary:
    """Run each object whose window has ended. A contract that cannot run becomes a finding, and stays due."""
    now = now or datetime.now(UTC)
    clear_newly_sensitive(ctx)
    contracts, invalid = project_contracts(ctx)
    problems = {path: error.problems[0] for path, error in invalid.items()}
    live = _without_retired(contracts)
    with ctx.warehouse.read() as tx:
        is_due = list_due(tx, live, now)
    waiting = [contract for contract in live if is_due[contract.id]]
    runs, claimed = [], []
    for done, contract in enumerate(waiting, start=1):
        try:
            # The claim ends with the transaction that stores the run, so a killed dispatcher leaves the contract due.
            with ctx.warehouse.change(idle_in_transaction_session_timeout="0") as tx:
                if ctx.persist and not try_lock(tx, f"dispatch:{contract.id}"):
                    claimed.append(contract.path)
                elif due := list_due(tx, [contract], now)[contract.id]:  # another dispatcher may just have run it
                    runs.append(_run_due_objects(ctx, tx, contract, due))
        except Exception as error:  # one contract must not stop the others
            log.info("Contract %s could not run", contract.id, exc_info=True)
            problems[contract.path] = describe(error)
        progress("Contracts", done, len(waiting))
    if ctx.persist:
        with ctx.warehouse.write() as tx:
            _record_problems(ctx, tx, problems, claimed)
            if not invalid:  # a file that cannot be read may be any contract
                _forget_removed_contracts(tx, live)
            hand_over(tx, live)
            store.forget_old(ctx, tx)
    for problem in problems.values():
        log.error("Not run: %s", problem)
    return merge(_summarize(runs), {"not_run": len(problems), "not_run_reasons": list(problems.values())})


def run_now(ctx: Context, names: Sequence[str]) -> Summary:
    """Run whole contracts of the project, due or not. Their schedules are not moved."""
    contracts = [find_project_contract(ctx, name) for name in names]
    return _summarize([store.store(ctx, evaluate(ctx, contract), "manual") for contract in contracts])


def list_due(tx: Tx, contracts: Sequence[Contract], now: datetime) -> dict[str, dict[str, Interval]]:
    """Return the interval of each object that is due, by its contract's id and its name."""
    rows = tx.execute(SQL["ran_until"], {"contracts": [contract.id for contract in contracts]})
    ran_until = {(row.contract_id, row.object_name): row.ran_until for row in rows}
    return {
        contract.id: {
            table.name: interval
            for table in contract.objects
            if table.schedule and (interval := table.schedule.due(ran_until.get((contract.id, table.name)), now))
        }
        for contract in contracts
    }


def count_dispatchers(ctx: Context, now: datetime | None = None) -> int:
    """How many dispatchers to start: one per due contract, up to `scale.max_tasks`. A dry run cannot be shared."""
    if not ctx.persist:
        return 1
    contracts = _without_retired(project_contracts(ctx)[0])
    with ctx.warehouse.read() as tx:
        due = sum(map(bool, list_due(tx, contracts, now or datetime.now(UTC)).values()))
    return max(1, min(due, ctx.settings.scale.max_tasks))


def _without_retired(contracts: Sequence[Contract]) -> list[Contract]:
    return [contract for contract in contracts if str(contract.document.get("status")).lower() != RETIRED]


def _run_due_objects(ctx: Context, tx: Tx, contract: Contract, due: Mapping[str, Interval]) -> ContractRun:
    """Run and store the due objects. A locked one stays due, and is stored once so a long load opens one review."""
    run = evaluate(ctx, contract, objects=due, intervals=due, recalls=True)
    ends = {name: interval.end for name, interval in due.items() if name not in run.busy_objects}
    if ctx.persist and (ends or not store.is_known_unevaluated(tx, run)):
        run = store.record(ctx, tx, run, "schedule")
        tx.execute(SQL["advance"], {"contract": contract.id, "objects": list(ends), "ends": list(ends.values())})
    return run


def _record_problems(ctx: Context, tx: Tx, problems: Mapping[Path, str], claimed: Sequence[Path]) -> None:
    """Record a finding for each contract that could not run. Those `claimed` by another dispatcher are left to it."""
    not_run = []
    for path, problem in problems.items():
        file = path.relative_to(ctx.root)
        reason = message("contracts.not_run", file=str(file), problem=problem.removeprefix(f"{ctx.root}/"))
        resource, owner = resource_id("file", file), read_owner(path)
        not_run.append(Finding(resource, "contract_not_run", "critical", reason, owner=owner, alert="now"))
    gaps = [Unevaluated(resource_id("file", path.relative_to(ctx.root)), "claimed") for path in claimed]
    findings.record(tx, Evaluation(MODE, findings.resources_with_findings(tx, MODE), not_run, gaps))


def _forget_removed_contracts(tx: Tx, live: Sequence[Contract]) -> None:
    """Forget the project's contracts that were deleted or retired."""
    params = {"contracts": [contract.id for contract in live], "unwritten": UNWRITTEN}
    store.forget_contracts(tx, [row.contract_id for row in tx.execute(SQL["removed"], params)])
    store.note_in_project(tx, live)


def _summarize(runs: Sequence[ContractRun]) -> Summary:
    summaries = [run.summary for run in runs]
    counts = {key: sum(summary[key] for summary in summaries) for key in ("passed", "failed", "errors", "skipped")}
    in_review = [run.contract.id for run in runs if run.needs_review]
    listed = {"contracts": [run.contract.id for run in runs], "with_review": in_review}
    return merge({"runs": len(runs), **counts, "reviews": len(in_review), **listed})
