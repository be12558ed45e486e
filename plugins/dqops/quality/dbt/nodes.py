"""What dqops keeps of the manifest, so that the other jobs never read it, and go on when it cannot be read."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, scalar
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.quality.contracts.classification import Classification
from dqops.quality.contracts.odcs import Element
from dqops.quality.dbt.manifest import STORED_KINDS, Column, Manifest, Node
from dqops.quality.dbt.plain_sql import compile_plain
from dqops.sql.names import Relation

SQL = queries("quality/dbt/state")
DBT_OWN_PACKAGES = ("dbt", "dbt_postgres")  # upgrading dbt is no change of a model


@dataclass(frozen=True)
class StoredNode:
    """A row of `dqops.dbt_nodes`."""

    unique_id: str
    kind: str
    name: str
    schema_name: str | None
    table_name: str | None
    materialized: str | None
    parents: list[str]
    owner: str | None
    description: str
    column_descriptions: Mapping[str, str]
    classification: Mapping[str, list[str]] | None
    tags: list[str]
    url: str | None
    file: str
    time_column: str | None
    checksum: str | None
    changed_at: datetime | None
    compiled_sql: str | None = None

    @property
    def resource_id(self) -> str:
        if self.table_name is None:
            return resource_id("dbt", self.unique_id)
        return resource_id("watch", f"{self.schema_name}.{self.table_name}")


def name_database(tx: Tx) -> str:
    """The name that dbt's SQL must use. Behind a pooler, the connection may know the database by another."""
    return str(scalar(tx, "select pg_catalog.current_database()"))


def read_nodes(tx: Tx) -> dict[str, StoredNode]:
    """Return every stored node, by its unique id."""
    names = StoredNode.__dataclass_fields__
    return {row.unique_id: StoredNode(*(getattr(row, name) for name in names)) for row in tx.execute(SQL["nodes"])}


def find_nodes(tx: Tx, resources: Collection[str]) -> dict[str, StoredNode]:
    """Return the model, snapshot or source of each of these resources that has one, without its SQL."""
    return {node.resource_id: node for node in fetch(tx, StoredNode, SQL["relations"], {"resources": list(resources)})}


def is_dbt_relation(ctx: Context, relation: Relation) -> bool:
    if not ctx.settings.dbt:
        return False
    with ctx.warehouse.read() as tx:
        return bool(find_nodes(tx, [resource_id("watch", relation)]))


def merge_nodes(
    stored: Mapping[str, StoredNode],
    manifest: Manifest,
    database: str,
    compiled_code: Mapping[str, str],
    failed: Collection[str] = (),
) -> dict[str, StoredNode]:
    """Return the manifest's nodes. Each keeps its last compiled SQL for as long as its code is the same.

    So does one that `failed` on SQL that cannot be read: its table is still what the last SQL built.
    """
    merged = {}
    for node in manifest.of_kind(*STORED_KINDS, "exposure"):
        last, checksum = stored.get(node.unique_id), _checksum_code(manifest, node)
        same = last if last and last.checksum == checksum else None
        relation = node.relation if node.database == database else None
        compiled = node.compiled_code or compiled_code.get(node.unique_id) or (same and same.compiled_sql)
        if last and compiled and node.unique_id in failed and not _can_be_read(compiled):
            compiled = last.compiled_sql
        marked = classify_columns(node)
        merged[node.unique_id] = StoredNode(
            unique_id=node.unique_id,
            kind=node.kind,
            name=node.label or node.name,
            schema_name=relation.schema if relation else None,
            table_name=relation.name if relation else None,
            materialized=node.materialized,
            parents=list(node.parents),
            owner=node.owner,
            description=node.description,
            column_descriptions={each.name.lower(): each.description for each in node.columns if each.description},
            classification={"sensitive": sorted(marked.sensitive), "known": sorted(marked.known)}
            if marked.sensitive
            else None,
            tags=list(node.tags),
            url=node.url,
            file=node.file,
            time_column=node.config.get("event_time") or node.loaded_at_field,
            checksum=checksum,
            changed_at=same.changed_at if same else manifest.generated_at if last else None,
            compiled_sql=compiled or compile_plain(manifest, node) or None,
        )
    return merged


def _can_be_read(sql: str) -> bool:
    from dqops.sql.column_flow import trace_columns  # the SQL parser is slow to import

    return trace_columns(sql).made_from is not None


def classify_columns(node: Node) -> Classification:
    """Read tags and `meta` as a contract's. A mark on the node covers all its columns, unless it marks some of them."""

    def as_element(part: Node | Column) -> Element:
        flags = [f"{key}:{value}" for key, value in part.meta.items()]
        return {"name": part.name, "tags": [*part.tags, *flags], "classification": part.meta.get("classification")}

    columns = {"properties": [as_element(column) for column in node.columns]}
    by_column = Classification.of(columns)
    return by_column if by_column.sensitive else Classification.of({**as_element(node), **columns})


def _checksum_code(manifest: Manifest, node: Node) -> str | None:
    return node.checksum and hashlib.sha256(repr(sorted(_list_code(manifest, node))).encode()).hexdigest()[:16]


def _list_code(manifest: Manifest, node: Node) -> Iterator[str]:
    """Yield what dbt compiles into a node's SQL: its own file, its ephemeral parents, and the macros of both."""
    pending, seen = [node.unique_id], set()
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        if (macro := manifest.macros.get(name)) and macro.package not in DBT_OWN_PACKAGES:
            pending += macro.macros
            yield macro.sql
        elif (part := manifest.nodes.get(name)) and (part is node or part.materialized == "ephemeral"):
            pending += [*part.macros, *part.parents]
            yield part.checksum or ""
