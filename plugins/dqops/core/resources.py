"""Resource ids, which say what a finding or a decision is about: `mart::sales`, `watch::shop.orders`, `stage::drift`.

A source's id is the user's own `portal::id`, so its kind is its portal.
"""

import re
from typing import Literal

Kind = Literal[
    "alerts",
    "class",
    "contract",
    "dbt",
    "file",
    "finding",
    "mart",
    "migration",
    "model",
    "portal",
    "repair",
    "review",
    "signature",
    "source",
    "stage",
    "submission",
    "suggestion",
    "template",
    "watch",
]
SEPARATOR = "::"


def resource_id(kind: Kind, *names: object) -> str:
    """Build an id. A contract's object has two names: the contract's, then its own."""
    return SEPARATOR.join([kind, *map(str, names)])


def kind_of(resource: str) -> str:
    """The part before the first `::`."""
    return resource.partition(SEPARATOR)[0]


def name_of(resource: str) -> str:
    """The part after the first `::`."""
    return resource.partition(SEPARATOR)[2]


def matches(pattern: str, identity: str) -> bool:
    """Whether the id fits the pattern, in which only `*` is special."""
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), identity))
