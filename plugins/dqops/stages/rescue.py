"""Repair the versions that the gate rejected. One becomes live only if its table then passes the gate."""

from functools import partial

from dqops.loading.repair.lane import Lane, resources, run
from dqops.stages.runner import Stage

STAGE = Stage("rescue", partial(resources, rejected=True), partial(Lane, rejected=True), run)
