"""List what was set aside from sources and marts, and read those rows with their sensitive values masked."""

from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass
from typing import Literal

from dqops.core.context import Context
from dqops.core.name_matching import match_key
from dqops.core.resources import kind_of, name_of
from dqops.messages.errors import DqopsError, failure
from dqops.quality.candidates.contract_checks import MartContracts, find_contract_object
from dqops.quality.candidates.quarantine import SQL, Quarantine
from dqops.quality.checks.samples import MASK
from dqops.quality.contracts.classification import Classification
from dqops.quality.contracts.sensitive import sensitive_columns, sensitive_in
from dqops.sql.names import Relation

Cells = Mapping[str, str | None]


@dataclass(frozen=True)
class QuarantineEntry:
    """A version or a build that has rows set aside."""

    resource: str
    role: Literal["served", "held", "earlier"]
    version: int
    """A source's version, or the id of a mart's build."""
    contract: str | None
    query: str | None
    quarantine: Quarantine


@dataclass(frozen=True)
class BadRow:
    row: int | None
    reasons: list[str]
    cells: Cells


@dataclass(frozen=True)
class Page:
    rows: list[BadRow]
    total: int

    @property
    def columns(self) -> list[str]:
        """A repair's rows may have two sets of names: the file's and the repaired ones."""
        return list(dict.fromkeys(name for row in self.rows for name in row.cells))


def list_entries(ctx: Context, resource: str | None = None, *, everything: bool = False) -> list[QuarantineEntry]:
    """List those that are served or held, newest first for each resource. `everything` adds earlier ones."""
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["list"], {"resource": resource}).fetchall()
    entries = [
        QuarantineEntry(r.resource_id, r.role, r.version, r.contract, r.query, Quarantine(**r.quarantine)) for r in rows
    ]
    return [entry for entry in entries if everything or entry.role != "earlier"]


def find_entry(ctx: Context, resource: str, version: int | None = None) -> QuarantineEntry:
    """Find this version or, by default, the held one and else the served one."""
    entries = list_entries(ctx, resource, everything=version is not None)
    for entry in sorted(entries, key=lambda entry: entry.role != "held"):
        if version in (None, entry.version):
            return entry
    raise failure("quarantine.none", resource=resource)


def read_rows(ctx: Context, entry: QuarantineEntry, *, reason: str | None = None, limit: int, offset: int = 0) -> Page:
    params = {"resource": entry.resource, "batch": entry.quarantine.batch, "reason": reason}
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["page"], params | {"limit": limit, "offset": offset}).fetchall()
    mask = _make_mask(ctx, entry) if ctx.settings.contracts.mask_sensitive else dict
    return Page([BadRow(row.row_number, row.reasons, mask(row.cells)) for row in rows], rows[0].total if rows else 0)


def _make_mask(ctx: Context, entry: QuarantineEntry) -> Callable[[Cells], Cells]:
    """Mask a column if its name is sensitive anywhere, its query makes it of a sensitive one, or its contract says so.

    A candidate's table has a name of its own, and may never have been served, so lineage alone would miss it.
    """
    names = {name for columns in sensitive_columns(ctx).values() for name in columns}
    always = set(map(match_key, names | (sensitive_in(ctx, query=entry.query) if entry.query else set())))
    with ctx.warehouse.read() as tx:  # the rows have their file's names, and not those that they would be served under
        renames = tx.execute(SQL["renames"], {"resource": entry.resource})
        always |= {match_key(old) for old, new in renames if match_key(new) in always}
    stated = _read_classifications(ctx, entry)

    def mask(cells: Cells) -> Cells:
        columns = frozenset(map(match_key, cells))
        hidden = columns if stated is None else always.union(*(each.among(columns) for each in stated))
        return {name: MASK if cell is not None and match_key(name) in hidden else cell for name, cell in cells.items()}

    return mask


def _read_classifications(ctx: Context, entry: QuarantineEntry) -> list[Classification] | None:
    """Return what the resource's own contracts classify, or None if one of them cannot be read."""
    try:
        objects = [find_contract_object(ctx, entry.contract)[1]] if entry.contract else []
    except DqopsError:
        return None
    if kind_of(entry.resource) == "mart":
        mart_id = name_of(entry.resource)
        bindings, problems = MartContracts(ctx).bind(mart_id, Relation("mart", mart_id))
        if problems:
            return None
        objects = [binding.described for binding in bindings]
    stated = [Classification.of(each.element) for each in objects]
    return [Classification(*(frozenset(map(match_key, names)) for names in astuple(each))) for each in stated]
