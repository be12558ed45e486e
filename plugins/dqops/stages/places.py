"""Find where to edit for a finding: the file, the line, and the SQL that it is about.

Places are looked up when they are shown, and never stored, because lines move as a file is edited.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dqops.core.context import Context
from dqops.core.database import scalar
from dqops.core.queries import queries
from dqops.core.resources import SEPARATOR, kind_of, matches, name_of
from dqops.settings.yaml_file import FileError, Place, YamlFile, yaml_files

SQL = queries("stages/places")

KEYS_OF_A_MART = {
    "audit.column_missing": ["canonical_columns"],
    "audit.column_type": ["canonical_columns"],
    "audit.column_undeclared": ["canonical_columns"],
    "marts.duplicate_key": ["refresh", "unique_index"],
    "marts.index_columns_missing": ["refresh", "unique_index"],
}
"""The findings that are about another key of the mart's file than its `sql`."""


@dataclass(frozen=True)
class EditPlace:
    file: str
    """From the project's folder, or from dbt's."""
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class Listing:
    lines: Sequence[str]
    first_line: int | None = None
    """The number of its first line in the finding's file, if it stands there."""


class Places:
    """The places of some findings. Each file of the project is read once, and only if it is needed."""

    def __init__(self, ctx: Context, finding_ids: Sequence[int]) -> None:
        self._ctx = ctx
        self._paths: dict[str, list[Path]] = {}
        self._files: dict[tuple[str, str | None], list[YamlFile]] = {}
        with ctx.warehouse.read() as tx:
            self._findings = {row.id: row for row in tx.execute(SQL["findings"], {"ids": list(finding_ids)})}

    def find(self, finding_id: int) -> EditPlace | None:
        """None if no file has a part in it, as for a table that another tool builds."""
        finding = self._findings[finding_id]
        if problems := finding.params.get("problems") or finding.params.get("problem"):
            first = str(problems if isinstance(problems, str) else problems[0]).removeprefix(f"{self._ctx.root}/")
            if named := re.match(r"(.+?\.ya?ml)(?::(\d+))?: ", first):
                return EditPlace(named[1], int(named[2]) if named[2] else None)
        for file, line in self._list_candidates(finding):
            return EditPlace(file.path.relative_to(self._ctx.root).as_posix(), line)
        dbt_file = (finding.code.startswith("dbt.") and finding.params.get("file")) or finding.dbt_file
        return EditPlace(dbt_file) if dbt_file else None

    def find_sql(self, finding_id: int) -> Listing | None:
        """The query that builds the resource or, for a contract's check, the one that gives its failing rows."""
        finding = self._findings[finding_id]
        kind, name = kind_of(finding.resource_id), name_of(finding.resource_id)
        if kind in ("mart", "migration"):
            key = "sql" if kind == "mart" else "source"
            for file in self._read(f"{kind}s", name):
                return Listing(str(file.data.get(key, "")).splitlines(), file.first_line_of_text([key]))
        if kind in ("watch", "contract"):
            about = {"resource": finding.resource_id, "check": finding.params.get("check")}
            with self._ctx.warehouse.read() as tx:
                if text := scalar(tx, SQL["relation_sql" if kind == "watch" else "check_sql"], about):
                    return Listing(text.strip("\n").splitlines())
        return None

    def _list_candidates(self, finding: Any) -> Iterator[tuple[YamlFile, int]]:
        name = name_of(finding.resource_id)
        match kind_of(finding.resource_id):
            case "mart":
                yield from ((file, _find_in_mart(file, finding)) for file in self._read("marts", name))
            case "migration":
                yield from ((file, file.line(["transform"])) for file in self._read("migrations", name))
            case "contract":
                contract, _, table = name.partition(SEPARATOR)
                for file in self._read("contracts"):
                    if str(file.data.get("id")) == contract:
                        yield file, _find_in_contract(file, table, str(finding.params.get("check", "")))
            case "watch" | "dbt" | "alerts" | "stage" | "signature":
                if place := _find_setting(finding):
                    with suppress(FileError):
                        file = YamlFile.read(self._ctx.root / "dqops.yaml")
                        yield file, file.line(place)
            case _:
                yield from self._find_source(finding.resource_id)

    def _find_source(self, resource: str) -> Iterator[tuple[YamlFile, int]]:
        """Yield the entries that declare a source, or the catalogue or bundle that it comes from. Closest first."""
        candidates = [resource] if resource in self._entries else self._entries
        fitting = [each for each in candidates if matches(each, resource) or matches(f"{each}/*", resource)]
        for pattern in sorted(fitting, key=len, reverse=True):
            file, index = self._entries[pattern]
            yield file, file.line(["resources", index])

    @cached_property
    def _entries(self) -> dict[str, tuple[YamlFile, int]]:
        files = self._read("sources")
        return {
            str(entry.get("id")): (file, n) for file in files for n, entry in _list_mappings(file.data, "resources")
        }

    def _read(self, folder: str, name: str | None = None) -> list[YamlFile]:
        """Read a folder's valid files, or only those of this name."""
        if folder not in self._paths:
            self._paths[folder] = yaml_files(self._ctx.root / folder)
        if (folder, name) not in self._files:
            self._files[folder, name] = _read_valid([path for path in self._paths[folder] if name in (None, path.stem)])
        return self._files[folder, name]


def find_places(ctx: Context, finding_ids: Sequence[int]) -> dict[int, EditPlace | None]:
    places = Places(ctx, finding_ids)
    return {finding_id: places.find(finding_id) for finding_id in finding_ids}


def _read_valid(paths: Sequence[Path]) -> list[YamlFile]:
    files = []
    for path in paths:
        with suppress(FileError):  # it has a finding of its own
            files.append(YamlFile.read(path))
    return [file for file in files if isinstance(file.data, dict)]


def _list_mappings(parent: dict[str, Any], key: str) -> list[tuple[int, dict[str, Any]]]:
    items = parent.get(key)
    return [(n, item) for n, item in enumerate(items) if isinstance(item, dict)] if isinstance(items, list) else []


def _find_setting(finding: Any) -> Place:
    if finding.code == "audit.schema_missing":
        return ["watch"]
    if finding.code == "alerts.undelivered":
        return ["alerts", "channels", finding.finding_key]
    return ["dbt"] if finding.detector == "dbt_artifacts" else []


def _find_in_mart(file: YamlFile, finding: Any) -> int:
    params = finding.params
    if finding.detector in ("min_rows", "not_null", "business_key"):
        return file.line(["expectations", finding.detector])
    if keys := KEYS_OF_A_MART.get(finding.code):
        declared = [n for n, each in _list_mappings(file.data, keys[0]) if each.get("name") == params.get("column")]
        return file.line([*keys, *declared[:1]])
    lines = list(enumerate(str(file.data.get("sql", "")).splitlines()))
    names = [str(params[key]) for key in ("left", "right", "column", "argument", "upstream") if key in params]
    if finding.code == "audit.amount_filter":
        lines = [(n, line) for n, line in lines if re.search(r"[<>=]|\bbetween\b", line, re.IGNORECASE)]
    if finding.detector == "mart_source_coverage":
        names, lines = [], [(n, line) for n, line in lines if "live_tables" in line]
    patterns = [re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE) for name in names]
    mentions = {n: sum(bool(pattern.search(line)) for pattern in patterns) for n, line in lines}
    first = file.first_line_of_text(["sql"])
    return first + max(mentions, key=mentions.__getitem__, default=0) if first else file.line(["sql"])


def _find_in_contract(file: YamlFile, table: str, check: str) -> int:
    """Find the rule with the check's id, or else the column that the check is named after, or else the object."""
    for index, element in _list_mappings(file.data, "schema"):
        if element.get("name") == table:
            found: Place = ["schema", index]
            owners = [(found, element)]
            for n, column in _list_mappings(element, "properties"):
                owners.append((["schema", index, "properties", n], column))
                if check.startswith(f"{table}.{column.get('name')}."):
                    found = owners[-1][0]
            for place, owner in owners:
                for n, rule in _list_mappings(owner, "quality"):
                    if check in (rule.get("id"), rule.get("name")):
                        return file.line([*place, "quality", n])
            return file.line(found)
    return file.line(["id"])
