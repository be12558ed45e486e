"""The two stages of a suggested rule: a draft is proposed, and becomes a suggestion once it was tried and kept."""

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


def max_exceptions(rows: int) -> int:
    """How many rows may break a rule that still looks true: 1 in 200, falling to 1 in 1,000 as the table grows."""
    return min(rows // 200, 10 + rows // 1000)


@dataclass(frozen=True)
class Draft:
    """A rule that a suggester proposes.

    `exceptions` is how many failing rows it survives: none, if it may hold by chance. `qualifier` tells it from other
    drafts of the same kind on the same columns.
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
        """The rule's columns, qualifier and kind. A table's queue holds one suggestion for each topic."""
        return (*sorted(self.columns), *filter(None, [self.qualifier]), self.kind)


@dataclass(frozen=True)
class Suggestion:
    """A tried rule in the queue. `rule` is an ODCS quality rule, and `flags` say the same as a property's keys.

    `failing_rows` of the table's `rows` break it today. It is None for a rule about the whole table.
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
