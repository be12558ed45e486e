"""Do the values bear a repair out? Pure functions of the reference's profile and the repaired table's.

What contradicts a repair raises a `Refusal`. What merely fails to confirm it is a doubt, which a person must settle.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from dqops.core.name_matching import match_key
from dqops.files.reader.cells import Row, at, filled
from dqops.files.reader.names import is_placeholder
from dqops.loading.drift.renames import MARGIN, is_another_period
from dqops.loading.drift.similarity import COMPATIBLE, MATCH, Traits, form_of, similarity
from dqops.loading.repair.recipe import Output, Recipe
from dqops.messages import Message, message
from dqops.messages.errors import refusal

NOISE = 0.2
"""How far two samples of one column can differ."""

Columns = Mapping[str, Traits | None]


@dataclass(frozen=True)
class Score:
    """How like the reference's column of this name the table's is."""

    column: str
    before: float
    after: float


def scores(reference: Columns, before: Columns, after: Columns) -> list[Score]:
    return [
        Score(name, *(round(similarity(expected, table.get(name)), 3) for table in (before, after)))
        for name, expected in reference.items()
    ]


def require_improvement(recipe: Recipe, scored: Sequence[Score], removes_debris: bool) -> None:
    untouched = {column.name for column in recipe.columns if column.name == column.source and not column.field}
    for score in scored:
        slack = NOISE if score.column in untouched else 0
        if score.before >= MATCH and score.after < score.before - slack:
            raise refusal("repair.gets_worse", **vars(score))
    gain = sum(score.after - score.before for score in scored if score.column not in untouched)
    if not any(score.after >= COMPATIBLE for score in scored) or gain < 0 or not (gain or removes_debris):
        raise refusal("repair.no_improvement")


def weigh_names(recipe: Recipe, reference: Columns, after: Columns) -> Iterator[Message]:
    """Each name that the repair gives must fit its values better than any other would."""
    valued = [name for name, expected in reference.items() if expected]
    fitting = [name for name in valued if similarity(reference[name], after.get(name)) >= COMPATIBLE]
    if len(fitting) * 2 < len(valued):
        raise refusal("repair.another_table", fitting=len(fitting), columns=len(valued))
    given = [column for column in recipe.columns if column.name in reference and column.name != column.source]
    guessed = [column.name for column in given if not is_stated(column)]
    forms = {expected.form for expected in reference.values() if expected}
    if len(guessed) == len(reference) and all(similarity(reference[name], after[name]) < MATCH for name in guessed):
        if len(forms) == 1:
            raise refusal("repair.nothing_matches")
        yield message(
            "repair.unconfirmed", column=guessed[0], similarity=similarity(reference[guessed[0]], after[guessed[0]])
        )
    for column in given:
        if column.name in guessed:
            yield from _weigh_guess(column, recipe.names, guessed, reference, after)
        elif similarity(reference[column.name], after[column.name]) < MATCH:
            yield from _weigh_stated(column.name, reference, after)


def is_stated(column: Output) -> bool:
    """Whether the file itself gives the column this name, give or take spelling, length or a number for a repeat."""
    if column.label is None:
        return False
    name, label = match_key(column.name), match_key(column.label)
    if is_placeholder(column.label):
        return is_placeholder(column.name)
    repeat = column.name.startswith((f"{column.label}.", f"{column.label}_")) and column.label != column.source
    return name == label or (repeat and name[len(label) :].isdigit()) or (len(name) > 40 and label.startswith(name))


def looks_like_data(row: Row, columns: Sequence[Traits | None]) -> bool:
    """Whether the row is about as full as the reference's, with values of the forms that its columns hold."""
    usual = sum(1 - column.values.null_share for column in columns if column)
    fitting = [
        p for p in filled(row) if p < len(columns) and (held := columns[p]) and form_of(at(row, p)) in held.forms
    ]
    return len(fitting) >= max(0.6 * usual, min(2, len(columns))) and len(fitting) >= 0.75 * len(filled(row))


def _weigh_stated(name: str, reference: Columns, after: Columns) -> Iterator[Message]:
    """The file's own header is believed, unless this column's values are plainly under another name."""
    for other in after.keys() & reference.keys() - {name}:
        cross = similarity(reference[name], after[other])
        better = cross >= MATCH and cross > similarity(reference[other], after[other])
        if better and _gain_of_swap(name, other, reference, after) > 2 * NOISE:
            if not _may_have_drifted(name, other, reference, after):
                raise refusal("repair.misplaced", column=name, other=other)
            yield message("repair.twins", column=name, other=other)
            return


def _may_have_drifted(name: str, other: str, reference: Columns, after: Columns) -> bool:
    """One series can grow into the range that another had. Two that took each other's have traded places."""
    expected = reference[name]
    traded = min(similarity(expected, after[other]), similarity(reference.get(other), after[name])) >= MATCH
    return bool(expected and expected.numbers) and not traded and similarity(expected, after[name]) >= COMPATIBLE


def _weigh_guess(
    column: Output, names: Sequence[str], guessed: Sequence[str], reference: Columns, after: Columns
) -> Iterator[Message]:
    name, expected, found = column.name, reference[column.name], after[column.name]
    own = similarity(expected, found)
    in_place = len(names) == len(reference) and names.index(name) == list(reference).index(name)
    if column.label and is_another_period(name, column.label):
        raise refusal("repair.another_period", column=name, label=column.label)
    if expected is None or found is None:  # an empty column says nothing, for or against
        if not in_place:
            raise refusal("repair.values_differ", column=name, similarity=own)
        if expected or found or column.label:
            yield message("repair.unconfirmed", column=name, similarity=own)
        return
    if own < (COMPATIBLE if in_place else MATCH):
        raise refusal("repair.values_differ", column=name, similarity=own)

    rivals = [other for other in names if other != name and (other in guessed or other not in reference)]
    for other in rivals:
        if _traded_sizes(name, other, reference, after):
            raise refusal("repair.misplaced", column=name, other=other)
    gain, other = max(((_gain_of_swap(name, other, reference, after), other) for other in rivals), default=(-1, ""))
    if gain > (NOISE if in_place else -MARGIN) and not (in_place and _may_have_drifted(name, other, reference, after)):
        raise refusal("repair.misplaced", column=name, other=other)
    if gain > -2 * NOISE and (gain > -NOISE or similarity(expected, after[other]) >= COMPATIBLE):
        yield message("repair.twins", column=name, other=other)
    elif own < MATCH and not (expected.moves_on and found.moves_on):
        yield message("repair.unconfirmed", column=name, similarity=own)


def _gain_of_swap(name: str, other: str, reference: Columns, after: Columns) -> float:
    """How much more like the reference the table would be if these two columns traded names."""
    now = similarity(reference[name], after[name]) + similarity(reference.get(other), after[other])
    return similarity(reference[name], after[other]) + similarity(reference.get(other), after[name]) - now


def _traded_sizes(name: str, other: str, reference: Columns, after: Columns) -> bool:
    """Series that have moved on match neither name, but they do not each take the size that the other had."""
    own = min(_times_apart(reference.get(each), after[each]) for each in (name, other))
    crossed = max(_times_apart(reference[name], after[other]), _times_apart(reference.get(other), after[name]))
    return crossed < 1.5 and own > 3


def _times_apart(a: Traits | None, b: Traits | None) -> float:
    """How many times the larger median holds the smaller. Infinite where that says nothing."""
    if not (a and b and a.numbers and b.numbers):
        return math.inf
    low, high = sorted((median(a.numbers), median(b.numbers)))
    return high / low if low > 0 else math.inf
