"""Recognise JSON documents that are more than an array of records: one page of many, or a table stored by columns."""

import re
from collections.abc import Mapping
from typing import Any

from dqops.files.reader.json_values import KeyPath
from dqops.messages.errors import refusal

COLUMN_KEYS = ("columns", "fields", "header", "headers", "column_names")
"""The keys under which a document describes its columns."""

_NEXT = re.compile(r"(?:odata)?next(?:page)?(?:url|link|token|cursor)?|hasmore|hasnext(?:page)?|exceededtransferlimit")
_COUNT = re.compile(r"total(?:count|records|results|rows|items|elements)|numbermatched")
_WHOLE = re.compile("[0-9]{1,18}")
_COUNT_IF_PAGED = ("total", "count")  # or else it may be an amount
_PAGE_NUMBER = {"page", "currentpage", "pagenumber"}
_PAGES_IF_NUMBERED = ("pages", "pagecount", "numpages", "lastpage")  # or else they may be a book's
_PAGE_RECORDS = {"results", "data", "items", "value", "records", "rows", "features"}
_PAGING = {"page", "pages", "perpage", "pagesize", "limit", "offset", "next", "previous"}


def refuse_one_page(details: Mapping[KeyPath, Any], records: int, pages: int = 1) -> None:
    """Refuse a file whose last page says, in the values beside its records, that there are more records or pages."""
    values = {re.sub(r"[\W_]", "", keys[-1].lower()): value for keys, value in details.items() if keys}
    is_paged = not _PAGING.isdisjoint(values)
    counts = [
        int(value)
        for key, value in values.items()
        if (_COUNT.fullmatch(key) or (is_paged and key in _COUNT_IF_PAGED)) and _WHOLE.fullmatch(str(value))
    ]
    goes_on = any(_NEXT.fullmatch(key) and value and value != "0" for key, value in values.items())
    page_counts = ("totalpages", *(() if _PAGE_NUMBER.isdisjoint(values) else _PAGES_IF_NUMBERED))
    goes_on |= any(_WHOLE.fullmatch(str(values.get(key))) and int(values[key]) > pages for key in page_counts)
    # Some servers link to a next page even after the last, so a stated total decides. A `count` may be this page's.
    is_whole = records in counts and values.get("count") is None
    if max(counts, default=0) > records or (goes_on and not is_whole):
        raise refusal("formats.one_page", records=records)


def records_in_page(record: Any) -> int:
    """How many records the object holds, if it looks like a page of an answer."""
    arrays = (value for key, value in record if key.lower() in _PAGE_RECORDS and isinstance(value, list))
    return sum(isinstance(item, tuple) for array in arrays for item in array)


def records_of_object(document: Any) -> list[Any] | None:
    """The records of an object that is a table.

    Its values are its columns, as in `{"a": [1, 2]}` and `{"a": {"0": 1, "1": 2}}`, or else objects that share a key.
    """
    if not isinstance(document, tuple) or len(document) < 2:
        return None
    names, columns = zip(*document, strict=True)
    if all(isinstance(column, tuple) for column in columns):
        indexes = {tuple(key for key, _ in column) for column in columns}
        if len(indexes) > 1 or not all(key.isdecimal() for key in next(iter(indexes))):
            are_alike = set.intersection(*map(set, indexes))
            return [(("_key", key), *record) for key, record in document] if are_alike else None
        is_position = all(key == str(at) for at, (key, _) in enumerate(columns[0]))
        keys = [] if is_position else [[key for key, _ in columns[0]]]
        names = (*["_key"] * len(keys), *names)
        columns = (*keys, *([value for _, value in column] for column in columns))
    if not all(isinstance(column, list) and len(column) == len(columns[0]) > 1 for column in columns):
        return None
    return [tuple(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
