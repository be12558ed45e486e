"""Find the rows that a version adds by their values, wherever they stand and whichever columns change in every row."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import eq

from dqops.core.database import Tx
from dqops.quality.candidates.stored_rows import SEARCHED_COLUMNS, SEARCHED_ROWS, StoredTable, rank_by_variety, slice_by
from dqops.quality.monitors.derived import MIN_ROWS
from dqops.quality.profile.sample import MAX_CELLS, Row

SAMPLE_ROWS = 200
PROBES = 20  # old rows that are looked for in the new version
SLICED_COLUMNS = 2  # of the most varied
FURTHER = 1.2  # times as far is an earlier table searched, so that no old row at the edge is taken for a new one


@dataclass(frozen=True)
class Matched:
    """The same slice of the rows of two versions, in the columns that keep their values."""

    names: Mapping[str, str]
    """The earlier name of each of those columns."""
    one_in: int
    sliced_by: Sequence[str]
    key: Sequence[int]
    """The positions of the columns that are not updated even in some rows."""
    old: Sequence[Row]
    added: Sequence[Row]
    updated: Sequence[Row]
    """The old rows that have changed or gone, as they were."""
    has_rolled: bool
    """Old rows have left, to make room for many of the added ones."""

    def read_other(self, tx: Tx, table: StoredTable) -> list[Row]:
        """Read the same slice of a third version. It is empty if that lacks a column."""
        own = {column.name for column in table.columns}
        names = {name: name if name in own else was for name, was in self.names.items()}
        if not own.issuperset(names.values()):
            return []
        condition = slice_by(map(names.__getitem__, self.sliced_by), self.one_in)
        return table.read_slice(tx, list(names.values()), condition, further=FURTHER)


def match_rows(tx: Tx, before: StoredTable, after: StoredTable, names: Mapping[str, str]) -> Matched | None:
    """Match a version's rows with the earlier ones, or return None if it has not kept most."""
    has_grown = after.rows - before.rows >= MIN_ROWS
    if not has_grown and after.rows > SEARCHED_ROWS:
        return None
    # A table that is not searched whole can be matched only if it keeps its order, and then its first rows tell.
    top = SEARCHED_ROWS if after.rows <= SEARCHED_ROWS else SEARCHED_ROWS // 10
    sample = before.read_spread(tx, names.values(), SAMPLE_ROWS, top=top // 2)
    if len(sample) < MIN_ROWS:
        return None
    probes, varied, columns = sample[:PROBES], rank_by_variety(sample), list(names)
    similar = after.read_similar(tx, columns, probes, varied[:SEARCHED_COLUMNS], top=top, in_most=not has_grown)
    kept = _find_kept_columns(probes, similar)
    if 2 * len({pick(row, kept) for row in sample}) <= len(sample):  # so few columns would match by chance
        return None
    names = {columns[at]: names[columns[at]] for at in kept}
    by = [columns[at] for at in varied if at in kept][:SLICED_COLUMNS]
    one_in = min(after.rows, SEARCHED_ROWS) * len(names) // MAX_CELLS + 1
    old = before.read_slice(tx, list(names.values()), slice_by(map(names.__getitem__, by), one_in), further=FURTHER)
    new = after.read_slice(tx, list(names), slice_by(by, one_in))
    key = list(range(len(names)))
    added = subtract(new, old, key)
    updated = subtract(old if after.rows <= SEARCHED_ROWS else old[: len(new) - len(added)], new, key)
    if updated and (unchanged := _find_kept_columns(spread(updated, PROBES), added)):
        rest = subtract(added, updated, unchanged)
        is_key = has_grown and len(rest) >= MIN_ROWS and len({pick(row, unchanged) for row in updated}) == len(updated)
        if is_key or 2 * len({pick(row, unchanged) for row in old}) > len(old):
            key, added = unchanged, rest
    is_growth = len(added) <= 2 * len(new) * (1 - before.rows / after.rows)
    has_rolled = not is_growth and after.rows <= SEARCHED_ROWS and 2 * len(added) <= len(new)
    return Matched(names, one_in, by, key, old, added, updated, has_rolled) if is_growth or has_rolled else None


def subtract(rows: Sequence[Row], others: Sequence[Row], key: Sequence[int]) -> list[Row]:
    """Return the rows that are left when each of the others has taken away one with its key."""
    counts, left = Counter(pick(row, key) for row in others), []
    for row in rows:
        if counts[values := pick(row, key)]:
            counts[values] -= 1
        else:
            left.append(row)
    return left


def split_by_delivery(tx: Tx, matched: Matched, later: Sequence[StoredTable]) -> Iterator[Sequence[Row]]:
    """Yield all the added rows, then those that each of the later versions was the first to have, then the rest."""
    yield (rest := matched.added)
    for table in later:
        newer = subtract(rest, matched.read_other(tx, table), matched.key)
        yield subtract(rest, newer, matched.key)
        rest = newer
    if later:
        yield rest


def pick(row: Row, positions: Sequence[int]) -> Row:
    return row if len(positions) == len(row) else tuple([row[at] for at in positions])


def spread(rows: Sequence[Row], count: int) -> Sequence[Row]:
    """Return up to so many of the rows, evenly spaced."""
    return rows[:: (len(rows) - 1) // count + 1] if rows else rows


def _find_kept_columns(probes: Sequence[Row], rows: Sequence[Row]) -> list[int]:
    """Return the positions of the most columns in which most of the probes are among the rows."""
    found = [{tuple(map(eq, probe, row)) for row in rows} for probe in probes if rows]
    # Of two that are as wide, the first column goes: it is the likeliest to be a row's number.
    closest = {max(each, key=lambda same: (sum(same), same[::-1])) for each in found}
    for same in sorted(closest, key=lambda same: (sum(same), same[::-1]), reverse=True):
        if 2 * sum(any(all(compress(other, same)) for other in each) for each in found) > len(probes):
            return [at for at, is_same in enumerate(same) if is_same]
    return []
