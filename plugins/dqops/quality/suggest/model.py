"""A draft is what an engine proposes. A suggestion is a draft that was tried on the table and kept."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from dqops.messages import Language, Message
from dqops.quality.checks.model import Sample, Threshold
from dqops.quality.checks.rules import Rule
from dqops.quality.contracts.odcs import Element
from dqops.sql.names import Relation

Source = Literal["profile", "schema", "template", "model"]
SuggestionStatus = Literal["pending", "accepted", "rejected", "exported"]
Exceptions = Literal["none", "few", "any"]


def few(rows: int) -> int:
    """How many rows may break a rule that still looks true: 1 in 200, falling to 1 in 1,000 as the table grows."""
    return min(rows // 200, 10 + rows // 1000)


@dataclass(frozen=True)
class Draft:
    """`exceptions` says how many failing rows it survives. A rule that may hold by chance survives none.

    A `qualifier` sets it apart from other drafts of its kind on its columns.
    """

    kind: str
    columns: tuple[str, ...]
    rule: Rule
    rationale: Message
    threshold: Threshold = field(default_factory=Threshold)
    exceptions: Exceptions = "few"
    source: Source = "profile"
    template: str | None = None
    qualifier: str | None = None

    @property
    def topic(self) -> tuple[str, ...]:
        """What it has its say on. A rejection is of the topic, so it outlasts bounds that move with the data."""
        return (*sorted(self.columns), *filter(None, [self.qualifier]), self.kind)


@dataclass(frozen=True)
class Suggestion:
    """`rule` is an ODCS quality rule, and `flags` the keys of a property that say the same, where there are such.

    `failing_rows` of the table's `rows` break it today; it is None for a rule about the whole table.
    """

    schema: str
    table: str
    columns: Sequence[str]
    kind: str
    topic: Sequence[str]
    source: Source
    template: str | None
    rationale: Message
    rule: Element
    flags: Element
    rows: int
    holds: bool
    failing_rows: int | None
    samples: Sequence[Sample]
    id: int | None = None
    run: int | None = None
    status: SuggestionStatus = "pending"
    edited_by: str | None = None
    decided_by: str | None = None
    decided_at: datetime | None = None
    note: str | None = None
    contract_id: str | None = None

    @property
    def relation(self) -> Relation:
        return Relation(self.schema, self.table)

    @property
    def column(self) -> str | None:
        """The column that the rule is written under. A rule about several is written under the table."""
        return self.columns[0] if len(self.columns) == 1 else None

    def document(self, language: Language) -> dict[str, Any]:
        shown = {name: value for name, value in vars(self).items() if name not in ("topic", "flags")}
        return shown | {"column": ", ".join(self.columns) or None, "rationale": self.rationale.text(language)}
