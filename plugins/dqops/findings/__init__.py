"""Findings and their one lifecycle: opened when first seen, updated while seen, resolved when seen to be gone."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.messages import Message

log = logging.getLogger(__name__)
SQL = queries("findings/lifecycle")

Severity = Literal["info", "warn", "critical"]
Urgency = Literal["chain", "now", "never"]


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
class Unevaluated:
    """What could not be looked at: a whole resource, one of its checks, or one key of that check."""

    resource_id: str
    reason: str
    check: str | None = None
    key: str | None = None

    def __str__(self) -> str:
        return f"{' '.join(filter(None, (self.resource_id, self.check, self.key)))}: {self.reason}"


@dataclass(frozen=True)
class Evaluation:
    """What one mode saw in some resources. A stage that only reports can use it as its plan."""

    mode: str
    resources: Sequence[str]
    findings: Sequence[Finding]
    unevaluated: Sequence[Unevaluated] = ()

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
    """Collect a sweep's results, less the checks that are switched off and findings that collide on their key."""
    kept: dict[tuple[str, str, str], Finding] = {}
    for finding in found:
        identity = (finding.resource_id, finding.check, finding.key)
        if identity in kept:
            log.error("Check %s gave %s two findings with key %r; keeping the first", finding.check, *identity[::2])
        elif ctx.settings.checks.enabled(finding.check):
            kept[identity] = finding
            if finding.severity == "critical":  # without its message, which may quote a cell: viewers read logs
                log.warning("Critical: %s on %s", finding.check, finding.resource_id)
    gaps = list(unevaluated)
    for gap in gaps:
        log.warning("Not evaluated: %s", gap)
    return Evaluation(mode, list(resources), list(kept.values()), gaps)


def record(tx: Tx, seen: Evaluation) -> Summary:
    """Store the findings, and resolve those of this mode that the evaluated resources no longer have."""
    lock(tx, f"findings:{seen.mode}")
    params = {"mode": seen.mode, "found": jsonb(seen.findings)}
    opened = sum(row.opened for row in tx.execute(SQL["upsert"], params))
    scope = {"resources": list(seen.resources), "unevaluated": jsonb(seen.unevaluated)}
    return {"opened": opened, "resolved": tx.execute(SQL["resolve"], params | scope).rowcount}


def store(ctx: Context, seen: Evaluation) -> Summary:
    """The `apply` of a stage whose plan is an evaluation."""
    with ctx.warehouse.write() as tx:
        return seen.summary | record(tx, seen)


def resources_with_findings(tx: Tx, mode: str) -> list[str]:
    """A sweep evaluates these too, so that the findings of a resource that is gone are resolved."""
    return [row.resource_id for row in tx.execute(SQL["resources_with_findings"], {"mode": mode})]
