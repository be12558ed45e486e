"""Run a contract's checks. This keeps each large table's look for the next run; `store` stores the results."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache, cached_property, partial
from typing import Any

from dqops.core.context import Context
from dqops.core.summary import MAX_LISTED, Summary
from dqops.messages import Language, Message, message
from dqops.messages.errors import DqopsError, Refusal, failure
from dqops.quality.checks import rules
from dqops.quality.checks.carrying.executor import CarryingExecutor
from dqops.quality.checks.carrying.memory import Memory
from dqops.quality.checks.executor import Executor, list_relations
from dqops.quality.checks.model import Check, Result, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.checks.results import as_percent, unevaluated_result
from dqops.quality.contracts import coverage, failed_intervals, scores
from dqops.quality.contracts.accepted import with_accepted_rules
from dqops.quality.contracts.failed_intervals import Verdict
from dqops.quality.contracts.flags import is_flag
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.other_schema import point_at
from dqops.quality.contracts.other_servers import open_server
from dqops.quality.contracts.schedules import Interval, needs_interval, render_filter
from dqops.quality.contracts.sensitive import names_to_mask, names_to_mask_elsewhere
from dqops.sql.engines import Database

FAILING = ("fail", "error")
BUSY = "checks.busy"
TRANSIENT = {BUSY, "checks.timed_out"}
MAX_ID_LENGTH = 200  # a summary goes into an XCom, so it must stay small


@dataclass(frozen=True)
class ObjectResult:
    """A check's result and its object. `object` is None for a check that names no object of the contract."""

    object: ContractObject | None
    result: Result
    interval: Interval | None = None
    """The one that its row filter used."""

    @property
    def verdict(self) -> Verdict | None:
        if self.object and self.interval:
            return Verdict(self.object.name, self.result.check.id, self.interval, self.result.status)
        return None

    @property
    def table(self) -> str | None:
        return self.object.relation.name if self.object else None

    @property
    def column(self) -> str | None:
        return ", ".join(rules.columns_of(self.result.check.rule)) or None

    def document(self, language: Language) -> dict[str, Any]:
        check = self.result.check
        return {
            "id": check.id,
            "schema": self.object.relation.schema if self.object else None,
            "table": self.table,
            "column": self.column,
            "kind": check.kind,
            "status": self.result.status,
            "value": _json_number(self.result.value),
            "failed_rows": self.result.failed_rows,
            "share_read": self.result.share_read,
            "threshold": str(check.threshold),
            "severity": check.severity,
            "dimension": check.dimension,
            "origin": check.origin,
            "message": self.result.message.text(language) if self.result.message else None,
            "samples": self.result.samples,
            "query": self.result.query,
        }


@dataclass(frozen=True)
class ContractRun:
    """The results of one run of a contract. `id` and `review_id` are set once the run is stored.

    `empty_objects` names those whose table, or row filter, gave no rows. `passed_earlier` has the failures of
    earlier intervals that were seen to be gone.
    """

    contract: Contract
    objects: tuple[ContractObject, ...]
    outcomes: tuple[ObjectResult, ...]
    database: Database | None
    started_at: datetime
    needs_review: bool
    id: int | None = None
    review_id: int | None = None
    triage: str | None = None
    """The state that its review took over from an earlier one, unless it waits for a person."""
    empty_objects: tuple[str, ...] = ()
    remarks: tuple[Message, ...] = ()
    passed_earlier: Sequence[Verdict] = ()

    @cached_property
    def results(self) -> list[Result]:
        return [outcome.result for outcome in self.outcomes]

    @cached_property
    def busy_objects(self) -> set[str]:
        return {outcome.object.name for outcome in self.outcomes if outcome.object and _is_busy(outcome.result)}

    @property
    def schemas(self) -> list[str]:
        """The schemas that were checked."""
        return [] if self.contract.problem else list(dict.fromkeys(table.relation.schema for table in self.objects))

    @property
    def notes(self) -> list[Message]:
        """What a reader must know to trust the verdict: where the checks ran, and what had no rows."""
        if not self.schemas or not self.database:
            return []
        notes = [message("contracts.checked_in", database=self.database.name, schema=self.schemas)]
        if (server := self.contract.other_engine) and "files" in server:
            notes = [message("engines.checked_files", files=self.database.name)]
        if self.contract.original:
            notes.append(message("ci.not_stored"))
        if others := list(self.contract.other_servers):
            notes.append(message("contracts.other_servers", server=self.contract.server, others=others))
        named = self.contract.database
        if named and named != self.database.name and "${" not in named:
            notes.append(message("contracts.other_database", server=self.contract.server, database=named))
        failing = [each for each in self.outcomes if each.interval and each.result.status in FAILING]
        for interval in dict.fromkeys(each.interval for each in failing):
            ids = [each.result.check.id for each in failing if each.interval == interval]
            notes.append(message("contracts.in_interval", checks=ids[:MAX_LISTED], interval=str(interval)))
        return notes + [message("contracts.no_rows_in", table=name) for name in self.empty_objects] + [*self.remarks]

    @property
    def carried(self) -> Message | None:
        """How much was read, if any check carried rows over from the last look."""
        shares = [each.share_read for each in self.results if each.share_read is not None and each.share_read < 1]
        return message("carrying.run", count=len(shares), percent=as_percent(max(shares))) if shares else None

    @property
    def summary(self) -> Summary:
        statuses = Counter(result.status for result in self.results)
        worst_first = sorted(self.results, key=scores.blocks, reverse=True)
        failing = [result.check.id[:MAX_ID_LENGTH] for result in worst_first if result.status in ("fail", "error")]
        return {
            "contract": self.contract.id,
            "run": self.id,
            "review": self.review_id,
            "needs_review": self.needs_review,
            "score": scores.score(self.results),
            "dimensions": scores.dimension_scores(self.results),
            "passed": statuses["pass"],
            "failed": statuses["fail"],
            "errors": statuses["error"],
            "skipped": statuses["skipped"],
            "failing": failing[:MAX_LISTED],
            "database": self.database.name if self.database and self.schemas else None,
            "schemas": self.schemas[:MAX_LISTED],
            "without_rows": list(self.empty_objects[:MAX_LISTED]),
            "notes": [note.text() for note in self.notes[:MAX_LISTED]],
        }


def evaluate(
    ctx: Context,
    contract: Contract,
    *,
    objects: Collection[str] = (),
    intervals: Mapping[str, Interval] | None = None,
    samples: int | None = None,
    as_of: datetime | None = None,
    schemas: Mapping[str, str] | None = None,
    whole: bool = False,
    also_sensitive: frozenset[str] = frozenset(),
    recalls: bool = False,
) -> ContractRun:
    """Check the named objects, or all. One without an interval gets its schedule's last window at `as_of`, or now.

    With `recalls`, or with neither intervals nor `as_of`, it also looks again at the intervals that failed.
    `schemas` points the contract, with its accepted rules, at other schemas. `whole` carries nothing over.
    """
    contract = with_accepted_rules(ctx, contract)
    contract = point_at(contract, schemas) if schemas else contract
    failed = _recall_failures(ctx, contract) if (recalls or not (intervals or as_of)) and not schemas else []
    unscheduled = {table.name for table in contract.objects if not table.schedule}
    repeated = {each.object_name: each.interval for each in reversed(failed) if each.object_name in unscheduled}
    check = partial(run_checks, ctx, contract, samples=samples, whole=whole, also_sensitive=also_sensitive)
    run = check(objects=objects, intervals=intervals or repeated, as_of=as_of)
    run = _add_earlier_failures(run, failed, check)
    without_object = [unevaluated_result(check) for check in contract.unplaced]
    if error := coverage.nothing_ran(run.results + without_object, contract.problem):
        without_object.append(error)
    outcomes = (*run.outcomes, *(ObjectResult(None, result) for result in without_object))
    settings = ctx.settings.contracts
    opens_review = any(scores.opens_review(result, settings) for result in without_object)
    return replace(run, outcomes=outcomes, needs_review=scores.needs_review(run.results, settings) or opens_review)


def _recall_failures(ctx: Context, contract: Contract) -> list[Verdict]:
    if not ctx.persist or not any(needs_interval(table.row_filter) for table in contract.objects):
        return []
    with ctx.warehouse.read() as tx:
        return failed_intervals.recall(tx, contract.id)


def _add_earlier_failures(
    run: ContractRun, failed: Sequence[Verdict], check: Callable[..., ContractRun]
) -> ContractRun:
    """Give each check that does not fail in this run the result of its newest interval that still does."""

    @cache
    def look_again(name: str, interval: Interval) -> Sequence[ObjectResult]:
        return check(objects=[name], intervals={name: interval}).outcomes

    outcomes, passed = list(run.outcomes), []
    for earlier in (each for each in failed if each.keeps_open):
        for place, outcome in enumerate(outcomes):
            now = outcome.verdict
            is_same_check = now and (now.object_name, now.check_id) == (earlier.object_name, earlier.check_id)
            if not now or not is_same_check or now.status in FAILING or now.interval == earlier.interval:
                continue
            found = look_again(earlier.object_name, earlier.interval)
            again = next((each for each in found if each.result.check == outcome.result.check), None)
            if again and again.result.status in FAILING:
                outcomes[place] = again
            else:
                passed.append(replace(earlier, status="pass"))
    return replace(run, outcomes=tuple(outcomes), passed_earlier=passed)


def run_checks(
    ctx: Context,
    contract: Contract,
    *,
    objects: Collection[str] = (),
    intervals: Mapping[str, Interval] | None = None,
    samples: int | None = None,
    as_of: datetime | None = None,
    whole: bool = False,
    also_sensitive: frozenset[str] = frozenset(),
) -> ContractRun:
    """Run just the objects' checks. Unlike `evaluate`, this adds no accepted rules or contract-wide errors."""
    started = datetime.now(UTC)
    if unknown := set(objects) - {table.name for table in contract.objects}:
        raise failure("contracts.no_object", contract=contract.id, objects=sorted(unknown))
    chosen = tuple(table for table in contract.objects if not objects or table.name in objects)
    suites: dict[str, Suite] = {}
    results: dict[str, list[Result]] = {}
    used: dict[str, Interval] = {}
    relations = {table.name: table.relation for table in contract.objects}
    for table in chosen:
        checks = table.checks if ctx.settings.schema_checks == "enforce" else tuple(map(_skip_if_flag, table.checks))
        checks = coverage.with_coverage_checks(table, checks)
        try:
            if contract.problem:
                raise Refusal(contract.problem)
            interval = (intervals or {}).get(table.name) or _find_last_window(table, as_of or started)
            row_filter = table.row_filter and render_filter(table.row_filter, interval)
        except Refusal as refused:
            results[table.name] = [unevaluated_result(check, refused.message) for check in checks]
            continue
        suite = Suite(table.relation, checks, table.key, row_filter=row_filter, objects=relations)
        suites[table.name] = replace(suite, is_window=needs_interval(table.row_filter))
        if interval and suites[table.name].is_window:
            used[table.name] = interval
    database, opener = None, partial(open_server, ctx, contract)
    if not contract.problem:
        with _open_for(ctx, contract, suites.values(), samples, whole) as (executor, sensitive):
            database = executor.engine.locate()
            masked = [
                replace(suite, sensitive=sensitive | also_sensitive, open_server=opener) for suite in suites.values()
            ]
            results.update(zip(suites, executor.run(masked), strict=True))
    results |= {name: list(map(_skip_if_age, results[name])) for name, interval in used.items() if interval.is_past}
    covered = {table.name: coverage.apply_coverage(table, results[table.name]) for table in chosen}
    outcomes = [
        ObjectResult(table, result, used.get(table.name)) for table in chosen for result in covered[table.name].results
    ]
    needs_review = scores.needs_review([outcome.result for outcome in outcomes], ctx.settings.contracts)
    empty = tuple(name for name, each in covered.items() if each.is_empty)
    run = ContractRun(contract, chosen, tuple(outcomes), database, started, needs_review)
    return replace(run, empty_objects=empty)


def build_failure_error(run: ContractRun) -> DqopsError:
    """The error that stops a pipeline: a `Refusal`, or a retryable error if only locks or timeouts were the cause."""
    score, failing = run.summary["score"], run.summary["failing"]
    reason = message("contracts.gate_failed", contract=run.contract.name, score=score, checks=failing)
    reasons = {result.message.code for result in run.results if result.message and scores.blocks(result)}
    return DqopsError(reason) if reasons and reasons <= TRANSIENT else Refusal(reason)


@contextmanager
def open_executor(ctx: Context, server: str | None = None, samples: int | None = None) -> Iterator[PostgresExecutor]:
    """Open the engine on the server's connection in `dqops.yaml`, or on the warehouse; never on a contract's host."""
    settings = ctx.settings.contracts
    limits = settings.samples if samples is None else samples, settings.connections, settings.timeout_seconds
    if server in settings.servers:
        with closing(ctx.clients.database(settings.servers[server])) as database:
            database.timezone = ctx.warehouse.timezone
            yield PostgresExecutor(database.read, *limits)
    else:
        yield PostgresExecutor(ctx.warehouse.read, *limits)


def carry_over(ctx: Context, plain: PostgresExecutor, server: str | None = None, *, whole: bool) -> CarryingExecutor:
    """Give an executor the last looks at its server's tables. With `whole` it uses none, and keeps the new ones."""
    memory = Memory(ctx.warehouse, ctx.settings.contracts.servers.get(server or "", ""), whole)
    return CarryingExecutor(**vars(plain), memory=memory)


@contextmanager
def _open_for(
    ctx: Context, contract: Contract, suites: Collection[Suite], samples: int | None, whole: bool
) -> Iterator[tuple[Executor, frozenset[str]]]:
    """Open an executor on the contract's engine, and find the names to mask there."""
    if contract.other_engine is None:
        with open_executor(ctx, contract.server, samples) as executor:
            yield carry_over(ctx, executor, contract.server, whole=whole), names_to_mask(ctx, contract, executor.read)
        return
    from dqops.quality.checks.portable import PortableExecutor  # sqlglot is slow to import
    from dqops.quality.contracts.other_engines import open_for_contract

    settings, relations = ctx.settings.contracts, {relation for suite in suites for relation in list_relations(suite)}
    with open_for_contract(ctx, contract, relations) as engine:
        connections = settings.connections if engine.runs_side_by_side else 1
        limits = settings.samples if samples is None else samples, connections, settings.timeout_seconds
        yield PortableExecutor(engine, *limits), names_to_mask_elsewhere(ctx, contract, engine, relations)


def _skip_if_age(result: Result) -> Result:
    if isinstance(result.check.rule, rules.Age):
        return Result(result.check, "skipped", message=message("contracts.past_interval"))
    return result


def _is_busy(result: Result) -> bool:
    return result.message is not None and result.message.code == BUSY


def _json_number(value: Decimal | None) -> int | float | None:
    if value is None or not value.is_finite():
        return None
    return int(value) if value == int(value) else float(value)


def _find_last_window(table: ContractObject, now: datetime) -> Interval | None:
    return table.schedule.last_window(now) if table.schedule and table.row_filter else None


def _skip_if_flag(check: Check) -> Check:
    if not is_flag(check):
        return check
    column = ", ".join(rules.columns_of(check.rule))
    return replace(check, rule=rules.Unsupported(message("contracts.only_suggested"), column))
