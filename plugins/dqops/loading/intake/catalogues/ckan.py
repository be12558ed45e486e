"""List a CKAN portal's datasets with `package_search`, whole or not at all."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from dqops.loading.intake.catalogues.datasets import Dataset, File, objects, text
from dqops.loading.intake.catalogues.entry import Entry
from dqops.messages import message
from dqops.messages.errors import DqopsError, failure

PAGE_ROWS = 1000  # CKAN's default limit. A portal with a lower one gives shorter pages
MAX_DATASETS = 500_000  # so that a portal whose pages never end is given up
TRIES = 3


class _CutShort(DqopsError):
    """The pages do not join up to the count: the portal stopped early, or was edited between them."""


def list_datasets(entry: Entry, get_json: Callable[[str], Any]) -> list[Dataset]:
    for _ in range(TRIES - 1):
        with suppress(_CutShort):
            return _read_pages(entry, get_json)
    return _read_pages(entry, get_json)


def _read_pages(entry: Entry, get_json: Callable[[str], Any]) -> list[Dataset]:
    """Start each page with the last dataset of the one before. If that is another, some have slipped between them."""
    datasets: dict[str, Dataset] = {}
    overlap = 0
    while True:
        count, page = _read_page(get_json(_page_address(entry, len(datasets) - overlap)))
        before, ids = len(datasets), [text(each.get("id") or each.get("name")) for each in page]
        is_joined = not overlap or ids[:1] == [next(reversed(datasets))]
        datasets |= zip(ids, map(_as_dataset, page), strict=True)
        if is_joined and len(datasets) >= count:
            return list(datasets.values())
        if not is_joined or len(datasets) == before or len(datasets) > MAX_DATASETS:
            raise _CutShort(message("portals.cut_short", listed=before, count=count))
        overlap = int(len(page) > 1)


def _page_address(entry: Entry, start: int) -> str:
    site, _, query = entry.address.partition("?")
    filters = {"organization": entry.organization, "tags": entry.tags}
    clauses = [f"{field}:{_any_of(values)}" for field, values in filters.items() if values]
    # Formats are chosen by us: Solr would tell `CSV` from `csv`, and give whole datasets anyway.
    params = {"fq": " AND ".join(clauses), "include_private": entry.connection and "true", "sort": "id asc"}
    given = {name: value for name, value in params.items() if value} | {"rows": PAGE_ROWS, "start": start}
    root = site.partition("/api/3")[0].partition("/api/action")[0].rstrip("/")
    return f"{root}/api/3/action/package_search?{query and f'{query}&'}{urlencode(given)}"


def _any_of(values: tuple[str, ...]) -> str:
    quoted = ['"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"' for value in values]
    return quoted[0] if len(quoted) == 1 else f"({' OR '.join(quoted)})"


def _read_page(answer: object) -> tuple[int, list[dict[str, Any]]]:
    match answer:
        case {"success": True, "result": {"count": int(count), "results": list(results)}}:
            return count, objects(results)
    raise failure("portals.not_a_catalogue", format="CKAN")


def _as_dataset(package: dict[str, Any]) -> Dataset:
    name = text(package.get("name"))
    files = [
        File(
            text(each.get("id")) or f"{name} {text(each.get('url'))}",
            text(each.get("name")),
            text(each.get("url")),
            [text(each.get("format")), text(each.get("mimetype"))],
        )
        for each in objects(package.get("resources"))
        if each.get("state") != "deleted"
    ]
    publishers = [text(each.get("name")) for each in objects(package.get("organization"))]
    tags = [text(each.get("name")) for each in objects(package.get("tags"))]
    return Dataset(name, text(package.get("title")), publishers, tags, files)
