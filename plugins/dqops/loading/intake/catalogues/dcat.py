"""List the datasets of a DCAT `data.json`, as DCAT-US 1.1 defines it. Version 1.0 is a bare list."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from dqops.loading.intake.catalogues.datasets import Dataset, File, items, objects, text
from dqops.loading.intake.catalogues.entry import Entry
from dqops.messages.errors import failure


def list_datasets(entry: Entry, get_json: Callable[[str], Any]) -> list[Dataset]:
    match get_json(entry.address):
        case {"dataset": list(found)} | list(found):
            datasets = [_as_dataset(each) for each in objects(found)]
        case _:
            raise failure("portals.not_a_catalogue", format="DCAT")
    # A distribution has no id. Its title and format stand for one, and its address only where those are shared.
    uses = Counter(file.key for dataset in datasets for file in dataset.files)

    def tell_apart(file: File) -> File:
        return file._replace(key=f"{file.key} {file.url}") if uses[file.key] > 1 else file

    return [dataset._replace(files=list(map(tell_apart, dataset.files))) for dataset in datasets]


def _as_dataset(dataset: dict[str, Any]) -> Dataset:
    title = text(dataset.get("title"))
    identifier = text(dataset.get("identifier")) or title
    files = []
    for each in objects(dataset.get("distribution")):
        # An `accessURL` leads to a page or an API, and not to a file.
        if url := text(each.get("downloadURL")):
            name, formats = text(each.get("title")), [text(each.get("mediaType")), text(each.get("format"))]
            files.append(File(f"{identifier} {name} {formats[0] or formats[1]}", name, url, formats[::-1]))
    tags = [text(each) for each in items(dataset.get("keyword"))]
    return Dataset(title or identifier, title, list(_publishers(dataset.get("publisher"))), tags, files)


def _publishers(publisher: object) -> Iterator[str]:
    """Yield the publisher's name, and those of the organisations that it is part of."""
    while isinstance(publisher, dict):
        yield text(publisher.get("name"))
        publisher = publisher.get("subOrganizationOf")
    yield text(publisher)
