"""Open a file's records with the reader of its format."""

import shutil
import weakref
from pathlib import Path
from tempfile import mkdtemp

from dqops.files.reader.archives import Unpacker
from dqops.files.reader.delimited import DelimitedText
from dqops.files.reader.json_records import open_json
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.parquet import Parquet
from dqops.files.reader.records import Records
from dqops.files.reader.signatures import ARCHIVES, format_of
from dqops.files.reader.workbook import Workbook
from dqops.messages.errors import refusal


def open_records(path: Path, options: Options, limits: Limits) -> Records:
    if (size := path.stat().st_size) > limits.file_bytes:
        raise refusal("reader.too_large", size=size, limit=limits.file_bytes)
    match format_of(path):
        case "json":
            return open_json(path, options, limits)
        case "text":
            return DelimitedText(path, options)
        case "workbook":
            return Workbook(path, options, limits)
        case "parquet":
            return Parquet(path)
        case name if name in ARCHIVES:
            return _open_only_member(path, options, limits)
        case name:
            raise refusal("reader.other_format", format=name)


def _open_only_member(path: Path, options: Options, limits: Limits) -> Records:
    """Unpack the archive's one data file into a folder that lasts as long as its records."""
    folder = Path(mkdtemp(prefix="dqops-"))
    try:
        records = open_records(Unpacker(folder, limits, options.members).unpack_one(path).path, options, limits)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(records, shutil.rmtree, folder, ignore_errors=True)
    return records
