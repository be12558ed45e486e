"""Hold each mart to what its file declares, and each mart and watched relation to its own history."""

from collections.abc import Sequence
from contextlib import nullcontext

from dqops.core.context import Context
from dqops.core.stepping_aside import stepping_aside
from dqops.core.summary import Summary
from dqops.findings.preview import preview_findings
from dqops.marts.expectations.sweep import Examination, examine, list_resources, record
from dqops.stages.dbt import following_dbt
from dqops.stages.runner import Stage


def plan(ctx: Context, units: Sequence[str]) -> Examination:
    with stepping_aside(ctx.warehouse) if ctx.settings.dbt else nullcontext():
        return examine(ctx, units)


def preview(ctx: Context, examination: Examination) -> Summary:
    return examination.summary | preview_findings(ctx, examination.evaluation)


STAGE = Stage("expectations", following_dbt(list_resources), plan, record, preview, batch_size=100)
