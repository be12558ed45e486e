"""Bring what dqops knows of the dbt project up to date with its artifacts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, jsonb, lock, scalar
from dqops.messages import Message
from dqops.messages.errors import DqopsError, failure
from dqops.quality.dbt.artifacts import MANIFEST, RUN_RESULTS, SOURCES, Artifact, Json, open_target, read_artifact
from dqops.quality.dbt.data_tests.sensitive import find_sensitive_counts
from dqops.quality.dbt.data_tests.staleness import find_changed_files
from dqops.quality.dbt.manifest import Manifest, Node, read_manifest
from dqops.quality.dbt.nodes import SQL, StoredNode, merge_nodes, name_database, read_nodes
from dqops.quality.dbt.results import Result, Run, merge_results, parse_run_results, parse_sources

PARSERS: dict[Artifact, Callable[[Json], Run]] = {RUN_RESULTS: parse_run_results, SOURCES: parse_sources}


@dataclass(frozen=True)
class Artifacts:
    manifest: Manifest | None = None
    runs: Mapping[Artifact, Run] = field(default_factory=dict)
    problems: Mapping[Artifact, Message] = field(default_factory=dict)
    """Why a file could not be used."""
    sensitive_counts: frozenset[str] = frozenset()
    """The tests whose `failures` are made from sensitive values."""

    @property
    def changed_files(self) -> Sequence[str]:
        """The project's files that are newer than the manifest, if the project is around it."""
        return (self.manifest and find_changed_files(self.manifest)) or ()


@dataclass(frozen=True)
class State:
    nodes: Mapping[str, StoredNode]
    results: Mapping[str, Result]


def read_artifacts(ctx: Context, *, has_moved: bool = False) -> Artifacts:
    """Read the three files. The results of a manifest that cannot be used may be another warehouse's, and are left."""
    try:
        manifest = read_manifest(ctx)
        with ctx.warehouse.read() as tx:
            _require_database(manifest, name_database(tx))
            if not has_moved and (schemas := find_other_target(tx, manifest)):
                raise failure("dbt.other_schemas", path=manifest.path, **schemas)
    except DqopsError as error:
        return Artifacts(problems={MANIFEST: error.message})
    target, runs, problems = open_target(ctx), {}, {}
    for artifact, parse in PARSERS.items():
        try:
            if run := read_artifact(target, artifact, parse):
                runs[artifact] = run
        except DqopsError as error:
            problems[artifact] = error.message
    compiled_code = runs.get(RUN_RESULTS, Run()).compiled_code
    return Artifacts(manifest, runs, problems, find_sensitive_counts(ctx, manifest, compiled_code))


def read_state(tx: Tx) -> State:
    return State(read_nodes(tx), {row.unique_id: row for row in fetch(tx, Result, SQL["results"])})


def merge_state(tx: Tx, stored: State, artifacts: Artifacts) -> State:
    """Return the state with what the artifacts add to it. Nothing is written."""
    if (manifest := artifacts.manifest) is None:
        return stored
    last_run, earlier = artifacts.runs.get(RUN_RESULTS, Run()), stored.results
    if last_run.results:  # every run runs the hooks, and dbt before 1.9 names only those that fail
        earlier = {name: result for name, result in earlier.items() if not name.startswith("operation.")}
    results = merge_results(earlier, (result for run in artifacts.runs.values() for result in run.results))
    for name in artifacts.sensitive_counts & results.keys():
        results[name] = replace(results[name], measure=None)
    failed = {name for name, result in results.items() if result.outcome == "error"}
    return State(
        merge_nodes(stored.nodes, manifest, name_database(tx), last_run.compiled_code, failed),
        {name: result for name, result in results.items() if _is_still_run(manifest.nodes.get(name))},
    )


def store_state(ctx: Context, artifacts: Artifacts) -> None:
    """Store what the artifacts add. Without `dbt:` in dqops.yaml, only dqops's own results are kept."""
    with ctx.warehouse.write(lock_timeout="60s") as tx:
        lock(tx, "dbt")
        stored = read_state(tx)
        state = merge_state(tx, stored, artifacts) if ctx.settings.dbt else State({}, pick_own(stored.results))
        replace_rows(tx, "nodes", stored.nodes, state.nodes)
        replace_rows(tx, "results", stored.results, state.results)


def pick_own(results: Mapping[str, Result]) -> dict[str, Result]:
    """Pick the results of `dqops dbt test`, which can run without `dbt:` in dqops.yaml."""
    return {name: result for name, result in results.items() if result.target}


def is_in_use(ctx: Context) -> bool:
    """Whether dqops.yaml names a dbt project, or did so lately and something is left of it."""
    if ctx.settings.dbt:
        return True
    with ctx.warehouse.read() as tx:
        return bool(scalar(tx, SQL["has_state"]))


def list_absent(tx: Tx) -> Sequence[str]:
    """List the resources of the stored models, snapshots and sources that the warehouse does not have."""
    return [row.resource_id for row in tx.execute(SQL["absent"])]


def _is_still_run(node: Node | None) -> bool:
    """Whether dbt can give the node a new result. If it cannot, the last one would stay for ever."""
    return node is not None and node.materialized != "ephemeral" and (node.kind != "source" or node.has_freshness)


def replace_rows(tx: Tx, table: str, old: Mapping[str, object], new: Mapping[str, object]) -> None:
    tx.execute(SQL[f"drop_{table}"], {"ids": [name for name, row in old.items() if new.get(name) != row]})
    tx.execute(SQL[f"store_{table}"], {"rows": jsonb([row for name, row in new.items() if old.get(name) != row])})


def _require_database(manifest: Manifest, database: str) -> None:
    """Refuse the manifest of another target, such as one that a developer's run left in the same folder."""
    built_in = {node.database for node in manifest.of_kind("model", "snapshot", "seed") if node.database}
    if built_in and database not in built_in:
        raise failure("dbt.other_database", path=manifest.path, theirs=sorted(built_in), ours=database)


def find_other_target(
    tx: Tx, manifest: Manifest, stored: Mapping[str, StoredNode] | None = None
) -> dict[str, list[str]] | None:
    """Name their schemas and ours if most models are elsewhere in this database, and the known ones are still there."""
    if stored is None:
        stored = read_nodes(tx) if scalar(tx, SQL["is_installed"]) else {}
    known = [(stored[node.unique_id], node.relation) for node in manifest.of_kind("model") if node.unique_id in stored]
    places = [(old, new.schema) for old, new in known if new and old.schema_name]
    moved = [(old, schema) for old, schema in places if old.schema_name != schema]
    if 2 * len(moved) <= len(places) or not {old.resource_id for old, _ in moved}.difference(list_absent(tx)):
        return None
    theirs, ours = {schema for _, schema in moved}, {str(old.schema_name) for old, _ in moved}
    return {"theirs": sorted(theirs), "ours": sorted(ours)}
