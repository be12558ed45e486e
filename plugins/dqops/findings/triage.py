"""List the open findings, and mute or acknowledge one, or take that back."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self, get_args

from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.core.decisions import deciding
from dqops.core.queries import queries
from dqops.core.resources import SEPARATOR, matches, name_of, resource_id
from dqops.findings import Severity
from dqops.findings.redaction import without_values
from dqops.messages import Language, Message
from dqops.messages.errors import failure

SQL = queries("findings/triage")

SEVERITIES: tuple[Severity, ...] = get_args(Severity)


@dataclass(frozen=True)
class OpenFinding:
    id: int
    resource_id: str
    check: str
    key: str
    severity: Severity
    message: str
    remediation: str
    cause: str
    owner: str | None
    episode: int
    hits_30d: int
    first_seen_at: datetime
    acknowledged_by: str | None
    muted_until: datetime | None
    mute_reason: str | None

    @classmethod
    def from_row(cls, row: Any, language: Language, *, with_values: bool = True) -> Self:
        """Render a row of `dqops.open_findings`."""
        stored = Message(row.code, row.params) if with_values else without_values(Message(row.code, row.params))
        rendered = {"message": stored.text(language), "remediation": stored.remedy(language, row.resource_id)}
        values = row._asdict() | rendered | {"check": row.detector, "key": row.finding_key}
        return cls(**{name: values[name] for name in cls.__dataclass_fields__})

    def is_at_least(self, severity: Severity) -> bool:
        return SEVERITIES.index(self.severity) >= SEVERITIES.index(severity)

    def is_about(self, pattern: str) -> bool:
        """Whether its resource fits the pattern, with or without its kind. A contract's covers its objects'."""
        names = self.resource_id, name_of(self.resource_id)
        return any(matches(whole, name) for name in names for whole in (pattern, f"{pattern}{SEPARATOR}*"))


def open_findings(ctx: Context, *, muted: bool = False) -> list[OpenFinding]:
    """List the open findings: the most queried resources first, and then the most severe."""
    with ctx.warehouse.read() as tx:
        return [OpenFinding.from_row(row, ctx.settings.language) for row in tx.execute(SQL["open"], {"muted": muted})]


def read_finding(tx: Tx, finding_id: int) -> Any:
    """Return a finding's stored row, whether it is open or not."""
    if row := tx.execute(SQL["one"], {"id": finding_id}).fetchone():
        return row
    raise failure("core.no_finding", id=finding_id)


def mute(ctx: Context, user: str, finding_id: int, reason: str, until: datetime, *, seen: str = "") -> None:
    """Keep a problem out of lists and alerts until a given time, even if it goes and comes back."""
    if not reason.strip():
        raise failure("core.mute_without_reason")
    if until <= datetime.now(UTC):
        raise failure("core.mute_in_the_past")
    _decide(ctx, user, "mute", finding_id, seen, reason=reason, until=until)


def unmute(ctx: Context, user: str, finding_id: int) -> None:
    _decide(ctx, user, "unmute", finding_id)


def acknowledge(ctx: Context, user: str, finding_id: int, *, seen: str = "") -> None:
    """Record that someone is working on a finding. It stays open, and is alerted only if it gets worse."""
    _decide(ctx, user, "acknowledge", finding_id, seen)


def unacknowledge(ctx: Context, user: str, finding_id: int) -> None:
    """Take an acknowledgement back. A finding that was never alerted is alerted in the next run."""
    _decide(ctx, user, "unacknowledge", finding_id)


def _decide(ctx: Context, user: str, action: str, finding_id: int, seen: str = "", **detail: object) -> None:
    """`seen` is the severity that a page showed. Whoever puts a warning aside has not put aside what it became."""
    with deciding(ctx, user) as decision:
        if seen not in ("", read_finding(decision.tx, finding_id).severity):
            raise failure("core.severity_changed", id=finding_id)
        ids = [row.id for row in decision.tx.execute(SQL["covered"], {"id": finding_id})]
        decision.require_seen([resource_id("finding", each) for each in ids])
        decision.record(action, resource_id("finding", finding_id), **detail)
        decision.tx.execute(SQL[action], {"ids": ids, "user": user, **detail})
