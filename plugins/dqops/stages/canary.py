"""Probe one resource of each portal, and find the sources that are late."""

from dqops.core.context import Context
from dqops.core.summary import Summary
from dqops.findings.preview import preview_findings
from dqops.loading.intake import canary
from dqops.stages.runner import Stage


def preview(ctx: Context, plan: canary.CanaryPlan) -> Summary:
    return plan.summary | preview_findings(ctx, plan.evaluation)


STAGE = Stage("canary", canary.list_portals, canary.plan, canary.apply, preview)
