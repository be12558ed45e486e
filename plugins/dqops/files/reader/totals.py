"""Find the rows that are totals of other rows, wherever they stand.

A row is a candidate if a cell says so, if it lacks a label that other rows have, or if it begins or ends the table.
It is proved if its numbers are the sums of the rows above or below it, or if it and the rows labelled like it together
add up to all the others. One that reads as a total and does not add up is doubtful. So is one that adds up, but is
filled in like a record.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate

import polars as pl

from dqops.files.reader import notation
from dqops.files.reader.batches import Batch
from dqops.files.reader.cells import Row, look, typed_columns
from dqops.files.reader.footer import TOTAL_WORD
from dqops.files.reader.names import ROW
from dqops.files.reader.own_values import Identities, Identity
from dqops.files.reader.spellings import read_number

_STEMS = ("tota", "gesamt", "summe", "razem", "celkem", "toplam", "итого", "всего")
_CASES = [case(stem) for stem in _STEMS for case in (str.lower, str.title, str.upper)]
MENTION = "|".join([*_CASES, r"(?:[Ss]uma?|SUMA?)(?-u:\b)", "計", "计"])
"""Matches wherever `TOTAL_WORD` does. Spelling out the cases keeps it fast enough for every line of a file."""

_ONLY_THE_WORD = rf"(?i)^\W*(?:{TOTAL_WORD})\W*$"
_WITH_THE_WORD = rf"(?i)^\W*(?:{TOTAL_WORD})\b|\b(?:{TOTAL_WORD})\W*$"
_STATISTIC = (
    r"(?i)^\W*(?:average|avg|mean|median|m[aá]ximum|m[ií]nimum|count|promedio|moyenne|durchschnitt|mittelwert|anzahl"
    r"|(?:number|no\.?|count) of (?:records|rows|lines)|(?:record|row) count|n[uú]mero de (?:registros|filas))\W*$"
)
_FOOTNOTE_MARK = r"\s*[*†‡]+$"
_UNWORDED = ("gap", "last", "statistic")
_LABELLED = ("named", "category")
_FOOTER_ROWS = 6
_LAST_ROWS = 100
_MAX_LABELS = 4  # the columns that group rows come first
_SCALE = 10_000  # amounts are added as whole ten-thousandths, so that sums are exact
_MAX_MEASURES = 12
_MAX_IDENTIFYING = 12
_MAX_CANDIDATES = 20_000  # bounds memory
_ROUNDING_SHARE = 1000  # a total of rounded parts may be off by one part in so many
_NEAR_SHARE = 10
_FEW = 4
_NO_COINCIDENCE = 100  # 1 + 2 = 3 proves nothing about a row that may be data

Measure = tuple[str, str]  # a column's key and a decimal mark


@dataclass(frozen=True)
class Totals:
    proved: Sequence[int] = ()
    doubtful: Sequence[int] = ()


@dataclass
class _Run:
    """Consecutive rows of data: how many, each measure's sum and largest size, and the sum of each label's digests."""

    rows: int
    sums: list[int]
    largest: list[int]
    digests: Counter[str] = field(default_factory=Counter)

    @staticmethod
    def empty(measures: int) -> "_Run":
        return _Run(0, [0] * measures, [0] * measures)

    def extend(self, other: "_Run") -> None:
        self.rows += other.rows
        self.sums = [a + b for a, b in zip(self.sums, other.sums, strict=True)]
        self.largest = list(map(max, self.largest, other.largest))
        self.digests = self.digests + other.digests


@dataclass(frozen=True)
class _Candidate:
    row: int
    kind: str
    """`named`: its first cell is the word Total, or a later one is and other labels are missing. `category`: a later
    cell of a full row is. `worded`: a cell has it among other words, as Total Media Ltd does. `sparse`: the same, with
    other labels missing. `nameless`: it only lacks its label. `gap`: it lacks another label, or its year or date.
    `last`: it is a full row that ends the table. `statistic`: it is among the last, and says Average or the like."""
    values: list[int | None]
    identity: Identity
    has_gap: bool = False
    worded_columns: tuple[bool, ...] = ()
    """For each column, whether it mentions a total."""

    def as_run(self) -> _Run:
        values = [value or 0 for value in self.values]
        digests = Counter({label.key: label.digest for label in self.identity.labels})
        return _Run(1, values, list(map(abs, values)), digests)


class TotalFinder:
    def __init__(self, keys: Sequence[str], sample: Sequence[Row], *, has_optional_keys: bool = False) -> None:
        """In JSON and Parquet any key may be null, so a null beside the word Total is no further sign of a total."""
        frame = pl.DataFrame(sample, dict.fromkeys(keys, pl.String), orient="row")
        typed = {keys[position]: kind for position, kind in typed_columns(sample).items()}
        numeric = [key for key, kind in typed.items() if kind in ("number", "year")]
        self._keys = keys
        self._sample = frame
        self._numeric = numeric[-_MAX_MEASURES:]
        data = frame.filter(~pl.any_horizontal(pl.all().str.contains(_WITH_THE_WORD)))
        shares = {key: (data[key] != "").sum() / max(data.height, 1) for key in keys}
        labels = [key for key in keys[:-1] if key not in numeric or key == keys[0]]
        self._always_labelled = [key for key in labels if shares[key] > 0.9 and not has_optional_keys]
        self._mostly_labelled = [key for key in keys[:2] if key in labels and shares[key] >= 0.5]
        self._grouping = [key for key in keys if typed.get(key) != "number" and shares[key] >= 0.5][:_MAX_LABELS]
        self._periods = [key for key in self._grouping if typed.get(key) in ("year", "date")]
        numbers = [key for key in numeric if typed[key] == "number"]
        identifying = [key for key in keys if (key not in numbers or key == keys[0]) and shares[key] >= 0.5]
        self._identities = Identities(frame, identifying[:_MAX_IDENTIFYING], numbers)

    @property
    def has_numbers(self) -> bool:
        return bool(self._numeric)

    @cached_property
    def may_begin_with_total(self) -> bool:
        """Whether the first row has a label, and is as large as all those that follow it in the sample."""
        if self._sample.height <= _FEW or look(next(filter(None, self._sample.row(0)), "")) != "label":
            return False
        return self._are_as_large_as_sums(self._sample, pl.int_range(self._sample.height, eager=True) == 0)

    def has_candidates(self, rows: pl.DataFrame) -> bool:
        return self._kinds(rows).is_not_null().any()

    def has_unworded(self, batch: Batch) -> bool:
        """Whether a row that no word calls a total may be one, or is a statistic below the table."""
        kinds = self._unworded_kinds(batch, self._gaps(batch.rows))
        if kinds.is_in(["gap", "statistic"]).any():
            return True
        tail = batch.rows.tail(_LAST_ROWS)
        return kinds[-1] == "last" and self._are_as_large_as_sums(tail, tail[ROW] == tail[ROW][-1])

    def find(self, read: Callable[[], Iterable[Batch]]) -> Totals:
        """Judge every candidate, in one pass over the rows. The first row, and Total as a category, take one more."""
        measures = list(self._choose_measures())
        candidates, runs = self._gather(read(), measures)
        categories = [candidate for candidate in candidates if candidate.kind == "category"]
        keys = [key for key, _ in measures]
        # Candidates that turn out to be data count towards the others, so those are then judged again.
        if any(candidate.kind in _UNWORDED for candidate in candidates):  # the least likely go first
            verdicts = list(map(_Arithmetic(candidates, runs, keys).judge, range(len(candidates))))
            _dismiss_coincidences(candidates, verdicts, is_last=not runs[-1].rows)
            verdicts = [v if each.kind in _UNWORDED else "" for each, v in zip(candidates, verdicts, strict=True)]
            candidates, runs = _count_as_data(candidates, runs, verdicts)
        for is_final in (False, True):
            verdicts = list(map(_Arithmetic(candidates, runs, keys).judge, range(len(candidates))))
            _dismiss_coincidences(candidates, verdicts, is_last=not runs[-1].rows)
            _judge_sets(candidates, runs, verdicts)
            if is_final or "data" not in verdicts:
                break
            candidates, runs = _count_as_data(candidates, runs, verdicts)
        judged = {each.row: verdict for each, verdict in zip(candidates, verdicts, strict=True) if verdict != "data"}
        if as_data := [candidate for candidate in categories if candidate.row not in judged]:
            judged |= self._judge_by_group(read(), as_data, [*judged], measures)
        if self.may_begin_with_total:
            judged = self._judge_first_row(read(), [*judged], measures) | judged
        return Totals(*([row for row in judged if judged[row] == wanted] for wanted in ("proved", "doubtful")))

    def sums(self, batches: Iterable[Batch]) -> dict[Measure, int]:
        """The sum of each column of numbers."""
        sums = dict.fromkeys(self._choose_measures(), 0)
        for batch in batches:
            for key, mark in sums:
                sums[key, mark] += int(_read_amounts(batch.rows[key], mark).sum())
        return sums

    def _judge_first_row(
        self, batches: Iterable[Batch], totals: list[int], measures: Sequence[Measure]
    ) -> dict[int, str]:
        """Judge the first row as if it stood last, below all the other data."""
        first, rest = None, _Run.empty(len(measures))
        for batch in (batch for batch in batches if batch.rows.height):
            amounts = pl.DataFrame({ROW: batch.rows[ROW], **_read_measures(batch.rows, measures)})
            if first is None:
                [identity] = self._identify(batch.rows, amounts[ROW] == amounts[ROW][0])
                first = _Candidate(amounts[ROW][0], "last", list(amounts.row(0)[1:]), identity)
            is_data = ~amounts[ROW].is_in([first.row, *totals])
            data = amounts.filter(is_data).drop(ROW)
            digests = {
                key: int(each.filter(is_data).sum()) for key, each in self._identities.digest(batch.rows).items()
            }
            largest = data.select(pl.all().abs().max().fill_null(0))
            rest.extend(_Run(data.height, list(data.sum().row(0)), list(largest.row(0)), Counter(digests)))
        runs, keys = [rest, _Run.empty(len(measures))], [key for key, _ in measures]
        return {first.row: _Arithmetic([first], runs, keys).judge(0)} if first else {}

    def _judge_by_group(
        self, batches: Iterable[Batch], candidates: Sequence[_Candidate], totals: list[int], measures: Sequence[Measure]
    ) -> dict[int, str]:
        """Compare each candidate with the rows that share its other labels, as a year's Total is with that year."""
        worded = {key for each in candidates for key, has in zip(self._keys, each.worded_columns, strict=True) if has}
        if not (labels := [key for key in self._grouping if key not in worded]):
            return {}
        own_rows, own, sums = [each.row for each in candidates], [], []
        for batch in batches:
            amounts = _read_measures(batch.rows, measures)
            rows = batch.rows.select(ROW, *labels, parts=1, **amounts)
            own.append(rows.filter(pl.col(ROW).is_in(own_rows)).select(ROW, *labels))
            sums.append(rows.filter(~pl.col(ROW).is_in(own_rows + totals)).drop(ROW).group_by(labels).sum())
        groups = pl.concat(own).join(pl.concat(sums).group_by(labels).sum(), labels, nulls_equal=True).drop(labels)
        values = {each.row: each.values for each in candidates}
        proved = [row for row, parts, *of_parts in groups.iter_rows() if _is_sum(values[row], of_parts, parts)]
        is_usual = len(proved) * 2 >= len(candidates)  # among many, a few add up by chance
        proved = sorted({*proved} - {each.row for each in candidates if each.identity.serials})
        return dict.fromkeys(own_rows, "doubtful") | dict.fromkeys(proved, "proved") if is_usual else {}

    def _identify(self, rows: pl.DataFrame, marked: pl.Series) -> list[Identity]:
        return self._identities.read(rows, marked, _WITH_THE_WORD, self._always_labelled)

    def _kinds(self, rows: pl.DataFrame) -> pl.Series:
        """Each row's kind of candidate, or null."""
        mentions = rows.select(pl.col(self._keys).str.contains(MENTION).any()).row(0, named=True)
        worded = [pl.col(key) for key in self._keys if mentions[key]]
        with_word = pl.any_horizontal(False, *(text.str.contains(_WITH_THE_WORD) for text in worded))
        only_word = pl.any_horizontal(False, *(text.str.contains(_ONLY_THE_WORD) for text in worded))
        leads = pl.coalesce(self._keys).str.contains(_ONLY_THE_WORD) if worded else pl.lit(False)
        sparse = pl.any_horizontal(False, *map(_is_empty, self._always_labelled))
        nameless, first = pl.lit(False), self._keys[0]
        for key in self._mostly_labelled:  # the second label may be missing under a first that repeats: `North,,150`
            nameless |= _is_empty(key) if key == first else _is_empty(key) & (pl.col(first) == pl.col(first).shift())
        has_number = pl.any_horizontal(pl.col(key).str.contains(r"^\W*[0-9]") for key in self._numeric)
        kind = (
            pl.when(leads | (only_word & sparse))
            .then(pl.lit("named"))
            .when(only_word)
            .then(pl.lit("category"))
            .when(with_word & sparse)
            .then(pl.lit("sparse"))
            .when(with_word)
            .then(pl.lit("worded"))
            .when(nameless)
            .then(pl.lit("nameless"))
        )
        rows = rows.with_columns(kind=kind)
        return rows["kind"] if rows["kind"].is_null().all() else rows.select(pl.when(has_number).then("kind"))["kind"]

    def _gaps(self, rows: pl.DataFrame) -> pl.Series:
        """Mark the rows that lack a label, or have words such as `All years` in place of one."""
        lacking = [
            ~pl.col(key).str.contains("[0-9]") if key in self._periods else pl.col(key).str.contains(r"^\s*$|^All\b")
            for key in self._grouping
        ]
        return rows.with_columns(gap=pl.any_horizontal(False, *(each.fill_null(True) for each in lacking)))["gap"]

    def _unworded_kinds(self, batch: Batch, gaps: pl.Series) -> pl.Series:
        """Each row's kind among `_UNWORDED`, or null. A gap counts only in rows that are as large as sums."""
        rows = batch.rows
        kinds = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
        if gaps.any() and self._are_as_large_as_sums(rows, gaps):
            kinds = kinds.set(gaps, "gap")
        if batch.is_last and rows.height > 1:
            footer = rows.tail(min(_FOOTER_ROWS, rows.height - 1)).select(pl.coalesce(self._keys)).to_series()
            if look(footer[-1]) == "label" or gaps[-1]:
                kinds[rows.height - 1] = "gap" if gaps[-1] and kinds[-1] else "last"
            worded = rows.tail(len(footer)).select(pl.any_horizontal(pl.col(self._keys).str.contains(_ONLY_THE_WORD)))
            is_below_total = worded.to_series().fill_null(False).cum_sum() > 0
            for at in (is_below_total & gaps.tail(len(footer))).arg_true():  # such as a line of tax
                kinds[rows.height - len(footer) + at] = "gap"
            for at in footer.str.contains(_STATISTIC).arg_true():
                kinds[rows.height - len(footer) + at] = "statistic"
        return kinds

    def _are_as_large_as_sums(self, rows: pl.DataFrame, marked: pl.Series) -> bool:
        """Whether half of the marked rows are no smaller, in some column, than the unmarked rows above or below."""
        is_large = pl.Series([False]).new_from_index(0, int(marked.sum()))
        starts = marked.arg_true().cast(pl.Int64)
        above = starts.shift(1, fill_value=-1) + 1
        below = starts.shift(-1, fill_value=rows.height)
        for key, mark in self._choose_measures():
            amounts = _read_amounts(rows[key], mark).cast(pl.Float64).fill_null(0)
            before = pl.concat([pl.Series([0.0]), amounts.cum_sum()])
            own = amounts.gather(starts).abs() * (1 + 1 / _ROUNDING_SHARE)
            for start, stop in ((above, starts), (starts + 1, below)):
                is_large |= (stop - start > 1) & (own > 0) & (own >= (before.gather(stop) - before.gather(start)).abs())
        return is_large.sum() * 2 >= len(is_large)

    def _choose_measures(self) -> Iterator[Measure]:
        """Each column of numbers, with the decimal mark that reads most of it. If both do as well, both are tried."""
        for key in self._numeric:
            texts = [text for text in self._sample[key] if "." in text or "," in text]
            read = {mark: sum(bool(notation.read(text, notation.NUMBER[mark])) for text in texts) for mark in ".,"}
            if sum("%" in text for text in self._sample[key]) * 2 < self._sample.height or len(self._numeric) == 1:
                yield from ((key, mark) for mark in ".," if read[mark] == max(read.values()))

    def _gather(self, batches: Iterable[Batch], measures: Sequence[Measure]) -> tuple[list[_Candidate], list[_Run]]:
        """The candidates, and the runs of data around them: `runs[n]` stands right above `candidates[n]`."""
        candidates: list[_Candidate] = []
        runs = [_Run.empty(len(measures))]
        for batch in batches:
            rows, gaps = batch.rows, self._gaps(batch.rows)
            kinds = self._kinds(rows).fill_null(self._unworded_kinds(batch, gaps))
            if len(candidates) > _MAX_CANDIDATES:  # so many are values of a category, or gaps in a column
                kinds = kinds.set((kinds != "named") | (len(candidates) > 2 * _MAX_CANDIDATES), None)
            amounts = _read_measures(rows, measures)
            frame = pl.DataFrame({ROW: rows[ROW], "kind": kinds, "gap": gaps, **amounts})
            frame = frame.with_columns(run=kinds.is_not_null().cum_sum() + len(candidates))
            worded = rows.filter(kinds.is_not_null()).select(pl.col(self._keys).str.contains(MENTION).fill_null(False))
            identities = self._identify(rows, kinds.is_not_null())
            marked = zip(frame.drop_nulls("kind").iter_rows(), worded.iter_rows(), identities, strict=True)
            for (row, kind, has_gap, *values, _), columns, identity in marked:
                candidates.append(_Candidate(row, kind, values, identity, has_gap, columns))
                runs.append(_Run.empty(len(measures)))
            each = pl.col(list(amounts))
            figures = pl.len(), each.sum(), each.abs().max().fill_null(0).name.prefix("largest ")
            digests, width = self._identities.digest(rows), len(measures)
            data = frame.with_columns(**digests).filter(kinds.is_null()).group_by("run")
            for run, count, *found in data.agg(*figures, *(pl.col(key).sum() for key in digests)).iter_rows():
                of_labels = Counter(dict(zip(digests, found[2 * width :], strict=True)))
                runs[run].extend(_Run(count, found[:width], found[width : 2 * width], of_labels))
        return candidates, runs


class _Arithmetic:
    """Compares each candidate with the sums of the rows between it and any other candidate, or an end of the table."""

    def __init__(self, candidates: Sequence[_Candidate], runs: Sequence[_Run], keys: Sequence[str]) -> None:
        self._candidates, self._runs, self._keys = candidates, runs, keys
        self._rows_before = list(accumulate((run.rows for run in runs), initial=0))
        self._sums_before = [list(accumulate((run.sums[n] for run in runs), initial=0)) for n in range(len(keys))]
        self._digests_before = list(accumulate((run.digests for run in runs), initial=Counter[str]()))
        self._place_of_sum = [{total: place for place, total in enumerate(sums)} for sums in self._sums_before]

    def judge(self, index: int) -> str:
        candidate, place = self._candidates[index], index + 1
        serials = candidate.identity.serials  # that rows 1 and 2 add up to row 3 is no evidence
        filled = {n: v for n, v in enumerate(candidate.values) if v is not None and self._keys[n] not in serials}
        if not filled:
            return "data"
        if not self._rows_before[-1]:  # its parts may be in other sheets
            return "doubtful" if candidate.kind == "named" and len(self._candidates) == 1 else "data"
        if candidate.kind in _UNWORDED:
            return self._judge_unworded(index, filled)
        is_labelled = candidate.kind in _LABELLED
        verdict, columns = "data", len({self._keys[n] for n in filled})
        for start, stop in self._spans(place, filled):
            parts = self._rows_before[stop] - self._rows_before[start]
            sums = {n: self._sums_before[n][stop] - self._sums_before[n][start] for n in filled}
            agreeing = {self._keys[n]: value for n, value in filled.items() if adds_up(value, sums[n], parts)}
            telling = [value for value in agreeing.values() if value]
            is_whole = len(agreeing) == columns
            is_most = bool(telling) and (len(agreeing) * 2 >= columns or len(set(telling)) > 2)
            is_sum = parts and ((is_labelled and (telling or is_whole)) or (candidate.kind == "sparse" and is_most))
            if not is_sum and parts > 1 and is_most:
                is_sum = len(telling) > 1 or abs(telling[0]) >= _NO_COINCIDENCE * _unit(telling[0])
                verdict = "doubtful" if is_whole else verdict
            if is_sum:
                explained = {*agreeing} if is_whole or len(agreeing) > 1 else set()
                if parts >= _FEW and len(telling) >= _FEW:  # so many sums are no chance: the report numbers every line
                    explained.update(serials)
                verdict = self._judge_sum(index, start, stop, explained)
                if verdict == "proved":
                    return verdict
        return "doubtful" if self._reads_as_total(index, filled) else verdict

    def _judge_sum(self, index: int, start: int, stop: int, explained: Collection[str]) -> str:
        """A candidate that adds up to these runs is proved, unless it is filled in like a record."""
        digests = self._digests_before[stop] - self._digests_before[start]
        return "doubtful" if self._candidates[index].identity.is_record(digests, explained) else "proved"

    def _judge_unworded(self, index: int, filled: Mapping[int, int]) -> str:
        """Judge by arithmetic alone, which then must leave less to chance. `chance` is settled with the other gaps."""
        candidate, place = self._candidates[index], index + 1
        columns = len({self._keys[n] for n in filled})
        in_footer = self._rows_before[place] == self._rows_before[-1]
        if candidate.kind == "statistic":
            if in_footer and self._is_mean_or_count(filled) and (candidate.has_gap or self._rows_before[-1] >= _FEW):
                return self._judge_sum(index, 0, place, {self._keys[n] for n in filled})
            return "doubtful" if in_footer and (candidate.has_gap or self._follows_a_total(index)) else "data"
        verdict = "doubtful" if in_footer and candidate.has_gap and self._follows_a_total(index) else "data"
        for start, stop in self._spans(place, filled) if candidate.kind == "gap" else [(0, place)]:
            parts = self._rows_before[stop] - self._rows_before[start]
            sums = {n: self._sums_before[n][stop] - self._sums_before[n][start] for n in filled}
            agreeing = {n: value for n, value in filled.items() if value and adds_up(value, sums[n], parts)}
            if parts < 2 or len({self._keys[n] for n in agreeing}) * 2 < columns:
                continue
            if not any(abs(value) > self._runs[stop - 1].largest[n] for n, value in agreeing.items()):
                continue  # it only repeats a value among zeros
            is_telling = any(abs(value) >= _NO_COINCIDENCE * _unit(value) for value in agreeing.values())
            is_exact = any(value == sums[n] for n, value in agreeing.items())
            as_sum = self._judge_sum(index, start, stop, {self._keys[n] for n in agreeing})
            if candidate.has_gap and parts > 2:
                return as_sum if is_telling else "doubtful"
            if is_telling and parts >= _FEW:
                return as_sum if is_exact else "doubtful"
            if candidate.kind == "gap" and verdict == "data":
                verdict = "chance"
        return verdict

    def _is_mean_or_count(self, filled: Mapping[int, int]) -> bool:
        rows = self._rows_before[-1]
        agreeing = {
            self._keys[n]
            for n, value in filled.items()
            if value == rows * _SCALE or abs(value * rows - self._sums_before[n][-1]) * 2 <= _unit(value) * rows
        }
        return agreeing == {self._keys[n] for n in filled}

    def _follows_a_total(self, index: int) -> bool:
        """Whether a row that says Total stands above the candidate, with no data between them."""
        return any(
            self._candidates[above].kind == "named" and self._rows_before[above + 1] == self._rows_before[index + 1] > 0
            for above in range(max(0, index - _FOOTER_ROWS), index)
        )

    def _spans(self, place: int, filled: Mapping[int, int]) -> list[tuple[int, int]]:
        """The stretches of runs that the candidate may sum: those beside it, all, and any that gives its value."""
        end = len(self._runs)
        spans = [(place - 1, place), (place, place + 1), (0, place), (place, end), (0, end)]
        for n, value in filled.items():
            here, places = self._sums_before[n][place], self._place_of_sum[n]
            spans += [(places.get(here - value, place), place), (place, places.get(here + value, place))]
        return [(start, stop) for start, stop in dict.fromkeys(spans) if start < stop]

    def _reads_as_total(self, index: int, filled: Mapping[int, int]) -> bool:
        """Whether a candidate that does not add up is suspect all the same.

        `Total` may be a supplier, so amid full rows it must be the largest of those above it, and near their sum.
        """
        kind, above = self._candidates[index].kind, self._runs[index]
        ends_table = index == len(self._candidates) - 1 and not self._runs[-1].rows
        is_largest = sum(abs(value) >= above.largest[n] for n, value in filled.items()) * 2 > len(filled)
        if kind in ("named", "sparse"):
            return kind == "named" or is_largest
        is_in_footer = self._rows_before[index + 1] == self._rows_before[-1]
        if is_in_footer and self._candidates[index].has_gap and self._follows_a_total(index):
            return True
        if not ends_table and (above.rows < _FEW or kind == "nameless"):
            return False
        is_near = any(
            value and abs(value - total) * _NEAR_SHARE <= abs(value)
            for n, value in filled.items()
            for total in (above.sums[n], self._sums_before[n][index + 1])
        )
        return self._rows_before[index + 1] > 1 and is_largest and (is_near or (ends_table and kind == "category"))


def _dismiss_coincidences(candidates: Sequence[_Candidate], verdicts: list[str], *, is_last: bool) -> None:
    """Judge the candidates of one kind together, but for the table's last row.

    If most are data, one that adds up does so by chance. If most are proved, one that is not is doubtful.
    """
    gaps = [index for index, candidate in enumerate(candidates) if candidate.kind == "gap"]
    adding_up = sum(verdicts[index] != "data" for index in gaps)
    for index in gaps:
        if adding_up == len(gaps) > 2 and verdicts[index] == "chance":
            verdicts[index] = "proved"
        elif verdicts[index] in ("chance", "data"):
            verdicts[index] = "doubtful" if adding_up > max(1, len(gaps) / 2) else "data"
    for kind in ("category", "worded", "nameless", "gap"):
        alike = [index for index, candidate in enumerate(candidates) if candidate.kind == kind]
        data, proved = (sum(verdicts[index] == verdict for index in alike) for verdict in ("data", "proved"))
        for index in alike:
            if (
                data * 2 > len(alike)
                and (data >= _FEW or kind in ("nameless", "gap"))
                and not (is_last and index == len(candidates) - 1)
            ):
                verdicts[index] = "data"
            elif proved * 2 >= len(alike) and kind == "category" and verdicts[index] == "data":
                verdicts[index] = "doubtful"


def _judge_sets(candidates: Sequence[_Candidate], runs: Sequence[_Run], verdicts: list[str]) -> None:
    """Compare the rows that are labelled alike, such as each year's Total, with all the data, in whatever order."""
    sets: dict[object, list[int]] = defaultdict(list)
    for index, candidate in enumerate(candidates):
        if candidate.kind not in _UNWORDED:
            sets[candidate.kind, candidate.has_gap, candidate.worded_columns].append(index)
    plain = {index for index, each in enumerate(candidates) if verdicts[index] == "data" and each.kind not in _LABELLED}
    data = _join([*runs, *(candidates[index].as_run() for index in plain)])
    for members in (members for members in sets.values() if len(members) > 1):
        totals = _join([candidates[index].as_run() for index in members])
        counted = [candidates[index].as_run() for index in members if index in plain]
        parts = data.rows - len(counted)
        sums = [total - sum(run.sums[n] for run in counted) for n, total in enumerate(data.sums)]
        pairs = [(total, of_parts) for total, of_parts in zip(totals.sums, sums, strict=True) if total]
        is_near = any(abs(total - of_parts) * _NEAR_SHARE <= abs(total) for total, of_parts in pairs)
        is_labelled = candidates[members[0]].kind in _LABELLED
        is_telling = _is_sum(totals.sums, sums, parts)
        # As many rows of one supplier as of the others may well come to as much, so totals must be clearly fewer.
        if parts * 2 < len(members) * 3:
            continue
        for index in members:
            if is_telling and is_labelled:
                verdicts[index] = "proved"
            elif (is_telling or (is_near and is_labelled)) and verdicts[index] == "data":
                verdicts[index] = "doubtful"


def _is_sum(values: Sequence[int | None], sums: Sequence[int], parts: int) -> bool:
    """Whether most of a row's numbers are these sums, and too large to be so by chance."""
    pairs = [(value, of_parts) for value, of_parts in zip(values, sums, strict=True) if value]
    exact = [value for value, of_parts in pairs if adds_up(value, of_parts, parts)]
    return len(exact) * 2 >= len(pairs) and any(abs(value) >= _NO_COINCIDENCE * _unit(value) for value in exact)


def _join(runs: Sequence[_Run]) -> _Run:
    joined = replace(runs[0])
    for run in runs[1:]:
        joined.extend(run)
    return joined


def _count_as_data(
    candidates: Sequence[_Candidate], runs: Sequence[_Run], verdicts: Sequence[str]
) -> tuple[list[_Candidate], list[_Run]]:
    kept, joined = [], [runs[0]]
    for candidate, below, verdict in zip(candidates, runs[1:], verdicts, strict=True):
        if verdict == "data":
            joined[-1].extend(candidate.as_run())
            joined[-1].extend(below)
        else:
            kept.append(candidate)
            joined.append(below)
    return kept, joined


def adds_up(total: int, parts_sum: int, parts: int) -> bool:
    """Whether the two are equal, but for the rounding of each part."""
    return abs(total - parts_sum) <= min(parts * _unit(total) // 2, abs(total) // _ROUNDING_SHARE)


def _unit(amount: int) -> int:
    """The size of an amount's last decimal, or of one if it is whole."""
    return next(unit for unit in (_SCALE, 1000, 100, 10, 1) if amount % unit == 0)


def _is_empty(key: str) -> pl.Expr:
    return pl.col(key).str.strip_chars().fill_null("") == ""


def _read_measures(rows: pl.DataFrame, measures: Sequence[Measure]) -> dict[str, pl.Series]:
    return {f"m{n}": _read_amounts(rows[key], mark) for n, (key, mark) in enumerate(measures)}


def _read_amounts(texts: pl.Series, mark: str) -> pl.Series:
    numbers = texts.cast(pl.Float64 if mark == "." else pl.Int64, strict=False).cast(pl.Float64)
    if len(others := (numbers.is_null() & texts.is_not_null()).arg_true()):
        bare = texts[others].str.strip_chars().str.replace(_FOOTNOTE_MARK, "")
        spelt = pl.LazyFrame({"text": bare}).select(read_number(pl.col("text"), point=mark))
        numbers = numbers.scatter(others, spelt.collect().to_series().cast(pl.Float64, strict=False))
    return (numbers * _SCALE).round().cast(pl.Int64, strict=False).cast(pl.Int128)
