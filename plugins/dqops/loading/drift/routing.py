"""Count the resources that share each signature: the same break in many of them points at our parser."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.core.summary import MAX_LISTED, Summary
from dqops.findings import Finding
from dqops.findings.preview import preview_findings
from dqops.loading.drift.changes import CLASSES, fault_signature
from dqops.loading.drift.snapshot import Snapshot
from dqops.messages import message

SQL = queries("loading/drift/routing")
MODE = "lane_routing"
RESOURCES_KEPT = 100  # in the finding's message


@dataclass(frozen=True)
class Recurrence:
    signature: str
    occurrences: int
    resources: Sequence[str]
    lane: Literal["data", "code"]
    """`code` is as well as the data lane, never instead of it."""


@dataclass(frozen=True)
class Routing:
    signatures: Sequence[Recurrence]

    @property
    def summary(self) -> Summary:
        return {
            "signatures": len(self.signatures),
            "code_lane": sum(each.lane == "code" for each in self.signatures),
            "recurrence": {each.signature: len(each.resources) for each in self.signatures[:MAX_LISTED]},
        }


def recurrence(ctx: Context) -> list[Recurrence]:
    """List the signatures seen in the window, those in most resources first."""
    settings = ctx.settings.repair
    window = {"days": settings.recurrence_days, "classes": list(CLASSES)}
    seen = defaultdict(list)
    with ctx.warehouse.read() as tx:
        for row in tx.execute(SQL["sightings"], window):
            seen[row.signature].append(row.resource_id)
        for row in tx.execute(SQL["broken_from_the_start"], window):
            seen[fault_signature(row.fault, list(Snapshot.from_row(row).columns))].append(row.resource_id)
    found = []
    for signature, sightings in seen.items():
        resources = sorted(set(sightings))
        recurs = settings.recurrence_threshold is not None and len(resources) >= settings.recurrence_threshold
        found.append(Recurrence(signature, len(sightings), resources, "code" if recurs else "data"))
    return sorted(found, key=lambda each: (-len(each.resources), each.signature))


def route(ctx: Context, routing: Routing) -> Summary:
    with ctx.warehouse.write() as tx:
        lock(tx, f"findings:{MODE}")
        tx.execute(SQL["forget"])
        tx.execute(SQL["store"], {"rows": jsonb(routing.signatures)})
        return routing.summary | findings.record(tx, _evaluate(ctx, tx, routing))


def preview(ctx: Context, routing: Routing) -> Summary:
    with ctx.warehouse.read() as tx:
        evaluation = _evaluate(ctx, tx, routing)
    return routing.summary | preview_findings(ctx, evaluation)


def _evaluate(ctx: Context, tx: Tx, routing: Routing) -> findings.Evaluation:
    found = [_finding(each, ctx.settings.repair.recurrence_days) for each in routing.signatures if each.lane == "code"]
    resources = {*findings.resources_with_findings(tx, MODE), *(finding.resource_id for finding in found)}
    return findings.evaluation(ctx, MODE, resources, found)


def _finding(each: Recurrence, days: int) -> Finding:
    counts = {"count": len(each.resources), "occurrences": each.occurrences, "days": days}
    reason = message("drift.code_lane", signature=each.signature, resources=each.resources[:RESOURCES_KEPT], **counts)
    return Finding(resource_id("signature", each.signature), "code_lane", "warn", reason)
