"""What CKAN and DCAT have in common: datasets that have files, and how an entry chooses and names those."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from zlib import crc32

from dqops.core.name_matching import match_key, without_accents
from dqops.files.fetch import hide_secrets
from dqops.loading.intake.catalogues.entry import Entry, Listed, PassedOver
from dqops.loading.intake.catalogues.same_data import Offer, find_better_formats

TABLE_FORMATS = ("csv", "tsv", "xls", "xlsx", "ods", "json", "jsonl", "parquet", "zip", "gz")
"""What is loaded unless `formats` says otherwise, the preferred first."""
_OTHER_NAMES = {
    "comma-separated-values": "csv",
    "tab-separated-values": "tsv",
    "excel": "xls",
    "vnd.ms-excel": "xls",
    "vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
    "vnd.oasis.opendocument.spreadsheet": "ods",
    "vnd.apache.parquet": "parquet",
    "ndjson": "jsonl",
    "zip-compressed": "zip",
    "gzip": "gz",
    "octet-stream": "",  # these two say nothing of the format
    "plain": "",
}
_NAME_LENGTH = 80
_TITLE_LENGTH = 200


class File(NamedTuple):
    key: str
    """What tells it from all others in the catalogue, and stays when it is edited."""
    title: str
    url: str
    formats: Sequence[str]
    """What the catalogue says of its format: names, media types or URIs."""


class Dataset(NamedTuple):
    name: str
    title: str
    publishers: Sequence[str]
    tags: Sequence[str]
    files: Sequence[File]


def choose_files(entry: Entry, datasets: Iterable[Dataset]) -> Iterator[Listed]:
    """Yield the files that pass the entry's filters, each in only the first of its formats."""
    formats = [_format_name(each) for each in entry.formats or TABLE_FORMATS]
    for dataset in _choose_datasets(entry, datasets):
        yield from _choose_formats(entry, dataset, formats)


def list_passed_over(entry: Entry, datasets: Iterable[Dataset], chosen: Sequence[Listed]) -> Iterator[PassedOver]:
    """Yield the other files of the datasets that pass the entry's filters."""
    keys = {each.key for each in chosen}
    same_as = {key: hide_secrets(each.location) for each in chosen for key in each.replaces}
    for dataset in _choose_datasets(entry, datasets):
        for file in (file for file in dataset.files if file.url and file.key not in keys):
            formats = ", ".join(sorted(_formats_of(file)))
            yield PassedOver(hide_secrets(file.url), formats, same_as.get(file.key))


def _choose_datasets(entry: Entry, datasets: Iterable[Dataset]) -> Iterator[Dataset]:
    return (
        each for each in datasets if _has_any(each.publishers, entry.organization) and _has_any(each.tags, entry.tags)
    )


def _choose_formats(entry: Entry, dataset: Dataset, formats: Sequence[str]) -> Iterator[Listed]:
    wanted, offers = [], []
    for file in dataset.files:
        if file.url and (ranks := [formats.index(name) for name in _formats_of(file) if name in formats]):
            listed = _as_listed(entry, dataset, file)
            if entry.is_excluded(listed.id):  # it is not loaded, so it stands in for no other format
                yield listed
            else:
                wanted.append(listed)
                offers.append(Offer(file.title, file.url, min(ranks)))
    better = find_better_formats(offers)
    for position, listed in enumerate(wanted):
        if position not in better:
            yield listed._replace(replaces=tuple(wanted[each].key for each in better if better[each] == position))


def _as_listed(entry: Entry, dataset: Dataset, file: File) -> Listed:
    """Name the file `dataset/title_number`."""
    tail = f"{_slug(file.title)}_{_number(file.key)}".lstrip("_")
    title = ": ".join(filter(None, (dataset.title, file.title)))[:_TITLE_LENGTH]
    return Listed(entry.id_for(f"{_slug(dataset.name)}/{tail}".lstrip("/")), file.key, file.url, title)


def text(value: object) -> str:
    """Read a field that should be text. Portals also write null, numbers, and a text for each language."""
    if isinstance(value, dict):
        return text(next(filter(None, value.values()), None))
    as_text = str(value) if isinstance(value, str | int) else ""
    return as_text.replace("\0", "").encode(errors="replace").decode().strip()


def items(value: object) -> list[Any]:
    """Read a field that should be a list. Portals also write null, or one item alone."""
    return value if isinstance(value, list) else [value] if value else []


def objects(value: object) -> list[dict[str, Any]]:
    return [each for each in items(value) if isinstance(each, dict)]


def _has_any(values: Iterable[str], wanted: Collection[str]) -> bool:
    return not wanted or not set(map(match_key, wanted)).isdisjoint(map(match_key, values))


def _formats_of(file: File) -> set[str]:
    """Go by the first thing that names a format, and last by the address. `CSV, ZIP` names two."""
    extension = re.search(r"[^/]/[^/]*\.(\w+)$", re.split(r"[?#]", file.url)[0])
    for said in (*file.formats, extension[1] if extension else ""):
        if names := {_format_name(each) for each in re.split(r"[\s,]+", said.partition(";")[0])} - {""}:
            return names
    return set()


def _format_name(said: str) -> str:
    name = said.lower().rpartition("/")[2].removeprefix("x-").strip(".()")
    return _OTHER_NAMES.get(name, name)


def _number(key: str) -> str:
    """Hash a key to digits, so that the files of one series have ids that differ only in numbers, as siblings' do."""
    return f"{crc32(key.encode()) % 10**8:08}"


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "_", without_accents(name).lower())[:_NAME_LENGTH].strip("_")
