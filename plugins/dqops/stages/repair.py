"""Repair the live versions whose source changed shape."""

from functools import partial

from dqops.loading.repair.lane import list_resources, run_lane
from dqops.stages.runner import Stage

STAGE = Stage.rehearsed("repair", partial(list_resources, rejected=False), partial(run_lane, rejected=False))
