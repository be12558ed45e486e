"""Tell an author's mistake from a part of the standard that dqops does not run. Only the latter may be skipped."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from dqops.core.name_matching import match_key
from dqops.messages import Message
from dqops.messages.errors import refusal
from dqops.quality.checks import rules
from dqops.quality.contracts.odcs import Element

_REASONS_TO_SKIP = (
    *("prose", "other_engine", "unknown_metric", "other_format", "other_options", "other_level"),
    *("no_element", "other_contract"),
)
_MIN_SIMILARITY = 0.8  # `dqop` is a misspelt `dqops`, and `dqx` is not
_MIN_PROPERTY_SIMILARITY = 0.85  # stricter, since custom properties are free for anyone to name


def cannot_run(reason: Message, column: str | None) -> rules.Unsupported:
    return rules.Unsupported(reason, column, is_mistake=reason.key not in _REASONS_TO_SKIP)


def refuse_misspelling(written: str, known: Iterable[str]) -> None:
    """Raise a `Refusal` if a name that dqops does not know is nearly one that it does."""
    by_lower_case = {name.lower(): name for name in known}
    for similar in get_close_matches(written.lower(), by_lower_case, n=1, cutoff=_MIN_SIMILARITY):
        raise refusal("contracts.misspelt", written=written, known=by_lower_case[similar])


def find_misspelt_properties(element: Element) -> Iterator[str]:
    """Find custom properties that are nearly one of dqops's. A longer name, such as `scheduler`, is another tool's."""
    for entry in element.get("customProperties", ()):
        written = str(entry.get("property"))
        for known in ("schedule", "rowFilter"):
            key, known_key = match_key(written), match_key(known)
            if known_key not in key and get_close_matches(key, [known_key], cutoff=_MIN_PROPERTY_SIMILARITY):
                yield f"unknown property {written}; did you mean {known}?"
