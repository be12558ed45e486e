"""Say how a mart, a source or a watched relation stands. Every page that shows a state takes it from here."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dqops.board.dag_runs import StartedRun
from dqops.board.project_files import read_mart_files
from dqops.board.request import BoardRequest
from dqops.marts.definition import MartFiles

BUILD_DAG = "dqops_mart_build"


@dataclass(frozen=True)
class TableState:
    states: Sequence[str]
    """All that holds, the most telling first. It is `clean` only if the audit has looked and nothing else holds."""
    severity: str | None
    findings: int
    failing_checks: int
    is_mart: bool
    file_problems: Sequence[str]
    can_build: bool
    """Whether it is a mart with a valid file."""
    rebuild: StartedRun | None
    """The latest rebuild that the board started."""
    attempted_at: datetime | None

    @property
    def main(self) -> str:
        return self.states[0]


def read_table_states(request: BoardRequest, resources: Sequence[str]) -> dict[str, TableState]:
    rebuilds, files = request.last_runs(resources, BUILD_DAG), read_mart_files(request.ctx)
    return {
        row.resource_id: _describe(row, files, rebuilds.get(row.resource_id))
        for row in request.rows("tables.facts", resources=list(resources))
    }


def _describe(facts: Any, files: MartFiles, rebuild: StartedRun | None) -> TableState:
    file_problems = files.problems.get(facts.mart_id, [])
    holding = {
        "blocked": facts.blocked,
        "held": facts.held,
        "on_reverted_repair": facts.on_reverted_repair,
        "file_invalid": file_problems,
        "build_failed": facts.build_failed or (rebuild and rebuild.has_failed_since(facts.attempted_at)),
        "source_held": facts.source_held,
        "failed": facts.failing_checks,
        facts.severity: facts.findings,
        "partial": facts.has_gap,
    }
    return TableState(
        [name for name, holds in holding.items() if holds] or ["clean" if facts.is_audited else "unaudited"],
        facts.severity,
        facts.findings,
        facts.failing_checks,
        is_mart=facts.mart_id is not None,
        file_problems=file_problems,
        can_build=facts.mart_id in files.marts,
        rebuild=rebuild,
        attempted_at=facts.attempted_at,
    )
