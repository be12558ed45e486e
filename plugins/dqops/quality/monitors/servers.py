"""List and open the relations of `watch_servers`. Their resource ids are `watch::<server>.<schema>.<relation>`."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from dqops.core.context import Context
from dqops.core.resources import name_of, resource_id
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, failure
from dqops.quality.contracts.files import contract_files
from dqops.quality.contracts.odcs import Element
from dqops.quality.monitors.source import Source
from dqops.settings import Settings
from dqops.settings.monitors import overrides_for
from dqops.sql.engines import QueryFailed
from dqops.sql.names import Relation


class WatchedSchema(NamedTuple):
    server: str
    name: str

    @property
    def resource_id(self) -> str:
        """What is not evaluated while its relations cannot be listed."""
        return resource_id("watch", f"{self.server}.{self.name}")

    def id_of(self, relation: Relation) -> str:
        return f"{self.resource_id}.{relation.name}"

    def relation_of(self, resource: str) -> Relation:
        return Relation(self.name, resource.removeprefix(f"{self.resource_id}."))


@dataclass(frozen=True)
class Opened:
    """By resource id. A relation that is in neither is gone."""

    sources: dict[str, Source] = field(default_factory=dict)
    problems: dict[str, Message] = field(default_factory=dict)


def list_schemas(settings: Settings) -> list[WatchedSchema]:
    return [WatchedSchema(name, each) for name, server in settings.watch_servers.items() for each in server.schemas]


def find_schema(settings: Settings, resource: str) -> WatchedSchema | None:
    """Find the schema that a resource is, or is in. None for a resource of the warehouse."""
    found = [each for each in list_schemas(settings) if f"{resource}.".startswith(f"{each.resource_id}.")]
    return max(found, key=lambda each: len(each.name), default=None)


def list_resources(ctx: Context) -> Iterator[str]:
    for schema in list_schemas(ctx.settings):
        try:
            yield from map(schema.id_of, list_relations(ctx, schema))
        except DqopsError:  # `open_sources` says why
            yield schema.resource_id


def list_relations(ctx: Context, schema: WatchedSchema) -> list[Relation]:
    """Raises a `DqopsError` if there are none: a schema that is misspelt or hidden from the login looks the same."""
    from dqops.quality.contracts.data_files import DataFiles  # sqlglot is slow to import
    from dqops.quality.contracts.other_engines import open_adapter

    server = _describe_server(ctx.settings, schema.server)
    try:
        if "files" in server:
            names = DataFiles(ctx, Path()).list_tables(server["files"])
        else:
            with open_adapter(ctx, server, {Relation(schema.name, ""): {}}) as engine:
                for problem in engine.problems.values():  # a database file is not there
                    raise DqopsError(problem)
                names = [relation.name for relation in engine.list_relations(schema.name)]
    except QueryFailed as error:
        raise failure("engines.unreachable", engine=schema.server, reason=error.without_data) from None
    if not names:
        raise failure("engines.empty_schema", server=schema.server, schema=schema.name)
    return [Relation(schema.name, name) for name in names]


@contextmanager
def open_sources(ctx: Context, resources: Collection[str]) -> Iterator[Opened]:
    """Open those of the resources that are on other servers. One that is down does not stop the others."""
    opened, schemas = Opened(), {resource: find_schema(ctx.settings, resource) for resource in resources}
    with ExitStack() as engines:
        for schema in sorted({each for each in schemas.values() if each}):
            wanted = {resource for resource in resources if schemas[resource] == schema}
            try:
                relations = [each for each in list_relations(ctx, schema) if schema.id_of(each) in wanted]
                _open_relations(ctx, schema, relations, engines, opened)
                opened.problems.update(_explain_lost_files(ctx, schema, wanted - set(map(schema.id_of, relations))))
            except DqopsError as error:
                opened.problems.update(dict.fromkeys(wanted, error.message))
        yield opened


def _explain_lost_files(ctx: Context, schema: WatchedSchema, resources: set[str]) -> dict[str, Message]:
    """A table is dropped on purpose, but a file that is gone is mostly an export that failed."""
    if not ctx.settings.watch_servers[schema.server].files:
        return {}
    names = {resource: name_of(resource) for resource in resources - {schema.resource_id}}
    watched = {resource: name for resource, name in names.items() if overrides_for(ctx.settings.monitors, name).enabled}
    return {resource: message("engines.files_gone", table=name) for resource, name in watched.items()}


def _open_relations(
    ctx: Context, schema: WatchedSchema, relations: Collection[Relation], engines: ExitStack, opened: Opened
) -> None:
    from dqops.quality.contracts.other_engines import find_declared_families, open_adapter
    from dqops.quality.monitors.other_source import OtherSource

    server = _describe_server(ctx.settings, schema.server)
    contracts, invalid = contract_files(ctx) if "files" in server else ([], {})
    families = find_declared_families(ctx, contracts, server.get("files", ""), [each.name for each in relations])
    engine = engines.enter_context(open_adapter(ctx, server, {each: families.get(each.name, {}) for each in relations}))
    tables, turn = engine.describe(relations), nullcontext() if engine.runs_side_by_side else Lock()
    for relation in relations:
        table = tables.get(relation)
        if table and invalid and relation.name not in families and any(each.written for each in table.columns.values()):
            opened.problems[schema.id_of(relation)] = message("engines.types_unknown", file=min(invalid).name)
        elif table:
            source = OtherSource(engine, table, ctx.settings.contracts.timeout_seconds, turn)
            opened.sources[schema.id_of(relation)] = source
        else:
            opened.problems[schema.id_of(relation)] = engine.explain_missing(relation)


def _describe_server(settings: Settings, name: str) -> Element:
    """Describe it as a contract's server is."""
    server = settings.watch_servers[name].model_dump(exclude_none=True)
    return server | ({"connection": settings.contracts.servers[name]} if name in settings.contracts.servers else {})
