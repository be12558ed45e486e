"""Whose change was it? Gates can only exonerate or abstain; none can accuse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from dqops.loading.drift.changes import Change, changes_between, signature
from dqops.loading.drift.snapshot import Snapshot, given
from dqops.messages import Message, message

VerdictKind = Literal["no_change", "exonerated", "unattributable", "unexplained"]
Answer = Message | Literal["abstains"] | None
"""Why a gate exonerates; or that it lacked what it needs; or None, when it ran and explained nothing."""


@dataclass(frozen=True)
class Verdict:
    verdict: VerdictKind
    reason: Message
    changes: Sequence[Change] = ()
    signature: str | None = None
    gate: str | None = None
    abstained: Sequence[str] = ()

    @property
    def breaking(self) -> bool:
        return any(change.breaking for change in self.changes)


def classify(before: Snapshot, after: Snapshot) -> Verdict:
    changes = changes_between(before, after)
    if not changes:
        valued = "none" not in (before.profile.source, after.profile.source)
        return Verdict("no_change", message("drift.no_change" if valued else "drift.same_columns"))

    def verdict(outcome: VerdictKind, why: Message, gate: str | None = None) -> Verdict:
        what = [change.message for change in changes]
        reason = message("drift.verdict", changes=what, version=before.version, why=why)
        return Verdict(outcome, reason, changes, signature(after, changes), gate, tuple(abstained))

    abstained: list[str] = []
    for name, gate in GATES.items():
        answer = gate(before, after)
        if isinstance(answer, Message):
            return verdict("exonerated", answer, name)
        if answer == "abstains":
            abstained.append(name)
    if "G1" in abstained:
        return verdict("unattributable", message("drift.unattributable"))
    return verdict("unexplained", message("drift.unexplained", parser=after.provenance.parser_version))


def another_resource(before: Snapshot, after: Snapshot) -> Answer:
    if before.resource_id == after.resource_id:
        return None
    return message("drift.another_resource", was=before.resource_id, now=after.resource_id)


def sibling_files(before: Snapshot, after: Snapshot) -> Answer:
    """The same bytes, read the same way, give two different tables only if they are a bundle of several."""
    if not (given(before.provenance.source_file_hash) and given(after.provenance.source_file_hash)):
        return "abstains"
    if before.provenance != after.provenance or before.profile.table == after.profile.table:
        return None
    return message("drift.siblings", hash=str(after.provenance.source_file_hash)[:12])


def our_parser(before: Snapshot, after: Snapshot) -> Answer:
    """A loader that has no normalization step has no fingerprint of one, so only the parser's is required."""
    for key in ("parser_version", "normalization_version"):
        was, now = (given(getattr(snapshot.provenance, key)) for snapshot in (before, after))
        if was and now and was != now:
            return message("drift.our_code", key=key, was=was, now=now)
    return None if given(before.provenance.parser_version) and given(after.provenance.parser_version) else "abstains"


def our_settings(before: Snapshot, after: Snapshot) -> Answer:
    """Only what the source declared counts. A layout that the file forced is the file's own change."""
    was, now = before.provenance.parse_settings, after.provenance.parse_settings
    if was is None or now is None:
        return "abstains"
    changed = sorted(key for key in was.keys() | now.keys() if was.get(key) != now.get(key))
    return message("drift.our_settings", keys=changed) if changed else None


GATES: dict[str, Callable[[Snapshot, Snapshot], Answer]] = {
    "G0": another_resource,
    "G2": sibling_files,
    "G1": our_parser,
    "G3": our_settings,
}
