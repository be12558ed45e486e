"""What a job contributes to the demo."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Protocol

from dqops.core.context import Context


class Trigger(Protocol):
    def __call__(self, dag_id: str, conf: dict[str, Any] | None = None) -> None:
        """Start a DAG run through the scheduler, and wait for it."""


@dataclass(frozen=True)
class Scene:
    title: str
    prepare: Callable[[Context, ExitStack], None]
    """Fills the warehouse, and the demo's copy of the example project. Servers stay up until the stack closes."""
    tell: Callable[[Context], list[str]]
    """What came of it, read from the warehouse after the chain has run."""
    dag_runs: Callable[[Context, Trigger], None] | None = None
    """Runs DAGs that stand beside the chain, before it starts."""
