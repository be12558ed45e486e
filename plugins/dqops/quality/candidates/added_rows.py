"""Check the rows that a version adds to an earlier one. Among all the old rows, their faults would not show.

Most files grow or roll on at one end, and then only their ends are read. The others are matched by their values.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import pairwise
from statistics import median

from dqops.core.database import Tx
from dqops.core.own_columns import PART, PART_ROW
from dqops.files.reader.names import ROW
from dqops.messages import Message
from dqops.quality.candidates.added_faults import (
    END_ROWS,
    Compare,
    Jumps,
    check_stretches,
    compare_rows,
    jumps_at_start,
    list_sizes,
    profile_columns,
    starts_anew,
)
from dqops.quality.candidates.baseline import MAX_LATER, Baseline, Delivered
from dqops.quality.candidates.bounded_reads import try_comparing
from dqops.quality.candidates.copies import check_added_copies
from dqops.quality.candidates.row_matching import Matched, match_rows, pick, split_by_delivery, spread, subtract
from dqops.quality.candidates.stored_rows import StoredTable, rank_by_variety
from dqops.quality.candidates.stretches import split_stretches
from dqops.quality.candidates.units import MIN_DISTINCT
from dqops.quality.monitors.derived import MIN_ROWS
from dqops.quality.profile.sample import MAX_CELLS, Row
from dqops.settings import Checks
from dqops.sql.catalog import locate
from dqops.sql.names import Relation

MATCHED_ROWS = 20  # at the end that stays, of which most must be the same in both versions
MAX_SKIPPED = 200_000  # rows from the end; to reach a delivery that lies deeper would take too long
STRAY_SHARE = 0.1  # of the rows at an end; if more of them are old, the added ones stand among the others
CATCHING_UP = 1.5  # usual deliveries, or more, have come in one
SAMPLED_ROWS = 5000  # from all over the added rows, to be split into stretches
LOOK_BACK = 8  # times as many old rows show what a stretch may be like: over a week, if a day was added


def check_added_rows(
    tx: Tx, baseline: Baseline, new: Relation, rows: int, checks: Checks, renames: Mapping[str, str] | None = None
) -> list[Message]:
    """Return the reasons to hold a version that adds rows to the baseline's, whether or not old ones have left."""
    if min(baseline.rows, rows) < MIN_ROWS:
        return []

    def compare() -> list[Message]:
        before, after = StoredTable.describe(tx, baseline.relation, baseline.rows), StoredTable.describe(tx, new, rows)
        names = pair_columns(after, before, baseline.wrong_columns, renames or {})
        if not (names and before.pages and after.pages):
            return []
        growth = _Growth(tx, baseline, before, after, checks, names)
        if (reasons := growth.check()) or not (baseline.can_step_back and growth.hides_amounts()):
            return reasons
        return check_added_rows(tx, baseline.step_back(), new, rows, checks, renames)

    return try_comparing(tx, baseline.relation, compare) or []


def match_names(names: Collection[str], earlier: Collection[str], renames: Mapping[str, str]) -> dict[str, str]:
    """Give each name the one that its column had earlier: its own, unless a rename leads to a name that is missing."""
    missing = set(earlier) - set(names)
    return {name: renames[name] if name not in earlier and renames.get(name) in missing else name for name in names}


def pair_columns(
    after: StoredTable, before: StoredTable, wrong: Collection[str], renames: Mapping[str, str]
) -> dict[str, str]:
    """Return the earlier name of each column that can be compared."""
    earlier = {column.name for column in before.columns}
    matched = match_names([column.name for column in after.columns], earlier, renames)
    return {name: was for name, was in matched.items() if was in earlier - {ROW, PART_ROW, *wrong}}


@dataclass(frozen=True)
class _Growth:
    """A version and its baseline. Wherever a method takes `names`, it has the earlier name of each column to read."""

    tx: Tx
    baseline: Baseline
    before: StoredTable
    after: StoredTable
    checks: Checks
    paired: Mapping[str, str]
    """The `names` of all the columns that can be compared."""

    def check(self) -> list[Message]:
        names = self.paired
        copies: list[Message] = []  # the last reason to give, as rows that have lost their amounts are equal too
        for added, bottom, kept in self._find_ends(names):
            reasons, is_all = self._check_end(kept, added, bottom=bottom)
            if reasons:
                return reasons
            copies = copies or self._check_copies_at_end(kept, added, bottom=bottom)
            if is_all:
                return copies
        is_only_corrected = self._growth < MIN_ROWS and self._ends[0] == self._ends[1]
        if is_only_corrected or not (matched := match_rows(self.tx, self.before, self.after, names)):
            return copies
        old, new = matched.old, [*matched.old, *matched.added]
        return self._check_matched(matched) or copies or self._check_copies(old, new, len(matched.added))

    @property
    def _growth(self) -> int:
        return self.after.rows - self.before.rows

    def _find_ends(self, names: Mapping[str, str]) -> Iterator[tuple[int, bool, Mapping[str, str]]]:
        """Yield how many rows may have come at an end, whether that is the bottom, and the columns that are kept."""
        for bottom in (True, False) if self._growth >= MIN_ROWS else ():
            if kept := self._find_kept_at_end(names, self._growth, bottom=bottom):
                yield self._growth, bottom, kept
        for bottom in (True, False):
            last = self.before.read_end(self.tx, names.values(), MATCHED_ROWS, bottom=bottom)
            added = self.after.find_depth(self.tx, list(names), last, MAX_SKIPPED, bottom=bottom)
            has_rolled = added >= MIN_ROWS and 0 < added - self._growth <= MAX_SKIPPED
            if has_rolled and (kept := self._find_kept_at_end(names, added, bottom=bottom)):
                yield added, bottom, kept

    @cached_property
    def _ends(self) -> tuple[list[Row], list[Row]]:
        """The first and the last rows of the baseline, and those of the version."""
        old = self.before.read_ends(self.tx, self.paired.values(), MATCHED_ROWS)
        return old, self.after.read_ends(self.tx, self.paired, MATCHED_ROWS)

    def hides_amounts(self) -> bool:
        """Whether only an earlier version can show a column's amounts, as the baseline has one throughout, such as 0.

        A version that was stepped back to may itself be wrong, and then it has none of the candidate's.
        """
        old, new = self._ends
        for position in range(len(self.paired)):
            before, after = set(list_sizes(old, position)), set(list_sizes(new, position))
            is_wrong = self.baseline.steps_back > 0 and 10 * len(before & after) < len(after)
            if len(after) >= MIN_DISTINCT and (len(before) <= 1 or is_wrong):
                return True
        return False

    def _find_kept_at_end(self, names: Mapping[str, str], added: int, *, bottom: bool) -> Mapping[str, str]:
        """Return the columns that keep their values if so many rows came at this end, or none unless most do."""
        read_old = partial(self.before.read_end, self.tx, names.values(), MATCHED_ROWS)
        read_new = partial(self.after.read_end, self.tx, names, MATCHED_ROWS)
        gone = added - self._growth
        old, new = read_old(bottom=not bottom, skip=gone), read_new(bottom=not bottom)
        if not gone and _share_among(old, new) > 0.5:
            return names
        kept = _find_same_columns(names, old, new)
        if 2 * len(kept) > len(names) and added <= MAX_SKIPPED:  # the old rows must also end where they did
            kept &= _find_same_columns(names, read_old(bottom=bottom), read_new(bottom=bottom, skip=added))
        return {name: was for name, was in names.items() if name in kept} if 2 * len(kept) > len(names) else {}

    def _check_end(self, names: Mapping[str, str], count: int, *, bottom: bool) -> tuple[list[Message], bool]:
        """Check so many rows at one end. Also tell whether that settles it, as it does not in a sorted file."""
        after = self.after
        old = self.before.read_end(self.tx, names.values(), END_ROWS, bottom=bottom)
        later = [rows for _, rows in self.baseline.later] if count == self._growth else []
        stretches = [
            after.read_end(self.tx, names, min(end - start, END_ROWS), bottom=bottom, skip=after.rows - end)
            for start, end in _list_stretches(after.rows - count, later, after.rows)
        ]
        if len(old) < MIN_ROWS or (old_share := _share_among(stretches[0], old)) > 0.5:
            return [], False
        compare = self._prepare(names, old, old[:MIN_ROWS], jumps_at_start)
        if reasons := next(filter(None, map(compare, stretches)), None):
            return reasons, True
        is_sorted = any(_is_sorted_by(old, stretches[0], position) for position in range(len(names)))
        if old_share > STRAY_SHARE or is_sorted or _has_many_parts(names, stretches[0]):
            return [], False
        if self._is_one_delivery(count):
            return [], True
        deliveries = self._count_deliveries(count) * min(1, MAX_SKIPPED / count)
        count, by = min(count, MAX_SKIPPED), rank_by_variety(old)[:2]
        added = stretches[0] if count <= END_ROWS else self._sample_end(after, names, count, by, bottom=bottom)
        earlier = min(self.before.rows, LOOK_BACK * count, MAX_SKIPPED)

        def split_old() -> list[Sequence[Row]]:
            rows = self._sample_end(self.before, names.values(), earlier, by, bottom=bottom)
            return split_stretches(rows, deliveries * earlier / count, newest_first=True)

        return check_stretches(compare, split_stretches(added, deliveries, newest_first=True), split_old), True

    def _check_copies_at_end(self, names: Mapping[str, str], count: int, *, bottom: bool) -> list[Message]:
        """Look for copies among the added rows and as many old ones, unless one usual delivery of new rows came."""
        last = self.before.read_end(self.tx, names.values(), MATCHED_ROWS, bottom=bottom)
        if self._is_one_delivery(count) and last != self.after.read_end(self.tx, names, MATCHED_ROWS, bottom=bottom):
            return []
        count, by = min(count, MAX_SKIPPED // 2), rank_by_variety(last)[:2]
        rows = min(count + max(count, END_ROWS), self.after.rows)
        new = self._sample_end(self.after, names, rows, by, bottom=bottom)
        if len(new) - len(set(new)) < MIN_ROWS:
            return []
        old = self._sample_end(self.before, names.values(), min(rows, self.before.rows), by, bottom=bottom)
        return self._check_copies(old, new, len(new) * count // rows)

    def _check_copies(self, old: Sequence[Row], new: Sequence[Row], added: int) -> list[Message]:
        return check_added_copies(old, new, added) if self.checks.volume.enabled else []

    def _sample_end(
        self, table: StoredTable, names: Iterable[str], count: int, by: Iterable[int], *, bottom: bool
    ) -> list[Row]:
        """Sample the rows at an end by the columns at these positions, so that a row comes with all its copies."""
        columns = list(names)
        one_in = count // min(SAMPLED_ROWS, MAX_CELLS // len(columns)) + 1
        return table.sample_end(self.tx, columns, count, one_in, [columns[at] for at in by], bottom=bottom)

    def _is_one_delivery(self, added: int) -> bool:
        """Whether so many added rows are known to be one usual delivery. A few cost nothing to split anyway."""
        return added == self._growth and END_ROWS < added < CATCHING_UP * self.baseline.step

    def _count_deliveries(self, added: float) -> float:
        """Estimate how many usual deliveries so many added rows are."""
        if self.baseline.step and added <= 2 * self._growth:  # the size of a rolling file says nothing of its step
            return max(1, added / self.baseline.step)
        return 1 + len(self.baseline.later)

    def _check_matched(self, matched: Matched) -> list[Message]:
        """Check the added rows of each delivery and part against all old rows, and if they differ, the newest too."""
        names, share = matched.names, len(matched.added) / max(len(matched.old), 1)
        if min(len(matched.added), len(matched.old)) < MIN_ROWS:
            return []
        deliveries = self._count_deliveries(share * self.before.rows)
        split_old = cache(partial(split_stretches, matched.old, deliveries / share, newest_first=False))

        @cache
        def read_newest() -> Sequence[Row]:
            if matched.has_rolled:
                return next(iter(split_old()), [])
            previous = [
                row for table in self._locate([self.baseline.previous]) for row in matched.read_other(self.tx, table)
            ]
            return subtract(matched.old, previous, matched.key) if previous else []

        old_parts = split_by_part(names, matched.old)

        @cache
        def prepare(part: Row, *, with_newest: bool) -> Compare:
            usual = unsettled = old = spread(old_parts[part], END_ROWS)
            if with_newest:
                newest = spread(split_by_part(names, read_newest())[part], END_ROWS)
                usual = newest if len(newest) >= MIN_ROWS else old
                unsettled = newest or spread(matched.updated, END_ROWS) or old
            return self._prepare(names, usual, unsettled, starts_anew)

        def compare(rows: Sequence[Row]) -> list[Message]:
            for part, added in split_by_part(names, rows).items():
                if prepare(part, with_newest=False)(added) and (reasons := prepare(part, with_newest=True)(added)):
                    return reasons
            return []

        delivered = split_by_delivery(self.tx, matched, self._locate(self.baseline.later[:MAX_LATER]))
        if reasons := next(filter(None, map(compare, delivered)), None):
            return reasons
        return check_stretches(compare, split_stretches(matched.added, deliveries, newest_first=False), split_old)

    def _locate(self, versions: Sequence[Delivered | None]) -> list[StoredTable]:
        """Describe those of the versions that still have a table of their own."""
        others = [each for each in versions if each and each[0] not in (self.before.relation, self.after.relation)]
        found = locate(self.tx, [relation for relation, _ in others]) if others else {}
        return [StoredTable.describe(self.tx, *each) for each in others if each[0] in found]

    def _prepare(self, names: Mapping[str, str], old: Sequence[Row], newest: Sequence[Row], jumps: Jumps) -> Compare:
        """Profile the old rows once, to compare any number of added ones with them."""
        columns = [replace(each, name=names[each.name]) for each in self.after.columns if each.name in names]
        usual = [profile_columns(columns, each) for each in (old, newest)]
        return partial(compare_rows, self.checks, columns, old, usual, jumps)


def split_by_part(names: Collection[str], rows: Sequence[Row]) -> dict[Row, list[Row]]:
    """Group the rows of a one-table bundle by their part. Those of any other table are one group."""
    position, parts = [at for at, name in enumerate(names) if name == PART], defaultdict(list)
    for row in rows:
        parts[pick(row, position)].append(row)
    return parts


def _has_many_parts(names: Collection[str], rows: Sequence[Row]) -> bool:
    return len(split_by_part(names, rows)) > 1


def _find_same_columns(names: Collection[str], old: Sequence[Row], new: Sequence[Row]) -> set[str]:
    pairs = list(zip(old, new, strict=False))
    return {name for at, name in enumerate(names) if 2 * sum(a[at] == b[at] for a, b in pairs) > len(pairs)}


def _list_stretches(first: int, later: Collection[int], last: int) -> list[tuple[int, int]]:
    """List the sizes between which rows were added: all of them together, and then those of each delivery."""
    sizes = sorted({first, last, *(size for size in later if first < size < last)})
    each = [(start, end) for start, end in pairwise(sizes) if last - end <= MAX_SKIPPED]
    return list(dict.fromkeys([(first, last), *each]))


def _share_among(rows: Sequence[Row], others: Sequence[Row]) -> float:
    known = set(others)
    return sum(row in known for row in rows) / max(len(rows), 1)


def _is_sorted_by(old: Sequence[Row], added: Sequence[Row], position: int) -> bool:
    """Whether the added rows may be at the end only for the size of their numbers, and beside untypical old ones."""
    if len(set(after := list_sizes(added, position))) < MIN_DISTINCT or not (before := list_sizes(old, position)):
        return False
    sizes = [*after, *before]
    return sorted(sizes) in (sizes, sizes[::-1]) and not 0.5 < median(after) / median(before) < 2
