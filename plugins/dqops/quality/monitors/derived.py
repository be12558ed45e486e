"""The expectations that nobody has to write: this build against the ones before it. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dqops.findings import Finding
from dqops.messages import message
from dqops.quality.monitors.baseline import Count, usual_rows, usual_share
from dqops.settings.contracts import NullShare, Volume

# In a relation this small, a few rows either way are a large multiple and mean nothing.
MIN_ROWS = 10


@dataclass(frozen=True)
class Observation:
    """A mart's build, or one look at a watched relation. A column that is not in `null_shares` was not measured."""

    resource_id: str
    at: datetime
    rows: int
    build_id: int | None = None
    null_shares: Mapping[str, float] = field(default_factory=dict)


def volume(now: Observation, earlier: Sequence[Count], limits: Volume) -> Iterator[Finding]:
    usual = usual_rows(earlier, now.at)
    if not usual or (now.rows and abs(now.rows - usual) < MIN_ROWS):
        return
    facts = {"rows": now.rows, "usual": round(usual), "ratio": now.rows / usual}
    if now.rows < usual * limits.collapse_below:
        yield Finding(now.resource_id, "volume", "critical", message("expectations.collapse", **facts), "collapse")
    elif now.rows > usual * limits.explosion_above:
        yield Finding(now.resource_id, "volume", "warn", message("expectations.explosion", **facts), "explosion")


def null_jumps(now: Observation, earlier: Sequence[Mapping[str, float]], limits: NullShare) -> Iterator[Finding]:
    for column, share in now.null_shares.items():
        usual = usual_share([shares[column] for shares in earlier if column in shares])
        if usual is not None and share - usual > limits.jump_above:
            said = message("expectations.null_jump", column=column, share=share, usual=usual)
            yield Finding(now.resource_id, "null_share", "warn", said, column)
