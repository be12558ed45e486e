"""Open connections, through the machine's proxy if it has one, and keep a catalogue's links off private addresses."""

import socket
import ssl
import threading
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpcore
import httpx

from dqops.files.fetch.model import FetchError
from dqops.messages import message

_WRAPS_IPV4 = (IPv6Network("::ffff:0:0/96"), IPv6Network("64:ff9b::/96"), IPv6Network("::/96"))
_IDLE_CONNECTIONS = 20


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.is_site_local:
            return False
        ip = IPv4Address(ip.packed[-4:]) if any(ip in network for network in _WRAPS_IPV4) else ip.sixtofour or ip
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def own_private_addresses(location: str) -> list[str]:
    """Return a catalogue's addresses if they are all private. A public one cannot claim a private address too."""
    with suppress(httpx.InvalidURL, httpx.ConnectError):  # the request that follows reports it
        addresses = _resolve(httpx.URL(location).raw_host.decode())
        return [] if any(map(is_public, addresses)) else addresses
    return []


class Network:
    """Sends single requests. Unlike httpx's client, it logs no address and shares no cookie."""

    def __init__(self) -> None:
        self._proxies = getproxies()
        self._transports: dict[object, httpx.HTTPTransport] = {}
        self._lock = threading.Lock()

    def send(self, request: httpx.Request, private_addresses: Collection[str] | None) -> httpx.Response:
        proxy = self._proxy_for(request.url)
        allowed = None if private_addresses is None else frozenset(private_addresses)
        if proxy and allowed is not None:  # the proxy makes the connection, so the name is all that can be checked
            _allowed_addresses(request.url.raw_host.decode(), allowed)
        with self._lock:
            if (proxy, allowed) not in self._transports:
                self._transports[proxy, allowed] = _Transport(proxy, allowed)
        response = self._transports[proxy, allowed].handle_request(request)
        response.request = request
        return response

    def close(self) -> None:
        for transport in list(self._transports.values()):
            transport.close()

    def _proxy_for(self, url: httpx.URL) -> str | None:
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        if not proxy or proxy_bypass(url.netloc.decode()):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"


class _Transport(httpx.HTTPTransport):
    def __init__(self, proxy: str | None, allowed: Collection[str] | None) -> None:
        super().__init__(verify=_tls(), proxy=proxy)
        if allowed is not None and not proxy:  # httpx has no option for the backend
            self._pool = httpcore.ConnectionPool(
                _tls(),
                max_connections=None,
                max_keepalive_connections=_IDLE_CONNECTIONS,
                keepalive_expiry=httpx.Limits().keepalive_expiry,
                network_backend=_GuardedBackend(allowed),
            )


class _GuardedBackend(httpcore.SyncBackend):
    """Connects to the very address that it has checked, so a name cannot resolve to another in between."""

    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = allowed

    def connect_tcp(self, host: str, *arguments: Any, **options: Any) -> httpcore.NetworkStream:
        *others, last = _allowed_addresses(host, self._allowed)
        for address in others:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return super().connect_tcp(address, *arguments, **options)
        return super().connect_tcp(last, *arguments, **options)


def _allowed_addresses(host: str, private: Collection[str]) -> list[str]:
    addresses = [address for address in _resolve(host) if address in private or is_public(address)]
    if not addresses:
        raise FetchError(message("portals.private_address", host=host))
    return addresses


def _resolve(host: str) -> list[str]:
    try:
        return list(dict.fromkeys(str(found[4][0]) for found in socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)))
    except (OSError, UnicodeError) as error:
        raise httpx.ConnectError(str(error)) from None


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
