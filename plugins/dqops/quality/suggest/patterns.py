"""Learn the regular expression that a column of codes follows. Prose and names follow none."""

import re
from collections import Counter
from collections.abc import Sequence

from dqops.quality.suggest.model import max_exceptions

MIN_DISTINCT = 20  # fewer values share a form by chance
MAX_PARTS = 8  # more runs of letters and digits make a sentence
_RUN = re.compile(r"[A-Za-z0-9]+")
_SPECIAL = re.compile(r"[\\^$.*+?()\[\]{}|/]")
# From the narrowest: a part gets the first class that holds it.
_CLASSES = ("[0-9]", "[A-Z]", "[a-z]", "[0-9A-F]", "[0-9a-f]", "[0-9A-Z]", "[0-9a-z]", "[0-9A-Za-z]")
# Letters and digits in any order, and nothing else.
_LOOSE = re.compile(r"\^(\[0-9(?:A-Z|a-z|A-Za-z)\])(?:\+|\{\d+\})\$")
_LONG_ENOUGH_FOR_HEX = 8


def learn_pattern(values: Sequence[str]) -> str | None:
    """Return an anchored ECMA-262 pattern that matches all the values, or all but a few."""
    if len(set(values)) < MIN_DISTINCT:
        return None
    allowed = max_exceptions(len(values))
    # A skeleton is what stands between a value's runs of letters and digits.
    skeletons = [tuple(_RUN.split(value)) for value in values]
    [(skeleton, count)] = Counter(skeletons).most_common(1)
    is_code = 1 <= len(skeleton) - 1 <= MAX_PARTS and "".join(skeleton).isprintable()
    if not is_code or count < len(values) - allowed:
        return None
    runs = [_RUN.findall(value) for value, own in zip(values, skeletons, strict=True) if own == skeleton]
    parts = [_learn_part(column, allowed) for column in zip(*runs, strict=True)]
    if not any("0-9" in part or part.startswith("[A-Z]{") for part in parts) or "[0-9A-Za-z]+" in parts:
        return None
    separators = [_SPECIAL.sub(r"\\\g<0>", separator) for separator in skeleton]
    pattern = "^" + "".join(before + part for before, part in zip(separators, [*parts, ""], strict=True)) + "$"
    if loose := _LOOSE.fullmatch(pattern):  # too weak a pattern to call its exceptions bugs
        return next((each for each in (pattern, f"^{loose[1]}+$") if _most_match(0, each, values)), None)
    return pattern if _most_match(allowed, pattern, values) else None


def _learn_part(runs: Sequence[str], allowed: int) -> str:
    """Learn one part of a code. Constant letters are kept. Constant digits are not: they may be a year."""
    [(commonest, count)] = Counter(runs).most_common(1)
    if commonest.isalpha() and count >= len(runs) - allowed:
        return commonest
    if _most_match(allowed, "[A-Za-z]+[0-9]+", runs):
        halves = [match.groups() for run in runs if (match := re.fullmatch("([A-Za-z]+)([0-9]+)", run))]
        return "".join(_learn_part(half, allowed) for half in zip(*halves, strict=True))
    [(width, count)] = Counter(map(len, runs)).most_common(1)
    classes = [each for each in _CLASSES if width >= _LONG_ENOUGH_FOR_HEX or "f" not in each.lower()]
    narrowest = next(each for each in classes if _most_match(allowed, f"{each}+", runs))
    return narrowest + (f"{{{width}}}" if count >= len(runs) - allowed else "+")


def _most_match(allowed: int, pattern: str, texts: Sequence[str]) -> bool:
    matches = re.compile(pattern).fullmatch
    return sum(not matches(text) for text in texts) <= allowed
