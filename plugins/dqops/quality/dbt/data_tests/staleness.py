"""Find the files of a dbt project that changed after dbt wrote its manifest."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from dqops.quality.dbt.manifest import Manifest

PROJECT_FILE = "dbt_project.yml"
FOLDERS = {
    "model-paths": "models",
    "test-paths": "tests",
    "macro-paths": "macros",
    "snapshot-paths": "snapshots",
    "seed-paths": "seeds",
}
SUFFIXES = (".sql", ".yml", ".yaml")
COPY_SECONDS = 60  # a copy or a checkout writes its files in any order


def find_changed_files(manifest: Manifest) -> list[str] | None:
    """The files that were edited, added or deleted. None if the project is not in a folder above the manifest."""
    for root in Path(manifest.path).parents:
        with suppress(OSError, yaml.YAMLError):
            project = yaml.safe_load((root / PROJECT_FILE).read_bytes())
            if isinstance(project, dict) and project.get("name") == manifest.project:
                return sorted(set(_list_changed(manifest, root, project)))
    return None


def _list_changed(manifest: Manifest, root: Path, project: dict[str, Any]) -> Iterator[str]:
    folders = [root / folder for key, usual in FOLDERS.items() for folder in project.get(key) or [usual]]
    paths = [
        root / PROJECT_FILE,
        *(path for each in folders for path in each.rglob("[!.]*") if path.suffix in SUFFIXES),
    ]
    written = {path.relative_to(root).as_posix(): path.stat().st_mtime for path in paths if path.is_file()}
    nodes = [node for node in manifest.of_kind("model", "test") if node.package == manifest.project]
    yield from (node.file for node in nodes if node.file not in written and not (root / node.file).exists())
    checksums = {node.file: node.checksum for node in nodes if node.checksum}
    compiled_at = trusted_until = manifest.generated_at.timestamp()
    if min(written.values()) > compiled_at:  # every file is newer, so they were all copied here
        trusted_until = Path(manifest.path).stat().st_mtime + COPY_SECONDS
    for file, at in written.items():
        if at > compiled_at and (
            checksums[file] not in _hash(root / file) if file in checksums else at > trusted_until
        ):
            yield file


def _hash(path: Path) -> list[str]:
    """The file's checksums, as dbt would take them with or without regard to white space."""
    text = path.read_bytes()
    return [hashlib.sha256(each).hexdigest() for each in (text.strip(), b" ".join(text.split()))]
