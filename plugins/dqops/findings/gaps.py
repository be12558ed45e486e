"""Count the runs in a row in which a resource was not evaluated, to tell what lasts from what passes."""

from collections.abc import Sequence
from dataclasses import dataclass

import psycopg

from dqops.core.database import Tx, jsonb, reason_without_values
from dqops.core.giving_way import LOCKED
from dqops.core.queries import queries
from dqops.findings.redaction import without_values
from dqops.messages import Message, message

SQL = queries("findings/gaps")

# The number of runs in a row that make a gap a finding. Most causes, such as a lock or a timeout, may pass.
USUAL_RUNS = 3
RUNS_BY_REASON = {
    **dict.fromkeys(["checks.database_error", "checks.no_column", "monitors.not_a_time"], 1),  # these do not pass
    **dict.fromkeys(["engines.unreadable", "engines.no_files", "engines.files_gone", "engines.bad_header"], 1),
    **dict.fromkeys(["engines.open_array", "engines.types_differ", "engines.json_by_column"], 1),
    "core.budget_spent": 14,  # a large warehouse takes several nights to sample
}


@dataclass(frozen=True)
class Unevaluated:
    """Something that could not be evaluated: a whole resource, one of its checks, or one key of that check."""

    resource_id: str
    reason: Message | str
    """Plain text is shown to viewers, so an error that may quote the data comes as a `Message`."""
    check: str | None = None
    key: str | None = None
    is_announced: bool = False
    """Whether another finding already tells of the cause. The gap then only keeps findings open."""

    @property
    def message(self) -> Message:
        return self.reason if isinstance(self.reason, Message) else message("core.plain", text=self.reason)

    @property
    def runs_allowed(self) -> int:
        return RUNS_BY_REASON.get(self.message.code, USUAL_RUNS)

    def __str__(self) -> str:
        reason = without_values(self.reason).text() if isinstance(self.reason, Message) else self.reason
        return f"{' '.join(filter(None, (self.resource_id, self.check, self.key)))}: {reason}"


def explain_gap(error: psycopg.Error) -> Message:
    """Give a failed read as the reason for a gap, telling a lock or a timeout from an error that will not pass."""
    reason = reason_without_values(error)
    if isinstance(error, LOCKED):
        return message("core.locked")
    if isinstance(error, psycopg.errors.QueryCanceled):
        return message("core.timed_out")
    return message("checks.database_error", reason=reason)


def count_run(tx: Tx, mode: str, run_id: str, resources: Sequence[str], gaps: Sequence[Unevaluated]) -> list[str]:
    """Count this run for the resources with gaps, and forget the others' gaps. Return the resources of both kinds."""
    worst_last = sorted((gap for gap in gaps if not gap.is_announced), key=lambda gap: -gap.runs_allowed)
    rows = {gap.resource_id: {"reason": gap.message, "runs_allowed": gap.runs_allowed} for gap in worst_last}
    params = {"mode": mode, "run_id": run_id, "resources": list(resources), "gaps": jsonb(rows)}
    return [row.resource_id for row in tx.execute(SQL["count_run"], params)]


def describe_lasting(tx: Tx, resources: Sequence[str]) -> dict[str, Message]:
    """Say why, for each of these resources that some sweep has failed to evaluate for too long."""
    return {
        row.resource_id: message("core.not_evaluated", resource=row.resource_id, checks=row.modes, reason=row.reason)
        for row in tx.execute(SQL["lasting"], {"resources": list(resources)})
    }
