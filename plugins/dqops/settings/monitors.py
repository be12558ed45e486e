"""The sections `monitors:`, which overrides the monitors' own choices, and `watch_servers:`."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from dqops.settings.switch import Switch
from dqops.settings.yaml_file import Strict

GrainName = Literal["hour", "day", "week", "month"]


class Overrides(Switch):
    time_column: str | Literal[False] | None = None
    """The column that dates a row. Unset, it is found. `false` follows the relation run by run."""
    grain: GrainName | None = None
    """The size of a time bucket. Unset, it is found."""
    segments: tuple[str, ...] | None = None
    """The columns to break amounts down by. Unset, they are found."""
    ignore: tuple[str, ...] = ()
    """Columns that are not measured."""
    sensitivity: Literal["low", "normal", "high"] = "normal"
    """`low` makes the bands wider, and `high` narrower."""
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


class WatchedServer(Strict):
    """Data `files`, a DuckDB `database`, or with neither, the connection that `contracts.servers` gives its name."""

    files: str | None = None
    """The path of the data files, with `{model}` where each table's name goes."""
    format: str | None = None
    """The files' format, if their names do not tell."""
    database: str | None = None
    """The path of a DuckDB database."""
    catalog: str | None = None
    """The catalog in Trino or Spark."""
    schemas: tuple[str, ...] = Field(("main",), min_length=1)
    """The schemas to watch."""

    @model_validator(mode="after")
    def _require_one_place(self) -> Self:
        if self.files is None:
            return self
        if self.database is not None or self.schemas != ("main",):
            raise ValueError("files have no database and no schemas")
        if not re.fullmatch(r"[^*?\[{]*\{model\}[^*?\[{/]*(/[^{]*)?", self.files):
            raise ValueError("files needs {model} once, where each table's name goes, in a step before any wildcard")
        return self


def overrides_for(section: Mapping[str, Overrides], name: str, tags: Iterable[str] = ()) -> Overrides:
    """Merge the entries that match `schema.relation`: patterns and dbt tags in order, then the exact name."""
    exact = {name, *(f"tag:{tag}" for tag in tags)}
    matching = [pattern for pattern in section if pattern in exact or fnmatchcase(name, pattern)]
    chosen: dict[str, Any] = {}
    for pattern in sorted(matching, key=lambda pattern: pattern == name):
        chosen |= section[pattern].model_dump(exclude_unset=True)
    return Overrides.model_construct(**chosen)
