"""Snapshot the tables that are new or changed, and say whose change it was."""

from dqops.loading.drift import sweep
from dqops.stages.runner import Stage

STAGE = Stage("drift", sweep.resources, sweep.plan, sweep.apply, batch_size=sweep.BATCH)
