"""A source: a resource that the project loads, and what the project declares about its file."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, ValidationError, model_validator

from dqops.core.name_matching import match_key
from dqops.core.resources import kind_of
from dqops.files.reader.options import Quotes, TypeName
from dqops.loading.intake.user_code import Reference
from dqops.loading.registry.register import IDENTITY
from dqops.settings.chain import Zone
from dqops.settings.quarantine import QuarantineKey
from dqops.settings.yaml_file import Strict

CatalogueKind = Literal["files", "ckan", "dcat"]
_SITE = re.compile(r"(https?)://(?:[^/?#]*@)?([^/?#]*)")
_CADENCES = {"hourly": "1h", "daily": "1d", "weekly": "7d", "monthly": "31d", "quarterly": "92d", "yearly": "366d"}


def _valid_identity(identity: str) -> str:
    if not IDENTITY.fullmatch(identity):
        raise ValueError("is not a resource identity; write it as portal::id")
    return identity


def valid_location(location: str) -> str:
    if "://" in location and not location.startswith(("http://", "https://", "s3://")):
        raise ValueError("must be a path, or begin with http://, https:// or s3://")
    if re.match(r"s3://[^/]*[:@]", location):
        raise ValueError("must not hold keys; put them in the connection dqops_aws")
    return location


def _valid_cadence(cadence: str) -> str:
    if cadence not in _CADENCES and not re.fullmatch(r"[1-9][0-9]{0,4}[hd]", cadence):
        raise ValueError(f"must be {', '.join(_CADENCES)}, or hours or days such as 36h or 10d")
    return cadence


def _valid_separator(separator: str) -> str:
    mark = "\t" if separator in ("tab", "\\t") else separator
    if len(mark) != 1 or mark in '"\r\n':
        raise ValueError("must be one character, or tab")
    return mark


def _valid_aliases(aliases: Mapping[str | int, Sequence[str | int]]) -> Mapping[str | int, Sequence[str | int]]:
    owners: dict[str, str | int] = {}
    for name, others in aliases.items():
        for spelling in (name, *others):
            if (owner := owners.setdefault(match_key(str(spelling)), name)) != name:
                raise ValueError(f"gives the name {spelling} to both {owner} and {name}")
    return aliases


class ParseSettings(Strict):
    """What a source declares about reading its file. Each version records it."""

    encoding: str | None = None
    """Such as `cp1252`. Unset, it is found."""
    http_charset: str | None = None
    """Set by ingest, so that the file reads the same from its evidence."""
    separator: Annotated[str, AfterValidator(_valid_separator)] | None = None
    """One character, or `tab`. Unset, it is found."""
    quotes: Quotes | None = None
    sheet: str | None = Field(None, coerce_numbers_to_str=True)
    """The workbook's sheet to read."""
    members: str | None = Field(None, coerce_numbers_to_str=True)
    """A pattern of the archive's members to read."""
    records: str | None = Field(None, coerce_numbers_to_str=True)
    """The keys that lead to a JSON file's records, joined by dots."""
    bundle: Literal["resources", "table"] | None = None
    """Loads the members or sheets as a resource each, or as one table."""
    header_row: PositiveInt | None = None
    """The header's first row, counted from 1. Unset, it is found."""
    header_rows: NonNegativeInt = 1
    """How many rows the header spans. With 0 there is none."""
    footnotes: Literal["drop", "keep"] = "drop"
    totals: Literal["keep", "drop"] | None = None
    long_rows: Literal["reject", "drop"] = "reject"
    aliases: Annotated[Mapping[str | int, Sequence[str | int]], AfterValidator(_valid_aliases)] = {}
    """For a column's name, the other names that a file may give it."""
    types: Mapping[str | int, TypeName] = {}
    """The type of each column that is not to be text."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of numbers that are written as text."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether the day or the month comes first."""
    timezone: Zone = "UTC"
    quarantine: QuarantineKey = None
    """Sets bad rows aside, instead of refusing the file."""

    @model_validator(mode="after")
    def _header_rows_need_a_start(self) -> Self:
        if self.header_rows > 1 and self.header_row is None:
            raise ValueError("header_rows needs header_row, the first of them")
        return self

    @property
    def declared(self) -> dict[str, Any]:
        declared = self.model_dump(mode="json", include=set(ParseSettings.model_fields), exclude_defaults=True)
        return declared | ({"quarantine": True} if self.quarantine else {})  # its share changes no table


class Source(ParseSettings):
    id: Annotated[str, AfterValidator(_valid_identity)]
    location: Annotated[str, AfterValidator(valid_location)]
    connection: str | None = None
    """The Airflow connection that holds the login and headers for its host."""
    description: str = ""
    parser: Reference | None = None
    cadence: Annotated[str, AfterValidator(_valid_cadence)] | None = None
    canary: bool = False
    """Makes this the resource by which its portal is probed."""
    contract: str | None = None
    """The contract that each file must pass before it goes live: its name, or `name#object`."""

    parts: Mapping[str, Mapping[str, Any]] = {}
    """For a pattern of members and sheets, the keys in which those resources of the bundle differ."""

    @model_validator(mode="after")
    def _bundle_keys_agree(self) -> Self:
        if self.parser and (self.bundle or self.members):
            raise ValueError("a parser is given the whole file, so it takes neither bundle nor members")
        if self.parts and self.bundle != "resources":
            raise ValueError("parts needs bundle: resources")
        for pattern, keys in self.parts.items():
            if fixed := keys.keys() & {"id", "location", "connection", "parser", "bundle", "members", "sheet", "parts"}:
                raise ValueError(f"parts of {pattern} cannot change {min(fixed)}")
            try:
                Source(**self.source_keys | {"id": self.id, "location": "", "parts": {}} | dict(keys))
            except ValidationError as error:
                raise ValueError(f"parts of {pattern}: {first_problem(error)}") from None
        return self

    @property
    def source_keys(self) -> dict[str, Any]:
        """The keys that were given, of those that every source has."""
        return {key: getattr(self, key) for key in self.model_fields_set & Source.model_fields.keys()}

    @property
    def portal(self) -> str:
        return kind_of(self.id)

    @property
    def longest_silence(self) -> timedelta | None:
        if self.cadence is None:
            return None
        span = _CADENCES.get(self.cadence, self.cadence)
        return timedelta(hours=int(span[:-1]) * (24 if span.endswith("d") else 1))


class Link(Source):
    """A source whose location a catalogue chose. It is trusted no further than the catalogue's own host."""

    kind: CatalogueKind
    catalogue: str
    private_addresses: tuple[str, ...]


def is_same_site(location: str, other: str) -> bool:
    """Whether both are web addresses with the same scheme, host and port."""
    first, second = _SITE.match(location), _SITE.match(other)
    return bool(first and second and first.groups() == second.groups())


def first_problem(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))} {first['msg'].removeprefix('Value error, ')}".strip()
