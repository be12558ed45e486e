"""Check one finding again now, by doing for its resource what the next chain would."""

from dataclasses import dataclass
from typing import Any

from dqops.core.context import Context
from dqops.core.resources import SEPARATOR, kind_of, name_of
from dqops.core.summary import Summary, merge
from dqops.findings.triage import OpenFinding, open_findings, read_finding
from dqops.loading.intake.bundle_parts import with_parts
from dqops.loading.intake.catalogues.store import read_sources
from dqops.marts import catalog
from dqops.marts.build import rebuild
from dqops.marts.definition import load_marts
from dqops.migrate.definition import find_by_ledger_name, read_migration
from dqops.migrate.run import migrate
from dqops.quality.contracts.dispatch import run_now
from dqops.quality.contracts.files import project_contracts
from dqops.quality.dbt.problems import PROJECT
from dqops.stages import CHAIN, alert, contracts, load_stage
from dqops.stages.runner import run_stage

STAGES_OF_A_RELATION = ("drift", "mart_audit", "expectations")
STAGES_OF_A_SOURCE = ("ingest", "drift", "repair", "rescue", "canary")


@dataclass(frozen=True)
class Recheck:
    is_resolved: bool
    still_open: list[OpenFinding]
    """Everything that is open on the resource now. A fix can end one finding and cause another."""
    not_evaluated: list[str]


def check_again(ctx: Context, finding_id: int) -> Recheck:
    with ctx.warehouse.read() as tx:
        finding = read_finding(tx, finding_id)
    summary = _run_steps(ctx, finding)
    remaining = [each for each in open_findings(ctx, muted=True) if each.resource_id == finding.resource_id]
    is_resolved = all((each.check, each.key) != (finding.detector, finding.finding_key) for each in remaining)
    return Recheck(is_resolved, remaining, list(summary.get("not_evaluated_reasons", ())))


def _run_steps(ctx: Context, finding: Any) -> Summary:
    resource, name = finding.resource_id, name_of(finding.resource_id)
    match kind_of(resource):
        case "mart":
            _build(ctx, name)
            return _run_stages(ctx, STAGES_OF_A_RELATION, {resource})
        case "watch" | "dbt":
            return _run_stages(ctx, STAGES_OF_A_RELATION, {resource, PROJECT})
        case "contract" if _is_in_project(ctx, contract := name.partition(SEPARATOR)[0]):
            return run_now(ctx, [contract])
        case "contract" | "file":  # the dispatcher knows which files are gone or valid again
            return run_stage(contracts.STAGE, ctx)
        case "migration":
            file_name = find_by_ledger_name(ctx.root, name)
            return migrate(ctx, file_name, read_migration(ctx.root, file_name))
        case "signature":
            return run_stage(load_stage("lane_routing"), ctx)
        case "stage" if name in (*CHAIN, contracts.STAGE.name):
            return run_stage(load_stage(name), ctx)
        case "stage" | "alerts":
            return run_stage(alert.TIMER, ctx)
    with ctx.warehouse.read() as tx:
        bundle = with_parts(tx, read_sources(ctx)).bundle_of.get(resource, resource)
    return _run_stages(ctx, STAGES_OF_A_SOURCE, {resource, bundle, kind_of(resource)})  # the canary's unit is a portal


def _build(ctx: Context, mart_id: str) -> None:
    files = load_marts(ctx.root)
    if mart_id in files.marts:
        rebuild(ctx, [mart_id])
    elif ctx.persist:
        catalog.store_definitions(ctx, files)


def _is_in_project(ctx: Context, contract_id: str) -> bool:
    return any(contract.id == contract_id for contract in project_contracts(ctx)[0])


def _run_stages(ctx: Context, names: tuple[str, ...], wanted: set[str]) -> Summary:
    """Run stages on these units alone. That is no run of the stage, so it is not recorded as one."""
    summary: Summary = {}
    for stage in map(load_stage, names):
        if units := [unit for unit in stage.units(ctx) if unit in wanted]:
            finish = stage.apply if ctx.persist else stage.preview
            summary = merge(summary, finish(ctx, stage.plan(ctx, units)))
    return summary
