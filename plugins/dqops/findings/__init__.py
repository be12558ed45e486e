"""Findings and their one lifecycle: opened when first seen, updated while seen, resolved when seen to be gone."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock
from dqops.core.queries import queries
from dqops.core.summary import Summary, merge
from dqops.findings import gaps
from dqops.findings.gaps import Unevaluated as Unevaluated
from dqops.messages import Message

log = logging.getLogger(__name__)
SQL = queries("findings/lifecycle")

Severity = Literal["info", "warn", "critical"]
Urgency = Literal["chain", "now", "never"]
NOT_EVALUATED = "not_evaluated"
"""The mode and the check of the finding that a resource stays unevaluated, in whichever sweeps."""


@dataclass(frozen=True)
class Finding:
    """One problem. `resource_id`, `check` and `key` identify it, so they hold no count and no time."""

    resource_id: str
    check: str
    severity: Severity
    message: Message
    key: str = ""
    cause: str | None = None
    """Findings with one cause form one item of an alert. By default the cause is the resource."""
    owner: str | None = None
    alert: Urgency = "chain"
    """`now` does not wait for the chain. `never` is for what another finding announces. `info` is never alerted."""


@dataclass(frozen=True)
class Evaluation:
    """The findings of one mode (a kind of sweep) on some resources. It is the plan of a stage that only reports."""

    mode: str
    resources: Sequence[str]
    findings: Sequence[Finding]
    unevaluated: Sequence[Unevaluated] = ()
    run_id: str | None = None
    """With it, gaps that last become findings. A job that reports its own gaps leaves it out."""

    @property
    def summary(self) -> Summary:
        return {
            "evaluated": len(set(self.resources) - {gap.resource_id for gap in self.unevaluated if not gap.check}),
            "findings": len(self.findings),
            "critical": sum(finding.severity == "critical" for finding in self.findings),
            "by_check": dict(Counter(finding.check for finding in self.findings)),
            "with_findings": list(dict.fromkeys(finding.resource_id for finding in self.findings)),
            "not_evaluated": len(self.unevaluated),
            "not_evaluated_reasons": [str(gap) for gap in self.unevaluated],
        }


def evaluation(
    ctx: Context, mode: str, resources: Iterable[str], found: Iterable[Finding], unevaluated: Iterable[Unevaluated] = ()
) -> Evaluation:
    """Build an `Evaluation`, dropping the findings of disabled checks and those that repeat a key."""
    kept: dict[tuple[str, str, str], Finding] = {}
    for finding in found:
        identity = (finding.resource_id, finding.check, finding.key)
        if identity in kept:
            place = finding.resource_id, finding.key
            log.error("Check %s gave %s two findings with key %r; keeping the first", finding.check, *place)
        elif ctx.settings.checks.enabled(finding.check):
            kept[identity] = finding
            if finding.severity == "critical":  # without its message, which may quote a cell: viewers read logs
                log.warning("Critical: %s on %s", finding.check, finding.resource_id)
    unevaluated = list(unevaluated)
    for gap in unevaluated:
        log.log(logging.INFO if gap.is_announced else logging.WARNING, "Not evaluated: %s", gap)
    return Evaluation(mode, list(resources), list(kept.values()), unevaluated, ctx.run_id)


def record(tx: Tx, result: Evaluation) -> Summary:
    """Store the findings, and resolve those of this mode that the evaluated resources no longer have."""
    lock(tx, f"findings:{result.mode}")
    params = to_params(result)
    opened = sum(row.opened for row in tx.execute(SQL["upsert"], params)) if result.findings else 0
    gone = [row.id for row in tx.execute(SQL["gone"], params)]
    resolved = tx.execute(SQL["resolve"], {"ids": gone}).rowcount if gone else 0
    return merge({"opened": opened, "resolved": resolved}, _record_gaps(tx, result))


def to_params(result: Evaluation) -> dict[str, object]:
    found, unevaluated = jsonb(result.findings), jsonb(result.unevaluated)
    return {"mode": result.mode, "resources": list(result.resources), "found": found, "unevaluated": unevaluated}


def _record_gaps(tx: Tx, result: Evaluation) -> Summary:
    """Keep one finding open for each resource with a gap that lasts."""
    resources = result.run_id and gaps.count_run(tx, result.mode, result.run_id, result.resources, result.unevaluated)
    if not resources:
        return {}
    lock(tx, f"findings:{NOT_EVALUATED}")  # before looking, because other sweeps have gaps on the same resources
    lasting = gaps.describe_lasting(tx, resources)
    found = [Finding(resource, NOT_EVALUATED, "warn", reason) for resource, reason in lasting.items()]
    return record(tx, Evaluation(NOT_EVALUATED, resources, found))


def store(ctx: Context, result: Evaluation) -> Summary:
    """Record an evaluation in its own transaction. This is the `apply` of a stage that only reports."""
    with ctx.warehouse.write() as tx:
        return result.summary | record(tx, result)


def resources_with_findings(tx: Tx, mode: str) -> list[str]:
    """List the resources with open findings or gaps. A sweep includes them, to resolve those of any that are gone."""
    return [row.resource_id for row in tx.execute(SQL["resources_with_findings"], {"mode": mode})]
