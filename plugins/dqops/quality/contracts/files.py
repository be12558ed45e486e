"""Read contracts from files, and look one up by its path or name."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dqops.core.context import Context
from dqops.messages import Message, message
from dqops.messages.errors import Refusal, failure
from dqops.quality.contracts import odcs
from dqops.quality.contracts.accepted import unwritten_contracts
from dqops.quality.contracts.mistakes import find_misspelt_properties
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.schedules import find_filter_problem, find_schedule_problem
from dqops.quality.contracts.servers import describe_other_engine, find_our_servers, is_postgres
from dqops.quality.contracts.translate import find_owner, read_schedule, translate
from dqops.quality.contracts.variables import Variables
from dqops.settings.contracts import Contracts
from dqops.settings.yaml_file import FileError, YamlFile, yaml_files

FOLDER = "contracts"

Files = tuple[list[Contract], dict[Path, FileError]]


def read_contract(path: Path, ctx: Context | None = None, *, strict: bool = False, folder: str = FOLDER) -> Contract:
    """Read one contract, for the project's server if given `ctx`. `strict` holds it to the letter of the standard.

    Contracts for another `folder`, such as those of submissions, are never for another engine.
    Raises a `FileError` whose problems each name the file, the line and the cause.
    """
    file = YamlFile.read(path)
    settings = ctx.settings.contracts if ctx else Contracts()
    variables = Variables(settings.variables)
    document = variables.fill_document(odcs.validate_document(file, strict=strict))
    if problems := list(_find_other_problems(file, document)):
        raise FileError(*problems)
    problem: Message | None = None
    all_servers = tuple(document.get("servers", ()))
    others: list[odcs.Element] = []
    other_engine = None
    if ctx and document.get("servers"):
        try:
            server, *others = _read_our_servers(ctx, document["servers"], variables, folder)
            document = {**document, "servers": [server]}
            other_engine = None if is_postgres(server) else server
        except Refusal as refused:
            problem = refused.message
    contract = translate(document, path, environment=settings.environment, other_engine=other_engine)
    contract = replace(contract, other_servers=tuple(each["server"] for each in others), all_servers=all_servers)
    return replace(contract, problem=next(iter(variables.unfilled.values()), problem))


def read_owner(path: Path) -> str | None:
    """Read who owns a contract that may be invalid, if that much of it can be read."""
    try:
        return find_owner(YamlFile.read(path).data)
    except (FileError, AttributeError, TypeError):
        return None


def project_contracts(ctx: Context, files: Files | None = None) -> Files:
    """The project's contracts, and its invalid files. Accepted rules make a contract for a table that has none.

    Those are left out while any file is invalid, because it may cover their table and mark columns as sensitive.
    """
    written, invalid = files or contract_files(ctx)
    return written if invalid else written + unwritten_contracts(ctx, written), invalid


def contract_files(ctx: Context, folder: str = FOLDER) -> Files:
    """The contracts in a folder of the project, and the files there that are not valid."""
    contracts: dict[str, Contract] = {}
    invalid: dict[Path, FileError] = {}
    for path in yaml_files(ctx.root / folder):
        try:
            contract = read_contract(path, ctx, folder=folder)
        except FileError as error:
            invalid[path] = error
            continue
        first = contracts.setdefault(contract.id, contract)
        if first is not contract:
            invalid[path] = FileError(message("setup.id_taken", path=str(path), id=contract.id, file=first.path.name))
    return list(contracts.values()), invalid


def find_contract(ctx: Context, name: str, folder: str = FOLDER) -> Contract:
    """Read `name` as a path, or else look it up in the project. It reads any file, so never pass it run conf."""
    for path in (Path(name), ctx.root / name):
        if path.is_file():
            return read_contract(path, ctx, folder=folder)
    return find_project_contract(ctx, name, folder)


def find_project_contract(ctx: Context, name: str, folder: str = FOLDER) -> Contract:
    """Look up a contract in a folder of the project, by its id, its name or its file's name."""
    contracts, invalid = contract_files(ctx, folder)
    needs_no_warehouse = any(contract.id == name and contract.other_engine for contract in contracts)
    if folder == FOLDER and not needs_no_warehouse:
        contracts, invalid = project_contracts(ctx, (contracts, invalid))
    by_id = [contract for contract in contracts if contract.id == name]
    matches = by_id or [contract for contract in contracts if name in (contract.name, *file_names(contract.path))]
    if len(matches) == 1:
        return matches[0]
    for path, error in invalid.items():
        if name in file_names(path):
            raise error
    ids = ", ".join(contract.id for contract in matches or contracts) or message("contracts.no_ids")
    note = message("contracts.invalid_files", files=", ".join(path.name for path in invalid)) if invalid else ""
    raise failure("contracts.not_found", name=name, ids=ids, note=note)


def _read_our_servers(
    ctx: Context, servers: list[odcs.Element], variables: Variables, folder: str
) -> list[odcs.Element]:
    """Find our servers, and fill the first one's schema. Other keys only help to choose, so they may stay unfilled."""

    def warehouse_name() -> str:
        with ctx.warehouse.read() as tx:
            return tx.info.dbname

    settings = ctx.settings.contracts
    hints = Variables(settings.variables)
    filled = [hints.fill(server) | {"schema": server.get("schema", "public")} for server in servers]
    server, *others = find_our_servers(filled, settings, warehouse_name, only_postgres=folder != FOLDER)
    if not is_postgres(server):
        written = {**servers[filled.index(server)], "server": server["server"]}
        return [variables.fill(describe_other_engine(written, settings))]
    return [{**server, "schema": variables.fill(server["schema"])}, *others]


def file_names(path: Path) -> tuple[str, str]:
    return path.name, path.name.partition(".")[0]


def _find_other_problems(file: YamlFile, document: odcs.Element) -> Iterator[str]:
    """Find the mistakes that the standard allows: repeated object names, and bad schedules or row filters."""
    if (schedule := read_schedule(document, {})) and (problem := find_schedule_problem(schedule)):
        yield file.problem(["customProperties"], problem)
    for problem in find_misspelt_properties(document):
        yield file.problem(["customProperties"], problem)
    names: Counter[str] = Counter()
    for index, element in enumerate(document.get("schema", ())):
        names[element["name"]] += 1
        if names[element["name"]] > 1:
            yield file.problem(["schema", index, "name"], f"two objects are named {element['name']}")
        for problem in find_misspelt_properties(element):
            yield file.problem(["schema", index, "customProperties"], problem)
        own = read_schedule(document, element)
        if own and own != schedule and (problem := find_schedule_problem(own)):
            yield file.problem(["schema", index, "customProperties"], problem)
        if problem := find_filter_problem(str(odcs.get_custom(element, "rowFilter") or "")):
            yield file.problem(["schema", index, "customProperties"], problem)
