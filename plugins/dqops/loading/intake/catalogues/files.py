"""List the files that fit a pattern, in a folder or under an S3 prefix. `*` stays within a name; `**/` is any depth."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from dqops.core.context import Context
from dqops.files.storage import aws_errors, split_s3
from dqops.loading.intake.catalogues.entry import WILDCARD, Entry, Listed
from dqops.loading.registry.register import IDENTITY
from dqops.messages.errors import describe, failure

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
_UNFINISHED = re.compile(r"(^|/)(\.|~\$)|\.(part|partial|tmp|crdownload)$")  # hidden, Office's locks, being copied


def list_files(ctx: Context, entry: Entry) -> list[Listed]:
    """A file's name is what the wildcards stand for: `sales_*.csv` names `sales_2024.csv` `2024`."""
    before, after = entry.location.partition(WILDCARD)[0], entry.location.rpartition(WILDCARD)[2]
    folder = before[: before.rfind("/") + 1]
    pattern = entry.location.removeprefix(folder)
    regex = "".join(_WILDCARDS.get(part) or re.escape(part) for part in re.split(r"(\*\*/|\*\*?)", pattern))
    fits, fits_exactly = re.compile(regex, re.IGNORECASE), re.compile(regex)
    ends = re.compile(f"^{re.escape(before.removeprefix(folder))}|{re.escape(after)}$", re.IGNORECASE)
    if folder.startswith("s3://"):
        paths = _list_bucket(ctx, folder, before.removeprefix(folder))
    else:
        paths = _list_folder(ctx.root / folder, None if "**" in pattern else pattern.count("/"))
    listed: dict[str, Listed] = {}
    for path in sorted(paths, key=lambda path: (not fits_exactly.fullmatch(path), path)):
        if fits.fullmatch(path) and not _UNFINISHED.search(path):
            name = ends.sub("", path)
            if not name or name in listed:  # as `a.CSV` is beside `a.csv`
                name = path
            if not (name.isprintable() and IDENTITY.fullmatch(entry.id_for(name))):
                raise failure("portals.bad_name", file=ascii(path))
            listed[name] = Listed(entry.id_for(name), name, f"{folder}{path}")
    return list(listed.values())


def _list_folder(folder: Path, depth: int | None) -> Iterator[str]:
    """Unlike `glob`, this fails on a folder that it cannot read, whose files would otherwise seem to have vanished."""
    try:
        with os.scandir(folder) as found:
            children = [child for child in found if not child.name.startswith(".")]
    except OSError as error:
        raise failure("intake.unreachable", location=str(folder), reason=error.strerror) from error
    for child in children:
        if child.is_file():
            yield child.name
        elif depth != 0 and child.is_dir(follow_symlinks=depth is not None):  # a link could lead in a circle
            yield from (f"{child.name}/{path}" for path in _list_folder(Path(child), depth and depth - 1))


def _list_bucket(ctx: Context, folder: str, start: str) -> Iterator[str]:
    bucket, prefix = split_s3(folder)
    try:
        pages = ctx.clients.aws("s3").get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix + start)
        keys = [each["Key"] for page in pages for each in page.get("Contents", ())]
    except aws_errors() as error:
        raise failure("intake.unreachable", location=folder, reason=describe(error)) from error
    return (key.removeprefix(prefix) for key in keys if not key.endswith("/"))
