"""Score a run's results, and decide whether a person must review them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from dqops.quality.checks.model import Result
from dqops.settings.contracts import Contracts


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


def opens_review(result: Result, settings: Contracts) -> bool:
    return blocks(result) or (settings.review_severity == "warning" and result.status in ("fail", "error"))


def needs_review(results: Sequence[Result], settings: Contracts) -> bool:
    overall = score(results)
    is_low = overall is not None and overall < settings.review_below_score
    return is_low or any(opens_review(result, settings) for result in results)
