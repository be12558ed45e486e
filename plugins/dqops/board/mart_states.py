"""Say how a mart or a watched relation stands. Every page that shows a state takes it from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dqops.board.dag_runs import StartedRun, read_run
from dqops.board.project_files import read_cached
from dqops.board.request import BoardRequest
from dqops.marts.definition import MartFiles, load_marts

BUILD_DAG = "dqops_mart_build"


@dataclass(frozen=True)
class MartState:
    states: Sequence[str]
    """All that holds, the most telling first. It is `clean` only if the audit has looked and nothing else holds."""
    severity: str | None
    findings: int
    is_audited: bool
    file_problems: Sequence[str]
    can_build: bool
    """Whether it is a mart with a valid file."""
    rebuild: StartedRun | None
    """The latest rebuild that the board started."""
    attempted_at: datetime | None

    @property
    def main(self) -> str:
        return self.states[0]


def read_mart_states(request: BoardRequest, resources: Sequence[str]) -> dict[str, MartState]:
    # The runs are read first, or one that ends meanwhile would leave the page stale.
    started = request.rows("runs.latest", subjects=list(resources), dag=BUILD_DAG)
    rebuilds = {row.subject: read_run(*row[1:]) for row in started}
    files = read_mart_files(request)
    return {
        row.resource_id: _describe(row, files, rebuilds.get(row.resource_id))
        for row in request.rows("marts.facts", resources=list(resources))
    }


def read_mart_files(request: BoardRequest) -> MartFiles:
    return read_cached(request.ctx, "marts", lambda ctx: load_marts(ctx.root))


def _describe(facts: Any, files: MartFiles, rebuild: StartedRun | None) -> MartState:
    file_problems, can_build = files.problems.get(facts.mart_id, []), facts.mart_id in files.marts
    holding = {
        "blocked": facts.blocked,
        "held": facts.held,
        "on_reverted_repair": facts.on_reverted_repair,
        "file_invalid": file_problems,
        "build_failed": facts.build_failed or (rebuild and rebuild.has_failed_since(facts.attempted_at)),
        "source_held": facts.source_held,
        facts.severity: facts.findings,
        "partial": facts.has_gap,
    }
    states = [name for name, holds in holding.items() if holds] or ["clean" if facts.is_audited else "unaudited"]
    return MartState(
        states, facts.severity, facts.findings, facts.is_audited, file_problems, can_build, rebuild, facts.attempted_at
    )
