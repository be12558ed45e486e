"""Intake's findings. They are read off the stored state, so that whatever mends it also resolves them."""

from collections.abc import Collection, Iterator
from typing import Any

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.findings import Finding, Severity, Unevaluated
from dqops.loading.intake.sources import Sources
from dqops.messages import Message, message

SQL = queries("loading/intake/loads")
MODE = "ingest"


def report(ctx: Context, sources: Sources, only: Collection[str] | None = None) -> Summary:
    """Open and resolve the findings about loads, of all resources or only some. A dry run counts them."""
    with ctx.warehouse.change() as tx:
        return report_within(ctx, tx, sources, only)


def report_within(ctx: Context, tx: Tx, sources: Sources, only: Collection[str] | None = None) -> Summary:
    if ctx.persist:
        lock(tx, f"findings:{MODE}")  # before looking, so that an older view cannot overwrite a newer one
    states = tx.execute(SQL["states"], {"identities": list(sources.by_id)}).fetchall()
    found = [*_invalid_files(sources), *_failures(ctx, states), *_rejections(tx), *_doubts(tx)]
    known = findings.resources_with_findings(tx, MODE)
    if only is not None:
        found = [finding for finding in found if finding.resource_id in only]
        known = [identity for identity in known if identity in only]
    gaps = [
        Unevaluated(identity, "its source file may be one that is invalid", "load_failed")
        for identity in known
        if sources.problems and identity not in sources.by_id and not identity.startswith("source::")
    ]
    seen = findings.evaluation(ctx, MODE, {*known, *(finding.resource_id for finding in found)}, found, gaps)
    counts = {"findings": len(seen.findings), "invalid_files": sum(f.check == "source_invalid" for f in found)}
    return counts | (findings.record(tx, seen) if ctx.persist else {})


def list_resources(ctx: Context, sources: Sources) -> list[str]:
    """The declared sources, the files that are invalid, and whatever else still has a finding to be resolved."""
    with ctx.warehouse.read() as tx:
        known = findings.resources_with_findings(tx, MODE)
    return list(dict.fromkeys([*sources.by_id, *(f"source::{path}" for path in sources.problems), *known]))


def _invalid_files(sources: Sources) -> Iterator[Finding]:
    for path, problems in sources.problems.items():
        reason = message("intake.invalid_file", path=path, problems=list(problems))
        yield Finding(f"source::{path}", "source_invalid", "critical", reason)


def _failures(ctx: Context, states: list[Any]) -> Iterator[Finding]:
    """A first failure is shown, but nobody is alerted to what may be a blip."""
    for state in states:
        if state.failures:
            severity: Severity = "warn" if state.failures >= ctx.settings.checks.load_failed.after else "info"
            reason = Message(**state.problem) if state.problem else message("intake.interrupted")
            portal = state.resource_identity.partition("::")[0]
            yield Finding(state.resource_identity, "load_failed", severity, reason, cause=portal_cause(portal))


def _rejections(tx: Tx) -> Iterator[Finding]:
    for row in tx.execute(SQL["rejected"]):
        reason = Message(**row.rejection) if row.rejection else message("registry.no_rows")
        cause = portal_cause(row.resource_identity.partition("::")[0]) if reason.code.endswith(".html") else None
        yield Finding(
            row.resource_identity, "load_rejected", "warn" if row.live_version else "critical", reason, cause=cause
        )


def _doubts(tx: Tx) -> Iterator[Finding]:
    for row in tx.execute(SQL["doubtful"]):
        for doubt in row.doubts:
            yield Finding(row.resource_identity, "load_doubtful", "warn", Message(**doubt), doubt["code"].split(".")[1])


def portal_cause(portal: str) -> str:
    """A portal that is down is one item of an alert, however many of its resources failed."""
    return f"portal::{portal}"
