"""Find the names to mask in dbt's tests and models. A sensitive column stays so in the models built from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

from dqops.core.context import Context
from dqops.core.database import scalar
from dqops.messages.errors import DqopsError
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.sensitive import SQL, names_to_mask, sensitive_columns
from dqops.quality.dbt.data_tests.project import build_contract
from dqops.quality.dbt.data_tests.verdicts import Criteria
from dqops.quality.dbt.manifest import Manifest, Node, read_manifest
from dqops.quality.dbt.nodes import classify_columns, merge_nodes, name_database, read_nodes
from dqops.sql.catalog import Table, describe
from dqops.sql.names import Relation


def find_sensitive_counts(ctx: Context, manifest: Manifest, compiled_code: Mapping[str, str]) -> frozenset[str]:
    """Find the tests whose `fail_calc` makes a number from sensitive values."""
    tests = [test for test in manifest.of_kind("test") if not Criteria.of(test).counts_results]
    if not tests:
        return frozenset()
    with ctx.warehouse.read() as tx:
        tables = describe(tx, {node.relation for node in manifest.nodes.values() if node.relation})
    queries = {test: test.compiled_code or compiled_code.get(test.unique_id) for test in tests}
    checks = [Check("", "", rules.FailingRows(sql)) for sql in queries.values() if sql]
    names, _ = find_sensitive_names(ctx, build_contract(manifest), manifest, checks, tables)
    return frozenset(test.unique_id for test, sql in queries.items() if Criteria.of(test).reveals(sql, names))


def find_sensitive_names(
    ctx: Context, contract: Contract, manifest: Manifest, checks: Sequence[Check], tables: Mapping[Relation, Table]
) -> tuple[frozenset[str], list[str]]:
    """Return the names, and the models that are masked whole for want of their SQL.

    The names are masked in every test, because keys and tests' queries cross tables.
    """
    everything = tuple(ContractObject(relation.name, relation, ()) for relation in tables)
    objects = (*everything, replace(contract.objects[0], checks=tuple(checks)))
    classified = names_to_mask(ctx, replace(contract, objects=objects), ctx.warehouse.read)
    if ctx.settings.contracts.mask_sensitive:  # the manifest may be newer than what the chain has stored of it
        for node in (each for each in manifest.nodes.values() if each.relation and each.relation in tables):
            classified |= classify_columns(node).among(_name_columns(node, tables))
    if not classified:
        return classified, []
    found, unread = _follow_models(ctx, manifest, tables, lambda node: classified & _name_columns(node, tables))
    return classified.union(*found.values()), unread


def find_sensitive_in_models(ctx: Context, is_wanted: Callable[[Relation], bool]) -> frozenset[str]:
    """The sensitive names of some relations, by the manifest as it is now: a pull request's is never stored.

    `is_wanted` is asked with names in lower case. Without a manifest that can be read, there are none.
    """
    if not (ctx.settings.dbt and ctx.settings.contracts.mask_sensitive):
        return frozenset()
    try:
        manifest = read_manifest(ctx)
    except (DqopsError, OSError):
        return frozenset()
    relations = {node.unique_id: node.relation for node in manifest.nodes.values() if node.relation}
    if not (wanted := [unique_id for unique_id, relation in relations.items() if is_wanted(relation.folded)]):
        return frozenset()
    with ctx.warehouse.read() as tx:
        tables = describe(tx, set(relations.values()))
    known = sensitive_columns(ctx)

    def mark(node: Node) -> frozenset[str]:
        """A model is as sensitive as its namesake in production's schema."""
        namesakes = (
            names for table, names in known.items() if node.relation and table.name == node.relation.name.lower()
        )
        return classify_columns(node).among(_name_columns(node, tables)).union(*namesakes)

    found, _ = _follow_models(ctx, manifest, tables, mark)
    return frozenset(name for unique_id in wanted for name in found[unique_id])


def _follow_models(
    ctx: Context, manifest: Manifest, tables: Mapping[Relation, Table], mark: Callable[[Node], frozenset[str]]
) -> tuple[dict[str, set[str]], list[str]]:
    """Follow the marked columns downstream. Return each node's sensitive names, and the models without SQL."""
    queries, unread = _find_queries(ctx, manifest), []
    found: dict[str, set[str]] = {}
    parents = {node.unique_id: node.parents for node in manifest.of_kind("source", "seed", "model", "snapshot")}
    for node in filter(None, map(manifest.nodes.get, TopologicalSorter(parents).static_order())):
        inherited = {name for parent in node.parents for name in found.get(parent, ())}
        if node.relation in tables:
            columns = set(_name_columns(node, tables))
            query = queries[node.unique_id]
            found[node.unique_id] = _find_made_from(query, columns, inherited) | mark(node)
            unread += [node.name] if inherited and query is None else []
        else:  # an ephemeral model's SQL is a part of its children's, and one that is not built is read from production
            found[node.unique_id] = inherited | mark(node)
    return found, unread


def _find_queries(ctx: Context, manifest: Manifest) -> dict[str, str | None]:
    """Find each model's SQL. `dbt test` leaves a manifest without it, but dqops may have stored it."""
    with ctx.warehouse.read() as tx:
        stored = read_nodes(tx) if scalar(tx, SQL["has_state"]) else {}
        return {name: node.compiled_sql for name, node in merge_nodes(stored, manifest, name_database(tx), {}).items()}


def _name_columns(node: Node, tables: Mapping[Relation, Table]) -> frozenset[str]:
    table = tables.get(node.relation) if node.relation else None
    return frozenset(name.lower() for name in table.columns) if table else frozenset()


def _find_made_from(query: str | None, columns: set[str], sensitive: set[str]) -> set[str]:
    """The model's columns that are made from sensitive ones. Without its SQL, any may be."""
    if not sensitive:
        return set()
    if query is None:
        return columns
    from dqops.sql.column_flow import ANY, trace_columns  # the SQL parser is slow to import

    flow = trace_columns(query)
    return {name for name in columns if flow.reveals(name, {ANY: sensitive})}
