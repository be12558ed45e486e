"""A run is stored in one transaction: results, failing rows, scores, findings, and its review item."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock, scalar, to_json
from dqops.core.queries import queries
from dqops.findings import Evaluation, Finding, Severity, Unevaluated
from dqops.messages import Message, message
from dqops.quality.contracts import scores
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.runs import ContractRun, ObjectResult

SQL = queries("quality/contracts/runs")

MODE = "contracts"
FAILED = "contract_check"
NOT_EVALUATED = "contract_not_evaluated"
REVIEW = "contract_review"


def store(ctx: Context, run: ContractRun, trigger: str) -> ContractRun:
    """The run with its ids; in a dry run, as it was."""
    if not ctx.persist:
        return run
    with ctx.warehouse.write() as tx:
        return record(ctx, tx, run, trigger)


def record(ctx: Context, tx: Tx, run: ContractRun, trigger: str) -> ContractRun:
    contract, summary = run.contract, run.summary
    facts = {"version": contract.version, "started": run.started_at, "objects": [each.name for each in run.objects]}
    origin = {"run_id": ctx.run_id, "trigger": trigger, "dimensions": jsonb(summary["dimensions"])}
    number = scalar(tx, SQL["add_run"], summary | facts | origin)
    _record_results(tx, number, run, ctx.settings.contracts.keep_samples_days)
    review = scalar(tx, SQL["add_review"], {"run": number, "owner": contract.owner}) if run.needs_review else None
    stored = replace(run, id=number, review_id=review)
    _record_findings(tx, stored)
    forget_old(ctx, tx)
    return stored


def is_known_unevaluated(tx: Tx, run: ContractRun) -> bool:
    """Whether each of the run's objects already has an open finding that says it could not be checked."""
    resources = [object_resource(run.contract.id, each.name) for each in run.objects]
    params = {"mode": MODE, "check": NOT_EVALUATED, "resources": resources}
    return bool(scalar(tx, SQL["count_open"], params) == len(resources))


def forget_old(ctx: Context, tx: Tx) -> None:
    tx.execute(SQL["forget_samples"])
    tx.execute(SQL["forget_results"], {"days": ctx.settings.contracts.keep_results_days})


def object_resource(contract_id: str, object_name: str) -> str:
    return f"contract::{contract_id}::{object_name}"


def _record_results(tx: Tx, number: int, run: ContractRun, keep_days: int) -> None:
    with tx.cursor().copy(SQL["copy_results"]) as copy:
        for position, outcome in enumerate(run.outcomes):
            result, check, checked = outcome.result, outcome.result.check, outcome.object
            place = (checked and checked.name, checked and checked.relation.schema, outcome.table, outcome.column)
            rule = (check.id, check.kind, check.dimension, check.severity, check.origin, check.description)
            verdict = (result.status, result.value, str(check.threshold), result.failed_rows)
            copy.write_row(
                (number, position, *place, *rule, *verdict, result.message and jsonb(result.message), result.query)
            )
    samples = {
        position: outcome.result.samples for position, outcome in enumerate(run.outcomes) if outcome.result.samples
    }
    tx.execute(SQL["add_samples"], {"run": number, "samples": to_json(samples), "days": keep_days})


def _record_findings(tx: Tx, run: ContractRun) -> None:
    contract = run.contract
    seen = list(_seen(run))
    found = [each for each in seen if isinstance(each, Finding)]
    gaps = [each for each in seen if isinstance(each, Unevaluated)]
    lock(tx, contract.resource_id)
    removed, others_in_review = _record_objects(tx, run)
    resources = [object_resource(contract.id, name) for name in [*removed, *(each.name for each in run.objects)]]
    if run.needs_review:
        found.append(_notice(run))
    if run.needs_review or not others_in_review:  # an episode lasts until every object is well
        resources.append(contract.resource_id)
    findings.record(tx, Evaluation(MODE, resources, found, gaps))


def _record_objects(tx: Tx, run: ContractRun) -> tuple[list[str], bool]:
    """Note which objects now need review. Returns those that left the contract, and whether any still needs review."""
    blocked = {outcome.object.name for outcome in run.outcomes if outcome.object and scores.blocks(outcome.result)}
    names = [each.name for each in run.objects]
    params = {
        "contract": run.contract.id,
        "run": run.id,
        "checked": names,
        "in_review": list(blocked) or (names if run.needs_review else []),
        "declared": [each.name for each in run.contract.objects],
    }
    tx.execute(SQL["note_objects"], params)
    removed = [row.object_name for row in tx.execute(SQL["remove_objects"], params)]
    return removed, scalar(tx, SQL["any_in_review"], params)


def _seen(run: ContractRun) -> Iterator[Finding | Unevaluated]:
    keys: Counter[tuple[str, str]] = Counter()
    unevaluated: dict[str, list[ObjectResult]] = {}
    for outcome in run.outcomes:
        if outcome.object is None:
            continue
        result, resource = outcome.result, object_resource(run.contract.id, outcome.object.name)
        keys[resource, result.check.id] += 1
        repeat = keys[resource, result.check.id]  # authors may give two rules one id
        key = result.check.id if repeat == 1 else f"{result.check.id}#{repeat}"
        if result.status == "fail":
            details = {"table": str(outcome.object.relation), "reason": result.message}
            said = message("contracts.check_failed", check=result.check.id, contract=run.contract.id, **details)
            yield replace(_finding(run.contract, resource, FAILED, [outcome], said), key=key)
        elif result.status != "pass":
            yield Unevaluated(resource, result.status, FAILED, key)
        if result.status == "error":
            unevaluated.setdefault(resource, []).append(outcome)
    for resource, outcomes in unevaluated.items():
        ids, reason = [outcome.result.check.id for outcome in outcomes], outcomes[0].result.message
        said = message("contracts.not_evaluated", checks=ids, contract=run.contract.id, reason=reason)
        yield _finding(run.contract, resource, NOT_EVALUATED, outcomes, said)


def _finding(contract: Contract, resource: str, check: str, outcomes: list[ObjectResult], said: Message) -> Finding:
    """Never alerted by itself: the review notice speaks for all of a contract's findings."""
    is_critical = any(scores.blocks(outcome.result) for outcome in outcomes)
    severity: Severity = "critical" if is_critical else "warn"
    return Finding(resource, check, severity, said, cause=contract.resource_id, owner=contract.owner, alert="never")


def _notice(run: ContractRun) -> Finding:
    summary = run.summary
    said = message(
        "contracts.review",
        contract=run.contract.name,
        count=summary["failed"] + summary["errors"],
        checks=summary["failing"][:5],
        score=summary["score"],
        review=run.review_id,
    )
    return Finding(run.contract.resource_id, REVIEW, "critical", said, owner=run.contract.owner, alert="now")
