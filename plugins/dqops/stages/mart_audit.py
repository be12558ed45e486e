"""Audit the marts, the watched relations and dbt's results, all in one batch: more marts take no more statements."""

from collections.abc import Sequence
from dataclasses import dataclass

from dqops.core.context import Context
from dqops.core.summary import Summary, merge
from dqops.findings import Evaluation
from dqops.findings.preview import preview_findings
from dqops.marts.audit.sweep import Audit, audit, list_auditable, record_audit
from dqops.quality.dbt import sweep as dbt
from dqops.quality.dbt.problems import PROJECT
from dqops.quality.dbt.state import is_in_use
from dqops.stages.dbt import following_dbt
from dqops.stages.runner import Stage


@dataclass(frozen=True)
class AuditPlan:
    audit: Audit
    dbt: Evaluation | None

    @property
    def summary(self) -> Summary:
        if self.dbt is None:
            return self.audit.summary
        not_clean = {each.resource_id for each in self.dbt.findings}
        not_clean |= {each.resource_id for each in self.dbt.unevaluated}
        counts = {"evaluated": len(self.audit.hits), "clean": len(self.audit.clean - not_clean)}
        return merge(self.audit.summary, self.dbt.summary) | counts


def _list_units(ctx: Context) -> list[str]:
    return [*list_auditable(ctx), *([PROJECT] if is_in_use(ctx) else [])]


def _plan(ctx: Context, units: Sequence[str]) -> AuditPlan:
    audited = audit(ctx, [unit for unit in units if unit != PROJECT])
    return AuditPlan(audited, dbt.evaluate(ctx) if PROJECT in units else None)


def _apply(ctx: Context, plan: AuditPlan) -> Summary:
    return merge(record_audit(ctx, plan.audit), dbt.store(ctx, plan.dbt) if plan.dbt else {}) | plan.summary


def _preview(ctx: Context, plan: AuditPlan) -> Summary:
    return merge(plan.summary, *(preview_findings(ctx, each) for each in (plan.audit.evaluation, plan.dbt) if each))


STAGE = Stage("mart_audit", following_dbt(_list_units), _plan, _apply, _preview)
