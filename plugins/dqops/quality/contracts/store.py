"""Store a run in one transaction: its results, samples, scores, findings and review."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from itertools import chain

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock, scalar, to_json
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.findings import Evaluation, Finding, Severity, Unevaluated
from dqops.messages import Message, message
from dqops.quality.checks import rules
from dqops.quality.contracts import failed_intervals, reviews, scores, worsening
from dqops.quality.contracts.files import FOLDER
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.runs import ContractRun, ObjectResult
from dqops.quality.contracts.schedules import needs_interval
from dqops.quality.contracts.stored_values import clear_newly_sensitive
from dqops.settings.contracts import Contracts

SQL = queries("quality/contracts/runs")

MODE = "contracts"
FAILED = "contract_check"
NOT_EVALUATED = "contract_not_evaluated"
REVIEW = "contract_review"
MAX_CHECKS_IN_NOTICE = 5  # keeps the alert short; the review lists them all


def store(ctx: Context, run: ContractRun, trigger: str) -> ContractRun:
    """Store the run and return it with its ids. A dry run, or one in another schema, returns it unchanged."""
    if not ctx.persist or run.contract.original:
        return run
    clear_newly_sensitive(ctx, [run.contract])
    with ctx.warehouse.write() as tx:
        return record(ctx, tx, run, trigger)


def record(ctx: Context, tx: Tx, run: ContractRun, trigger: str) -> ContractRun:
    contract = run.contract
    run_number = _add_run(ctx, tx, run, trigger)
    review = scalar(tx, SQL["add_review"], {"run": run_number, "owner": contract.owner}) if run.needs_review else None
    stored = replace(run, id=run_number, review_id=review)
    alerted = _record_findings(tx, stored, ctx.settings.contracts)
    if contract.path.resolve().is_relative_to((ctx.root / FOLDER).resolve()):
        note_in_project(tx, [contract])
    if review:
        stored = replace(stored, triage=reviews.take_over_triage(tx, review, alerted))
    reviews.close_passed(tx, contract.id)
    forget_old(ctx, tx)
    return stored


def record_history(ctx: Context, tx: Tx, run: ContractRun, trigger: str) -> ContractRun:
    """Store the results, samples and scores of a run whose findings are kept elsewhere. It opens no review."""
    stored = replace(run, id=_add_run(ctx, tx, run, trigger))
    lock(tx, run.contract.resource_id)
    _note_objects(tx, stored, [table.name for table in run.objects], in_review=[])
    forget_old(ctx, tx)
    return stored


def is_known_unevaluated(tx: Tx, run: ContractRun) -> bool:
    """Whether each of the run's objects already has an open finding that says it could not be checked."""
    resources = [resource_id("contract", run.contract.id, table.name) for table in run.objects]
    params = {"mode": MODE, "check": NOT_EVALUATED, "resources": resources}
    return bool(scalar(tx, SQL["count_open"], params) == len(resources))


def note_in_project(tx: Tx, contracts: Sequence[Contract]) -> None:
    """Note that these are the project's own, so that they are forgotten when their files are deleted."""
    tx.execute(SQL["note_in_project"], {"contracts": [contract.id for contract in contracts]})


def forget_contracts(tx: Tx, contract_ids: Sequence[str]) -> None:
    """Resolve the findings and close the reviews of contracts that are gone, since no run will do so."""
    for contract_id in sorted(contract_ids):
        contract = resource_id("contract", contract_id)
        lock(tx, contract)
        removed = tx.execute(SQL["remove_objects"], {"contract": contract_id, "declared": []})
        objects = [resource_id("contract", contract_id, row.object_name) for row in removed]
        findings.record(tx, Evaluation(MODE, [contract, *objects], []))
        reviews.close_passed(tx, contract_id)


def forget_old(ctx: Context, tx: Tx) -> None:
    tx.execute(SQL["forget_samples"])
    tx.execute(SQL["forget_results"], {"days": ctx.settings.contracts.keep_results_days})


def _add_run(ctx: Context, tx: Tx, run: ContractRun, trigger: str) -> int:
    summary, objects = run.summary, [table.name for table in run.objects]
    facts = {"version": run.contract.version, "started": run.started_at, "objects": objects}
    origin = {"run_id": ctx.run_id, "trigger": trigger, "dimensions": jsonb(summary["dimensions"])}
    run_number: int = scalar(tx, SQL["add_run"], summary | facts | origin | {"notes": jsonb(run.notes)})
    _record_results(tx, run_number, run, ctx.settings.contracts.keep_samples_days)
    return run_number


def _record_results(tx: Tx, run_number: int, run: ContractRun, keep_days: int) -> None:
    with tx.cursor().copy(SQL["copy_results"]) as copy:
        for position, outcome in enumerate(run.outcomes):
            result, check, table = outcome.result, outcome.result.check, outcome.object
            place = (table and table.name, table and table.relation.schema, outcome.table, outcome.column)
            rule = (check.id, check.kind, check.dimension, check.severity, check.origin, check.description)
            measured = (result.status, result.value, str(check.threshold), result.failed_rows)
            reason = result.message and jsonb(result.message)
            copy.write_row((run_number, position, *place, *rule, *measured, reason, result.query, result.share_read))
    samples = {position: result.samples for position, result in enumerate(run.results) if result.samples}
    tx.execute(SQL["add_samples"], {"run": run_number, "samples": to_json(samples), "days": keep_days})


def _record_findings(tx: Tx, run: ContractRun, settings: Contracts) -> list[Finding]:
    """Record the run's findings, and return those that a person is told of."""
    contract, score = run.contract, run.summary["score"]
    is_low = score is not None and score < settings.review_below_score
    alert_warnings = is_low or (run.needs_review and settings.review_severity == "warning")
    items = list(_list_findings(run))
    found = [item for item in items if isinstance(item, Finding)]
    found = [replace(each, alert="now") if alert_warnings or each.severity == "critical" else each for each in found]
    gaps = [item for item in items if isinstance(item, Unevaluated)]
    lock(tx, contract.resource_id)
    kept_open = _record_intervals(tx, run, settings)
    gaps += chain.from_iterable(kept_open.values())
    removed, others_in_review = _record_objects(tx, run, settings, kept_open.keys())
    names = [*removed, *(table.name for table in run.objects)]
    resources = [resource_id("contract", contract.id, name) for name in names]
    if run.needs_review:
        found.insert(0, _build_review_notice(run))
    if run.needs_review or not others_in_review:  # the notice stays open until every object passes
        resources.append(contract.resource_id)
    sizes = {
        (resource, key): worsening.failure_size(outcome.result)
        for resource, key, outcome in _identify_outcomes(run)
        if outcome.result.status == "fail" and not worsening.is_masked(outcome.result)
    }
    worsening.end_outgrown_episodes(tx, FAILED, sizes, [each for each in found if each.check == NOT_EVALUATED])
    if kept_open:
        failing = {(each.resource_id, each.check, each.key) for each in found}
        unapproved = {(gap.resource_id, gap.check, gap.key) for each in kept_open.values() for gap in each}
        failed_intervals.end_approved_episodes(tx, list(failing.intersection(unapproved)))
    findings.record(tx, Evaluation(MODE, resources, found, gaps))
    worsening.keep_least_sizes(tx, FAILED, sizes)
    return [each for each in found if each.alert != "never"]


def _record_intervals(tx: Tx, run: ContractRun, settings: Contracts) -> dict[str, list[Unevaluated]]:
    """Store the intervals that failed. Return the findings of each object that such intervals keep open."""
    verdicts = list(run.passed_earlier)
    checks: dict[str, list[str]] = {table.name: [] for table in run.objects}
    for outcome in run.outcomes:
        if outcome.object and needs_interval(outcome.object.row_filter):
            checks[outcome.object.name].append(outcome.result.check.id)
        if verdict := outcome.verdict:
            lasts = not isinstance(outcome.result.check.rule, rules.Age)
            verdicts.append(replace(verdict, keeps_open=lasts and scores.opens_review(outcome.result, settings)))
    failed_intervals.note(tx, run.contract.id, run.id or 0, checks, verdicts)
    standing = [each for each in failed_intervals.recall(tx, run.contract.id) if each.keeps_open]
    statuses = {(each.object_name, each.check_id, each.status) for each in standing}
    kept: dict[str, list[Unevaluated]] = {}
    for resource, key, outcome in _identify_outcomes(run):
        name, check_id = outcome.object.name if outcome.object else "", outcome.result.check.id
        for status, finding in (("fail", (FAILED, key)), ("error", (NOT_EVALUATED, ""))):
            if (name, check_id, status) in statuses:
                kept.setdefault(name, []).append(Unevaluated(resource, "failed in an interval", *finding))
    return kept


def _record_objects(tx: Tx, run: ContractRun, settings: Contracts, kept: Set[str]) -> tuple[list[str], bool]:
    """Store which objects need review. Return the objects that left the contract, and whether any needs review."""
    blocked = {each.object.name for each in run.outcomes if each.object and scores.opens_review(each.result, settings)}
    names = [table.name for table in run.objects]
    checked = list(set(names) - ((_find_unproven_objects(tx, run) | kept) - blocked))
    removed = _note_objects(tx, run, checked, (list(blocked) or names) if run.needs_review else [])
    return removed, scalar(tx, SQL["any_in_review"], {"contract": run.contract.id})


def _note_objects(tx: Tx, run: ContractRun, checked: list[str], in_review: list[str]) -> list[str]:
    """Make this the last run of the checked objects. Forget and return those that have left the contract."""
    params = {"contract": run.contract.id, "declared": [table.name for table in run.contract.objects]}
    tx.execute(SQL["note_objects"], params | {"run": run.id, "checked": checked, "in_review": in_review})
    return [row.object_name for row in tx.execute(SQL["remove_objects"], params)]


def _find_unproven_objects(tx: Tx, run: ContractRun) -> set[str]:
    """Find the objects with a failing check that this run had no rows for. They stay as they were."""
    skipped = {
        (resource, key): outcome.object.name
        for resource, key, outcome in _identify_outcomes(run)
        if outcome.object and outcome.result.status == "skipped"
        if not isinstance(outcome.result.check.rule, rules.Unsupported)
    }
    found = tx.execute(SQL["still_failing"], {"resources": list({resource for resource, _ in skipped})})
    return {skipped[tuple(row)] for row in found if tuple(row) in skipped}


def _identify_outcomes(run: ContractRun) -> Iterator[tuple[str, str, ObjectResult]]:
    """Yield the outcomes that belong to an object, each after the resource and the key of its finding."""
    keys: Counter[tuple[str, str]] = Counter()
    for outcome in run.outcomes:
        if outcome.object:
            resource, check_id = resource_id("contract", run.contract.id, outcome.object.name), outcome.result.check.id
            keys[resource, check_id] += 1
            repeat = keys[resource, check_id]  # authors may give two rules one id
            yield resource, check_id if repeat == 1 else f"{check_id}#{repeat}", outcome


def _list_findings(run: ContractRun) -> Iterator[Finding | Unevaluated]:
    """Yield a finding for each failed check and for each object with errors, and a gap for each check not run."""
    unevaluated: dict[str, list[ObjectResult]] = {}
    for resource, key, outcome in _identify_outcomes(run):
        result = outcome.result
        if result.status == "fail":
            details = {"table": str(outcome.object and outcome.object.relation), "reason": result.message}
            if outcome.interval:
                details["table"] = f"{details['table']} ({outcome.interval})"
            text = message("contracts.check_failed", check=result.check.id, contract=run.contract.id, **details)
            yield replace(_build_finding(run.contract, resource, FAILED, [outcome], text), key=key)
        elif result.status != "pass":
            yield Unevaluated(resource, result.status, FAILED, key)
        if result.status == "error":
            unevaluated.setdefault(resource, []).append(outcome)
    for resource, outcomes in unevaluated.items():
        ids, reason = [outcome.result.check.id for outcome in outcomes], outcomes[0].result.message
        text = message("contracts.not_evaluated", checks=ids, contract=run.contract.id, reason=reason)
        yield _build_finding(run.contract, resource, NOT_EVALUATED, outcomes, text)


def _build_finding(contract: Contract, resource: str, check: str, failed: list[ObjectResult], text: Message) -> Finding:
    """Build a finding whose cause is the contract, so that an alert has one item for all of a contract's findings."""
    is_critical = any(scores.blocks(outcome.result) for outcome in failed)
    severity: Severity = "critical" if is_critical else "warn"
    owner = (failed[0].object and failed[0].object.owner) or contract.owner
    return Finding(resource, check, severity, text, cause=contract.resource_id, owner=owner, alert="never")


def _build_review_notice(run: ContractRun) -> Finding:
    summary = run.summary
    text = message(
        "contracts.review",
        contract=run.contract.name,
        count=summary["failed"] + summary["errors"],
        checks=summary["failing"][:MAX_CHECKS_IN_NOTICE],
        score=summary["score"],
        review=run.review_id,
    )
    return Finding(run.contract.resource_id, REVIEW, "critical", text, owner=run.contract.owner, alert="now")
