"""The regular expression that a column of codes follows. Prose and names follow none."""

import re
from collections import Counter
from collections.abc import Sequence

from dqops.quality.suggest.model import few

MIN_DISTINCT = 20
MAX_PARTS = 8
_RUN = re.compile(r"[A-Za-z0-9]+")
_SPECIAL = re.compile(r"[\\^$.*+?()\[\]{}|/]")
# From the narrowest: a part gets the first class that holds it.
_CLASSES = ("[0-9]", "[A-Z]", "[a-z]", "[0-9A-F]", "[0-9a-f]", "[0-9A-Z]", "[0-9a-z]", "[0-9A-Za-z]")
# Letters and digits in any order, and nothing else.
_LOOSE = re.compile(r"\^(\[0-9(?:A-Z|a-z|A-Za-z)\])(?:\+|\{\d+\})\$")
_LONG_ENOUGH_FOR_HEX = 8


def learnt(values: Sequence[str]) -> str | None:
    """Anchored, in the syntax of ECMA-262. It matches all the values, or all but a few."""
    if len(set(values)) < MIN_DISTINCT:
        return None
    spare = few(len(values))
    skeletons = [tuple(_RUN.split(value)) for value in values]
    [(skeleton, count)] = Counter(skeletons).most_common(1)
    if count < len(values) - spare or not 1 < len(skeleton) <= MAX_PARTS + 1 or not "".join(skeleton).isprintable():
        return None
    runs = [_RUN.findall(value) for value, own in zip(values, skeletons, strict=True) if own == skeleton]
    parts = [_part(column, spare) for column in zip(*runs, strict=True)]
    if not any("0-9" in part or part.startswith("[A-Z]{") for part in parts) or "[0-9A-Za-z]+" in parts:
        return None
    separators = [_SPECIAL.sub(r"\\\g<0>", separator) for separator in skeleton]
    pattern = "^" + "".join(map("".join, zip(separators, [*parts, ""], strict=True))) + "$"
    if loose := _LOOSE.fullmatch(pattern):  # it says so little that what differs from it is a variant, and no bug
        return next((each for each in (pattern, f"^{loose[1]}+$") if _all_but(0, each, values)), None)
    return pattern if _all_but(spare, pattern, values) else None


def _part(runs: Sequence[str], spare: int) -> str:
    """Constant letters stay as they are. Constant digits do not: they are a year, or a counter's leading zeros."""
    [(commonest, count)] = Counter(runs).most_common(1)
    if commonest.isalpha() and count >= len(runs) - spare:
        return commonest
    if _all_but(spare, "[A-Za-z]+[0-9]+", runs):
        halves = [found.groups() for run in runs if (found := re.fullmatch("([A-Za-z]+)([0-9]+)", run))]
        return "".join(_part(half, spare) for half in zip(*halves, strict=True))
    [(width, count)] = Counter(map(len, runs)).most_common(1)
    classes = [each for each in _CLASSES if width >= _LONG_ENOUGH_FOR_HEX or "f" not in each.lower()]
    narrowest = next(each for each in classes if _all_but(spare, f"{each}+", runs))
    return narrowest + (f"{{{width}}}" if count >= len(runs) - spare else "+")


def _all_but(spare: int, pattern: str, texts: Sequence[str]) -> bool:
    matches = re.compile(pattern).fullmatch
    return sum(not matches(text) for text in texts) <= spare
