"""Score a run's results, and decide whether a person must review them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from dqops.quality.checks.model import Result


def score(results: Iterable[Result]) -> float | None:
    """The percentage of checks that pass. An error does not pass, and a skipped check does not count."""
    statuses = [result.status for result in results if result.status != "skipped"]
    # Rounded down, so that only a run in which everything passes scores 100.
    return 10_000 * statuses.count("pass") // len(statuses) / 100 if statuses else None


def dimension_scores(results: Iterable[Result]) -> dict[str, float]:
    by_dimension = defaultdict(list)
    for result in results:
        by_dimension[result.check.dimension].append(result)
    scores = {dimension: score(group) for dimension, group in sorted(by_dimension.items())}
    return {dimension: value for dimension, value in scores.items() if value is not None}


def blocks(result: Result) -> bool:
    return result.check.severity == "error" and result.status in ("fail", "error")


def needs_review(results: Sequence[Result], below_score: float) -> bool:
    overall = score(results)
    return any(map(blocks, results)) or (overall is not None and overall < below_score)
