"""Repair the live versions whose source changed shape."""

from functools import partial

from dqops.core.stage import Stage
from dqops.repair.lane import Lane, resources, run

STAGE = Stage("repair", partial(resources, rejected=False), partial(Lane, rejected=False), run)
