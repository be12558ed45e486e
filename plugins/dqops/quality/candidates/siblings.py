"""Check the first version of a resource against its siblings, such as a new year's file against the other years."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from dqops.core.database import Tx
from dqops.core.name_matching import match_key
from dqops.core.resources import name_of
from dqops.files.reader.names import ROW
from dqops.messages import Message, message
from dqops.quality.candidates.bounded_reads import try_comparing
from dqops.quality.candidates.copies import SUSPECT_GROWTH, count_copies
from dqops.quality.candidates.history_checks import find_emptied_in_sample, find_zeroed_in_sample
from dqops.quality.candidates.units import deciles_of, find_unit_change
from dqops.quality.profile.model import Profile
from dqops.quality.profile.sample import profile_sample
from dqops.settings import Checks
from dqops.sql.names import Relation

COMPARED = 3  # siblings; one that agrees is enough
ASKED_FOR_UNIT = 7  # siblings
SAMPLE_ROWS = 500
ALWAYS_GROUPED = 100_000  # rows; a larger table is searched for copies only if its size gives a reason to
# The share of columns that must be common: in one numbered series, with ids a word apart, and with any other ids.
COMMON_IN_SERIES, COMMON_IF_NAMED_ALIKE, COMMON_OTHERWISE = 0.5, 0.66, 0.75
MIN_COLUMNS_OTHERWISE = 3  # unrelated files share `id` and `name`, or `date` and `value`


@dataclass(frozen=True)
class Sibling:
    identity: str
    table: Relation
    columns: Sequence[str]

    @property
    def names(self) -> dict[str, str]:
        return {_column_key(name): name for name in self.columns if name != ROW}

    @property
    def words(self) -> list[str]:
        """The words of its id, with every number alike."""
        return re.findall(r"[^\W\d_]+|0", re.sub(r"\d+", "0", name_of(self.identity).lower()))


def check_against_siblings(tx: Tx, new: Sibling, siblings: Sequence[Sibling], checks: Checks) -> list[Message]:
    """Return how a new resource differs from its closest siblings, unless it agrees with one of them."""
    profile, copies = cache(partial(_profile, tx)), cache(partial(count_copies, tx))

    def read_deciles(first: Sibling, key: str) -> Sequence[float]:
        """A sibling whose column is all zeros cannot vouch for its unit, so the next one is asked."""
        columns = (column for each in (first, *siblings[:ASKED_FOR_UNIT]) for column in profile(each.table).columns)
        return next(filter(None, (deciles_of(column) for column in columns if column.name == key)), ())

    def find_copies(sibling: Sibling) -> Iterator[Message]:
        usual, rows = profile(sibling.table).rows or 0, profile(new.table).rows or 0
        is_suspect = rows <= ALWAYS_GROUPED or rows >= SUSPECT_GROWTH * usual
        if is_suspect and (times := copies(new.table, rows).times) > 1 and not copies(sibling.table, usual).has_repeats:
            yield message("holds.sibling_copied", resource=sibling.identity, copies=times)

    def compare(sibling: Sibling) -> list[Message]:
        theirs, ours = profile(sibling.table), profile(new.table)
        found = [*_compare_names(sibling, new), *_compare_units(sibling, new, partial(read_deciles, sibling), ours)]
        if checks.null_share.enabled:
            found += _compare_filling(sibling, new, theirs, ours)
        if checks.volume.enabled:
            found += find_copies(sibling)
        return found

    differences = []
    for sibling in siblings[:COMPARED]:
        if (found := try_comparing(tx, sibling.table, partial(compare, sibling))) == []:
            return []
        differences += [found] if found else []
    return min(differences, key=len, default=[])


def pick_siblings(new: Sibling, neighbours: Sequence[Sibling]) -> list[Sibling]:
    """Pick resources with like columns, closest first. Outside a numbered series it takes two with the same ones."""
    series = [each for each in neighbours if each.words == new.words and _common(each, new) >= COMMON_IN_SERIES]
    alike = series or [each for each in neighbours if _may_be_sibling(each, new)]
    alike.sort(key=lambda each: _common(each, new), reverse=True)
    if not series:
        alike = [each for each in alike if each.names.keys() == alike[0].names.keys()]
    return alike if series or len(alike) > 1 else []


def _may_be_sibling(other: Sibling, new: Sibling) -> bool:
    ours, theirs = new.words, other.words
    if len(ours) == len(theirs) > 1 and sum(a != b for a, b in zip(ours, theirs, strict=True)) == 1:
        return _common(other, new) >= COMMON_IF_NAMED_ALIKE and ours[0] == theirs[0]
    return _common(other, new) >= COMMON_OTHERWISE and len(new.names) >= MIN_COLUMNS_OTHERWISE


def _common(sibling: Sibling, new: Sibling) -> float:
    theirs, ours = sibling.names.keys(), new.names.keys()
    return len(theirs & ours) / max(len(theirs), len(ours), 1)


def _compare_names(sibling: Sibling, new: Sibling) -> Iterator[Message]:
    theirs, ours = sibling.names, new.names
    lost = [name for key, name in theirs.items() if key not in ours]
    gained = [name for key, name in ours.items() if key not in theirs]
    if lost and gained:
        yield message("holds.sibling_renamed", resource=sibling.identity, columns=lost, names=gained)
    elif lost and sibling.words == new.words:
        yield message("holds.sibling_lost", resource=sibling.identity, columns=lost)


def _compare_units(
    sibling: Sibling, new: Sibling, usual: Callable[[str], Sequence[float]], ours: Profile
) -> Iterator[Message]:
    for column in ours.columns:
        if (deciles := deciles_of(column)) and (power := find_unit_change(usual(column.name), deciles)):
            name, factor = new.names[column.name], f"{10.0**power:g}"
            yield message("holds.sibling_rescaled", resource=sibling.identity, column=name, factor=factor)


def _compare_filling(sibling: Sibling, new: Sibling, theirs: Profile, ours: Profile) -> Iterator[Message]:
    if emptied := find_emptied_in_sample(ours, [theirs]):
        yield message("holds.sibling_emptied", resource=sibling.identity, columns=[new.names[key] for key in emptied])
    if zeroed := find_zeroed_in_sample(ours, [theirs]):
        yield message("holds.sibling_zeroed", resource=sibling.identity, columns=[new.names[key] for key in zeroed])


def _profile(tx: Tx, table: Relation) -> Profile:
    """Profile a table from a sample, with each column named by its key."""
    profile = profile_sample(tx, table, size=SAMPLE_ROWS)
    columns = [replace(column, name=_column_key(column.name)) for column in profile.columns if column.name != ROW]
    return replace(profile, columns=tuple(columns))


def _column_key(name: str) -> str:
    """Return what a column is matched by. Its year is left out, as each year's file may have its own `sales_2024`."""
    return re.sub(r"(?:19|20)\d\d", "0", match_key(name))
