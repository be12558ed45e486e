"""The versions that the data lane may touch, and the one way in which a repair of one becomes live."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from psycopg import sql

from dqops.core.context import Context
from dqops.core.database import Tx, lock, scalar
from dqops.core.queries import queries
from dqops.loading.drift import drift_findings, history
from dqops.loading.drift.capture import relations
from dqops.loading.drift.changes import CLASSES, RepairClass, class_of, fault_signature
from dqops.loading.drift.history import Classified
from dqops.loading.drift.snapshot import Snapshot
from dqops.loading.drift.verdict import classify
from dqops.loading.registry.versions import NewVersion, add_version, make_live
from dqops.loading.repair.recipe import Broken, read_broken
from dqops.loading.repair.rewrite import Reading
from dqops.messages.errors import refusal
from dqops.quality.profile.model import Profile

SQL = queries("loading/repair/cases")
_INHERITED = (
    "loaded_at",
    "source_file_hash",
    "parser_version",
    "normalization_version",
    "parse_settings",
    "source_location",
    "evidence_address",
)


@dataclass(frozen=True)
class Case:
    """A resource's latest version, whose change nothing of ours explains, or that is broken and has no reference."""

    version: Any
    """Its row of `raw_table_versions`."""
    snapshot: Snapshot
    reference: Snapshot | None
    signature: str
    reading: Reading

    @property
    def resource(self) -> str:
        return self.snapshot.resource_id

    @property
    def known_class(self) -> RepairClass | None:
        return class_of(self.signature)


def open_cases(tx: Tx, ids: Sequence[str] | None, *, rejected: bool | None = None) -> list[Any]:
    params = {"ids": None if ids is None else list(ids), "rejected": rejected, "classes": list(CLASSES)}
    return tx.execute(SQL["open"], params).fetchall()


def load_case(tx: Tx, row: Any) -> Case:
    """From a row of `open_cases`."""
    resource = row.resource_identity
    snapshot = history.snapshot_of(tx, resource, row.version)
    assert snapshot
    reference = history.snapshot_of(tx, resource, row.reference_version) if row.reference_version else None
    signature = row.signature or fault_signature(snapshot.fault or "", list(snapshot.columns))
    declared = row.reference_settings
    reading = Reading(row.reference_spellings or {}, None if declared is None else declared.get("timezone", "UTC"))
    return Case(row, snapshot, reference, signature, reading)


def read_table(tx: Tx, case: Case) -> Broken:
    """From here to the end of the transaction, the table's loader cannot replace it."""
    table = case.version.schema_name, case.version.table_name
    if table in relations(tx, [table]):
        tx.execute(sql.SQL("select from {} limit 0").format(sql.Identifier(*table)))
    relation = relations(tx, [table]).get(table)
    if relation is None or relation.storage != case.version.storage:
        raise refusal("repair.table_changed")
    if not relation.has_addresses:
        raise refusal("repair.not_a_table")
    return read_broken(tx, *table, case.known_class, case.reference, (case.version.layout or {}).get("labels"))


def require_open(tx: Tx, case: Case) -> None:
    if case.version.id not in [row.id for row in open_cases(tx, [case.resource])]:
        raise refusal("repair.superseded")


def publish(ctx: Context, tx: Tx, case: Case, new: NewVersion, profile: Profile, rows: int) -> tuple[int, int | None]:
    """Make the table just written a version, and the live one. Returns its id, and that of the one live until now."""
    lock(tx, "registry")  # taken only now, because it stops every registration
    require_open(tx, case)
    previous = scalar(tx, SQL["live_id"], {"resource": case.resource})
    inherited = {key: getattr(case.version, key) for key in _INHERITED}
    layout = {"repair_of": case.version.version, "spellings": case.reading.spellings}
    # A title or a note is a short row, so a doubt about short rows ends when rows are dropped.
    dropped = rows < (case.version.row_count or 0)
    doubts = [doubt for doubt in case.version.doubts if not (dropped and doubt["code"] == "intake.short_rows")]
    version_id = add_version(tx, new, inherited | {"layout": layout, "row_count": rows, "doubts": doubts})
    make_live(tx, version_id)

    [relation] = relations(tx, [(profile.schema, profile.table)]).values()
    # No parser makes this table of those bytes, so the same bytes again must not pass for a sibling of it.
    provenance = replace(case.snapshot.provenance, source_file_hash=None)
    snapshot = Snapshot(case.resource, profile, provenance, version=new.version, version_id=version_id)
    snapshot = replace(snapshot, storage=relation.storage, stamp=relation.stamp)
    verdicts = []
    if reference := case.reference:
        withheld = [name for name, column in reference.columns.items() if column.values and not column.values.quantiles]
        snapshot = replace(snapshot, profile=profile.withholding(withheld), notes=reference.notes)
        verdicts = [Classified(reference, snapshot, classify(reference, snapshot))]
    lock(tx, f"findings:{drift_findings.MODE}")
    history.store(tx, [snapshot], verdicts)
    drift_findings.report(ctx, tx, [case.resource])
    return version_id, previous
