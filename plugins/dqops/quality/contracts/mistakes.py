"""Tell an author's mistake from a part of the standard that dqops does not run. Only the latter may be skipped."""

from collections.abc import Iterable
from difflib import get_close_matches

from dqops.messages import Message
from dqops.messages.errors import refusal
from dqops.quality.checks import rules

_REASONS_TO_SKIP = (
    *("prose", "other_engine", "unknown_metric", "other_format", "other_options", "other_level"),
    *("no_element", "other_contract"),
)
_MIN_SIMILARITY = 0.8  # `dqop` is a misspelt `dqops`, and `dqx` is not


def cannot_run(reason: Message, column: str | None) -> rules.Unsupported:
    return rules.Unsupported(reason, column, is_mistake=reason.key not in _REASONS_TO_SKIP)


def refuse_misspelling(written: str, known: Iterable[str]) -> None:
    """Raise a `Refusal` if a name that dqops does not know is nearly one that it does."""
    by_lower_case = {name.lower(): name for name in known}
    for similar in get_close_matches(written.lower(), by_lower_case, n=1, cutoff=_MIN_SIMILARITY):
        raise refusal("contracts.misspelt", written=written, known=by_lower_case[similar])
