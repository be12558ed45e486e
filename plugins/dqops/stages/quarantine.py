"""List what was set aside from sources and marts, and read those rows with their sensitive values masked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from dqops.core.context import Context
from dqops.core.name_matching import match_key
from dqops.messages.errors import DqopsError, failure
from dqops.quality.candidates.contract_checks import find_contract_object
from dqops.quality.candidates.quarantine import SQL, Quarantine
from dqops.quality.checks.samples import MASK
from dqops.quality.contracts.classification import Classification
from dqops.quality.contracts.sensitive import sensitive_columns

Cells = Mapping[str, str | None]


@dataclass(frozen=True)
class Entry:
    """A version or a build that has rows set aside."""

    resource: str
    role: Literal["served", "held", "earlier"]
    version: int
    """A source's version, or the id of a mart's build."""
    contract: str | None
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


def list_entries(ctx: Context, resource: str | None = None, *, everything: bool = False) -> list[Entry]:
    """List those that are served or held, newest first for each resource. `everything` adds earlier ones."""
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["list"], {"resource": resource}).fetchall()
    entries = [Entry(r.resource_id, r.role, r.version, r.contract, Quarantine(**r.quarantine)) for r in rows]
    return [entry for entry in entries if everything or entry.role != "earlier"]


def find_entry(ctx: Context, resource: str, version: int | None = None) -> Entry:
    """Find this version or, by default, the held one and else the served one."""
    entries = list_entries(ctx, resource, everything=version is not None)
    for entry in sorted(entries, key=lambda entry: entry.role != "held"):
        if version in (None, entry.version):
            return entry
    raise failure("quarantine.none", resource=resource)


def read_rows(ctx: Context, entry: Entry, *, reason: str | None = None, limit: int, offset: int = 0) -> Page:
    params = {"resource": entry.resource, "batch": entry.quarantine.batch, "reason": reason}
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["page"], params | {"limit": limit, "offset": offset}).fetchall()
    mask = _make_mask(ctx, entry) if ctx.settings.contracts.mask_sensitive else dict
    return Page([BadRow(row.row_number, row.reasons, mask(row.cells)) for row in rows], rows[0].total if rows else 0)


def _make_mask(ctx: Context, entry: Entry) -> Callable[[Cells], Cells]:
    """A candidate's table has a name of its own, so a column is masked if its name is sensitive anywhere."""
    anywhere = {match_key(name) for names in sensitive_columns(ctx).values() for name in names}
    classify = _read_classification(ctx, entry)

    def mask(cells: Cells) -> Cells:
        hidden = anywhere | classify(frozenset(map(match_key, cells)))
        return {name: MASK if cell is not None and match_key(name) in hidden else cell for name, cell in cells.items()}

    return mask


def _read_classification(ctx: Context, entry: Entry) -> Callable[[frozenset[str]], frozenset[str]]:
    """Return what picks the sensitive ones among a row's columns, which the file may have renamed."""
    if entry.contract is None:
        return lambda columns: frozenset()
    try:
        stated = Classification.of(find_contract_object(ctx, entry.contract)[1].element)
    except DqopsError:
        return lambda columns: columns
    return Classification(frozenset(map(match_key, stated.sensitive)), frozenset(map(match_key, stated.known))).among
