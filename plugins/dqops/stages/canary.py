"""Probe one resource of each portal, and find the sources that are late."""

from dqops.loading.intake import canary
from dqops.stages.runner import Stage

STAGE = Stage("canary", canary.list_portals, canary.plan, canary.apply)
