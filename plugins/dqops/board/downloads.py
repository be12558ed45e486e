"""CSV downloads that open in a spreadsheet with their accents intact, and with no cell run as a formula."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from urllib.parse import quote

from fastapi.responses import StreamingResponse

from dqops.submissions.spreadsheet import BOM, csv_bytes


def download(name: str, pieces: Iterable[bytes]) -> StreamingResponse:
    return StreamingResponse(chain([BOM], pieces), media_type="text/csv", headers=as_attachment(name))


def as_attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}


def rows_download(name: str, rows: Sequence[Mapping[str, object]]) -> StreamingResponse:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return download(name, [csv_bytes([columns, *([row.get(column) for column in columns] for row in rows)])])
