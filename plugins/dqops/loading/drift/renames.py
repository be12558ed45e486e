"""Recognise a renamed column by its values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from dqops.core.name_matching import match_key
from dqops.files.reader.names import is_placeholder
from dqops.loading.drift.similarity import MATCH, Traits, similarity

MARGIN = 0.1  # by how much a match must beat its rivals to be more than the luck of the sample


@dataclass(frozen=True)
class Renames:
    """For each old name, its certain new name, or else the new names that it may have."""

    certain: Mapping[str, str]
    ambiguous: Mapping[str, list[str]]


def find_renames(lost: Mapping[str, Traits | None], added: Mapping[str, Traits | None]) -> Renames:
    """Match lost columns to added ones. Two matches are rivals when they share their old name or their new one."""
    scores = {
        (old, new): score
        for old, before in lost.items()
        for new, after in added.items()
        if (score := _score_match(old, before, new, after)) >= MATCH
    }
    rivals = {pair: [other for other in scores if (other[0] == pair[0]) != (other[1] == pair[1])] for pair in scores}
    best = dict(pair for pair in scores if all(scores[pair] - scores[other] >= MARGIN for other in rivals[pair]))
    # A weaker rival is ruled out only by having a better match of its own.
    certain = {
        old: new
        for old, new in best.items()
        if all(other_old in best and other_new in best.values() for other_old, other_new in rivals[old, new])
    }
    ambiguous: dict[str, list[str]] = {}
    for old, new in scores:
        if old not in certain and new not in certain.values():
            ambiguous.setdefault(old, []).append(new)
    return Renames(certain, ambiguous)


def is_another_period(old: str, new: str) -> bool:
    """Whether the names hold different numbers, like `sales_2023` and `sales_2024`. Those are never a rename."""
    numbers = [re.findall(r"\d+", name) for name in (old, new)]
    return all(numbers) and numbers[0] != numbers[1] and not is_placeholder(new) and not is_placeholder(old)


def _score_match(old: str, before: Traits | None, new: str, after: Traits | None) -> float:
    if match_key(old) == match_key(new):  # only its spelling changed, which outranks any match of values
        return 1 + 2 * MARGIN
    if before is None or after is None or is_another_period(old, new):
        return 0
    two_valued = min(before.values.distinct, after.values.distinct) <= 2  # any two flags look alike
    return 0 if two_valued else similarity(before, after)
