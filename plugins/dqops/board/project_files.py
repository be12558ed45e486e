"""A cache of the project's contracts and marts, because parsing them takes too long to do for every page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from dqops.core.context import Context
from dqops.marts.definition import MartFiles, load_marts
from dqops.quality.contracts.files import Files, contract_files, project_contracts
from dqops.settings.yaml_file import yaml_files

T = TypeVar("T")

_last_read: dict[str, tuple[object, Any]] = {}


def read_cached(ctx: Context, folder: str, read: Callable[[Context], T]) -> T:
    """Return `read(ctx)`, calling it again only if the folder's files or the contract settings have changed."""
    stamp = ctx.settings.contracts, [(path, _changed_at(path)) for path in yaml_files(ctx.root / folder)]
    if folder not in _last_read or _last_read[folder][0] != stamp:
        _last_read[folder] = stamp, read(ctx)
    result: T = _last_read[folder][1]
    return result


def read_mart_files(ctx: Context) -> MartFiles:
    return read_cached(ctx, "marts", lambda ctx: load_marts(ctx.root))


def read_contracts(ctx: Context) -> Files:
    return project_contracts(ctx, read_cached(ctx, "contracts", contract_files))


def _changed_at(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:  # a link that leads nowhere, which `read` reports
        return None
