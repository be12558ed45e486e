"""Download a source's bytes from a path, an HTTP address or S3, within limits on size and time."""

import hashlib
import re
import ssl
import time
import zlib
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dqops.files.storage import aws_errors, split_s3
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, describe

_CHUNK_BYTES = 2**20
_SILENCE_SECONDS = 60.0
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class FetchError(DqopsError):
    """The download failed. `lost` is true if the connection broke, and false if the source refused."""

    def __init__(self, reason: Message, *, lost: bool = False) -> None:
        super().__init__(reason)
        self.lost = lost


def hide_secrets(location: str) -> str:
    """The location without its login and query string, which may hold secrets."""
    if not location.startswith(("http://", "https://")):
        return location
    try:
        parts = urlsplit(location)
        _ = parts.port  # it is no number when a / or # in the password has put the login where the host belongs
    except ValueError:
        return "(an address that is not valid)"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


class Fetcher:
    """Downloads files. `s3` is a boto3 client, needed only for `s3://` locations."""

    def __init__(self, root: Path, s3: Any = None) -> None:
        self._root = root
        self._s3 = s3

    def download(self, location: str, destination: Path, *, max_bytes: int, seconds: float) -> str:
        """Write the file to `destination`, and return the SHA-256 of exactly what was written."""
        digest = hashlib.sha256()
        chunks = self._chunks(location, seconds, max_bytes, whole=True)
        with destination.open("wb") as file, closing(chunks), ThreadPoolExecutor(1) as hasher:
            for chunk in chunks:
                _check_size(location, file.tell() + len(chunk), max_bytes)
                hashed = hasher.submit(digest.update, chunk)
                file.write(chunk)
                hashed.result()
        return digest.hexdigest()

    def require_finished(self, location: str, copy: Path) -> None:
        """Raise if a local file has grown since `copy` was made of it: it was still being written."""
        with suppress(OSError):  # it may have been moved away since
            if "://" not in location and (self._root / location).stat().st_size > copy.stat().st_size:
                raise _connection_lost(location, "the file was being written")

    def read_start(self, location: str, *, size: int, seconds: float) -> bytes:
        """At most the first `size` bytes, also from a server that ignores ranges."""
        start = b""
        with closing(self._chunks(location, seconds, size, whole=False)) as chunks:
            for chunk in chunks:
                if len(start := start + chunk) >= size:
                    break
        return start[:size]

    def _chunks(self, location: str, seconds: float, size: int, *, whole: bool) -> Generator[bytes]:
        """Stream the file. With `whole`, `size` is its limit; without, only the first `size` bytes are asked for."""
        read = _from_http if "://" in location else self._from_path
        if location.startswith("s3://"):
            read = self._from_s3
        deadline = time.monotonic() + seconds
        with closing(read(location, min(seconds, _SILENCE_SECONDS), size, whole)) as chunks:
            for chunk in chunks:
                if time.monotonic() > deadline:
                    raise FetchError(
                        message("intake.too_slow", location=hide_secrets(location), seconds=round(seconds))
                    )
                yield chunk

    def _from_path(self, location: str, timeout: float, size: int, whole: bool) -> Generator[bytes]:
        path = self._root / location
        try:
            if not path.is_file():
                raise FetchError(message("intake.no_file", location=location))
            before = path.stat()
            _check_size(location, before.st_size if whole else 0, size)
            with path.open("rb") as file:
                yield from iter(partial(file.read, min(size, _CHUNK_BYTES)), b"")
            if path.stat().st_mtime_ns != before.st_mtime_ns:
                raise _connection_lost(location, "the file was being written")
        except OSError as error:
            raise FetchError(message("intake.unreachable", location=location, reason=error.strerror)) from error

    def _from_s3(self, location: str, timeout: float, size: int, whole: bool) -> Generator[bytes]:
        bucket, key = split_s3(location)
        try:
            answer = self._s3.get_object(Bucket=bucket, Key=key, **({} if whole else {"Range": f"bytes=0-{size - 1}"}))
            with closing(answer["Body"]) as body:
                _check_size(location, answer["ContentLength"] if whole else 0, size)
                yield from body.iter_chunks(_CHUNK_BYTES)
        except self._s3.exceptions.ClientError as error:
            code = error.response["Error"]["Code"]
            raise FetchError(message("intake.refused", location=location, status=code)) from error
        except aws_errors() as error:
            raise _connection_lost(location, describe(error)) from error


def _from_http(location: str, timeout: float, size: int, whole: bool) -> Generator[bytes]:
    import httpx  # a tenth of a second that local files need not pay

    headers = {"User-Agent": "dqops", "Accept-Encoding": "gzip"}
    if not whole:
        headers |= {"Range": f"bytes=0-{size - 1}", "Accept-Encoding": "identity"}
    where = hide_secrets(location)
    try:
        with httpx.stream(
            "GET", location, headers=headers, timeout=timeout, follow_redirects=True, verify=_tls()
        ) as response:
            if response.status_code not in ((200, 203) if whole else (200, 203, 206)):
                raise FetchError(message("intake.refused", location=where, status=f"HTTP {response.status_code}"))
            _check_size(location, int(response.headers.get("Content-Length", 0)) if whole else 0, size)
            is_packed = response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip", "deflate")
            yield from _unpack(response.iter_raw(), whole) if is_packed else response.iter_bytes()
    except (zlib.error, EOFError) as error:
        raise _connection_lost(location, describe(error)) from None
    except (httpx.TimeoutException, httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError) as error:
        raise _connection_lost(location, _describe_safely(error)) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise FetchError(message("intake.unreachable", location=where, reason=_describe_safely(error))) from None


def _unpack(chunks: Iterable[bytes], whole: bool) -> Generator[bytes]:
    """Decompress a stream of one or more parts. httpx would take half a stream, or its first part, for all of it."""
    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
    for chunk in chunks:
        rest = chunk
        while rest:
            if stream.eof:
                stream = zlib.decompressobj(_GZIP_OR_ZLIB)
            yield stream.decompress(rest, _CHUNK_BYTES)
            rest = stream.unused_data if stream.eof else stream.unconsumed_tail
    yield stream.flush()
    if whole and not stream.eof:
        raise EOFError("the compressed stream ended early")


def _describe_safely(error: Exception) -> str:
    """Describe the error without the address or the server's answer that it quotes, which may hold a secret."""
    return re.split(r": (?:bytearray\()?b?['\"]", describe(error))[0]


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _check_size(location: str, size: int, limit: int) -> None:
    if size > limit:
        raise FetchError(message("intake.too_large", location=hide_secrets(location), limit=limit))


def _connection_lost(location: str, reason: str) -> FetchError:
    return FetchError(message("intake.connection_lost", location=hide_secrets(location), reason=reason), lost=True)
