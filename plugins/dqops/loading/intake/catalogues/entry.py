"""An entry of `sources/*.yaml`, which is one resource or stands for many, and the sources that it gives."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field, ValidationError, model_validator

from dqops.core.resources import matches
from dqops.loading.intake.sources import CatalogueKind, Link, Source, first_problem, valid_location

WILDCARD = "*"
YEAR = "{year}"
_YEARS = re.compile(r"([12]\d{3})\.\.(?:([12]\d{3})|now(?:-(\d))?)")


def _valid_years(years: object) -> object:
    found = _YEARS.fullmatch(str(years))
    if not found or int(found[2] or found[1]) < int(found[1]):
        raise ValueError("must be a range such as 2019..2024, 2019..now or 2019..now-1")
    return years


def _valid_address(address: str) -> str:
    if not address.startswith(("http://", "https://")):
        raise ValueError("must begin with http:// or https://")
    return address


def _as_texts(value: object) -> object:
    return [str(each) if isinstance(each, int) else each for each in (value if isinstance(value, list) else [value])]


Address = Annotated[str, AfterValidator(_valid_address)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_as_texts, str | int | list[str | int])]


class Listed(NamedTuple):
    """One of an entry's resources."""

    id: str
    key: str
    """What its catalogue knows it by, whatever it is called there."""
    location: str
    description: str = ""
    is_vanished: bool = False
    replaces: tuple[str, ...] = ()
    """The keys of the same data in the formats that were passed over. They are not stored."""


class PassedOver(NamedTuple):
    """A file that a catalogue offers, and that is not loaded."""

    location: str
    format: str
    same_as: str | None
    """The address of the file that is loaded in its place. Without one, its format is not wanted."""


class Entry(Source):
    """If it stands for many resources, each one's name takes the place of the `*` in `id`."""

    location: Annotated[str, AfterValidator(valid_location)] = ""
    years: Annotated[str, BeforeValidator(_valid_years)] | None = None
    ckan: Address | None = None
    dcat: Address | None = None
    organization: Texts = Field((), validation_alias=AliasChoices("organization", "organisation"))
    tags: Texts = ()
    formats: Texts = ()
    exclude: Texts = ()
    """Patterns of the ids that are left out."""
    overrides: Mapping[str, Mapping[str, Any]] = {}
    """For a pattern of ids, the keys in which those resources differ. The longest pattern that fits applies."""

    @property
    def kind(self) -> CatalogueKind | None:
        """How its resources are listed. None if that takes no asking: one file, or a range of years."""
        if self.ckan or self.dcat:
            return "ckan" if self.ckan else "dcat"
        return "files" if WILDCARD in self.location and not self.location.startswith(("http:", "https:")) else None

    @property
    def address(self) -> str:
        return self.ckan or self.dcat or self.location

    @property
    def is_many(self) -> bool:
        return bool(self.kind or self.years)

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if not self.address:
            raise ValueError("location is required, or else ckan or dcat")
        if sum(map(bool, (self.location, self.ckan, self.dcat))) > 1:
            raise ValueError("takes only one of location, ckan and dcat")
        if bool(self.years) != (YEAR in self.location) or (self.years and self.kind):
            raise ValueError("years and a location with {year} go together, and without a *")
        if self.is_many and (self.id.count(WILDCARD) != 1 or WILDCARD in self.portal):
            raise ValueError(f"id needs one * for the name of each resource, as in {self.portal}::*")
        if (self.organization or self.tags or self.formats) and not (self.ckan or self.dcat):
            raise ValueError("organization, tags and formats need ckan or dcat")
        if (self.exclude or self.overrides) and not self.is_many:
            raise ValueError("exclude and overrides need an entry that stands for many resources")
        if self.connection and not self.address.startswith(("http://", "https://")):
            raise ValueError("connection is for http and https; S3 uses the connection dqops_aws")
        if not self.connection and re.match(r"https?://.*\{(login|password)\}", self.address):
            raise ValueError("{login} and {password} need a connection")
        return self

    @model_validator(mode="after")
    def _patterns_and_overrides_are_valid(self) -> Self:
        for pattern in (*self.exclude, *self.overrides):
            if not pattern.startswith((f"{self.portal}::", WILDCARD)):
                raise ValueError(f"{pattern} must be a whole id, such as {self.portal}::{pattern}, or begin with *")
        for pattern, keys in self.overrides.items():
            if keys.keys() & {"id", "location"}:
                raise ValueError(f"overrides of {pattern} cannot change id or location")
            try:
                Source(**{**self.source_keys, **keys, "location": ""})
            except ValidationError as error:
                raise ValueError(f"overrides of {pattern}: {first_problem(error)}") from None
        return self

    def id_for(self, name: str) -> str:
        return self.id.replace(WILDCARD, name)

    def list_years(self) -> list[Listed]:
        [(first, last, back)] = _YEARS.findall(self.years or "")
        years = map(str, range(int(first), int(last or datetime.now(UTC).year - int(back or 0)) + 1))
        return [Listed(self.id_for(year), year, self.location.replace(YEAR, year)) for year in years]

    def is_excluded(self, identity: str) -> bool:
        return any(matches(pattern, identity) for pattern in self.exclude)

    def sources(self, listed: Iterable[Listed], private_addresses: Collection[str] = ()) -> Iterator[Source]:
        """Make a source of each listed resource, with the entry's keys and its override."""
        models = {pattern: self._model(pattern, private_addresses) for pattern in ("", *self.overrides)}
        for each in listed:
            if not (each.is_vanished or self.is_excluded(each.id)):
                model = models[max((key for key in self.overrides if matches(key, each.id)), key=len, default="")]
                description = model.description or each.description
                yield model.model_copy(update={"id": each.id, "location": each.location, "description": description})

    def _model(self, pattern: str, private_addresses: Collection[str]) -> Source:
        keys = {**self.source_keys, **self.overrides.get(pattern, {}), "location": ""}
        if self.kind in ("ckan", "dcat"):
            return Link(**keys, kind=self.kind, catalogue=self.address, private_addresses=tuple(private_addresses))
        return Source(**keys)
