"""A run of a contract: its checks evaluated, with nothing changed."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

from dqops.core.context import Context
from dqops.core.summary import MAX_LISTED, Summary
from dqops.messages import Language, message
from dqops.messages.errors import DqopsError, Refusal, failure
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Result, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.checks.results import unevaluated_result
from dqops.quality.contracts import scores
from dqops.quality.contracts.accepted import with_accepted_rules
from dqops.quality.contracts.flags import STRUCTURAL_KINDS
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.schedules import Interval, rendered

BUSY = "checks.busy"
TRANSIENT = {BUSY, "checks.timed_out"}


@dataclass(frozen=True)
class ObjectResult:
    """A result with its place. What was authored about no object of the contract has none."""

    object: ContractObject | None
    result: Result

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
            "threshold": str(check.threshold),
            "severity": check.severity,
            "dimension": check.dimension,
            "origin": check.origin,
            "message": self.result.message.text(language) if self.result.message else None,
            "samples": self.result.samples,
            "query": self.result.query,
        }


@dataclass(frozen=True)
class Database:
    host: str
    port: int
    name: str


@dataclass(frozen=True)
class ContractRun:
    """`id` and `review_id` are set once the run is stored."""

    contract: Contract
    objects: tuple[ContractObject, ...]
    outcomes: tuple[ObjectResult, ...]
    database: Database
    started_at: datetime
    needs_review: bool
    id: int | None = None
    review_id: int | None = None

    @cached_property
    def results(self) -> list[Result]:
        return [outcome.result for outcome in self.outcomes]

    @cached_property
    def busy_objects(self) -> set[str]:
        locked = (each for each in self.outcomes if each.result.message and each.result.message.code == BUSY)
        return {each.object.name for each in locked if each.object}

    @property
    def summary(self) -> Summary:
        statuses = Counter(result.status for result in self.results)
        worst_first = sorted(self.results, key=scores.blocks, reverse=True)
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
            "failing": [each.check.id[:200] for each in worst_first if each.status in ("fail", "error")][:MAX_LISTED],
        }


def evaluate(
    ctx: Context,
    contract: Contract,
    *,
    objects: Collection[str] = (),
    intervals: Mapping[str, Interval] | None = None,
    samples: int | None = None,
) -> ContractRun:
    """Check the named objects, or all. An object without an interval gets its schedule's last window."""
    started = datetime.now(UTC)
    contract = with_accepted_rules(ctx, contract)
    if unknown := set(objects) - {each.name for each in contract.objects}:
        raise failure("contracts.no_object", contract=contract.id, objects=sorted(unknown))
    chosen = tuple(each for each in contract.objects if not objects or each.name in objects)
    suites: dict[str, Suite] = {}
    results: dict[str, list[Result]] = {}
    shared = _shared(ctx, contract)
    for each in chosen:
        try:
            row_filter = _row_filter(each, (intervals or {}).get(each.name), started)
        except Refusal as refused:
            results[each.name] = [unevaluated_result(check, refused.message) for check in each.checks]
            continue
        checks = each.checks if ctx.settings.schema_checks == "enforce" else tuple(map(_unless_flag, each.checks))
        suites[each.name] = Suite(each.relation, checks, each.key, row_filter=row_filter, **shared)
    with executor(ctx, contract.server, samples) as engine:
        with engine.read() as tx:
            database = Database(tx.info.host, tx.info.port, tx.info.dbname)
        results.update(zip(suites, engine.run(list(suites.values())), strict=True))
    outcomes = [ObjectResult(each, result) for each in chosen for result in results[each.name]]
    outcomes += [ObjectResult(None, unevaluated_result(check)) for check in contract.unplaced]
    flagged = scores.needs_review([outcome.result for outcome in outcomes], ctx.settings.contracts.review_below_score)
    return ContractRun(contract, chosen, tuple(outcomes), database, started, flagged)


def gate_error(run: ContractRun) -> DqopsError:
    """Why a run stops a pipeline: a `Refusal`, unless all that stood in the way was a lock or a timeout."""
    summary = run.summary
    said = message(
        "contracts.gate_failed", contract=run.contract.name, score=summary["score"], checks=summary["failing"]
    )
    reasons = {result.message.code for result in run.results if result.message and scores.blocks(result)}
    return DqopsError(said) if reasons and reasons <= TRANSIENT else Refusal(said)


@contextmanager
def executor(ctx: Context, server: str | None = None, samples: int | None = None) -> Iterator[PostgresExecutor]:
    """The engine on the warehouse, or on the connection that the project gives that server. A host is never dialled."""
    settings = ctx.settings.contracts
    limits = settings.samples if samples is None else samples, settings.connections, settings.timeout_seconds
    if server in settings.servers:
        with closing(ctx.clients.database(settings.servers[server])) as database:
            yield PostgresExecutor(database.read, *limits)
    else:
        yield PostgresExecutor(ctx.warehouse.read, *limits)


def _json_number(value: Decimal | None) -> int | float | None:
    if value is None or not value.is_finite():
        return None
    return int(value) if value == int(value) else float(value)


def _shared(ctx: Context, contract: Contract) -> dict[str, Any]:
    """A name that is sensitive in one object is masked in all, because keys and users' queries cross objects."""
    sensitive = frozenset(column for each in contract.objects for column in each.sensitive)
    return {
        "sensitive": sensitive if ctx.settings.contracts.mask_sensitive else frozenset(),
        "objects": {each.name: each.relation for each in contract.objects},
    }


def _row_filter(checked: ContractObject, interval: Interval | None, now: datetime) -> str | None:
    if checked.row_filter is None:
        return None
    return rendered(checked.row_filter, interval or (checked.schedule.last_window(now) if checked.schedule else None))


def _unless_flag(check: Check) -> Check:
    if check.origin != "schema" or check.kind in STRUCTURAL_KINDS:
        return check
    column = ", ".join(rules.columns_of(check.rule))
    return replace(check, rule=rules.Unsupported(message("contracts.only_suggested"), column))
