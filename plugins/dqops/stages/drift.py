"""Snapshot the tables that are new or changed, and say whose change it was."""

from dqops.loading.drift import sweep
from dqops.stages.dbt import following_dbt
from dqops.stages.runner import Stage

STAGE = Stage(
    "drift", following_dbt(sweep.list_resources), sweep.plan, sweep.apply, sweep.preview, batch_size=sweep.BATCH
)
