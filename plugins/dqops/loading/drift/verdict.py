"""Decide whose change it was. Each gate can only exonerate the source or abstain; none can accuse."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from dqops.loading.drift.changes import Change, changes_between, excuse_casts, signature_of
from dqops.loading.drift.snapshot import Snapshot
from dqops.loading.registry.provenance import changed_code, is_given
from dqops.messages import Message, message

VerdictKind = Literal["no_change", "exonerated", "unattributable", "unexplained"]
GateAnswer = Message | Literal["abstains"] | None
"""Why a gate exonerates; or that it lacked what it needs; or None, when it ran and explained nothing."""
Evidence = Literal["reads_the_same", "explains_it", "explains_part", "unavailable"]
"""What the earlier file showed when it was read again with the later version's code and settings."""
OUR_SIDE = ("G1", "G3")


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

    @property
    def needs_accept(self) -> bool:
        """Whether it is wrong until a person accepts it. `dqops.judged_snapshots` says the same of stored verdicts.

        Whoever edits a source's settings means to change its columns, but never to break its header.
        """
        broke_header = any(change.code == "header_broken" for change in self.changes)
        return self.breaking and (self.gate in (None, "G1") or (self.gate == "G3" and broke_header))


def classify(
    before: Snapshot,
    after: Snapshot,
    read_again: Callable[[], Evidence] = lambda: "explains_it",
    advised_casts: Collection[str] = (),
) -> Verdict:
    """Find the changes between two snapshots, and run the gates on them.

    A change of our code or settings exonerates only if `read_again` bears that out. The default takes it on trust,
    which is all that can be done for a loader that dqops cannot run.
    """
    changes = excuse_casts(changes_between(before, after), advised_casts)
    if not changes:
        has_values = "none" not in (before.profile.source, after.profile.source)
        return Verdict("no_change", message("drift.no_change" if has_values else "drift.same_columns"))
    abstained: list[str] = []

    def conclude(kind: VerdictKind, why: Message, gate: str | None = None) -> Verdict:
        what = [change.message for change in changes]
        reason = message("drift.verdict", changes=what, version=before.version, why=why)
        return Verdict(kind, reason, changes, signature_of(after, changes), gate, tuple(abstained))

    for name, gate in GATES.items():
        answer = gate(before, after)
        if answer == "abstains":
            abstained.append(name)
        elif isinstance(answer, Message):
            match read_again() if name in OUR_SIDE else "explains_it":
                case "explains_it":
                    return conclude("exonerated", answer, name)
                case "reads_the_same":
                    return conclude("unexplained", message("drift.reads_the_same", ours=answer))
                case doubt:
                    abstained.append(name)
                    return conclude("unattributable", message(f"drift.evidence_{doubt}", ours=answer))
    if "G1" in abstained:
        return conclude("unattributable", message("drift.unattributable"))
    return conclude("unexplained", message("drift.unexplained", parser=after.provenance.parser_version))


def check_same_resource(before: Snapshot, after: Snapshot) -> GateAnswer:
    if before.resource_id == after.resource_id:
        return None
    return message("drift.another_resource", was=before.resource_id, now=after.resource_id)


def check_sibling_files(before: Snapshot, after: Snapshot) -> GateAnswer:
    """Exonerate two tables of the same bytes, read the same way: they can differ only as members of one bundle."""
    if not (is_given(before.provenance.source_file_hash) and is_given(after.provenance.source_file_hash)):
        return "abstains"
    if before.provenance != after.provenance or before.profile.table == after.profile.table:
        return None
    return message("drift.siblings", hash=str(after.provenance.source_file_hash)[:12])


def check_our_code(before: Snapshot, after: Snapshot) -> GateAnswer:
    """Look for a changed fingerprint or library. Only the parser's is required: a loader may have no other."""
    for key, (was, now) in changed_code(before.provenance, after.provenance).items():
        return message("drift.our_code", key=key, was=was, now=now)
    is_known = is_given(before.provenance.parser_version) and is_given(after.provenance.parser_version)
    lacks_libraries = after.provenance.libraries and before.provenance.libraries is None  # the first release kept none
    return None if is_known and not lacks_libraries else "abstains"


def check_our_settings(before: Snapshot, after: Snapshot) -> GateAnswer:
    """Look for a change in what the source declares. A layout that the file forced is the file's own change."""
    was, now = before.provenance.parse_settings, after.provenance.parse_settings
    if was is None or now is None:
        return "abstains"
    changed = sorted(key for key in was.keys() | now.keys() if was.get(key) != now.get(key))
    return message("drift.our_settings", keys=changed) if changed else None


GATES: dict[str, Callable[[Snapshot, Snapshot], GateAnswer]] = {
    "G0": check_same_resource,
    "G2": check_sibling_files,
    "G1": check_our_code,
    "G3": check_our_settings,
}
