"""Propose the built-in repairs. A proposer returns a recipe, or None if it does not apply, or raises a `Refusal`."""

import csv
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace

from dqops.core.name_matching import match_key
from dqops.files.reader.cells import is_blank, look
from dqops.files.reader.header import Header, find_header, header_at
from dqops.files.reader.health import collapsed_separator
from dqops.files.reader.names import column_names, is_placeholder
from dqops.loading.drift.changes import RepairClass, is_numbered
from dqops.loading.drift.renames import find_renames, is_another_period
from dqops.loading.drift.similarity import COMPATIBLE, similarity, traits_of
from dqops.loading.drift.snapshot import Snapshot, data_columns
from dqops.loading.repair.mojibake import ungarble
from dqops.loading.repair.recipe import BrokenTable, OutputColumn, Recipe
from dqops.messages.errors import refusal
from dqops.quality.profile.model import Profile
from dqops.quality.profile.sample import Row, profile_rows

MAX_NAME_BYTES = 63  # PostgreSQL cuts a longer name
MAYBE_CUT_BYTES = MAX_NAME_BYTES - 3  # it cuts between characters, so a cut name can be up to 3 bytes shorter


def propose_repair(kind: RepairClass, broken: BrokenTable) -> Recipe | None:
    for proposer in PROPOSERS[kind]:
        if recipe := proposer(broken):
            return drop_debris(broken, recipe)
    return None


def drop_debris(broken: BrokenTable, recipe: Recipe) -> Recipe:
    """Make a recipe also drop the notes below the data, and the unnamed, empty columns that the reference lacks."""
    sampled = data_columns(profile_rows(broken.table, broken.sample))
    kept = [
        position
        for position, column in enumerate(recipe.columns)
        if column.name in broken.expected or not is_placeholder(column.name) or not sampled[column.source].is_empty
    ]
    return replace(
        recipe,
        columns=tuple(recipe.columns[position] for position in kept),
        first_row=recipe.first_row and tuple(recipe.first_row[position] for position in kept),
        dropped=tuple(dict.fromkeys((*recipe.dropped, *broken.notes))),
    )


def promote_known_header(broken: BrokenTable) -> Recipe | None:
    """Look for the reference's header among the first rows, and make that row the header."""
    keys = {match_key(name) for name in broken.expected if not is_placeholder(name)}
    rows = [line.cells for line in broken.head]
    for index, row in enumerate(rows):
        matches = len(keys & {match_key(cell) for cell in row})
        if matches * 2 > len(keys) and matches >= min(2, len(keys)):
            return _promote_header(broken, header_at(rows, index, index + 1))
    return None


def promote_likely_header(broken: BrokenTable) -> Recipe | None:
    """When there is no reference, promote the first rows that look like a header."""
    header = None if broken.reference else find_header([line.cells for line in broken.head])
    return _promote_header(broken, header) if header else None


def name_by_position(broken: BrokenTable) -> Recipe | None:
    """Give each unnamed column the name of the reference's column in the same position."""
    if len(broken.names) != len(broken.expected):
        return None
    columns = []
    for name, expected in zip(broken.names, broken.expected, strict=True):
        unnamed = is_placeholder(name) or is_numbered(broken.names)
        if not unnamed and match_key(name) != match_key(expected):
            return None
        columns.append(OutputColumn(expected, name, None if unnamed else name))
    return Recipe(tuple(columns))


def restore_first_row(broken: BrokenTable) -> Recipe | None:
    """Put back a first row of data that was taken for the header, and use the reference's names."""
    if len(broken.names) != len(broken.expected):
        return None
    columns = tuple(OutputColumn(expected, name) for name, expected in zip(broken.names, broken.expected, strict=True))
    return Recipe(columns, first_row=tuple(_recover_cell(broken, position) for position in range(len(columns))))


def split_lines(broken: BrokenTable) -> Recipe | None:
    """Split a table that was loaded as a single column, because the loader used the wrong separator."""
    separator = collapsed_separator(broken.names, [line.cells for line in broken.head])
    if separator is None or not broken.head:
        return None
    labels: Sequence[str | None] = [cell.strip() for cell in next(csv.reader(broken.labels[:1], delimiter=separator))]
    cut_short = MAYBE_CUT_BYTES <= len(broken.labels[0].encode()) <= MAX_NAME_BYTES
    if cut_short or len(labels) == 1:  # a name holds 63 bytes, and no tab
        whole, kept = (re.sub(r"\W", "", match_key(text)) for text in ("".join(broken.expected), broken.labels[0]))
        if not (whole.startswith(kept) if cut_short else whole == kept):
            raise refusal("repair.header_lost")
        stated = labels[:-1] if cut_short else broken.expected
        names, labels = broken.expected, [*stated, *[None] * (len(broken.expected) - len(stated))]
    else:
        names = _spell_names(labels, broken.expected)
    parts = enumerate(zip(names, labels, strict=False), 1)
    columns = tuple(OutputColumn(name, broken.names[0], label, field) for field, (name, label) in parts)
    return Recipe(columns, separator=separator)


def fix_encoding(broken: BrokenTable) -> Recipe | None:
    """Decode the names again as UTF-8, and the values too, since they were read in the same wrong encoding."""
    labels = [_recover_name(label, broken.expected) for label in broken.labels]
    columns = map(OutputColumn, _spell_names(labels, broken.expected), broken.names, labels)
    return Recipe(tuple(columns), recode=True)


def undo_renames(broken: BrokenTable) -> Recipe | None:
    """Match new columns to lost ones by their spelling or values. It sees half of the rows; the rest verify it."""
    if broken.reference is None:
        return None
    present, reference = traits_of(profile_half(broken.table, broken.sample, 0)), traits_of(broken.reference.profile)
    lost = {name: traits for name, traits in reference.items() if name not in present}
    added = {name: traits for name, traits in present.items() if name not in reference}
    respelled = {now: was for was in lost for now in added if match_key(was) == match_key(now)}
    if len(set(respelled.values())) < len(respelled):
        respelled = {}
    matched = find_renames(
        {name: traits for name, traits in lost.items() if name not in respelled.values()},
        {name: traits for name, traits in added.items() if name not in respelled},
    ).certain
    names = respelled | {now: was for was, now in matched.items()}
    opaque = lost_opaque_columns(broken.reference, broken.names)
    if len(broken.names) == len(broken.expected):  # half of a small table can be too few rows to match by
        for now, was in zip(broken.names, broken.expected, strict=True):
            free = now in added and now not in names and was in lost and was not in names.values()
            if (
                free
                and not is_another_period(was, now)
                and (was in opaque or similarity(lost[was], added[now]) >= COMPATIBLE)
            ):
                names[now] = was
    columns = tuple(OutputColumn(names.get(name, name), name, name) for name in broken.names)
    return Recipe(columns, by_values=names != respelled) if names else None


def lost_opaque_columns(reference: Snapshot | None, names: Sequence[str]) -> list[str]:
    """List the columns that have a new name in their place, and whose values cannot show that it is a rename.

    A sensitive column's values are not kept. One with a declared type is now loaded as text, so a date such as
    `31/01/2024` can be compared only once the repair has cast it.
    """
    if reference is None or len(names) != len(reference.columns):
        return []
    expected, is_declared = reference.columns, reference.provenance.parse_settings is not None
    in_place = zip(expected.items(), names, strict=True)
    return [
        was
        for (was, column), now in in_place
        if was not in names and now not in expected
        if (is_declared and column.category != "S") or (column.values and column.values.is_withheld)
    ]


def keep_columns(broken: BrokenTable) -> Recipe:
    return Recipe(tuple(OutputColumn(name, name, name) for name in broken.names))


def profile_half(table: Profile, rows: Sequence[Row], side: int) -> Profile:
    """Profile one half of the rows, `side` 0 or 1. Which half a row is in depends only on its contents."""
    chosen = [row for row in rows if zlib.crc32("|".join(filter(None, row)).encode()) % 2 == side]
    return profile_rows(table, chosen)


def _promote_header(broken: BrokenTable, header: Header) -> Recipe:
    below = broken.head[header.stop :]
    blank = next((count for count, line in enumerate(below) if not is_blank(line.cells)), 0)
    columns = map(OutputColumn, _spell_names(header.labels, broken.expected), broken.names, header.labels)
    return Recipe(tuple(columns), dropped=tuple(broken.head[: header.stop + blank]))


def _spell_names(labels: Sequence[str | None], expected: Sequence[str]) -> list[str]:
    """Turn header labels into column names, spelt as the reference's loader spelt them."""
    names = list(column_names(labels))
    by_key = {match_key(name): name for name in expected}
    for position, (name, label) in enumerate(zip(names, labels, strict=True)):
        in_place = expected[position] if position < len(expected) else ""
        made_up = re.fullmatch(re.escape(label) + r"[._]\d+", in_place) if label else is_placeholder(in_place)
        spelling = in_place if in_place and made_up and name != label else by_key.get(match_key(name), name)
        if name not in expected and spelling not in names:
            names[position] = spelling
    return names


def _recover_cell(broken: BrokenTable, position: int) -> str | None:
    """Recover the cell that a column name was made from. Refuse if the loader may have altered it."""
    label = broken.labels[position]
    if is_placeholder(label):
        return None
    if list(broken.labels) != broken.names:  # the loader kept the cells
        return label
    column = [cell for line in broken.head if (cell := line.cells[position])]
    lowered = all(name == name.lower() for name in broken.names) and label != label.upper()
    if len(label.encode()) >= MAYBE_CUT_BYTES or (lowered and any(cell != cell.lower() for cell in column)):
        raise refusal("repair.first_row_altered", name=label)
    numbered = re.fullmatch(r"(.+)[._]([1-9]\d*)", label)
    if not numbered or numbered[1] not in broken.names[:position] or int(numbered[2]) > position + 1:
        return label
    # pandas calls a second `5` `5.1`, which may as well be the number.
    if look(label) == "number" and any("." in cell for cell in column):
        raise refusal("repair.first_row_altered", name=label)
    return numbered[1]


def _recover_name(label: str, expected: Sequence[str]) -> str:
    if (name := ungarble(label)) is not None:
        return name
    pattern = re.compile(".{1,2}".join(map(re.escape, re.split("\ufffd+|Ã$", label))))
    fitting = [name for name in expected if pattern.fullmatch(name)]
    if len(fitting) != 1:
        raise refusal("repair.characters_lost", column=label)
    return fitting[0]


# A title or a lost header can be admitted and look like another fault, so most classes look for them first.
PROPOSERS: dict[RepairClass, Sequence[Callable[[BrokenTable], Recipe | None]]] = {
    "title_as_columns": (promote_known_header, promote_likely_header, restore_first_row),
    "placeholder_columns": (promote_known_header, promote_likely_header, name_by_position, restore_first_row),
    "trailing_garbage": (keep_columns,),
    "header_as_data": (promote_known_header, restore_first_row),
    "delimiter_collapsed": (split_lines,),
    "mojibake_header": (fix_encoding,),
    "renamed_columns": (promote_known_header, undo_renames),
}
