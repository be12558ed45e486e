"""What the monitors work on: metrics, the buckets that hold their readings, and each relation's plan and state."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from dqops.quality.monitors.syntax import Syntax
from dqops.settings.monitors import GrainName
from dqops.sql.delta import Snapshot

Role = Literal["time", "amount", "category", "text", "identifier", "counter", "calendar", "moment", "other", "ignored"]
"""What a column is taken for. A `calendar` column only repeats the date, and a `moment` is another time column."""
Outcome = Literal["", "real", "normal", "replaced"]


class Metric(NamedTuple):
    """Names one number of a bucket. A `share` has a `value`; a `level` within a segment has a `segment` too."""

    kind: str
    column: str = ""
    segment: str = ""
    value: str = ""


ROWS = Metric("rows")
WRITTEN = Metric("written")
"""The rows that a day's loads add to a relation that is followed run by run."""
Way = tuple[Metric, bool]
"""A metric, and whether it went up."""


class Reading(NamedTuple):
    value: float
    rows: int
    """How many rows it was measured on."""
    deviation: float = 0.5
    """How far one row strays, on the metric's scale. Chance moves the reading by this over the root of `rows`."""


class Band(NamedTuple):
    low: float
    usual: float
    high: float


class Oddity(NamedTuple):
    """A reading outside its band. It is open until it has an `outcome`."""

    metric: Metric
    value: float
    band: Band
    score: float
    """Its distance from the usual, in half-widths of the band."""
    is_change: bool = False
    """Whether the bucket changed after it was judged. The band then lies around what it was."""
    examples: tuple[str, ...] = ()
    anomaly: str = ""
    outcome: Outcome = ""

    @property
    def is_above(self) -> bool:
        return self.value > self.band.usual

    @property
    def way(self) -> Way:
        return self.metric, self.is_above


class Arrival(NamedTuple):
    """A look that found a bucket changed."""

    age: float
    """Hours since the bucket ended."""
    rows: int
    changes: dict[str, float]
    """By column, how far it moved without being an anomaly. The rows are under the empty name."""


@dataclass
class Bucket:
    start: datetime
    """In the project's time zone, without a zone, as are all times here."""
    rows: int = 0
    last_row_at: datetime | None = None
    readings: dict[Metric, Reading] = field(default_factory=dict)
    """As they were when it was judged, so that a young bucket is compared with others at the same age."""
    bands: dict[Metric, Band] = field(default_factory=dict)
    oddities: list[Oddity] = field(default_factory=list)
    is_judged: bool = False
    sampled: float = 1.0
    arrivals: list[Arrival] = field(default_factory=list)
    settled: dict[Metric, float] = field(default_factory=dict)
    """The latest readings that were no anomaly. Later changes are measured from these."""
    condition: str = "true"
    """SQL that selects its rows."""
    unsettled: dict[Metric, float] = field(default_factory=dict)
    """The latest readings, if they moved with an anomaly. They are settled once a person accepts it."""

    @property
    def open_oddities(self) -> list[Oddity]:
        return [oddity for oddity in self.oddities if not oddity.outcome]


@dataclass(frozen=True)
class Plan:
    """What is monitored in a relation."""

    roles: dict[str, Role]
    time_column: str | None = None
    grain: GrainName | Literal["run"] = "run"
    """Without a time column it is `run`: each bucket is what one run found written."""
    segments: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    """Columns that seem unique, although no index says so."""
    compared: tuple[str, ...] = ()
    """The columns that make two rows the same. A serial key is not one: a second load gives its rows new numbers."""
    custom: dict[str, str] = field(default_factory=dict)
    sensitive: tuple[str, ...] = ()
    """The columns, and the custom metrics that read them, whose values are never shown."""
    is_provisional: bool = False
    """Whether the relation was too small or too young to tell, so that the plan is made again."""

    def columns(self, *roles: Role) -> list[str]:
        return [name for name, role in self.roles.items() if role in roles]


class NewNormal(NamedTuple):
    """A person said that these columns changed for good. The empty name stands for the rows."""

    since: datetime
    columns: tuple[str, ...]


class Mark(NamedTuple):
    """Where a look ended, to tell later which rows were written since."""

    storage: str
    snapshot: Snapshot


@dataclass
class Monitor:
    """All that is known of one relation."""

    plan: Plan
    watched_since: datetime
    looked_at: datetime
    judged_from: datetime
    """Earlier buckets are history: they are learnt from, and raise nothing."""
    planned_for: str = ""
    """A digest of the columns and the settings that the plan was made for."""
    mark: Mark | None = None
    new_normals: list[NewNormal] = field(default_factory=list)
    allowed_delay: float = 0
    """Hours without new rows that a person called normal."""
    review_at: datetime | None = None
    """When the clock alone may change the verdict. None if it never will."""
    buckets: list[Bucket] = field(default_factory=list)
    zone: str = "UTC"
    """The time zone of its times."""
    syntax: Syntax = field(default_factory=Syntax)
    kept_from: datetime | None = None
    """The oldest bucket that had rows at the last look. Those before it have been purged."""

    @property
    def last_row_at(self) -> datetime | None:
        return max((bucket.last_row_at for bucket in self.buckets if bucket.last_row_at), default=None)
