"""The chain. Its order is the point: what can be repaired or rebuilt is fixed before anyone is told about it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dqops.stages.runner import Stage

CHAIN = (
    "ingest",
    "drift",
    "lane_routing",
    "repair",
    "rescue",
    "retry",
    "mart_audit",
    "canary",
    "expectations",
    "alert",
)


def load_stage(name: str) -> "Stage[Any]":
    """Stages are imported on use, so that a DAG file or a command pays only for its own."""
    stage: Stage[Any] = import_module(f"{__name__}.{name}").STAGE
    return stage
