"""Report intake's findings. They are read off the stored state, so that whatever mends it also resolves them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Set
from typing import Any, NamedTuple

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, fetch, lock
from dqops.core.queries import queries
from dqops.core.resources import kind_of, resource_id
from dqops.core.summary import Summary, merge
from dqops.findings import Finding, Severity, Unevaluated
from dqops.findings.preview import preview_findings
from dqops.loading.intake.bundle_parts import with_parts
from dqops.loading.intake.catalogues.store import find_listing_faults
from dqops.loading.intake.source_files import Sources
from dqops.messages import Message, message
from dqops.quality.candidates import holds, quarantine

SQL = queries("loading/intake/loads")
MODE = "ingest"
CODE_NOTICES = ("read_differently", "not_compared")


class SourceState(NamedTuple):
    """How the latest attempt at a source ended."""

    resource_identity: str
    outcome: str
    recipe: str | None
    problem: dict[str, Any] | None
    our_fault: bool
    failures: int


def read_states(tx: Tx, identities: Iterable[str]) -> dict[str, SourceState]:
    return {
        row.resource_identity: row for row in fetch(tx, SourceState, SQL["states"], {"identities": list(identities)})
    }


def report(
    ctx: Context, sources: Sources, only: Collection[str] | None = None, held_before: Set[str] | None = None
) -> Summary:
    """Open and resolve the findings about loads, of all resources or only some. A dry run counts them.

    Holds open and close their findings themselves, so those are counted against `held_before`.
    """
    with ctx.warehouse.change() as tx:
        return report_within(ctx, tx, sources, only, held_before)


def list_held(ctx: Context) -> set[str]:
    with ctx.warehouse.read() as tx:
        return _list_held(tx)


def _list_held(tx: Tx) -> set[str]:
    return {identity for identity in findings.resources_with_findings(tx, holds.MODE) if kind_of(identity) != "mart"}


def report_within(
    ctx: Context, tx: Tx, sources: Sources, only: Collection[str] | None = None, held_before: Set[str] | None = None
) -> Summary:
    if ctx.persist:
        quarantine.report(tx)
        lock(tx, f"findings:{MODE}")  # before looking, so that an older view cannot overwrite a newer one
    sources = with_parts(tx, sources)
    states = read_states(tx, sources.by_id).values()
    found = [*_invalid_files(sources), *_failures(ctx, states), *_rejections(tx), *_doubts(tx)]
    found += find_listing_faults(tx, sources)
    known = findings.resources_with_findings(tx, MODE)
    if only is not None:
        only = {*only, *(part for part, bundle in sources.bundle_of.items() if bundle in only)}
        found = [finding for finding in found if finding.resource_id in only]
        known = [identity for identity in known if identity in only]
    gaps = [
        Unevaluated(identity, "its source file may be one that is invalid", check, is_announced=True)
        for identity in known
        if sources.problems
        and identity not in sources.by_id
        and kind_of(identity) != "source"
        and identity not in sources.catalogues
        and identity not in sources.vanished
        for check in ("load_failed", "catalogue_failed", "resource_vanished")
    ]
    evaluation = findings.evaluation(ctx, MODE, {*known, *(finding.resource_id for finding in found)}, found, gaps)
    counts = {"findings": len(evaluation.findings), "invalid_files": sum(f.check == "source_invalid" for f in found)}
    held = _list_held(tx)
    before = held if held_before is None else held_before
    held, before = ({each for each in group if only is None or each in only} for group in (held, before))
    if not ctx.persist:
        return merge(counts, preview_findings(ctx, evaluation), {"findings": len(held)})
    of_holds = {"findings": len(held), "opened": len(held - before), "resolved": len(before - held)}
    return merge(counts, findings.record(tx, evaluation), of_holds)


def list_resources(ctx: Context, sources: Sources) -> list[str]:
    """List the declared sources, the files that are invalid, and whatever else still has a finding to be resolved."""
    with ctx.warehouse.read() as tx:
        known = findings.resources_with_findings(tx, MODE)
        parts = with_parts(tx, sources).bundle_of
    known = [identity for identity in known if identity not in parts]  # their bundles report on them
    invalid = [resource_id("source", path) for path in sources.problems]
    return list(dict.fromkeys([*sources.by_id, *sources.catalogues, *sources.vanished, *invalid, *known]))


def _invalid_files(sources: Sources) -> Iterator[Finding]:
    for path, problems in sources.problems.items():
        reason = message("intake.invalid_file", path=path, problems=list(problems))
        yield Finding(resource_id("source", path), "source_invalid", "critical", reason)


def _failures(ctx: Context, states: Iterable[SourceState]) -> Iterator[Finding]:
    """Report failed loads. A first failure is shown, but nobody is alerted to what may be a blip."""
    for state in states:
        if state.failures:
            severity: Severity = "warn" if state.failures >= ctx.settings.checks.load_failed.after else "info"
            reason = Message(**state.problem) if state.problem else message("intake.interrupted")
            yield Finding(
                state.resource_identity, "load_failed", severity, reason, cause=portal_cause(state.resource_identity)
            )


def _rejections(tx: Tx) -> Iterator[Finding]:
    for row in tx.execute(SQL["rejected"]):
        reason = Message(**row.rejection) if row.rejection else message("registry.no_rows")
        cause = portal_cause(row.resource_identity) if reason.key == "html" else None
        yield Finding(
            row.resource_identity, "load_rejected", "warn" if row.live_version else "critical", reason, cause=cause
        )


def _doubts(tx: Tx) -> Iterator[Finding]:
    notices: dict[str, list[Message]] = defaultdict(list)
    for row in tx.execute(SQL["doubtful"]):
        identity = row.resource_identity
        for doubt in (Message(**stored) for stored in row.doubts):
            if doubt.key in CODE_NOTICES and row.is_recent:
                notices[identity].append(doubt)
            elif doubt.key not in CODE_NOTICES and row.is_live:
                yield Finding(identity, "load_doubtful", "warn", doubt, doubt.key)
    for identity, changes in notices.items():
        by_version = {str(change.params["version"]): change for change in _not_undone(changes)}
        for key, change in by_version.items():
            # Users know when they edit their own parser, so that alone is shown and not alerted.
            severity: Severity = "warn" if change.params["is_upgrade"] else "info"
            yield Finding(identity, "load_changed", severity, change, key, cause=portal_cause(identity))


def _not_undone(changes: Iterable[Message]) -> list[Message]:
    """Going back to earlier code undoes every change since, and is itself no news."""
    standing: list[Message] = []
    for change in changes:
        earlier_code = [each.params["code_before"] for each in standing]
        if change.params["code_after"] in earlier_code:
            del standing[earlier_code.index(change.params["code_after"]) :]
        else:
            standing.append(change)
    return standing


def portal_cause(identity: str) -> str:
    """Return the source's portal as a cause, so that a portal that is down is one item of an alert."""
    return resource_id("portal", kind_of(identity))
