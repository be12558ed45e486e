"""Match the columns in a file's header to the contract's fields."""

from dataclasses import dataclass

from dqops.core.name_matching import header_key
from dqops.files.reader.table import FileTable
from dqops.messages import message
from dqops.submissions.definition import Field, FileType
from dqops.submissions.jobs import Count
from dqops.submissions.reports import Reports

FLEX_PREFIX = "flex_"


@dataclass(frozen=True)
class HeaderMatch:
    fields: dict[Field, str]
    """Each field's key in the table's batches."""
    flex: dict[str, str]
    """The label of each column that findings repeat (`flex_…`), by its key."""


def match_header(table: FileTable, file: FileType, reports: Reports) -> HeaderMatch | None:
    """Match the header. If a field's column is missing or repeated, report each such field and return None."""
    labels = dict(zip(table.keys, table.labels, strict=True))
    if not file.options.header_rows and len(labels) == len(file.fields):  # the columns come in the contract's order
        return HeaderMatch(dict(zip(file.fields, table.keys, strict=True)), {})
    fields_by_header = {header_key(name): field for field in file.fields for name in field.spellings}
    keys_by_field: dict[Field, list[str]] = {field: [] for field in file.fields}
    flex = {}
    for key, label in labels.items():
        if field := fields_by_header.get(header_key(label)):
            keys_by_field[field].append(key)
        elif label.lower().startswith(FLEX_PREFIX):
            flex[key] = label

    faulty = {field: keys for field, keys in keys_by_field.items() if len(keys) != 1}
    for field, keys in faulty.items():
        reason = message("submissions.repeated_column") if keys else message("submissions.missing_column")
        given = ", ".join(labels[key] for key in keys) or None
        reports.add_one(Count("header", "error", field.name, reason), row=table.header.stop or 1, value=given)
    return None if faulty else HeaderMatch({field: key for field, [key] in keys_by_field.items()}, flex)
