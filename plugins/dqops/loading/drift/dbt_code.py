"""Say whose change it was in a relation that dbt knows: the model's code, or something upstream of it."""

from dataclasses import replace

from dqops.loading.drift.snapshot import Snapshot
from dqops.loading.drift.verdict import Verdict
from dqops.loading.registry.provenance import Provenance
from dqops.messages import message
from dqops.quality.dbt.nodes import StoredNode


def with_code(node: StoredNode, last: Snapshot | None, reference: Snapshot | None, now: Snapshot) -> Snapshot:
    """Give a model's snapshot the checksum of the code that made its columns.

    The manifest may be ahead of the table, so new code counts only once the table is rebuilt or altered. It does not
    count for a change that was there before it, and is still open.
    """
    if last and last.provenance.parser_version and last.has_same_columns(now.profile):
        is_open = reference is not None and reference.place != last.place
        if is_open or last.storage == now.storage:
            return replace(now, provenance=last.provenance)
    return replace(now, provenance=Provenance(parser_version=node.checksum))


def in_dbt_words(node: StoredNode, before: Snapshot, after: Snapshot, verdict: Verdict) -> Verdict:
    """Explain a change by the node. Unchanged code accuses nobody, because vars and parents shape a model too."""
    if not verdict.changes:
        return verdict
    was, now = before.provenance.parser_version, after.provenance.parser_version
    if node.kind == "source":
        code = "dbt.source_changed"
    elif was and now:
        code = "dbt.code_unchanged" if was == now else "dbt.code_changed"
    else:
        code = "dbt.code_unknown"
    why = message(code, kind=node.kind, name=node.name, file=node.file)
    kind = "unattributable" if verdict.verdict == "unexplained" else verdict.verdict
    return replace(verdict, verdict=kind, reason=message(verdict.reason.code, **{**verdict.reason.params, "why": why}))
