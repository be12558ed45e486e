"""Check each part of a one-table bundle against its own earlier versions, and against the other parts."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from dqops.loading.intake.combined import in_part
from dqops.loading.intake.load import PartOutline
from dqops.loading.registry.history import Published
from dqops.messages import Message, message
from dqops.quality.candidates.copies import Copies
from dqops.quality.candidates.history_checks import Delivery, check_against_history, check_line_end
from dqops.settings import Checks

Parts = Mapping[str, PartOutline]
_NUMBER = re.compile(r"\d+")


def check_parts(parts: Parts, published: Sequence[Published], checks: Checks) -> list[Message]:
    """Return the reasons to hold a bundle, which the size and the NULLs of the whole table would hide."""
    if not parts:
        return []
    live = _parts_of(published[-1]) if published else {}
    histories: dict[str, list[Delivery]] = {name: [] for name in parts}
    for version in published:
        earlier = _parts_of(version)
        for name, former in _pair(parts, earlier).items():
            histories[name].append(_as_delivery(earlier[former], version.loaded_at, overruled=version.overruled))
    now = datetime.now(UTC)
    deliveries = {name: _as_delivery(part, now) for name, part in parts.items()}
    reasons = [*_find_missing(parts, live), *_find_copies(parts, live)]
    if checks.volume.enabled:
        reasons += _find_doubled(parts, live)
    for name, delivery in deliveries.items():
        others = [each for other, each in deliveries.items() if other != name]
        usual = histories[name] or others
        found = check_line_end(delivery.ending, usual)
        if others:  # an only part is the table, which has these checks already
            changes = check_against_history(delivery, usual, checks)
            # A new part may be of any size, as that of a year which has just begun is.
            found += [each for each in changes if histories[name] or each.code == "holds.emptied"]
        reasons += [in_part(name, reason) for reason in found]
    return reasons


def _parts_of(version: Published) -> Parts:
    parts: Parts = (version.outline or {}).get("parts", {})
    return parts


def _as_delivery(part: PartOutline, at: datetime, *, overruled: bool = False) -> Delivery:
    return Delivery(at, part["rows"], part["null_shares"], overruled, part["first_row"], part["ending"])


def _pair(parts: Parts, earlier: Parts) -> dict[str, str]:
    """Find each part's earlier name: the same, or that of the only part with its first row or its name's words."""
    pairs = {name: name for name in parts if name in earlier}
    signs: list[Callable[[str, PartOutline], str | None]] = [
        lambda _, part: part["first_row"],
        lambda name, _: _series(name),
    ]
    for sign in signs:
        new, old = (_by_unique_sign(each, sign) for each in (parts, earlier))
        taken = set(pairs.values())
        pairs |= {
            name: old[key] for key, name in new.items() if key in old and name not in pairs and old[key] not in taken
        }
    return pairs


def _by_unique_sign(parts: Parts, sign: Callable[[str, PartOutline], str | None]) -> dict[str, str]:
    signs = {name: sign(name, part) for name, part in parts.items()}
    uses = Counter(signs.values())
    return {key: name for name, key in signs.items() if key and uses[key] == 1}


def _find_missing(parts: Parts, live: Parts) -> Iterator[Message]:
    """Report the parts that are gone, unless as many are new and none leaves an older one of its series behind."""
    kept = set(_pair(parts, live).values())
    lost = sorted(live.keys() - kept)
    if len(parts) >= len(live):
        lost = [name for name in lost if any(_is_older(other, name) for other in kept)]
    if lost:
        yield message("holds.parts_missing", parts=lost)


def _series(name: str) -> str:
    return _NUMBER.sub("#", name.casefold())


def _is_older(name: str, other: str) -> bool:
    def numbers(text: str) -> list[int]:
        """A year counts first, so that `12-2023` is older than `01-2024`."""
        return [int(each) for each in sorted(_NUMBER.findall(text), key=lambda each: len(each) != len("2024"))]

    return _series(name) == _series(other) and numbers(name) < numbers(other)


def _find_copies(parts: Parts, live: Parts) -> Iterator[Message]:
    """Report each part that repeats another, unless the two are served as copies already."""
    firsts: dict[str, str] = {}
    for name in sorted(parts, key=lambda name: (len(name), name)):
        first = firsts.setdefault(parts[name]["digest"], name)
        is_served = name in live and first in live and live[name]["digest"] == live[first]["digest"]
        if first != name and not is_served:
            yield message("holds.part_copied", part=name, first=first)


def _find_doubled(parts: Parts, live: Parts) -> Iterator[Message]:
    """Report each part whose rows repeat, unless they did in its live version, or for a new part in any other."""
    pairs = _pair(parts, live)
    for name, part in parts.items() if len(parts) > 1 else ():
        others = live.values() or [each for other, each in parts.items() if other != name]
        usual = [live[pairs[name]]] if name in pairs else others
        if (times := _copies_of(part).times) > 1 and not any(_copies_of(each).has_repeats for each in usual):
            yield message("holds.part_doubled", part=name, copies=times)


def _copies_of(part: PartOutline) -> Copies:
    return Copies(**part.get("copies", {}))
