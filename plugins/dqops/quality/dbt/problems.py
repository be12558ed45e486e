"""What is wrong in a dbt project: with its artifacts, and with each model, test and source. All are pure functions."""

from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime, timedelta

from dqops.core.resources import resource_id
from dqops.findings import Finding, Severity, Unevaluated, Urgency
from dqops.messages import Message, message
from dqops.quality.checks.samples import MASK
from dqops.quality.dbt.artifacts import RUN_RESULTS, SOURCES
from dqops.quality.dbt.data_tests.verdicts import Criteria
from dqops.quality.dbt.manifest import Manifest, Node, find_tested_node
from dqops.quality.dbt.results import Result
from dqops.quality.dbt.state import Artifacts, State

PROJECT = resource_id("dbt", "artifacts")
ARTIFACTS = "dbt_artifacts"
MISSING = "dbt_missing"
TEST_FAILED = "dbt_test_failed"
BUILT_KINDS = ("model", "snapshot", "seed")
TEST_KINDS = ("test", "unit_test")


def check_artifacts(
    artifacts: Artifacts, state: State, max_age_hours: float | None, now: datetime
) -> Iterator[Finding]:
    """Report what keeps dqops from knowing how the project is doing."""
    for artifact, reason in artifacts.problems.items():
        yield Finding(PROJECT, ARTIFACTS, "critical", reason, artifact.file)
    if (manifest := artifacts.manifest) is None:
        return
    oldest = now - timedelta(hours=max_age_hours) if max_age_hours else datetime.min.replace(tzinfo=UTC)

    def last_run(nodes: Iterable[Node]) -> datetime | None:
        results = (state.results.get(node.unique_id) for node in nodes)
        return max((result.ran_at for result in results if result and result.ran_at), default=None)

    built = manifest.of_kind(*BUILT_KINDS)
    if built and RUN_RESULTS not in artifacts.problems:
        if (last := last_run(built)) is None:
            yield Finding(PROJECT, ARTIFACTS, "warn", message("dbt.no_results"), "results")
        elif last < oldest:
            yield Finding(PROJECT, ARTIFACTS, "warn", message("dbt.old_results", at=_write_time(last)), "results")
    if changed := artifacts.changed_files:
        yield Finding(PROJECT, ARTIFACTS, "warn", message("dbt.stale", path=manifest.path, files=changed), "stale")
    if names := [node.name for node in built if _lacks_sql(node, state)]:
        yield Finding(PROJECT, ARTIFACTS, "warn", message("dbt.uncompiled", models=sorted(names)), "uncompiled")
    timed = {node.name: last_run([node]) for node in manifest.of_kind("source") if node.has_freshness}
    unchecked = sorted(name for name, last in timed.items() if last is None or last < oldest)
    if unchecked and SOURCES not in artifacts.problems:
        is_practised = SOURCES in artifacts.runs or any(timed.values())
        reason = message("dbt.freshness_unchecked", sources=unchecked)
        yield Finding(PROJECT, ARTIFACTS, "warn" if is_practised else "info", reason, "freshness")


def check_results(manifest: Manifest, state: State) -> Iterator[Finding | Unevaluated]:
    """Report each node's last outcome. A skip is `info`, and is left to the failure that caused it, if there is one."""
    has_failure = any(result.outcome in ("fail", "error") for result in state.results.values())
    for result in state.results.values():
        node = manifest.nodes[result.unique_id]
        resource = _find_resource(manifest, node, state)
        if result.outcome not in (None, "pass"):
            yield _report_failure(manifest, node, result, resource)
        if result.skipped_at and node.kind in (*BUILT_KINDS, *TEST_KINDS):
            reason = message("dbt.skipped", kind=node.kind, name=node.name)
            yield Unevaluated(resource, reason, _name_check(node), node.unique_id, is_announced=has_failure)
            if node.kind in BUILT_KINDS:
                yield Finding(resource, "dbt_skipped", "info", reason, node.unique_id)


def check_absent(state: State, absent: Collection[str], *, dbt_is_running: bool) -> Iterator[Finding | Unevaluated]:
    """Report the relations that the manifest has and the warehouse lacks, unless a failure or a skip explains it."""
    nodes = sorted(state.nodes.values(), key=lambda node: node.kind != "source")
    parents = {parent for node in nodes for parent in node.parents}
    for resource, node in {each.resource_id: each for each in nodes if each.resource_id in absent}.items():
        result = state.results.get(node.unique_id)
        names = {"kind": node.kind, "name": node.name, "table": f"{node.schema_name}.{node.table_name}"}
        if node.kind == "source":
            reason = message("dbt.source_missing", file=node.file, **names)
            yield Finding(resource, MISSING, "critical" if node.unique_id in parents else "warn", reason)
        elif result and (result.skipped_at or result.outcome != "pass"):
            yield Unevaluated(resource, message("dbt.missing", **names), MISSING, is_announced=True)
        elif dbt_is_running:  # it drops views with their parents, and makes them again later
            yield Unevaluated(resource, message("dbt.missing", **names), MISSING)
        else:
            yield Finding(resource, MISSING, "critical" if result else "warn", message("dbt.missing", **names))


def _report_failure(manifest: Manifest, node: Node, result: Result, resource: str) -> Finding:
    names = {"kind": node.kind, "name": node.name, "file": node.file}
    owner = node.owner
    if node.kind == "source" and result.outcome == "error":
        reason = message("dbt.freshness_error", error=result.error, **names)
    elif node.kind == "source":
        reason = message("dbt.source_stale", hours=round(result.measure or 0, 1), at=_write_time(result.at), **names)
    elif node.kind not in TEST_KINDS:
        reason = message("dbt.failed" if node.kind in BUILT_KINDS else "dbt.hook_failed", error=result.error, **names)
    else:
        reason, owner = _explain_test(node, result), owner or find_tested_node(manifest, node).owner
    severity: Severity = "warn" if result.outcome == "warn" else "critical"
    alert: Urgency = "now" if result.target and severity == "critical" else "chain"
    return Finding(resource, _name_check(node), severity, reason, node.unique_id, owner=owner, alert=alert)


def _explain_test(test: Node, result: Result) -> Message:
    names = {"name": test.name, "file": test.file}
    if result.outcome == "error" and result.reason:
        return message("dbt.own_test_error", reason=result.reason, target=result.target, **names)
    if result.outcome == "error":
        return message("dbt.test_error", error=result.error, **names)
    if test.kind == "unit_test":
        return message("dbt.unit_test_failed", **names)
    generic, criteria = test.test_metadata or {}, Criteria.of(test)
    facts: dict[str, object] = {  # incidents read these
        "test": ".".join(filter(None, (generic.get("namespace"), generic.get("name")))),
        "column": test.column_name and test.column_name.strip('"'),
    }
    if criteria.counts_results and result.measure is not None:
        facts["failures"] = int(result.measure)
        reason = message("dbt.failures", failures=int(result.measure))
    else:  # a `fail_calc` may give a cell, so it is told as a contract's value is
        value = MASK if result.measure is None else f"{result.measure:.0f}"
        threshold = criteria.threshold("warn" if result.outcome == "warn" else "fail")
        reason = message("checks.value_failed", value=value, threshold=str(threshold))
    code = "dbt.own_test_failed" if result.target else "dbt.test_failed"
    return message(code, reason=reason, target=result.target, **facts, **names)


def _name_check(node: Node) -> str:
    if node.kind == "source":
        return "dbt_source_stale"
    return TEST_FAILED if node.kind in TEST_KINDS else "dbt_model_failed"


def _find_resource(manifest: Manifest, node: Node, state: State) -> str:
    about = (find_tested_node(manifest, node) if node.kind in TEST_KINDS else node).unique_id
    return state.nodes[about].resource_id if about in state.nodes else resource_id("dbt", about)


def _lacks_sql(node: Node, state: State) -> bool:
    """Whether the audit wants a model's SQL and has none, for any reason but that dbt failed or skipped it."""
    result = state.results.get(node.unique_id)
    if node.materialized not in ("table", "incremental") or (result and (result.skipped_at or result.error)):
        return False
    return node.file.endswith(".sql") and not state.nodes[node.unique_id].compiled_sql


def _write_time(moment: datetime | None) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if moment else ""
