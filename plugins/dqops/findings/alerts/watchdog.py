"""Raise a finding when the chain is overdue. Otherwise a stopped chain would be as quiet as a healthy warehouse."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from croniter import croniter

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import scalar
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.findings import Evaluation, Finding
from dqops.messages import message
from dqops.settings.chain import Schedule

SQL = queries("findings/alerts/watchdog")
CHAIN = resource_id("stage", "chain")
CHAIN_IS_RUNNING = Evaluation("watchdog", [CHAIN], [])


def next_expected(schedule: Schedule, last: datetime) -> datetime:
    """When the chain should next run. One that assets start is expected once a day."""
    if schedule.assets:
        return last + timedelta(days=1)
    due: datetime = croniter(schedule.cron, last.astimezone(ZoneInfo(schedule.timezone))).get_next(datetime)
    return due


def watch_chain(ctx: Context) -> Evaluation:
    with ctx.warehouse.read() as tx:
        due = next_expected(ctx.settings.schedule, scalar(tx, SQL["last_heard"]))
    is_late = datetime.now(UTC) > due + timedelta(hours=ctx.settings.checks.chain_silent.grace_hours)
    silence = message("alerts.chain_silent", due=f"{due:%Y-%m-%d %H:%M %Z}")
    found = [Finding(CHAIN, "chain_silent", "critical", silence, alert="now")] if is_late else []
    return findings.evaluation(ctx, CHAIN_IS_RUNNING.mode, CHAIN_IS_RUNNING.resources, found)
