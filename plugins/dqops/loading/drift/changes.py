"""List what differs between two snapshots, and sum it up as a signature that like breakages share."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Literal, get_args

from dqops.files.reader.health import collapsed_separator
from dqops.files.reader.names import is_placeholder
from dqops.loading.drift.baselines import find_new_format, find_new_unit, latest_filled
from dqops.loading.drift.renames import find_renames, is_another_period
from dqops.loading.drift.semantic import find_scale_of_copy
from dqops.loading.drift.similarity import WORDS, form_of, traits
from dqops.loading.drift.snapshot import Snapshot
from dqops.messages import Message
from dqops.quality.profile.model import ColumnProfile

Kind = Literal["additive", "removal", "type_change", "rename", "ambiguous_rename", "reshape", "semantic", "reorder"]
RepairClass = Literal[
    "title_as_columns",
    "placeholder_columns",
    "trailing_garbage",
    "header_as_data",
    "delimiter_collapsed",
    "mojibake_header",
    "renamed_columns",
]
CLASSES: tuple[RepairClass, ...] = get_args(RepairClass)
_LOSING_KINDS = ("removal", "rename", "ambiguous_rename", "reshape", "semantic")


@dataclass(frozen=True)
class Change:
    kind: Kind
    columns: Sequence[str]
    """The columns concerned, by their earlier names if they had any."""
    code: str
    params: Mapping[str, Any] = field(default_factory=dict)
    variant: str = ""
    """What sets it apart from other changes of its kind. It goes into the signature, so it holds no column name."""

    @property
    def message(self) -> Message:
        return Message(f"drift.{self.code}", {"columns": self.columns, **self.params})

    @property
    def breaking(self) -> bool:
        return self.kind in _LOSING_KINDS or self.code in ("retyped", "notes")


def changes_between(before: Snapshot, after: Snapshot) -> list[Change]:
    old, new = before.columns, after.columns
    lost, added = [name for name in old if name not in new], [name for name in new if name not in old]
    if fault := header_fault(before, after):
        code = "header_broken" if fault in CLASSES else "not_loaded"
        return [Change("reshape", lost, code, {"fault": fault, "names": list(new)[:20]}, fault)]
    changes = list(_compare_names(before, after, lost, added)) if lost or added else []
    for name, column in old.items():
        if name in new and column != new[name]:
            changes += _compare_column(column, new[name])
    if after.notes and not before.notes:
        changes.append(Change("additive", (), "notes", {"rows": after.notes}))
    if [name for name in old if name in new] != [name for name in new if name in old]:
        changes.append(Change("reorder", (), "reordered"))
    return changes


def excuse_casts(changes: Sequence[Change], advised: Collection[str]) -> list[Change]:
    """Make it harmless that text became a number, in the columns of which the audit asked just that."""
    return [
        replace(change, code="cast_as_advised") if change.variant == "S>N" and change.columns[0] in advised else change
        for change in changes
    ]


def lost_columns(changes: Sequence[Change]) -> list[str]:
    """The columns that are gone, or no longer mean what they did."""
    return [name for change in changes if change.kind in _LOSING_KINDS for name in change.columns]


def signature_of(after: Snapshot, changes: Sequence[Change]) -> str | None:
    """Name the way a resource broke, such as `removal+semantic:unit`, or its repair class. It holds no column name."""
    codes = {change.code: change for change in changes}
    if broken := codes.get("header_broken"):
        return fault_signature(broken.variant, list(after.columns))
    if "renamed" in codes:
        return "renamed_columns"
    if ("notes" in codes or "empty_columns" in codes) and not lost_columns(changes):
        return "trailing_garbage"
    # Harmless changes count only when nothing broke, so that an added column does not give another signature.
    significant = [change for change in changes if change.breaking] or changes
    return "+".join(sorted({f"{change.kind}:{change.variant}".rstrip(":") for change in significant})) or None


def fault_signature(fault: str, names: Sequence[str]) -> str:
    if fault != "delimiter_collapsed":
        return fault
    separator = collapsed_separator(names, [])  # a name has lost its tabs to tidying
    return f"{fault}:tab" if separator in (None, "\t") else f"{fault}:{separator}"


def class_of(signature: str | None) -> RepairClass | None:
    return next((name for name in CLASSES if name == (signature or "").partition(":")[0]), None)


def header_fault(before: Snapshot, after: Snapshot) -> str | None:
    """Name the header's fault: the one that admission found, or one that shows only next to the earlier header."""
    old, new = list(before.columns), list(after.columns)
    if is_numbered(new) and old != new:
        return "placeholder_columns"
    only_appended = len(new) > len(old) and new[: len(old)] == old
    if after.fault == "placeholder_columns" and only_appended:
        return None  # the header is whole, and outnumbered by the unnamed columns after it
    renamed = [(was, now) for was, now in zip(old, new, strict=True) if was != now] if len(old) == len(new) else []
    unnamed = renamed and all(is_placeholder(now) and not is_placeholder(was) for was, now in renamed)
    if unnamed and after.fault in (None, "title_as_columns"):  # admission takes a lone first name for a title
        return "placeholder_columns"
    if after.fault or not renamed:
        return after.fault
    if len(renamed) == len(old) and any(_looks_like_value(now, before.columns[was]) for was, now in renamed):
        return "header_as_data"
    return None


def is_numbered(names: Sequence[str]) -> bool:
    """Whether the names are 0, 1, 2 and so on, as pandas gives when told that there is no header."""
    return len(names) > 1 and list(names) == [str(position) for position in range(len(names))]


def _looks_like_value(name: str, column: ColumnProfile) -> bool:
    """Whether a new column name looks like one of the values that the column used to hold."""
    earlier = traits(column, None)
    if earlier is None or name == column.name:
        return False
    same_form = earlier.form != WORDS and form_of(name) == earlier.form
    gained_digits = name[:1].isdigit() and not any(map(str.isdigit, column.name))
    return (same_form and gained_digits) or name in earlier.values.quantiles or name in dict(earlier.values.common)


def _compare_names(before: Snapshot, after: Snapshot, lost: list[str], added: list[str]) -> Iterator[Change]:
    old, new = before.columns, after.columns
    renames = find_renames(
        {name: traits(old[name], before.profile.rows) for name in lost},
        {name: traits(new[name], after.profile.rows) for name in added},
    )
    for was, now in renames.certain.items():
        yield Change("rename", [was], "renamed", {"now": now})
    for was, candidates in renames.ambiguous.items():
        yield Change("ambiguous_rename", [was], "ambiguous", {"candidates": candidates})
    removed = [name for name in lost if name not in renames.certain and name not in renames.ambiguous]
    added = [name for name in added if name not in renames.certain.values()]
    if added and len(removed) > 1 and len(removed) * 2 >= len(old):
        yield Change("reshape", removed, "reshaped", {"added": added})
        return
    if removed:
        yield Change("removal", removed, "removed")
    if empty := [name for name in added if is_placeholder(name) and new[name].is_empty]:
        yield Change("additive", empty, "empty_columns")
    if named := [name for name in added if name not in empty]:
        yield Change("additive", named, "added")
    for was, now in product(removed, added):
        if not is_another_period(was, now) and (factor := find_scale_of_copy(old[was], new[now])):
            yield Change("semantic", [was], "moved_and_rescaled", {"now": now, "factor": f"{factor:g}"}, "unit")


def _compare_column(old: ColumnProfile, new: ColumnProfile) -> Iterator[Change]:
    typed = old if new.is_empty else latest_filled(old)
    if typed.type != new.type:
        # Loaders guess types: one NULL turns integers into floats, and an empty column can be anything.
        harmless = typed.category == new.category or typed.is_empty or new.is_empty
        types = {"was": typed.type, "now": new.type}
        code = "widened" if harmless else "retyped"
        yield Change("type_change", [old.name], code, types, f"{typed.category}>{new.category}")
    if formats := find_new_format(old, new):
        yield Change("semantic", [old.name], "reformatted", {"was": formats[0], "now": formats[1]}, "format")
    elif factor := find_new_unit(old, new):
        yield Change("semantic", [old.name], "rescaled", {"factor": f"{factor:g}"}, "unit")
