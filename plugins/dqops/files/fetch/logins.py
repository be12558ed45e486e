"""Work out a request's login, and which addresses may be given it."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import quote

import httpx

from dqops.core.context import Login
from dqops.files.fetch.model import FetchError, Request
from dqops.files.fetch.secrets import hide_secrets
from dqops.messages import message

_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+:[\x20-\x7e\t]*", re.ASCII)


@dataclass(frozen=True)
class Credentials:
    home: httpx.URL
    headers: dict[str, str] = field(repr=False)

    def are_for(self, url: httpx.URL) -> bool:
        """Whether it has the scheme, host and port of `home`, or is the https form of its plain http."""
        is_upgrade = (self.home.scheme, url.scheme, url.port) == ("http", "https", None)
        return (url.host, url.port) == (self.home.host, self.home.port) and (
            url.scheme == self.home.scheme or is_upgrade
        )


def log_in(request: Request, login: Login | None) -> tuple[httpx.URL, Credentials]:
    """Return the address to ask, and its credentials. A catalogue's link gets nothing written into it."""
    declared = request.home or request.location
    home = httpx.URL(_fill_in(declared, login))
    headers = login_in_address(home)
    if login:
        _require_own_host(request, login, home)
        headers |= _headers_of(request, login, is_in_address="{password}" in declared)
    url = httpx.URL(request.location) if request.home else home
    return url, Credentials(home, headers)


def login_in_address(url: httpx.URL) -> dict[str, str]:
    return _basic(url.username, url.password) if url.userinfo else {}


def _fill_in(location: str, login: Login | None) -> str:
    if login is None:
        return location
    return location.replace("{login}", quote(login.user, safe="")).replace("{password}", quote(login.password, safe=""))


def _headers_of(request: Request, login: Login, *, is_in_address: bool) -> dict[str, str]:
    headers = {}
    if login.user and not is_in_address:
        headers = _basic(login.user, login.password)
    elif login.password and not is_in_address:
        headers = {"authorization": f"{request.token_prefix}{login.password.strip()}"}
    headers |= {name.lower(): value.strip() for name, value in login.headers.items()}
    if not all(_HEADER.fullmatch(f"{name}:{value}") for name, value in headers.items()):
        raise FetchError(message("portals.bad_header", conn_id=request.connection))
    return headers


def _require_own_host(request: Request, login: Login, home: httpx.URL) -> None:
    """A connection that names a host is for that host alone, and one that names https is never sent in the clear."""
    own = httpx.URL(login.host if "://" in login.host else f"//{login.host}")
    if login.host and (own.host != home.host or (own.scheme, home.scheme) == ("https", "http")):
        location = hide_secrets(request.home or request.location)
        raise FetchError(message("portals.other_host", conn_id=request.connection, location=location))


def _basic(user: str, password: str) -> dict[str, str]:
    return {"authorization": f"Basic {b64encode(f'{user}:{password}'.encode()).decode()}"}
