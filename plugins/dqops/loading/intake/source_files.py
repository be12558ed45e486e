"""Read `sources/*.yaml`. To get the resources that catalogues have listed too, use `catalogues.store.read_sources`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError, model_validator

from dqops.loading.intake.catalogues.entry import Entry
from dqops.loading.intake.sources import Link, Source, first_problem, is_same_site
from dqops.messages import Message
from dqops.messages.errors import failure
from dqops.settings import settings_or_defaults
from dqops.settings.yaml_file import FileError, Strict, YamlFile, yaml_files


class SourceFile(Strict):
    defaults: Mapping[str, Any] = {}
    resources: tuple[Entry, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _apply_defaults(cls, data: Any) -> Any:
        match data:
            case {"defaults": dict(defaults), "resources": list(resources)}:
                return data | {"resources": [defaults | each if isinstance(each, dict) else each for each in resources]}
        return data


@dataclass(frozen=True)
class Sources:
    by_id: Mapping[str, Source]
    problems: Mapping[str, tuple[str, ...]]
    """For each file that is wrong, its `path:line: cause` lines. The other files still count."""
    timezone: str = "UTC"
    """The project's zone, which a source has unless it names its own."""
    catalogues: Mapping[str, Entry] = field(default_factory=dict)
    """The entries whose resources must be listed."""
    listing_problems: Mapping[str, Message] = field(default_factory=dict)
    """For a catalogue, why its latest listing was not taken."""
    vanished: Mapping[str, str] = field(default_factory=dict)
    """For a resource that is no longer listed, its catalogue or bundle."""
    bundle_of: Mapping[str, str] = field(default_factory=dict)
    """For a member or a sheet, its bundle. Empty until `bundle_parts.with_parts` has read them."""

    def source_for(self, identity: str, location: str, **settings: object) -> Source:
        """Make a source for one file: what the project declares for that identity, overridden by `settings`."""
        declared = self.by_id.get(identity)
        keys = {"timezone": self.timezone} | (declared.source_keys if declared else {})
        home = declared.catalogue if isinstance(declared, Link) else declared.location if declared else ""
        if not is_same_site(location, home):  # naming another host must not send it the declared login
            keys.pop("connection", None)
        given = {key: value for key, value in settings.items() if value is not None}
        try:
            return Source.model_validate(keys | given | {"id": identity, "location": location})
        except ValidationError as error:
            raise failure("intake.bad_option", cause=first_problem(error)) from None


def load_source_files(root: Path) -> Sources:
    entries: dict[str, Entry] = {}
    problems: dict[str, tuple[str, ...]] = {}
    for path in yaml_files(root / "sources"):
        try:
            entries |= read_source_file(path, taken=entries)
        except FileError as error:
            problems[path.relative_to(root).as_posix()] = error.problems
    zone = settings_or_defaults(root).schedule.timezone
    for entry in entries.values():
        if "timezone" not in entry.model_fields_set:
            entries[entry.id] = entry.model_copy(update={"timezone": zone})
    by_id: dict[str, Source] = {entry.id: entry for entry in entries.values() if not entry.is_many}
    for entry in entries.values():
        for source in entry.sources(entry.list_years()) if entry.years else ():
            by_id.setdefault(source.id, source)
    return Sources(by_id, problems, zone, {entry.id: entry for entry in entries.values() if entry.kind})


def read_source_file(path: Path, taken: Collection[str] = ()) -> dict[str, Entry]:
    file = YamlFile.read(path)
    entries: dict[str, Entry] = {}
    for index, entry in enumerate(file.parse(SourceFile).resources):
        if entry.id in entries or entry.id in taken:
            raise FileError(file.problem(["resources", index, "id"], f"{entry.id} is declared twice"))
        entries[entry.id] = entry
    return entries
