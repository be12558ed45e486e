"""Repair the versions that were rejected. One becomes live only if its repaired table is admitted."""

from functools import partial

from dqops.loading.repair.lane import list_resources, run_lane
from dqops.stages.runner import Stage

STAGE = Stage.rehearsed("rescue", partial(list_resources, rejected=True), partial(run_lane, rejected=True))
