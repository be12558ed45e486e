"""Tell which files of a dataset are plainly the same data in different formats. When in doubt, they are not."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from dqops.core.name_matching import words
from dqops.loading.intake.catalogues.entry import Listed

_FORMAT_WORDS = frozenset(
    {
        *("csv", "tsv", "xls", "xlsx", "excel", "ods", "json", "jsonl", "ndjson", "parquet", "zip", "gz", "gzip"),
        *("comma", "tab", "separated", "values", "spreadsheet", "file", "format", "download"),
        *("archivo", "formato", "descargar"),
    }
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Offer(NamedTuple):
    title: str
    url: str
    rank: int
    """The place of its format among those that are wanted."""


def find_better_formats(offers: Sequence[Offer]) -> dict[int, int]:
    """For each offer that repeats one in a better format, the position of that one."""
    alike: dict[object, list[int]] = defaultdict(list)
    for position, offer in enumerate(offers):
        for sign in _signs(offer):
            alike[sign].append(position)
    better: dict[int, int] = {}
    for positions in alike.values():
        # A sign that two files of one format share does not say which data a file holds.
        if max(Counter(offers[each].rank for each in positions).values()) == 1:
            best = min(positions, key=lambda each: offers[each].rank)
            better |= {each: best for each in positions if each != best}
    return better


def find_format_changes(gone: Sequence[Listed], new: Sequence[Listed]) -> dict[str, str]:
    """For the key of each new file that is one of those that are gone in another format, the id of that one."""
    before, changes = _by_unique_sign(gone), dict[str, str]()
    for sign, file in _by_unique_sign(new).items():
        former = before.get(sign)
        if former and _named_formats(former) != _named_formats(file) and former.id not in changes.values():
            changes.setdefault(file.key, former.id)
    return changes


def _by_unique_sign(files: Sequence[Listed]) -> Mapping[object, Listed]:
    alike: dict[object, list[Listed]] = defaultdict(list)
    for file in files:
        dataset, _, title = file.description.rpartition(": ")
        for sign in _signs(Offer(title, file.location, rank=0)):
            alike[dataset, sign].append(file)
    return {sign: found[0] for sign, found in alike.items() if len(found) == 1}


def _named_formats(file: Listed) -> frozenset[str]:
    return _FORMAT_WORDS.intersection(words(f"{file.description} {unquote(file.location)}"))


def _signs(offer: Offer) -> Iterator[object]:
    """Yield what the file would share with itself in another format."""
    url, title = unquote(offer.url), _without_formats(offer.title)
    yield "address", _without_formats(url)
    # CKAN gives each upload a folder of its own. A title alone is no sign: it may be that of a whole series.
    yield "title and address", title, _without_formats(_UUID.sub("", url))


def _without_formats(text: str) -> tuple[str, ...]:
    return tuple(word for word in words(text) if word not in _FORMAT_WORDS)
