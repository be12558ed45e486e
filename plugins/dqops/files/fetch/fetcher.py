"""The `Fetcher`, which picks the way to a file and holds it to the limits."""

import hashlib
import os
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from dqops.core.context import Context, Login
from dqops.files.fetch.model import Body, FetchError, Request, Validators, connection_lost
from dqops.files.fetch.secrets import hide_secrets
from dqops.files.storage import aws_errors, split_s3
from dqops.messages import message
from dqops.messages.errors import DqopsError, describe

if TYPE_CHECKING:
    from dqops.files.fetch.web import Web

_CHUNK_BYTES = 2**20
_SILENCE_SECONDS = 60.0
_CLOCK_TICK_SECONDS = 2  # of the coarsest file systems: within it, a second write would leave a file's times alike


@dataclass(frozen=True)
class Fetched:
    digest: str
    """The SHA-256 of exactly what was written."""
    validators: Validators
    charset: str | None
    """The encoding that the server named."""


class Fetcher:
    """Downloads files, from any number of threads. Close it afterwards.

    It is told its `requests` at the start, because connections cannot be looked up from threads.
    """

    def __init__(self, ctx: Context, requests: Iterable[Request]) -> None:
        requests = list(requests)
        self._root = ctx.root
        self._settings = ctx.settings.intake
        needs_s3 = any(each.location.startswith("s3://") and each.private_addresses is None for each in requests)
        self._s3 = ctx.clients.aws("s3") if needs_s3 else None
        self._logins = {name: _look_up(ctx, name) for name in {each.connection for each in requests} if name}
        self._web: Web | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        if self._web:
            self._web.close()

    def download(self, request: Request, destination: Path) -> Fetched:
        fetched = self.download_if_changed(request, destination, {})
        assert fetched  # no file is the same as none
        return fetched

    def download_if_changed(self, request: Request, destination: Path, known: Validators) -> Fetched | None:
        """Write the file to `destination`, unless its source says that it is still the one that `known` came with."""
        limit, seconds = self._settings.max_file_mb * 2**20, self._settings.download_minutes * 60
        with self._open(request, seconds, None, known) as body:
            if body is None:
                return None
            _check_size(request, body.size, limit)
            digest = hashlib.sha256()
            with destination.open("wb") as file, ThreadPoolExecutor(1) as hasher:
                for chunk in _within(seconds, request, body):
                    _check_size(request, file.tell() + len(chunk), limit)
                    hashed = hasher.submit(digest.update, chunk)
                    file.write(chunk)
                    hashed.result()
        return Fetched(digest.hexdigest(), body.validators, body.charset)

    def require_finished(self, location: str, copy: Path) -> None:
        """Raise if a local file has grown since `copy` was made of it: it was still being written."""
        with suppress(OSError):  # it may have been moved away since
            if "://" not in location and (self._root / location).stat().st_size > copy.stat().st_size:
                raise connection_lost(location, "the file was being written")

    def read_start(self, request: Request, *, size: int, seconds: float) -> bytes:
        """At most the first `size` bytes, also from a server that ignores ranges."""
        start = b""
        with self._open(request, seconds, size, {}) as body:
            for chunk in _within(seconds, request, body) if body else ():
                if len(start := start + chunk) >= size:
                    break
        return start[:size]

    def _open(
        self, request: Request, seconds: float, first_bytes: int | None, known: Validators
    ) -> AbstractContextManager[Body | None]:
        is_declared = request.private_addresses is None  # a catalogue's link goes to the web or nowhere
        if is_declared and "://" not in request.location:
            return self._open_path(request.location, first_bytes, known)
        if is_declared and request.location.startswith("s3://"):
            return self._open_s3(request.location, first_bytes, known)
        from dqops.files.fetch.web import Web  # httpx takes a tenth of a second that local files need not pay

        login = self._logins[request.connection] if request.connection else None
        if isinstance(login, DqopsError):
            raise FetchError(login.message)
        with self._lock:
            self._web = self._web or Web(self._settings)
        return self._web.open(request, login, min(seconds, _SILENCE_SECONDS), first_bytes, known)

    @contextmanager
    def _open_path(self, location: str, first_bytes: int | None, known: Validators) -> Iterator[Body | None]:
        path = self._root / location
        with _as_unreachable(location):
            if not path.is_file():
                raise FetchError(message("intake.no_file", location=location))
            before = path.stat()
        # Unlike the time of modification, that of change cannot be set back by whoever copies the file.
        validators = {"stat": f"{before.st_ino}-{before.st_size}-{before.st_mtime_ns}-{before.st_ctime_ns}"}
        is_settled = time.time() - before.st_ctime > _CLOCK_TICK_SECONDS
        chunks = _read_file(path, location, before, first_bytes or _CHUNK_BYTES)
        yield None if validators == known else Body(chunks, before.st_size, validators if is_settled else {})

    @contextmanager
    def _open_s3(self, location: str, first_bytes: int | None, known: Validators) -> Iterator[Body | None]:
        bucket, key = split_s3(location)
        options = {"Range": f"bytes=0-{first_bytes - 1}"} if first_bytes else {}
        options |= {"IfNoneMatch": known["etag"]} if "etag" in known else {}
        assert self._s3, "the request was not announced"
        try:
            answer = self._s3.get_object(Bucket=bucket, Key=key, **options)
            with closing(answer["Body"]) as body:
                validators = {"etag": answer["ETag"]} if "ETag" in answer else {}
                yield Body(body.iter_chunks(_CHUNK_BYTES), answer["ContentLength"], validators)
        except self._s3.exceptions.ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] != HTTPStatus.NOT_MODIFIED:
                code = error.response["Error"]["Code"]
                raise FetchError(message("intake.refused", location=location, status=code)) from error
            yield None
        except aws_errors() as error:
            raise connection_lost(location, describe(error)) from error


def _look_up(ctx: Context, connection: str) -> Login | DqopsError:
    """Return the login or its error, which then fails only the sources that need it."""
    try:
        return ctx.clients.login(connection)
    except DqopsError as error:
        return error


def _read_file(path: Path, location: str, before: os.stat_result, chunk_bytes: int) -> Iterator[bytes]:
    with _as_unreachable(location):
        with path.open("rb") as file:
            yield from iter(partial(file.read, chunk_bytes), b"")
        if path.stat().st_mtime_ns != before.st_mtime_ns:
            raise connection_lost(location, "the file was being written")


@contextmanager
def _as_unreachable(location: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FetchError(message("intake.unreachable", location=location, reason=error.strerror)) from error


def _within(seconds: float, request: Request, body: Body) -> Iterator[bytes]:
    deadline = time.monotonic() + seconds
    for chunk in body.chunks:
        if time.monotonic() > deadline:
            location = hide_secrets(request.location)
            raise FetchError(message("intake.too_slow", location=location, seconds=round(seconds)))
        yield chunk


def _check_size(request: Request, size: int, limit: int) -> None:
    if size > limit:
        raise FetchError(message("intake.too_large", location=hide_secrets(request.location), limit=limit))
