"""The columns, alone or together, that tell rows apart by design and not by luck."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from dqops.messages import message
from dqops.quality.checks import rules
from dqops.quality.suggest import names
from dqops.quality.suggest.columns import is_counter
from dqops.quality.suggest.model import Draft, Exceptions, few
from dqops.quality.suggest.survey import Survey, SurveyedColumn
from dqops.sql import types

MIN_ROWS_WITHOUT_HINT = 100
MAX_KEY_COLUMNS = 4
MAX_CANDIDATES = 12
GLANCE = 1000
# Unrelated columns would give this many pairs of equal rows, so finding none is no coincidence.
MIN_EXPECTED_COLLISIONS = 15


def keys(survey: Survey) -> Iterator[Draft]:
    repeating, found = [], []
    for column in survey.columns:
        is_discrete = column.is_text or column.base in types.INTEGER | types.MOMENT | {"uuid"}
        if not is_discrete or len(column.distinct) < 2:
            continue
        repeats, exceptions = len(column.values) - len(column.distinct), _uniqueness(survey, column)
        if repeats > (_spare(survey) if exceptions == "few" else 0):
            repeating.append(column)
        elif exceptions:
            why = message("suggest.unique")
            found.append(Draft("unique", (column.name,), rules.Duplicates((column.name,)), why, exceptions=exceptions))
    found += _composite(survey, [each for each in repeating if survey.rows - each.filled <= few(survey.rows)])
    yield from found
    if not found and survey.sampled_rows >= MIN_ROWS_WITHOUT_HINT and not _repeats(survey.columns, survey.sampled_rows):
        yield Draft("unique", (), rules.Duplicates(()), message("suggest.whole_rows"), exceptions="none")


def _spare(survey: Survey) -> int:
    """A repeated key shows in a sample only when both of its rows do."""
    share = survey.sampled_rows / survey.rows
    return math.ceil(few(survey.rows) * share**2) + (share < 1)


def _uniqueness(survey: Survey, column: SurveyedColumn) -> Exceptions | None:
    """Amounts and instants also differ from row to row, until the day that two are the same."""
    if column.base in types.MOMENT:
        is_series = len(column.ordered) >= MIN_ROWS_WITHOUT_HINT and all(
            moment % 3600 == 0 for moment in column.ordered
        )
        return "none" if is_series and column.filled == survey.rows else None
    # A number that points into a much larger table seldom repeats either, and its repeats are no bugs.
    is_own = column is survey.columns[0] or names.names_table(column.name, survey.table.relation.name)
    is_identifier = names.is_identifier(column.name)
    if column.base == "uuid" or is_counter(column) or (is_identifier and (is_own or column.is_text)):
        return "few"
    may_be_key = column.is_text or is_identifier or column.name.lower().endswith("id")
    return "none" if may_be_key and len(column.values) >= MIN_ROWS_WITHOUT_HINT else None


def _composite(survey: Survey, repeating: Sequence[SurveyedColumn]) -> Iterator[Draft]:
    """The smallest key, and of those the one least likely to be luck."""
    likeliest = sorted(repeating, key=lambda each: not (names.is_identifier(each.name) or each.base in types.MOMENT))
    candidates = [column for column in repeating if column in likeliest[:MAX_CANDIDATES]]
    chance = {column: _chance_of_equal(column) for column in candidates}
    pairs = math.comb(survey.sampled_rows, 2)
    for size in range(2, MAX_KEY_COLUMNS + 1):
        expected = {key: pairs * math.prod(map(chance.__getitem__, key)) for key in combinations(candidates, size)}
        for key in sorted(expected, key=expected.__getitem__, reverse=True):
            if expected[key] < MIN_EXPECTED_COLLISIONS:
                break
            spare = min(_spare(survey), int(expected[key] / 50))
            if _repeats(key, GLANCE) <= spare and _repeats(key, survey.sampled_rows) <= spare:
                columns = tuple(column.name for column in key)
                why = message("suggest.key", expected=round(expected[key]))
                yield Draft("unique", columns, rules.Duplicates(columns), why)
                return


def _chance_of_equal(column: SurveyedColumn) -> float:
    return sum(math.comb(count, 2) for count in column.distinct.values()) / math.comb(len(column.cells), 2)


def _repeats(key: Sequence[SurveyedColumn], rows: int) -> int:
    cells = [column.cells[:rows] for column in key]
    return len(cells[0]) - len(set(zip(*cells, strict=True)))
