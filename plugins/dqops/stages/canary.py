"""Probe one resource of each portal, and find the sources that are late."""

from dqops.core.stage import Stage
from dqops.intake import canary

STAGE = Stage("canary", canary.portals, canary.plan, canary.apply)
