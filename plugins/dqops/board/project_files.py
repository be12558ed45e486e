"""The project's contracts, read again only when a file has changed: a large one takes longer than a page may."""

from collections.abc import Callable
from typing import Any, TypeVar

from dqops.core.context import Context
from dqops.settings.yaml_file import yaml_files

T = TypeVar("T")

_last_read: dict[str, tuple[object, Any]] = {}


def cached(ctx: Context, folder: str, read: Callable[[Context], T]) -> T:
    """What `read` makes of a folder of the project."""
    stamp = ctx.settings.contracts, [(path, path.stat().st_mtime_ns) for path in yaml_files(ctx.root / folder)]
    if folder not in _last_read or _last_read[folder][0] != stamp:
        _last_read[folder] = stamp, read(ctx)
    found: T = _last_read[folder][1]
    return found
