"""Get a file over HTTP: follow its redirects, retry what the server cannot give yet, and unpack the answer."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime

import httpx

from dqops.core.context import Login
from dqops.files.fetch.conditions import conditional_headers, is_another_file, parse_date, read_validators
from dqops.files.fetch.hosts import Host, time_after
from dqops.files.fetch.logins import log_in, login_in_address
from dqops.files.fetch.model import Body, FetchError, Request, Validators, connection_lost
from dqops.files.fetch.network import Network
from dqops.files.fetch.secrets import hide_secrets
from dqops.messages import message
from dqops.messages.errors import describe
from dqops.settings.intake import Intake

MAX_REDIRECTS = 20
FIRST_BACKOFF_SECONDS = 0.5
SILENT_HOST_SECONDS = 300
"""How long a host is left alone once it is down and does not even refuse connections."""
_CHUNK_BYTES = 2**20
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class Web:
    def __init__(self, settings: Intake) -> None:
        self._settings = settings
        self._network = Network()
        self._hosts: dict[bytes, Host] = {}

    def close(self) -> None:
        self._network.close()

    @contextmanager
    def open(
        self, request: Request, login: Login | None, timeout: float, first_bytes: int | None, known: Validators
    ) -> Iterator[Body | None]:
        """Give the file, or None if it is the `known` one. With `first_bytes` it is a probe, which never waits."""
        headers = {"user-agent": "dqops", "accept": "*/*", "accept-encoding": "gzip"}
        if first_bytes:
            headers |= {"range": f"bytes=0-{first_bytes - 1}", "accept-encoding": "identity"}
        with _as_fetch_error(request.location), ExitStack() as stack:
            response = self._follow(stack, request, login, headers, timeout, known)
            if response.status_code == httpx.codes.NOT_MODIFIED and _is_conditional(response.request):
                if not is_another_file(known, response):
                    response.read()  # there is no body, but this keeps the connection for the next request
                    yield None
                    return
                stack.close()
                response = self._follow(stack, request, login, headers, timeout, {})
            if response.status_code not in ((200, 203, 206) if first_bytes else (200, 203)):
                raise _describe_refusal(response, request.location)
            is_packed = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
            chunks = _unpack(response.iter_raw(), whole=not first_bytes) if is_packed else response.iter_bytes()
            size = int(response.headers.get("content-length", 0))
            yield Body(chunks, size, read_validators(response), response.charset_encoding)

    def _follow(
        self,
        stack: ExitStack,
        request: Request,
        login: Login | None,
        headers: Mapping[str, str],
        timeout: float,
        known: Validators,
    ) -> httpx.Response:
        """Follow redirects. The login, and the cookies that it earned, end at the first one that leaves its host."""
        url, credentials = log_in(request, login)
        cookies, is_home = httpx.Cookies(), bool(credentials.headers)
        for _ in range(MAX_REDIRECTS):
            if url.scheme not in ("http", "https") or not url.host:
                raise FetchError(message("portals.not_http", location=hide_secrets(request.location)))
            if is_home and not credentials.are_for(url):
                cookies, is_home = httpx.Cookies(), False
            sent = {**headers, **conditional_headers(known, url)}
            sent |= credentials.headers if is_home else login_in_address(url)
            timeouts = {"timeout": httpx.Timeout(timeout).as_dict()}
            question = httpx.Request("GET", url, headers=sent, cookies=cookies or None, extensions=timeouts)
            if "range" in headers:
                response = stack.enter_context(closing(self._network.send(question, request.private_addresses)))
            else:
                response = self._ask_patiently(stack, question, request)
            if not response.has_redirect_location:
                return response
            stack.close()
            cookies.extract_cookies(response)
            url = url.copy_with(userinfo=b"").join(response.headers["location"])
        raise httpx.TooManyRedirects("it redirects without end")

    def _ask_patiently(self, stack: ExitStack, question: httpx.Request, request: Request) -> httpx.Response:
        """Ask in our turn, and again after a 429 or 5xx. The turn lasts until `stack` is closed."""
        host, retries = self._host(question.url), 0
        while True:
            stack.enter_context(host.turn())
            try:
                response = stack.enter_context(closing(self._network.send(question, request.private_addresses)))
            except httpx.ConnectTimeout:
                host.count(failed=True)
                host.pause(SILENT_HOST_SECONDS if host.is_down else 0)
                raise
            is_busy = response.status_code == httpx.codes.TOO_MANY_REQUESTS
            if not (is_busy or response.is_server_error):
                host.count(failed=False)
                return response
            asked_for, backoff = _retry_after(response), FIRST_BACKOFF_SECONDS * 2**retries
            host.pause(asked_for or (backoff if is_busy else 0))
            if retries >= self._settings.retries or host.is_down or asked_for > self._settings.max_retry_after_seconds:
                host.count(failed=True)
                return response
            stack.close()
            host.sleep(0 if asked_for else backoff)
            retries += 1

    def _host(self, url: httpx.URL) -> Host:
        return self._hosts.get(url.netloc) or self._hosts.setdefault(url.netloc, Host(url.host, self._settings))


def _describe_refusal(response: httpx.Response, location: str) -> FetchError:
    answer = {"location": hide_secrets(location), "status": f"HTTP {response.status_code}"}
    if response.status_code != httpx.codes.TOO_MANY_REQUESTS and not response.is_server_error:
        return FetchError(message("intake.refused", **answer))
    if seconds := _retry_after(response):
        return FetchError(message("portals.asked_to_wait", **answer, until=time_after(seconds)), lost=True)
    return FetchError(message("portals.busy", **answer), lost=True)


def _is_conditional(question: httpx.Request) -> bool:
    return "if-none-match" in question.headers or "if-modified-since" in question.headers


def _retry_after(response: httpx.Response) -> float:
    """Return the seconds that the server asks us to wait, or 0. It gives a number, or a date by its own clock."""
    value = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value):
        return float(value)
    until, now = parse_date(value), parse_date(response.headers.get("date")) or datetime.now(UTC)
    return max((until - now).total_seconds(), 0) if until else 0


@contextmanager
def _as_fetch_error(location: str) -> Iterator[None]:
    try:
        yield
    except (zlib.error, EOFError) as error:
        raise connection_lost(location, describe(error)) from None
    except (httpx.TimeoutException, httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError) as error:
        raise connection_lost(location, _describe_safely(error)) from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        reason = _describe_safely(error)
        raise FetchError(message("intake.unreachable", location=hide_secrets(location), reason=reason)) from None


def _unpack(chunks: Iterable[bytes], *, whole: bool) -> Iterator[bytes]:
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
