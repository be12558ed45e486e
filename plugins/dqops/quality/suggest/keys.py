"""Suggest keys: columns that, alone or together, are unique by design and not by luck."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from dqops.core.name_matching import is_identifier
from dqops.messages import message
from dqops.quality.checks import rules
from dqops.quality.suggest import names
from dqops.quality.suggest.columns import is_counter
from dqops.quality.suggest.model import Draft, Exceptions, max_exceptions
from dqops.quality.suggest.survey import Survey, SurveyedColumn
from dqops.sql import types

MIN_ROWS_WITHOUT_HINT = 100  # in fewer rows, only a name or a type can show that a column is a key
MAX_KEY_COLUMNS = 4
MAX_CANDIDATES = 12
FIRST_ROWS = 1000  # most combinations repeat within these, which saves reading the whole sample
COLLISIONS_PER_REPEAT = 50  # a key may have 1 repeat for this many that chance would give
# Unrelated columns would give this many pairs of equal rows, so finding none is no coincidence.
MIN_EXPECTED_COLLISIONS = 15


def suggest_keys(survey: Survey) -> Iterator[Draft]:
    repeating, drafts = [], []
    for column in survey.columns:
        is_discrete = column.is_text or column.base in types.INTEGER | types.MOMENT | {"uuid"}
        if not is_discrete or len(column.distinct) < 2:
            continue
        repeats, exceptions = len(column.values) - len(column.distinct), _judge_uniqueness(survey, column)
        if repeats > (_max_repeats(survey) if exceptions == "few" else 0):
            repeating.append(column)
        elif exceptions:
            why = message("suggest.unique")
            drafts.append(Draft("unique", (column.name,), rules.Duplicates((column.name,)), why, exceptions=exceptions))
    complete = [column for column in repeating if survey.rows - column.filled <= max_exceptions(survey.rows)]
    drafts += _suggest_composite(survey, complete)
    yield from drafts
    lacks_key = not drafts and survey.sampled_rows >= MIN_ROWS_WITHOUT_HINT
    if lacks_key and not _count_repeats(survey.columns, survey.sampled_rows):
        yield Draft("unique", (), rules.Duplicates(()), message("suggest.whole_rows"), exceptions="none")


def _max_repeats(survey: Survey) -> int:
    """How many repeated keys the sample may hold. A repeat shows there only if both of its rows were sampled."""
    share = survey.sampled_rows / survey.rows
    return math.ceil(max_exceptions(survey.rows) * share**2) + (share < 1)


def _judge_uniqueness(survey: Survey, column: SurveyedColumn) -> Exceptions | None:
    """Return how many exceptions a key on the column survives. None for amounts and instants: they differ by luck."""
    if column.base in types.MOMENT:
        is_on_the_hour = all(moment % 3600 == 0 for moment in column.ordered)
        is_series = is_on_the_hour and len(column.ordered) >= MIN_ROWS_WITHOUT_HINT
        return "none" if is_series and column.filled == survey.rows else None
    # A number that points into a much larger table seldom repeats either, and its repeats are no bugs.
    is_own = column is survey.columns[0] or names.mentions_table(column.name, survey.table.relation.name)
    has_id_name = is_identifier(column.name)
    if column.base == "uuid" or is_counter(column) or (has_id_name and (is_own or column.is_text)):
        return "few"
    may_be_key = column.is_text or has_id_name or column.name.lower().endswith("id")
    return "none" if may_be_key and len(column.values) >= MIN_ROWS_WITHOUT_HINT else None


def _suggest_composite(survey: Survey, repeating: Sequence[SurveyedColumn]) -> Iterator[Draft]:
    """Suggest the key with the fewest columns, and of those the one least likely to be luck."""
    likeliest = sorted(repeating, key=lambda each: not (is_identifier(each.name) or each.base in types.MOMENT))
    candidates = [column for column in repeating if column in likeliest[:MAX_CANDIDATES]]
    chance = {column: _chance_of_equal(column) for column in candidates}
    pairs = math.comb(survey.sampled_rows, 2)
    for size in range(2, MAX_KEY_COLUMNS + 1):
        expected = {key: pairs * math.prod(map(chance.__getitem__, key)) for key in combinations(candidates, size)}
        for key in sorted(expected, key=expected.__getitem__, reverse=True):
            if expected[key] < MIN_EXPECTED_COLLISIONS:
                break
            allowed = min(_max_repeats(survey), int(expected[key] / COLLISIONS_PER_REPEAT))
            if _count_repeats(key, FIRST_ROWS) <= allowed and _count_repeats(key, survey.sampled_rows) <= allowed:
                columns = tuple(column.name for column in key)
                why = message("suggest.key", expected=round(expected[key]))
                yield Draft("unique", columns, rules.Duplicates(columns), why)
                return


def _chance_of_equal(column: SurveyedColumn) -> float:
    return sum(math.comb(count, 2) for count in column.distinct.values()) / math.comb(len(column.cells), 2)


def _count_repeats(key: Sequence[SurveyedColumn], rows: int) -> int:
    cells = [column.cells[:rows] for column in key]
    return len(cells[0]) - len(set(zip(*cells, strict=True)))
