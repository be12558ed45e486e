"""Find the names to mask in the failing rows of tests. A sensitive column stays so in the models built from it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

from dqops.core.context import Context
from dqops.quality.checks.model import Check
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.sensitive import names_to_mask
from dqops.quality.dbt.manifest import Manifest, Node
from dqops.quality.dbt.nodes import classify_columns
from dqops.sql.catalog import Table
from dqops.sql.names import Relation


def find_sensitive_names(
    ctx: Context, contract: Contract, manifest: Manifest, checks: Sequence[Check], tables: Mapping[Relation, Table]
) -> frozenset[str]:
    """The names are masked in every test, because keys and tests' queries cross tables."""
    everything = tuple(ContractObject(relation.name, relation, ()) for relation in tables)
    objects = (*everything, replace(contract.objects[0], checks=tuple(checks)))
    classified = names_to_mask(ctx, replace(contract, objects=objects), ctx.warehouse.read)
    if ctx.settings.contracts.mask_sensitive:  # the manifest may be newer than what the chain has stored of it
        for node in (each for each in manifest.nodes.values() if each.relation and each.relation in tables):
            classified |= classify_columns(node).among(_name_columns(node, tables))
    if not classified:
        return classified
    found: dict[str, set[str]] = {}
    parents = {node.unique_id: node.parents for node in manifest.of_kind("source", "seed", "model", "snapshot")}
    for node in filter(None, map(manifest.nodes.get, TopologicalSorter(parents).static_order())):
        inherited = {name for parent in node.parents for name in found.get(parent, ())}
        if node.relation in tables:
            columns = set(_name_columns(node, tables))
            found[node.unique_id] = (columns & classified) | _find_made_from(node, columns, inherited)
        else:  # an ephemeral model's SQL is a part of its children's
            found[node.unique_id] = inherited
    return classified.union(*found.values())


def _name_columns(node: Node, tables: Mapping[Relation, Table]) -> frozenset[str]:
    return frozenset(name.lower() for name in tables[node.relation].columns) if node.relation else frozenset()


def _find_made_from(model: Node, columns: set[str], sensitive: set[str]) -> set[str]:
    """The model's columns that are made from sensitive ones. Without its SQL, any may be."""
    if not sensitive:
        return set()
    if model.compiled_code is None:
        return columns
    from dqops.sql.column_flow import ANY, trace_columns  # the SQL parser is slow to import

    flow = trace_columns(model.compiled_code)
    return {name for name in columns if flow.reveals(name, {ANY: sensitive})}
