"""Record that an anomaly was real, or is the new normal. The monitor learns from both."""

from collections.abc import Iterator
from typing import Literal

from dqops.core.context import Context
from dqops.core.decisions import Decision, deciding
from dqops.findings.lineage.incidents import Incidents
from dqops.messages.errors import refusal
from dqops.quality.monitors import store, verdicts
from dqops.quality.monitors.anomalies import list_anomalies
from dqops.quality.monitors.model import Outcome
from dqops.quality.monitors.store import SQL
from dqops.quality.monitors.watching import CHECK, LOCK, make_findings


def decide(ctx: Context, user: str, resource: str, version: str, outcome: Literal["real", "normal"]) -> None:
    """Close the anomaly that a person saw as `version`, and those that it causes downstream.

    It is refused if the anomaly has changed, and safe to repeat.
    """
    action = f"monitor_{outcome}"
    with deciding(ctx, user, lock_timeout="1min") as decision:
        decision.lock(LOCK)
        tx = decision.tx
        stored = store.load(tx, resource)
        anomaly = stored and next((each for each in list_anomalies(stored.monitor) if each.version == version), None)
        if not stored or not anomaly:
            if tx.execute(SQL["decided"], {"resource": resource, "action": action, "version": version}).rowcount:
                return
            raise refusal("monitors.changed_since", resource=resource, version=version)
        for place, key in [(resource, anomaly.key), *_list_effects(ctx, resource, anomaly.key)]:
            _close(decision, place, key, outcome)


def _list_effects(ctx: Context, resource: str, key: str) -> Iterator[tuple[str, str]]:
    """List the resource and the key of each anomaly that this one explains."""
    for member in Incidents(ctx.warehouse).members.values():
        causes = {(each.row.resource_id, each.row.detector, each.row.finding_key) for each in member.causes}
        if member.row.detector == CHECK and (resource, CHECK, key) in causes:
            yield member.row.resource_id, member.row.finding_key


def _close(decision: Decision, resource: str, key: str, outcome: Outcome) -> None:
    """Close an anomaly and its finding, if it is open."""
    tx = decision.tx
    stored = store.load(tx, resource)
    anomaly = stored and next((each for each in list_anomalies(stored.monitor) if each.key == key), None)
    if not stored or not anomaly:
        return
    decision.record(f"monitor_{outcome}", resource, version=anomaly.version, anomaly=key)
    verdicts.decide(stored.monitor, anomaly, outcome)
    stored.findings = make_findings(resource, stored.relation, stored.monitor)
    store.save(tx, stored)
    tx.execute(SQL["resolve"], {"resource": resource, "check": CHECK, "key": key})
