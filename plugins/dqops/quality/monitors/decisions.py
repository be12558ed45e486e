"""Record that an anomaly was real, or is the new normal. The monitor learns from both."""

from typing import Literal

from dqops.core.context import Context
from dqops.core.decisions import deciding
from dqops.messages.errors import refusal
from dqops.quality.monitors import store, verdicts
from dqops.quality.monitors.anomalies import list_anomalies
from dqops.quality.monitors.store import SQL
from dqops.quality.monitors.watching import CHECK, LOCK, make_findings


def decide(ctx: Context, user: str, resource: str, version: str, outcome: Literal["real", "normal"]) -> None:
    """Close the anomaly that a person saw as `version`. It is refused if that has changed, and safe to repeat."""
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
        decision.record(action, resource, version=version, anomaly=anomaly.key)
        verdicts.decide(stored.monitor, anomaly, outcome)
        stored.findings = make_findings(resource, stored.relation, stored.monitor)
        store.save(tx, stored)
        tx.execute(SQL["resolve"], {"resource": resource, "check": CHECK, "key": anomaly.key})
