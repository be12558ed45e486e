"""Step 1: which of a file's columns is which field."""

from dataclasses import dataclass

from dqops.core.name_matching import header_key
from dqops.files.reader.table import FileTable
from dqops.messages import message
from dqops.submissions.definition import Field, FileType
from dqops.submissions.jobs import Count
from dqops.submissions.reports import Reports

FLEX_PREFIX = "flex_"


@dataclass(frozen=True)
class Columns:
    fields: dict[Field, str]
    """Each field's key in the table's batches."""
    flex: dict[str, str]
    """The label of each column that is echoed in findings, by its key."""


def match_header(table: FileTable, file: FileType, reports: Reports) -> Columns | None:
    """None, once every missing and repeated column has been reported."""
    labels = dict(zip(table.keys, table.labels, strict=True))
    owners = {header_key(name): field for field in file.fields for name in field.spellings}
    found: dict[Field, list[str]] = {field: [] for field in file.fields}
    flex = {}
    for key, label in labels.items():
        if field := owners.get(header_key(label)):
            found[field].append(key)
        elif label.lower().startswith(FLEX_PREFIX):
            flex[key] = label

    faulty = {field: keys for field, keys in found.items() if len(keys) != 1}
    for field, keys in faulty.items():
        said = message("submissions.repeated_column") if keys else message("submissions.missing_column")
        given = ", ".join(labels[key] for key in keys) or None
        reports.add_one(Count("header", "error", field.name, said), row=table.header.stop, value=given)
    return None if faulty else Columns({field: key for field, [key] in found.items()}, flex)
