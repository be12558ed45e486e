"""Open the engine of a contract whose server is not PostgreSQL."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from dqops.core.context import Context
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, Refusal
from dqops.quality.checks import rules
from dqops.quality.checks.date_formats import parse_format
from dqops.quality.checks.model import Families
from dqops.quality.checks.portable_writer import PortableWriter
from dqops.quality.contracts.data_files import DataFiles
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.odcs import Element
from dqops.quality.contracts.servers import fill_name
from dqops.sql import types
from dqops.sql.engines import Database
from dqops.sql.engines.adapter import Adapter, QuotedColumn
from dqops.sql.engines.connect import connect, import_adapter
from dqops.sql.engines.file_views import FileSet
from dqops.sql.engines.type_names import base_name
from dqops.sql.names import Relation

FORMAT = "format "
"""Begins the family of dates that are written in a format, as in `format dd/MM/yyyy`."""


@contextmanager
def open_adapter(ctx: Context, server: Element, tables: Mapping[Relation, Families]) -> Iterator[Adapter]:
    """Open a server for these tables. Where they are files, it can read no others."""
    if "connection" in server:
        with closing(connect(ctx, server["connection"], server.get("catalog"))) as engine:
            yield engine
        return
    duckdb, address = import_adapter("DuckDB"), server.get("files") or server["database"]
    place = Database("/".join(address.split("/")[:3]) if address.startswith("s3://") else "file", address)
    with TemporaryDirectory(prefix="dqops-files-") as downloads:
        source, problems = _find_source(DataFiles(ctx, Path(downloads)), server, tables)
        limits = ctx.settings.schedule.timezone, ctx.settings.contracts.duckdb_megabytes
        with closing(duckdb(place, source, *limits)) as engine:
            engine.problems.update(problems)
            yield engine


@contextmanager
def open_for_contract(ctx: Context, contract: Contract, relations: Collection[Relation]) -> Iterator[Adapter]:
    server, declared = contract.other_engine or {}, {table.relation: table for table in contract.objects}
    is_one_table = "files" in server and fill_name(server["files"], "") == server["files"]
    unplaced = [relation for relation in relations if is_one_table and list(declared) != [relation]]
    tables = {
        relation: _list_families(declared[relation]) if relation in declared else _borrow_families(contract, relation)
        for relation in relations
        if relation not in unplaced
    }
    with open_adapter(ctx, server, tables) as engine:
        for relation in unplaced:
            engine.problems[relation] = message("engines.needs_model", files=server["files"], table=relation.name)
        yield engine


def find_problems(ctx: Context, contract: Contract) -> list[Message]:
    """Say why the contract's engine, or any of its tables, cannot be read."""
    if contract.problem:
        return [contract.problem]
    relations = [table.relation for table in contract.objects]
    try:
        with open_for_contract(ctx, contract, relations) as engine:
            found = engine.describe(relations)
            return [engine.explain_missing(relation) for relation in relations if relation not in found]
    except DqopsError as error:
        return [error.message]


def find_declared_families(
    ctx: Context, contracts: Sequence[Contract], address: str, names: Collection[str]
) -> dict[str, Families]:
    """How the contracts on any of a table's files read their text, by table."""
    files = DataFiles(ctx, Path())
    declared = [
        (files.list_places(contract.other_engine["files"], table.relation.name), table)
        for contract in contracts
        if contract.other_engine and "files" in contract.other_engine
        for table in contract.objects
    ]
    own = {name: files.list_places(address, name) for name in names} if declared else {}
    return {name: _list_families(table) for name in own for places, table in declared if places & own[name]}


def _find_source(
    files: DataFiles, server: Element, tables: Mapping[Relation, Families]
) -> tuple[Path | dict[Relation, FileSet], dict[Relation, Message]]:
    """Return the database file, or each table's files; and why any table has none."""
    if "database" in server:
        try:
            return files.find_one(server["database"]), {}
        except Refusal as refused:
            return {}, dict.fromkeys(tables, refused.message)
    found, problems = {}, {}
    for relation, families in tables.items():
        try:
            file_set = files.find(server["files"], relation.name, server.get("format"), families)
            readers = {name: partial(_read_dates, each[0]) for name, each in families.items() if _is_format(each)}
            found[relation] = replace(file_set, date_readers=readers)
        except Refusal as refused:
            problems[relation] = refused.message
    return found, problems


def _list_families(table: ContractObject) -> dict[str, tuple[str, ...]]:
    """What each property's text is to be read as: its logical type, or else the family of its physical one."""
    families: dict[str, tuple[str, ...]] = {}
    for rule in (check.rule for check in table.checks):
        if isinstance(rule, rules.Absent):
            families.setdefault(rule.column, ())
        elif isinstance(rule, rules.WrongType):
            physical = types.families(base_name(rule.physical or "", "duckdb"), "")
            families[rule.column] = rule.families or tuple(sorted(physical))
        elif isinstance(rule, rules.WrongDateFormat) and len(families.get(rule.column, ())) > 1:  # not just a string
            families[rule.column] = (FORMAT + rule.format.written,)
    return families


def _is_format(families: Sequence[str]) -> bool:
    return any(each.startswith(FORMAT) for each in families)


def _read_dates(family: str, engine: Adapter, text: str) -> tuple[str, str]:
    column = QuotedColumn("", "varchar", "text", bytewise=True, sql=text)
    parsed = PortableWriter(engine).parse_dates(column, parse_format(family.removeprefix(FORMAT)))
    return parsed.base, parsed.sql


def _borrow_families(contract: Contract, other: Relation) -> Families:
    """A table that the contract does not describe is read like the columns that are compared with it."""
    objects = {table.name: table.relation for table in contract.objects}
    families: dict[str, tuple[str, ...]] = {}
    for table in contract.objects:
        own = _list_families(table)
        for rule in (check.rule for check in table.checks):
            pairs: dict[str, str] = {}
            if isinstance(rule, rules.Orphans) and rule.parent == other:
                pairs = dict(zip(rule.columns, rule.parent_columns, strict=True))
            elif isinstance(rule, rules.Reconcile) and rule.find_other(objects) == other:
                pairs = {name: name for name in (*rule.by, *rule.options.columns)} | dict(rule.options.renamed)
            families |= {theirs: own.get(ours, ()) for ours, theirs in pairs.items()}
    return families
