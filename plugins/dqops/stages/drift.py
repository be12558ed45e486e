"""Snapshot the tables that are new or changed, and say whose change it was."""

from dqops.loading.drift import sweep
from dqops.stages.runner import Stage

STAGE = Stage("drift", sweep.list_resources, sweep.plan, sweep.apply, batch_size=sweep.BATCH)
