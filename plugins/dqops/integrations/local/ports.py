"""Loopback ports."""

import socket


def free_port(preferred: int = 0) -> int:
    """The preferred port if nothing listens on it, and any free one otherwise."""
    try:
        with socket.create_server(("127.0.0.1", preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return free_port()
