"""Snapshot the tables that are new or changed, and say whose change it was."""

from dqops.core.stage import Stage
from dqops.drift import sweep

STAGE = Stage("drift", sweep.resources, sweep.plan, sweep.apply, batch_size=sweep.BATCH)
