"""Compare a repaired table's values with the reference's, using only their profiles.

Values that contradict the repair raise a `Refusal`. Values that fail to confirm it give a doubt, for a person to judge.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from dqops.core.name_matching import match_key
from dqops.files.reader.cells import Row, cell_at, filled_positions
from dqops.files.reader.names import is_placeholder
from dqops.loading.drift.renames import MARGIN, is_another_period
from dqops.loading.drift.similarity import COMPATIBLE, MATCH, Traits, form_of, similarity
from dqops.loading.repair.recipe import OutputColumn, Recipe
from dqops.messages import Message, message
from dqops.messages.errors import refusal

NOISE = 0.2  # how far the similarity of two samples of one column can differ
CLEAR_DIFFERENCE = 2 * NOISE  # more than sampling can explain
LONG_NAME = 40  # a name longer than this may be a label that its loader cut short
MIN_FULLNESS = 0.6  # a row of data fills this share of the cells that a usual row fills; a note fills fewer
MIN_FITTING = 0.75  # and this share of its values look like their columns' values; a header's do not
SAME_SIZE, OTHER_SIZE = 1.5, 3  # ratios of two medians: within a series' usual growth, and well beyond it

Columns = Mapping[str, Traits | None]


@dataclass(frozen=True)
class Score:
    """How similar one column is to the reference's column of the same name, before and after the repair."""

    column: str
    before: float
    after: float


def score_columns(reference: Columns, before: Columns, after: Columns) -> list[Score]:
    return [
        Score(name, *(round(similarity(expected, table.get(name)), 3) for table in (before, after)))
        for name, expected in reference.items()
    ]


def require_improvement(recipe: Recipe, scores: Sequence[Score], removes_debris: bool) -> None:
    """Refuse a repair that makes a matching column worse, or that brings the table no closer to the reference."""
    untouched = {column.name for column in recipe.columns if column.name == column.source and not column.field}
    for score in scores:
        slack = NOISE if score.column in untouched else 0
        if score.before >= MATCH and score.after < score.before - slack:
            raise refusal("repair.gets_worse", **vars(score))
    gain = sum(score.after - score.before for score in scores if score.column not in untouched)
    improves = gain > 0 or (gain == 0 and removes_debris)
    if not improves or all(score.after < COMPATIBLE for score in scores):
        raise refusal("repair.no_improvement")


def check_names(recipe: Recipe, reference: Columns, after: Columns) -> Iterator[Message]:
    """Check that each name that the repair gives fits its column's values better than any other name would."""
    with_values = [name for name, expected in reference.items() if expected]
    fitting = [name for name in with_values if similarity(reference[name], after.get(name)) >= COMPATIBLE]
    if len(fitting) * 2 < len(with_values):
        raise refusal("repair.another_table", fitting=len(fitting), columns=len(with_values))
    renamed = [column for column in recipe.columns if column.name in reference and column.name != column.source]
    guessed = [column.name for column in renamed if not is_stated(column)]
    forms = {expected.form for expected in reference.values() if expected}
    matches = [similarity(reference[name], after[name]) for name in guessed]
    if len(guessed) == len(reference) and max(matches) < MATCH:
        if len(forms) == 1:
            raise refusal("repair.nothing_matches")
        yield message("repair.unconfirmed", column=guessed[0], similarity=matches[0])
    for column in renamed:
        if column.name in guessed:
            yield from _check_guessed_name(column, recipe.names, guessed, reference, after)
        elif similarity(reference[column.name], after[column.name]) < MATCH:
            yield from _check_stated_name(column.name, reference, after)


def is_stated(column: OutputColumn) -> bool:
    """Whether the file itself gives the column this name, give or take spelling, length or a number for a repeat."""
    if column.label is None:
        return False
    name, label = match_key(column.name), match_key(column.label)
    if is_placeholder(column.label):
        return is_placeholder(column.name)
    repeat = column.name.startswith((f"{column.label}.", f"{column.label}_")) and column.label != column.source
    cut_short = len(name) > LONG_NAME and label.startswith(name)
    return name == label or cut_short or (repeat and name[len(label) :].isdigit())


def looks_like_data(row: Row, columns: Sequence[Traits | None]) -> bool:
    """Whether the row is about as full as the reference's rows, with values of the forms that its columns hold."""
    usual = sum(1 - column.values.null_share for column in columns if column)
    forms = {position: column.forms for position, column in enumerate(columns) if column}
    fitting = sum(form_of(cell_at(row, position)) in forms.get(position, ()) for position in filled_positions(row))
    return fitting >= max(MIN_FULLNESS * usual, MIN_FITTING * len(filled_positions(row)), min(2, len(columns)))


def _check_stated_name(name: str, reference: Columns, after: Columns) -> Iterator[Message]:
    """Check a name that the file states. It is believed, unless its values are clearly under another name."""
    for other in after.keys() & reference.keys() - {name}:
        cross = similarity(reference[name], after[other])
        better = cross >= MATCH and cross > similarity(reference[other], after[other])
        if better and _gain_of_swap(name, other, reference, after) > CLEAR_DIFFERENCE:
            if not _may_have_drifted(name, other, reference, after):
                raise refusal("repair.misplaced", column=name, other=other)
            yield message("repair.twins", column=name, other=other)
            return


def _may_have_drifted(name: str, other: str, reference: Columns, after: Columns) -> bool:
    """Whether the column's numbers may just have grown into the other's range. If both moved, they were swapped."""
    expected = reference[name]
    traded = min(similarity(expected, after[other]), similarity(reference.get(other), after[name])) >= MATCH
    return bool(expected and expected.numbers) and not traded and similarity(expected, after[name]) >= COMPATIBLE


def _check_guessed_name(
    column: OutputColumn, names: Sequence[str], guessed: Sequence[str], reference: Columns, after: Columns
) -> Iterator[Message]:
    """Check a name that the file does not state. One that keeps its position needs less evidence."""
    name, expected, actual = column.name, reference[column.name], after[column.name]
    own = similarity(expected, actual)
    in_place = len(names) == len(reference) and names.index(name) == list(reference).index(name)
    if column.label and is_another_period(name, column.label):
        raise refusal("repair.another_period", column=name, label=column.label)
    if expected is None or actual is None:  # an empty column says nothing, for or against
        if not in_place:
            raise refusal("repair.values_differ", column=name, similarity=own)
        if expected or actual or column.label:
            yield message("repair.unconfirmed", column=name, similarity=own)
        return
    if own < (COMPATIBLE if in_place else MATCH):
        raise refusal("repair.values_differ", column=name, similarity=own)

    rivals = [other for other in names if other != name and (other in guessed or other not in reference)]
    for other in rivals:
        if _has_swapped_sizes(name, other, reference, after):
            raise refusal("repair.misplaced", column=name, other=other)
    # Refuse if swapping with the best rival fits better, and doubt if it fits almost as well.
    gain, other = max(((_gain_of_swap(name, other, reference, after), other) for other in rivals), default=(-1, ""))
    tolerated = NOISE if in_place else -MARGIN
    if gain > tolerated and not (in_place and _may_have_drifted(name, other, reference, after)):
        raise refusal("repair.misplaced", column=name, other=other)
    if gain > -CLEAR_DIFFERENCE and (gain > -NOISE or similarity(expected, after[other]) >= COMPATIBLE):
        yield message("repair.twins", column=name, other=other)
    elif own < MATCH and not (expected.moves_on and actual.moves_on):
        yield message("repair.unconfirmed", column=name, similarity=own)


def _gain_of_swap(name: str, other: str, reference: Columns, after: Columns) -> float:
    """Return how much more similar to the reference the table would be if these two columns swapped names."""
    now = similarity(reference[name], after[name]) + similarity(reference.get(other), after[other])
    return similarity(reference[name], after[other]) + similarity(reference.get(other), after[name]) - now


def _has_swapped_sizes(name: str, other: str, reference: Columns, after: Columns) -> bool:
    """Whether each of two columns now has the median that the other had, which mere growth would not cause."""
    own = min(_median_ratio(reference.get(column), after[column]) for column in (name, other))
    crossed = max(_median_ratio(reference[name], after[other]), _median_ratio(reference.get(other), after[name]))
    return crossed < SAME_SIZE and own > OTHER_SIZE


def _median_ratio(a: Traits | None, b: Traits | None) -> float:
    """Return the larger median divided by the smaller, or infinity unless both are positive numbers."""
    if not (a and b and a.numbers and b.numbers):
        return math.inf
    low, high = sorted((median(a.numbers), median(b.numbers)))
    return high / low if low > 0 else math.inf
