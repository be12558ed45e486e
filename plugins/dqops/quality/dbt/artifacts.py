"""Read the JSON files that dbt leaves in its target folder, and refuse those that cannot be trusted."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from dqops.core.context import Context
from dqops.files.storage import Store, open_store
from dqops.messages.errors import failure

Parsed = TypeVar("Parsed")
Json = dict[str, Any]
PAUSES = (0.2, 1.0)  # seconds: dbt writes its files in place, so one that is cut short may be whole a moment later


@dataclass(frozen=True)
class Artifact:
    file: str
    schema: str
    versions: range
    """Those of its published schema that dbt 1.6 and later write."""
    command: str
    """What writes it."""


MANIFEST = Artifact("manifest.json", "manifest", range(10, 13), "dbt compile")
RUN_RESULTS = Artifact("run_results.json", "run-results", range(4, 7), "dbt build")
SOURCES = Artifact("sources.json", "sources", range(3, 4), "dbt source freshness")


def open_target(ctx: Context) -> Store:
    if ctx.settings.dbt is None:
        raise failure("dbt.not_set")
    return open_store(ctx, ctx.settings.dbt.target)


def read_artifact(target: Store, artifact: Artifact, parse: Callable[[Json], Parsed]) -> Parsed | None:
    """Parse the artifact, or return None if it is not there."""
    if not target.has(artifact.file):
        return None
    names = {"path": target.address(artifact.file), "command": artifact.command}
    try:
        document = _load_whole(target, artifact.file)
    except (ValueError, RecursionError):
        raise failure("dbt.cut_short", **names) from None
    try:
        version = _read_version(document, artifact)
        if version not in artifact.versions:
            code = "dbt.too_old" if version < artifact.versions[0] else "dbt.too_new"
            raise failure(code, version=version, first=artifact.versions[0], last=artifact.versions[-1], **names)
        return parse(document)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise failure("dbt.malformed", **names) from None


def parse_time(text: str) -> datetime:
    """Read one of dbt's times, which are in UTC whether or not they say so."""
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _read_version(document: Json, artifact: Artifact) -> int:
    return int(re.findall(rf"/{artifact.schema}/v(\d+)", document["metadata"]["dbt_schema_version"])[0])


def _load_whole(target: Store, file: str) -> Any:
    for pause in PAUSES:
        try:
            return _load(target, file)
        except ValueError:
            time.sleep(pause)
    return _load(target, file)


def _load(target: Store, file: str) -> Any:
    with TemporaryDirectory() as folder:
        target.get(file, Path(folder, file))
        return json.loads(Path(folder, file).read_bytes())
