"""Compare a relation's row count and NULL shares with their usual values."""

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
    """The measurements of one mart build, or one look at a watched relation. Unmeasured columns have no share."""

    resource_id: str
    at: datetime
    rows: int
    build_id: int | None = None
    null_shares: Mapping[str, float] = field(default_factory=dict)


def check_volume(current: Observation, earlier: Sequence[Count], limits: Volume) -> Iterator[Finding]:
    usual = usual_rows(earlier, current.at)
    if usual is None and not current.rows and (most := max((rows for _, rows in earlier), default=0)) >= MIN_ROWS:
        usual = most  # it takes no history to see that all rows are gone
    if not usual or (current.rows and abs(current.rows - usual) < MIN_ROWS):
        return
    facts = {"rows": current.rows, "usual": round(usual), "ratio": current.rows / usual}
    if current.rows < usual * limits.collapse_below:
        yield Finding(current.resource_id, "volume", "critical", message("expectations.collapse", **facts), "collapse")
    elif current.rows > usual * limits.explosion_above:
        yield Finding(current.resource_id, "volume", "warn", message("expectations.explosion", **facts), "explosion")


def check_null_shares(
    current: Observation, earlier: Sequence[Mapping[str, float]], limits: NullShare
) -> Iterator[Finding]:
    for column, share in current.null_shares.items():
        usual = usual_share([shares[column] for shares in earlier if column in shares])
        if usual is not None and share - usual > limits.jump_above:
            reason = message("expectations.null_jump", column=column, share=share, usual=usual)
            yield Finding(current.resource_id, "null_share", "warn", reason, column)
