"""The `monitors:` section: what a person chooses in place of the monitors' own choices."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import Field, field_validator

from dqops.settings.switch import Switch

GrainName = Literal["hour", "day", "week", "month"]


class Overrides(Switch):
    time_column: str | Literal[False] | None = None
    """`false` follows the relation run by run."""
    grain: GrainName | None = None
    segments: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    sensitivity: Literal["low", "normal", "high"] = "normal"
    country: str | None = None
    """Whose public holidays apply: `US`, or `DE-BY` with a subdivision."""
    metrics: dict[str, str] = Field(default_factory=dict)
    """Aggregates in the user's own SQL, by name."""

    @field_validator("country")
    @classmethod
    def _require_known_country(cls, code: str | None) -> str | None:
        if code:
            import holidays  # slow to import

            country, _, subdivision = code.partition("-")
            known = holidays.list_supported_countries()
            if country not in known or (subdivision and subdivision not in known[country]):
                raise ValueError(f"no holidays are known for {code}: give an ISO code, such as US or DE-BY")
        return code


def overrides_for(section: Mapping[str, Overrides], name: str, tags: Iterable[str] = ()) -> Overrides:
    """Merge the entries that match `schema.relation`: patterns and dbt tags in order, then the exact name."""
    exact = {name, *(f"tag:{tag}" for tag in tags)}
    matching = [pattern for pattern in section if pattern in exact or fnmatchcase(name, pattern)]
    chosen: dict[str, Any] = {}
    for pattern in sorted(matching, key=lambda pattern: pattern == name):
        chosen |= section[pattern].model_dump(exclude_unset=True)
    return Overrides.model_construct(**chosen)
