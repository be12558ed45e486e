"""What dbt did with each model, test and source, from `run_results.json` and `sources.json`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from dqops.messages.errors import describe
from dqops.quality.dbt.artifacts import Json, parse_time

Outcome = Literal["pass", "warn", "fail", "error"]

# `dbt compile`, `show` and `docs generate` write results too, in which every node is a success.
COMMANDS_THAT_RUN = ("build", "run", "test", "seed", "snapshot", "retry")
BUILD_OUTCOMES: dict[str, Outcome] = {"success": "pass", "warn": "pass", "error": "error", "partial success": "error"}
CHECK_OUTCOMES: dict[str, Outcome] = {
    "pass": "pass",
    "warn": "warn",
    "fail": "fail",
    "error": "error",
    "runtime error": "error",
}
# The start of an error, for as long as it quotes only names.
NAMES_ONLY = re.compile(
    r"""(?:\b(?:column|relation|table|view|schema|constraint|function|role|reference) "[^"]*"|"""
    r"""^syntax error at or near "(?i:[^\w\s"']+|select|from|where|join|on|as|and|or|group|order|union|end)"|"""
    r"""[^"':(]|:(?! ))*"""
)


@dataclass(frozen=True)
class Result:
    """A row of `dqops.dbt_results`."""

    unique_id: str
    ran_at: datetime | None = None
    outcome: Outcome | None = None
    measure: float | None = None
    error: str | None = None
    skipped_at: datetime | None = None
    target: str | None = None
    """Set if `dqops dbt test` ran the test: the folder of its manifest."""
    reason: Json | None = None
    """Why it did not pass there, as a stored message."""

    @property
    def at(self) -> datetime | None:
        return self.skipped_at or self.ran_at


@dataclass(frozen=True)
class Run:
    """One of the two files."""

    results: tuple[Result, ...] = ()
    compiled_code: Mapping[str, str] = field(default_factory=dict)
    """By unique id. `dbt source freshness` and `dbt parse` rewrite the manifest without it."""


def parse_run_results(document: Json) -> Run:
    arguments, entries = document.get("args") or {}, document["results"]
    compiled = {entry["unique_id"]: entry["compiled_code"] for entry in entries if entry.get("compiled_code")}
    if arguments.get("which") not in COMMANDS_THAT_RUN:
        return Run(compiled_code=compiled)
    results = _parse_nodes(entries, parse_time(document["metadata"]["generated_at"]))
    if arguments.get("empty") or arguments.get("sample"):  # on few rows or none, a pass proves nothing
        results = (result for result in results if result.outcome != "pass")
    return Run(tuple(results), compiled)


def parse_sources(document: Json) -> Run:
    at = parse_time(document["metadata"]["generated_at"])
    return Run(tuple(_parse_source(entry, at) for entry in document["results"]))


def merge_results(stored: Mapping[str, Result], new: Iterable[Result]) -> dict[str, Result]:
    """Keep the latest of each node. One that is skipped keeps its last outcome, and one that is not named keeps all."""
    merged = dict(stored)
    for result in new:
        last = merged.get(result.unique_id, Result(result.unique_id))
        if last.at is None or (result.at and result.at > last.at):
            merged[result.unique_id] = replace(last, skipped_at=result.skipped_at) if result.skipped_at else result
    return merged


def summarise_error(text: object) -> str:
    """Return the line of dbt's error that gives its cause, cut short where it may go on to quote the data."""
    lines = [line.strip() for line in str(text or "").splitlines() if line.strip()]
    has_heading = len(lines) > 1 and re.match(r"\w+ Error\b", lines[0])
    cause = describe(Exception(lines[1 if has_heading else 0])) if lines else ""
    safe = NAMES_ONLY.match(cause)
    return str(cause) if not safe or safe[0] == cause else f"{safe[0].rstrip()} ***"


def _parse_nodes(entries: Iterable[Json], at: datetime) -> Iterator[Result]:
    for entry in entries:
        unique_id, status = entry["unique_id"], entry["status"]
        outcomes = CHECK_OUTCOMES if unique_id.startswith(("test.", "unit_test.")) else BUILD_OUTCOMES
        if outcome := outcomes.get(status):
            error = summarise_error(entry.get("message")) if outcome == "error" else None
            yield Result(unique_id, at, outcome, entry.get("failures"), error)
        elif status == "skipped":
            yield Result(unique_id, skipped_at=at)


def _parse_source(entry: Json, at: datetime) -> Result:
    if "max_loaded_at_time_ago_in_s" not in entry:
        return Result(entry["unique_id"], at, "error", error=summarise_error(entry.get("error")))
    outcome: Outcome = "fail" if entry["status"] == "error" else CHECK_OUTCOMES[entry["status"]]
    return Result(entry["unique_id"], at, outcome, entry["max_loaded_at_time_ago_in_s"] / 3600)
