"""Open the engine of a contract whose server is not PostgreSQL."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from dqops.core.context import Context
from dqops.messages import Message
from dqops.messages.errors import DqopsError, Refusal, refusal
from dqops.quality.checks import rules
from dqops.quality.contracts.data_files import DataFiles
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.sql import types
from dqops.sql.engines import Database
from dqops.sql.engines.adapter import Adapter
from dqops.sql.engines.connect import connect, import_adapter
from dqops.sql.engines.file_views import FileSet
from dqops.sql.engines.type_names import base_name
from dqops.sql.names import Relation


@contextmanager
def open_adapter(ctx: Context, contract: Contract, relations: Collection[Relation]) -> Iterator[Adapter]:
    """Open it for these relations. Where they are files, it can read no others."""
    server = contract.other_engine or {}
    if "connection" in server:
        with closing(connect(ctx, server["connection"], server.get("catalog"))) as engine:
            yield engine
        return
    duckdb = import_adapter("DuckDB")
    with TemporaryDirectory(prefix="dqops-files-") as downloads:
        files, problems = DataFiles(ctx, Path(downloads)), {}
        source: Path | dict[Relation, FileSet] = {}
        sets: dict[Relation, FileSet] = {}
        for relation in relations:
            try:
                if "files" in server:
                    source = sets
                    sets[relation] = _find_file_set(files, contract, relation)
                elif not source:
                    source = files.find_one(server["database"])
            except Refusal as refused:
                problems[relation] = refused.message
        address = server.get("files") or server["database"]
        place = Database("/".join(address.split("/")[:3]) if address.startswith("s3://") else "file", address)
        limits = ctx.settings.schedule.timezone, ctx.settings.contracts.duckdb_megabytes
        with closing(duckdb(place, source, *limits)) as engine:
            engine.problems.update(problems)
            yield engine


def find_problems(ctx: Context, contract: Contract) -> list[Message]:
    """Say why the contract's engine, or any of its tables, cannot be read."""
    if contract.problem:
        return [contract.problem]
    relations = [table.relation for table in contract.objects]
    try:
        with open_adapter(ctx, contract, relations) as engine:
            found = engine.describe(relations)
            return [engine.explain_missing(relation) for relation in relations if relation not in found]
    except DqopsError as error:
        return [error.message]


def _find_file_set(files: DataFiles, contract: Contract, relation: Relation) -> FileSet:
    server = contract.other_engine or {}
    declared = {table.relation: table for table in contract.objects}
    if not files.has_name(server["files"]) and list(declared) != [relation]:
        raise refusal("engines.needs_model", files=server["files"], table=relation.name)
    families = _list_families(declared[relation]) if relation in declared else _borrow_families(contract, relation)
    return files.find(server["files"], relation.name, server.get("format"), families)


def _list_families(table: ContractObject) -> dict[str, tuple[str, ...]]:
    """What each property's text is to be read as: its logical type, or else the family of its physical one."""
    families: dict[str, tuple[str, ...]] = {}
    for rule in (check.rule for check in table.checks):
        if isinstance(rule, rules.Absent):
            families.setdefault(rule.column, ())
        elif isinstance(rule, rules.WrongType):
            physical = types.families(base_name(rule.physical or "", "duckdb"), "")
            families[rule.column] = rule.families or tuple(sorted(physical))
    return families


def _borrow_families(contract: Contract, parent: Relation) -> dict[str, tuple[str, ...]]:
    """The key of a parent that the contract does not describe is read like the columns that point at it."""
    return {
        key: _list_families(table).get(column, ())
        for table in contract.objects
        for check in table.checks
        if isinstance(check.rule, rules.Orphans) and check.rule.parent == parent
        for column, key in zip(check.rule.columns, check.rule.parent_columns, strict=True)
    }
