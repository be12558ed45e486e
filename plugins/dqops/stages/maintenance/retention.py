"""List the housekeeping chores, and run them."""

from collections.abc import Callable, Sequence

import psycopg

from dqops.core.context import Context
from dqops.core.database import reason_of
from dqops.core.summary import Summary
from dqops.loading.drift import retention
from dqops.loading.repair.retention import prune_versions
from dqops.messages.errors import DqopsError, describe, failure
from dqops.quality.contracts.stored_values import clear_newly_sensitive
from dqops.stages.maintenance import history
from dqops.submissions import staging
from dqops.submissions.retention import clear_reports, clear_uploads

Chore = Callable[[Context], Summary]
"""Clears what is past its job's retention, and returns counts. In a dry run it only counts."""

CHORES: dict[str, Chore] = {
    "runs": history.clear_old,
    "sensitive_values": clear_newly_sensitive,
    "snapshots": retention.clear_old,
    "raw_versions": prune_versions,
    "staging_tables": staging.clear_old,
    "reports": clear_reports,
    "uploads": clear_uploads,
}


def maintain(ctx: Context, names: Sequence[str] = ()) -> dict[str, Summary]:
    """Run the named chores, or all, and return their summaries. A failed one has an `error`; the others still run."""
    if unknown := [name for name in names if name not in CHORES]:
        raise failure("maintenance.no_chore", name=unknown[0], chores=list(CHORES))
    return {name: _run_chore(ctx, name) for name in names or CHORES}


def failures(summaries: dict[str, Summary]) -> list[str]:
    return [f"{name}: {summary['error']}" for name, summary in summaries.items() if "error" in summary]


def _run_chore(ctx: Context, name: str) -> Summary:
    try:
        return CHORES[name](ctx)
    except psycopg.Error as error:
        return {"error": reason_of(error)}
    except (DqopsError, OSError) as error:
        return {"error": describe(error)}
