"""Find the versions that may be repaired, read their tables, and publish a repair as a new version."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, lock, scalar
from dqops.core.queries import queries
from dqops.loading.drift import drift_findings, history
from dqops.loading.drift.baselines import carry_forward
from dqops.loading.drift.changes import CLASSES, RepairClass, class_of, fault_signature
from dqops.loading.drift.history import Classified
from dqops.loading.drift.snapshot import Snapshot, withhold_sensitive
from dqops.loading.drift.verdict import classify
from dqops.loading.intake.stored_numbers import rename_stored_numbers
from dqops.loading.registry.publishing import publish_or_hold
from dqops.loading.registry.set_aside import set_aside_in_repair
from dqops.loading.registry.versions import NewVersion, add_version
from dqops.loading.repair.recipe import BrokenTable, Recipe, read_broken
from dqops.loading.repair.rewrite import ReferenceSpellings
from dqops.messages.errors import refusal
from dqops.quality.contracts.sensitive import sensitive_columns
from dqops.quality.profile.model import Profile
from dqops.quality.profile.sample import profile_sample
from dqops.sql.catalog import locate
from dqops.sql.names import Relation

SQL = queries("loading/repair/cases")
Tier = Literal["known", "model"]  # who proposed a repair: a built-in proposer, or the LLM


class CaseRow(NamedTuple):
    """A version that may be repaired, with its drift verdict. The last six fields are its repair's, if it has one."""

    id: int
    resource_identity: str
    version: int
    schema_name: str
    table_name: str
    storage: str | None
    labels: list[str] | None
    signature: str | None
    reference_version: int | None
    reference_revision: int
    reference_spellings: dict[str, str] | None
    reference_settings: dict[str, Any] | None
    repair_status: str | None
    repair_class: RepairClass | None
    tier: Tier | None
    recipe: dict[str, Any] | None
    approved_by: str | None
    doubted: bool | None


@dataclass(frozen=True)
class Case:
    """A resource's latest version, which either changed without explanation, or is broken and has no reference."""

    version: CaseRow
    snapshot: Snapshot
    reference: Snapshot | None
    signature: str
    reading: ReferenceSpellings

    @property
    def resource(self) -> str:
        return self.snapshot.resource_id

    @property
    def known_class(self) -> RepairClass | None:
        return class_of(self.signature)


def list_open_cases(tx: Tx, ids: Sequence[str] | None, *, rejected: bool | None = None) -> list[CaseRow]:
    params = {"ids": None if ids is None else list(ids), "rejected": rejected, "classes": list(CLASSES)}
    return fetch(tx, CaseRow, SQL["open"], params)


def load_case(tx: Tx, row: CaseRow) -> Case:
    resource = row.resource_identity
    snapshot = history.snapshot_of(tx, resource, row.version)
    assert snapshot
    reference = history.read_reference(tx, resource, row.reference_version, row.reference_revision)
    signature = row.signature or fault_signature(snapshot.fault or "", list(snapshot.columns))
    declared = row.reference_settings
    reading = ReferenceSpellings(
        row.reference_spellings or {}, None if declared is None else declared.get("timezone", "UTC")
    )
    return Case(row, snapshot, reference, signature, reading)


def read_table(tx: Tx, case: Case) -> BrokenTable:
    """Read the case's table, and lock it so that its loader cannot replace it before the transaction ends."""
    table = Relation(case.version.schema_name, case.version.table_name)
    if table in locate(tx, [table]):
        tx.execute(f"select from {table.sql} limit 0")
    relation = locate(tx, [table]).get(table)
    if relation is None or relation.storage != case.version.storage:
        raise refusal("repair.table_changed")
    if not relation.has_addresses:
        raise refusal("repair.not_a_table")
    return read_broken(tx, table, case.known_class, case.reference, case.version.labels)


def require_open(tx: Tx, case: Case) -> None:
    if case.version.id not in [row.id for row in list_open_cases(tx, [case.resource])]:
        raise refusal("repair.superseded")


def publish(
    ctx: Context, tx: Tx, case: Case, recipe: Recipe, new: NewVersion, profile: Profile, rows: int
) -> tuple[int, int | None]:
    """Register the repaired table, and make it live or hold it. Return its id, and the id that was live before."""
    lock(tx, "registry")  # taken only now, because it stops every registration
    require_open(tx, case)
    previous = scalar(tx, SQL["live_id"], {"resource": case.resource})
    [original] = tx.execute(SQL["inherited"], {"id": case.version.id})
    layout = rename_stored_numbers(original.layout or {}, {column.source: column.name for column in recipe.columns})
    layout |= {"repair_of": case.version.version, "spellings": case.reading.spellings}
    # A title or a note is a short row, so a doubt about short rows ends when rows are dropped.
    dropped = rows < (original.row_count or 0)
    doubts = [doubt for doubt in original.doubts if not (dropped and doubt["code"] == "intake.short_rows")]
    contents = {"layout": layout, "row_count": rows, "doubts": doubts}
    if quarantine := set_aside_in_repair(ctx, tx, case.version.id, new.relation, rows):
        contents |= {"row_count": quarantine.good_rows, "quarantine": quarantine}
        profile = profile if quarantine.good_rows == rows else profile_sample(tx, new.relation)
    version_id = add_version(tx, new, original._asdict() | contents)
    publish_or_hold(ctx, tx, version_id)

    [relation] = locate(tx, [profile.relation]).values()
    # Forget the file's hash. Otherwise G2 would take the next load of that file for another member of one bundle.
    provenance = replace(case.snapshot.provenance, source_file_hash=None)
    snapshot = Snapshot(case.resource, profile, provenance, version=new.version, version_id=version_id)
    snapshot = replace(snapshot, storage=relation.storage, stamp=relation.stamp)
    sensitive = sensitive_columns(ctx, database=lambda: nullcontext(tx))  # only `tx` sees the new table
    snapshot = withhold_sensitive(carry_forward(snapshot, case.reference), case.reference, sensitive)
    verdicts = []
    if reference := case.reference:
        snapshot = replace(snapshot, notes=reference.notes)
        # The case is the source's change, so whatever the repair leaves of it is the source's too.
        verdicts = [Classified(reference, snapshot, classify(reference, snapshot, lambda: "reads_the_same"))]
    lock(tx, f"findings:{drift_findings.MODE}")
    history.store(tx, [snapshot], verdicts)
    drift_findings.report(ctx, tx, [case.resource])
    return version_id, previous
