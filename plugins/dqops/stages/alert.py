"""The end of the chain, and the timer that sends what cannot wait for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from dqops import findings
from dqops.core.context import Context
from dqops.core.summary import Summary, merge
from dqops.findings import Evaluation
from dqops.findings.alerts.outbox import deliver
from dqops.findings.alerts.routing import Mail, find_due_mail
from dqops.findings.alerts.watchdog import CHAIN_IS_RUNNING, watch_chain
from dqops.quality.contracts.stored_values import clear_newly_sensitive
from dqops.stages.runner import Stage


@dataclass(frozen=True)
class AlertPlan:
    watchdog: Evaluation
    mail: Sequence[Mail]
    urgent_only: bool

    @property
    def summary(self) -> Summary:
        return merge(*(each.summary for each in self.mail), {"chain_silent": len(self.watchdog.findings)})


def _units(ctx: Context) -> list[str]:
    return ["outbox"]


def _plan_all(ctx: Context, _: Sequence[str]) -> AlertPlan:
    return AlertPlan(CHAIN_IS_RUNNING, find_due_mail(ctx, urgent_only=False), urgent_only=False)


def _plan_urgent(ctx: Context, _: Sequence[str]) -> AlertPlan:
    return AlertPlan(watch_chain(ctx), find_due_mail(ctx, urgent_only=True), urgent_only=True)


def _apply(ctx: Context, plan: AlertPlan) -> Summary:
    """What is pending is read again under the outbox's lock, since another worker may have sent it meanwhile."""
    findings.store(ctx, plan.watchdog)
    clear_newly_sensitive(ctx)  # a finding may have waited since before its column was classified
    return plan.summary | deliver(ctx, urgent_only=plan.urgent_only)


STAGE = Stage("alert", _units, _plan_all, _apply)
TIMER = Stage("alert_timer", _units, _plan_urgent, _apply)
