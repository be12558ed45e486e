"""Ask an HTTP server whether a file has changed, with the validators that are safe to go by (RFC 9110, 8.8 and 13)."""

import hashlib
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from dqops.files.fetch.model import Validators


def read_validators(response: httpx.Response) -> Validators:
    headers, url = response.headers, response.request.url
    if not {"content-length", "transfer-encoding", "content-encoding"} & set(headers):
        return {}  # it may have been cut short unnoticed, and would then never be fetched again
    validators: dict[str, str] = {}
    if (etag := headers.get("etag", "")) and etag.isascii():
        validators |= {"etag": etag, "path": _digest(url.copy_with(query=None))}
    modified, sent = parse_date(headers.get("last-modified")), parse_date(headers.get("date"))
    # A file may change again within its second. And the file that replaces an error page may be older than the page.
    if modified and sent and modified < sent and "html" not in headers.get("content-type", ""):
        validators |= {"modified": headers["last-modified"], "url": _digest(url)}
    return validators


def conditional_headers(known: Validators, url: httpx.URL) -> dict[str, str]:
    """Return the conditions for this address. A redirect may lead to another file than it did before.

    An ETag also holds under another query string, because signed addresses get a new one each time.
    """
    if "etag" in known and known["path"] == _digest(url.copy_with(query=None)):
        return {"if-none-match": known["etag"]}
    if "modified" in known and known["url"] == _digest(url):
        return {"if-modified-since": known["modified"]}
    return {}


def is_another_file(known: Validators, not_modified: httpx.Response) -> bool:
    """Whether a 304 is about a file with another date. A server says 304 also when an older file was put back."""
    date = not_modified.headers.get("last-modified")
    return "if-modified-since" in not_modified.request.headers and date not in (None, known["modified"])


def parse_date(text: str | None) -> datetime | None:
    try:
        date = parsedate_to_datetime(text or "")
    except (ValueError, OverflowError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _digest(url: httpx.URL) -> str:
    """Stand for an address without storing its secrets."""
    return hashlib.sha256(str(url).encode()).hexdigest()[:16]
