"""Suggest relations between the columns of a row: one never exceeds another, or is computed from others."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import combinations, permutations

from dqops.core.name_matching import is_identifier
from dqops.messages import message
from dqops.quality.checks import rules
from dqops.quality.suggest import trends
from dqops.quality.suggest.model import Draft, max_exceptions
from dqops.quality.suggest.survey import Survey, SurveyedColumn
from dqops.sql import types

MIN_ROWS = 20
MIN_ROWS_FOR_ORDER = 100
MAX_COLUMNS = {2: 30, 3: 14}
"""How many columns are searched, by the number of operands."""
# An order between numbers is suggested only if unrelated rows would break it this often.
MIN_SURPRISE = 0.15


@dataclass(frozen=True)
class Formula:
    """A way to compute a column. The first `commuting` operands give the same result in any order."""

    sql: str
    compute: Callable[..., float]
    operands: int
    commuting: int


FORMULAS = (
    Formula("{} + {}", lambda a, b: a + b, 2, 2),
    Formula("{} * {}", lambda a, b: a * b, 2, 2),
    Formula("{} + {} + {}", lambda a, b, c: a + b + c, 3, 3),
    Formula("{} + {} - {}", lambda a, b, c: a + b - c, 3, 2),
    Formula("{} * {} + {}", lambda a, b, c: a * b + c, 3, 2),
    Formula("{} * {} - {}", lambda a, b, c: a * b - c, 3, 2),
    Formula("{} * {} * (1 - {})", lambda a, b, c: a * b * (1 - c), 3, 2),
)


def suggest_relations(survey: Survey) -> Iterator[Draft]:
    measures = [
        column
        for column in survey.columns
        if column.base in types.NUMBER and len(column.distinct) > 2 and len(column.ordered) >= MIN_ROWS
        if not is_identifier(column.name)
    ][: MAX_COLUMNS[2]]
    computed = list(_suggest_formulas(measures))
    yield from computed
    for bases in ({"timestamptz"}, {"date", "timestamp"}):  # across the two, the answer depends on a time zone
        yield from _suggest_orders([column for column in survey.columns if column.base in bases][: MAX_COLUMNS[2]])
    # Two series that drift keep their order until the day that they cross.
    for order in _suggest_orders([column for column in measures if not trends.has_trend(survey, column)]):
        if not any(set(order.columns) <= set(each.columns) for each in computed):
            yield order


def _suggest_orders(columns: Sequence[SurveyedColumn]) -> Iterator[Draft]:
    """Suggest `a <= b` for ordered pairs. `a <= c` is left out if it follows from a `b` that is never missing."""
    ordered = dict.fromkeys(pair for pair in permutations(columns, 2) if _precedes(*pair))
    for early, late in ordered:
        between = (each for each in columns if (early, each) in ordered and (each, late) in ordered)
        if not any(len(each.values) == len(each.cells) for each in between):
            yield Draft(
                "relation",
                (late.name, early.name),
                rules.Expect(f"{late.sql} >= {early.sql}"),
                message("suggest.order", late=late.name, early=early.name),
                exceptions="few" if early.base in types.MOMENT else "none",
            )


def _precedes(early: SurveyedColumn, late: SurveyedColumn) -> bool:
    is_moment = early.base in types.MOMENT
    allowed = max_exceptions(len(early.cells)) if is_moment else 0
    gaps = []
    for first, second in zip(early.numbers, late.numbers, strict=True):
        if first > second:
            allowed -= 1
            if allowed < 0:
                return False
        elif first <= second:  # false of a missing value
            gaps.append(second - first)
    are_copies = sum(map(bool, gaps)) <= max_exceptions(len(early.cells))
    if are_copies or len(gaps) < (MIN_ROWS if is_moment else MIN_ROWS_FOR_ORDER):
        return False
    if is_moment:
        return True
    half = len(late.numbers) // 2
    unrelated_pairs = zip(early.numbers, [*late.numbers[half:], *late.numbers[:half]], strict=True)
    return sum(first > second for first, second in unrelated_pairs) >= MIN_SURPRISE * len(gaps)


def _suggest_formulas(columns: Sequence[SurveyedColumn]) -> Iterator[Draft]:
    """Suggest for each column the formula with the fewest misses. The later column is taken as the computed one."""
    tolerances = {column: _rounding_error(column) for column in columns}
    explained: list[set[SurveyedColumn]] = []
    for result in reversed(columns):
        others = [column for column in columns if column is not result]
        fits = [
            (misses, formula, operands)
            for formula in FORMULAS
            for operands in _choose_operands(formula, others[: MAX_COLUMNS[formula.operands]])
            if (misses := _count_misses(result, formula, operands, tolerances[result])) is not None
            if not any(known <= {result, *operands} for known in explained)
        ]
        if fits:
            misses, formula, operands = min(fits, key=lambda fit: fit[0])
            explained.append({result, *operands})
            is_exact = _count_misses(result, formula, operands, _float_noise(result)) == misses
            yield _draft_equation(result, formula, operands, None if is_exact else tolerances[result])


def _choose_operands(formula: Formula, columns: Sequence[SurveyedColumn]) -> Iterator[tuple[SurveyedColumn, ...]]:
    for leading in combinations(columns, formula.commuting):
        if formula.commuting == formula.operands:
            yield leading
        else:
            yield from ((*leading, last) for last in columns if last not in leading)


def _count_misses(
    result: SurveyedColumn, formula: Formula, operands: Sequence[SurveyedColumn], tolerance: float
) -> int | None:
    """Count the rows that break a formula; None if it is wrong. Rows of zeros fit any formula, and do not count."""
    hits = misses = 0
    computed_numbers = map(formula.compute, *(operand.numbers for operand in operands))
    for actual, computed in zip(result.numbers, computed_numbers, strict=True):
        error = abs(actual - computed)
        if error > tolerance:
            misses += 1
            if misses > 3 + hits // 10:
                return None
        elif error <= tolerance and actual:  # neither comparison is true of a missing value
            hits += 1
    return misses if hits >= MIN_ROWS and misses <= max_exceptions(hits + misses) else None


def _float_noise(column: SurveyedColumn) -> float:
    """Estimate what float arithmetic loses at the size of the column's larger values, ignoring the wildest 1%."""
    wild = len(column.ordered) // 100 + 1
    return 1e-12 * (max(abs(column.ordered[wild]), abs(column.ordered[-1 - wild])) or 1)


def _rounding_error(column: SurveyedColumn) -> float:
    """Allow one unit of the last decimal, if that is small beside the values: an operand may have been rounded."""
    decimals = max(len(value.partition(".")[2]) for value in column.distinct)
    typical = abs(column.ordered[len(column.ordered) * 9 // 10] - column.ordered[len(column.ordered) // 10])
    unit = max(10.0**-decimals, typical * (1e-5 if column.base == "float4" else 1e-9))
    return _float_noise(column) + (unit if decimals and unit * 200 < typical else 0)


def _draft_equation(
    result: SurveyedColumn, formula: Formula, operands: Sequence[SurveyedColumn], tolerance: float | None
) -> Draft:
    written = [column.sql for column in operands]
    if "*" in formula.sql and all(column.base in types.INTEGER for column in operands[:2]):
        written[0] += "::numeric"  # a product of integers can overflow
    computed = formula.sql.format(*written)
    if tolerance is None and all(column.base not in types.FLOAT for column in (result, *operands)):
        expression = f"{result.sql} = {computed}"
    else:
        margin = Decimal(10) ** math.ceil(math.log10(tolerance or 1000 * _float_noise(result)) - 1e-3)
        expression = f"abs({result.sql} - ({computed})) <= {margin * Decimal('1.5'):f}"
    columns = tuple(column.name for column in (result, *operands))
    return Draft("relation", columns, rules.Expect(expression), message("suggest.formula", column=result.name))
