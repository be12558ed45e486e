"""A scene: one job's part of the demo."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Protocol

from dqops.core.context import Context


class Trigger(Protocol):
    def __call__(self, dag_id: str, conf: dict[str, Any] | None = None) -> object:
        """Start a DAG run through the scheduler, and wait for it."""


@dataclass(frozen=True)
class Scene:
    title: str
    prepare: Callable[[Context, ExitStack], None]
    """Fills the warehouse, and the demo's copy of the example project. Servers stay up until the stack closes."""
    tell: Callable[[Context], list[str]]
    """Describes the outcome, read from the warehouse after the chain has run."""
    dag_runs: Callable[[Context, Trigger], None] | None = None
    """Runs the scene's DAGs that are not part of the chain, before the chain starts."""
