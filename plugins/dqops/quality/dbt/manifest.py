"""dbt's manifest as small frozen values: its models, sources, tests and exposures."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from dqops.core.context import Context
from dqops.messages.errors import failure
from dqops.quality.dbt.artifacts import MANIFEST, Json, open_target, parse_time, read_artifact
from dqops.sql.names import Relation

STORED_KINDS = ("model", "snapshot", "seed", "source")


@dataclass(frozen=True)
class Column:
    name: str
    description: str
    tags: tuple[str, ...]
    meta: Mapping[str, Any] = field(hash=False)


@dataclass(frozen=True)
class Node:
    unique_id: str
    kind: str
    """dbt's `resource_type`: `model`, `snapshot`, `seed`, `source`, `test`, `unit_test`, `exposure`, `operation`..."""
    name: str
    """As `--select` takes it, less the method: `orders`, or `webshop.orders` for a source."""
    package: str
    file: str
    """From the folder of its package."""
    parents: tuple[str, ...]
    description: str
    tags: tuple[str, ...]
    owner: str | None
    config: Mapping[str, Any] = field(hash=False)
    database: str | None
    relation: Relation | None
    """None for an ephemeral model, a test and an exposure."""
    materialized: str | None
    raw_code: str
    compiled_code: str | None
    """None unless the last dbt command compiled this node. A Python model has none."""
    checksum: str | None
    """Of its file. A source, an exposure and a generic test have none."""
    macros: tuple[str, ...]
    columns: tuple[Column, ...]
    """Only those that the project documents."""

    loaded_at_field: str | None
    """Of a source: a column, or any SQL expression."""
    url: str | None
    """Of an exposure."""
    label: str | None
    test_metadata: Mapping[str, Any] | None = field(hash=False)
    """Of a generic test: its `name`, `namespace` and `kwargs`."""
    column_name: str | None
    attached_node: str | None
    """The model that a generic test is declared on. dbt gives none for a source's."""
    has_freshness: bool = False
    """Whether `dbt source freshness` checks this source."""
    meta: Mapping[str, Any] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Macro:
    name: str
    package: str
    file: str
    sql: str
    macros: tuple[str, ...]


@dataclass(frozen=True)
class Manifest:
    path: str
    project: str
    dbt_version: str
    adapter: str
    invocation_id: str | None
    generated_at: datetime
    nodes: Mapping[str, Node]
    """Every enabled node by its unique id, with the sources, the unit tests and the exposures."""
    macros: Mapping[str, Macro]

    def of_kind(self, *kinds: str) -> list[Node]:
        return [node for node in self.nodes.values() if node.kind in kinds]


def find_tested_node(manifest: Manifest, test: Node) -> Node:
    """The node that a test is declared on, or else the most downstream one that it reads, or else the test itself."""
    declared = str((test.test_metadata or {}).get("kwargs", {}).get("model"))
    source = ".".join(re.findall(r"""['"](.*?)['"]""", declared.partition("source(")[2]))
    parents = [manifest.nodes[each] for each in (test.attached_node or "", *test.parents) if each in manifest.nodes]
    if not test.attached_node and len(parents) > 1 and not source:
        return max(parents, key=lambda each: len(_list_upstream(manifest, each)))
    return next((each for each in parents if (each.kind, each.name) == ("source", source)), (*parents, test)[0])


def _list_upstream(manifest: Manifest, node: Node) -> set[str]:
    found, pending = set[str](), set(node.parents)
    while pending:
        found |= pending
        known = [manifest.nodes[each] for each in pending if each in manifest.nodes]
        pending = {parent for each in known for parent in each.parents} - found
    return found


def read_manifest(ctx: Context) -> Manifest:
    """Read the project's manifest, or raise a `DqopsError` that says what to run."""
    target = open_target(ctx)
    path = target.address(MANIFEST.file)
    manifest = read_artifact(target, MANIFEST, lambda document: parse_manifest(document, path))
    if manifest is None:
        raise failure("dbt.no_manifest", path=path)
    return manifest


def parse_manifest(document: Json, path: str) -> Manifest:
    about = document["metadata"]
    groups = {group["name"]: _name_owner(group["owner"]) for group in (document.get("groups") or {}).values()}
    entries = document["nodes"] | document["sources"] | document["exposures"] | document.get("unit_tests", {})
    return Manifest(
        path=path,
        project=about.get("project_name") or "dbt",
        dbt_version=about["dbt_version"],
        adapter=about.get("adapter_type") or "",
        invocation_id=about.get("invocation_id"),
        generated_at=parse_time(about["generated_at"]),
        nodes={unique_id: _parse_node(entry, groups) for unique_id, entry in entries.items()},
        macros={unique_id: _parse_macro(entry) for unique_id, entry in document["macros"].items()},
    )


def _parse_node(entry: Json, groups: Mapping[str, str | None]) -> Node:
    kind, config, depends_on = entry["resource_type"], entry.get("config") or {}, entry.get("depends_on") or {}
    is_stored = kind in STORED_KINDS and config.get("materialized") != "ephemeral"
    checksum = entry.get("checksum")
    owner = entry.get("owner") or _merge_meta(entry).get("owner") or groups.get(config.get("group") or "")
    return Node(
        unique_id=entry["unique_id"],
        kind=kind,
        name=_name_node(entry),
        package=entry["package_name"],
        file=entry["original_file_path"].replace("\\", "/"),
        parents=tuple(dict.fromkeys(depends_on.get("nodes", ()))),
        description=entry.get("description") or "",
        tags=tuple(entry.get("tags", ())),
        owner=_name_owner(owner),
        config=config,
        database=entry.get("database"),
        relation=_parse_relation(entry) if is_stored else None,
        materialized=config.get("materialized"),
        raw_code=entry.get("raw_code") or "",
        compiled_code=entry.get("compiled_code") if entry.get("language", "sql") == "sql" else None,
        checksum=(checksum["checksum"] or None) if isinstance(checksum, dict) else checksum,
        macros=tuple(depends_on.get("macros", ())),
        columns=tuple(map(_parse_column, entry.get("columns", {}).values())),
        loaded_at_field=entry.get("loaded_at_field"),
        url=entry.get("url"),
        label=entry.get("label"),
        test_metadata=entry.get("test_metadata"),
        column_name=entry.get("column_name"),
        attached_node=entry.get("attached_node"),
        has_freshness=kind == "source" and _has_freshness(entry),
        meta=_merge_meta(entry),
    )


def _parse_relation(entry: Json) -> Relation:
    """A project may turn quoting off, and PostgreSQL then folds the names to lower case."""
    written = entry.get("relation_name") or ""
    names = entry["schema"], entry.get("identifier") or entry["alias"]
    return Relation(*(name if not written or f'"{name}"' in written else name.lower() for name in names))


def _has_freshness(entry: Json) -> bool:
    limits = [(entry.get("freshness") or {}).get(name) or {} for name in ("warn_after", "error_after")]
    is_timed = entry.get("loaded_at_field") or entry.get("loaded_at_query")
    return bool(is_timed) and any(limit.get("count") is not None for limit in limits)


def _parse_column(entry: Json) -> Column:
    tags = dict.fromkeys([*entry.get("tags", ()), *(entry.get("config") or {}).get("tags", ())])
    return Column(entry["name"].strip('"'), entry.get("description") or "", tuple(tags), _merge_meta(entry))


def _parse_macro(entry: Json) -> Macro:
    calls = tuple(entry.get("depends_on", {}).get("macros", ()))
    return Macro(entry["name"], entry["package_name"], entry["original_file_path"], entry["macro_sql"], calls)


def _name_node(entry: Json) -> str:
    if entry["resource_type"] == "source":
        return f"{entry['source_name']}.{entry['name']}"
    is_versioned = entry["resource_type"] == "model" and entry.get("version") is not None
    return f"{entry['name']}.v{entry['version']}" if is_versioned else str(entry["name"])


def _merge_meta(entry: Json) -> Json:
    """`meta` may be given on a source, on the node or in its config. The last wins."""
    places = entry.get("source_meta"), entry.get("meta"), (entry.get("config") or {}).get("meta")
    return {key: value for place in places for key, value in (place or {}).items()}


def _name_owner(owner: object) -> str | None:
    """An owner is a text, a list of them, or a mapping with an `email` or a `name`."""
    if isinstance(owner, dict):
        return _name_owner(owner.get("email") or owner.get("name"))
    if isinstance(owner, list):
        return ", ".join(filter(None, map(_name_owner, owner))) or None
    return str(owner) if owner else None
