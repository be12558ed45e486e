"""Repair the live versions whose source changed shape."""

from functools import partial

from dqops.loading.repair.lane import Lane, resources, run
from dqops.stages.runner import Stage

STAGE = Stage("repair", partial(resources, rejected=False), partial(Lane, rejected=False), run)
