"""The end of the chain, and the timer that sends what cannot wait for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from dqops import findings
from dqops.core.context import Context
from dqops.core.summary import Summary, merge
from dqops.findings import Evaluation
from dqops.findings.alerts.outbox import deliver
from dqops.findings.alerts.routing import find_due_mail
from dqops.findings.alerts.watchdog import CHAIN_IS_RUNNING, watch_chain
from dqops.quality.contracts.stored_values import clear_newly_sensitive
from dqops.stages.runner import Stage


@dataclass(frozen=True)
class AlertPlan:
    watchdog: Evaluation
    urgent_only: bool


def _units(ctx: Context) -> list[str]:
    return ["outbox"]


def _plan_all(ctx: Context, _: Sequence[str]) -> AlertPlan:
    return AlertPlan(CHAIN_IS_RUNNING, urgent_only=False)


def _plan_urgent(ctx: Context, _: Sequence[str]) -> AlertPlan:
    return AlertPlan(watch_chain(ctx), urgent_only=True)


def _apply(ctx: Context, plan: AlertPlan) -> Summary:
    """What is pending is read only here, under the outbox's lock, since another worker may be sending it."""
    findings.store(ctx, plan.watchdog)
    clear_newly_sensitive(ctx)  # a finding may have waited since before its column was classified
    return deliver(ctx, urgent_only=plan.urgent_only) | {"chain_silent": len(plan.watchdog.findings)}


def _preview(ctx: Context, plan: AlertPlan) -> Summary:
    mails = find_due_mail(ctx, urgent_only=plan.urgent_only)
    return merge(*(mail.summary for mail in mails), {"chain_silent": len(plan.watchdog.findings)})


STAGE = Stage("alert", _units, _plan_all, _apply, _preview)
TIMER = Stage("alert_timer", _units, _plan_urgent, _apply, _preview)
