"""Contracts from files: one by its path, or all of a project's."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from dqops.core.context import Context
from dqops.messages.errors import DqopsError
from dqops.quality.contracts import odcs
from dqops.quality.contracts.accepted import unwritten_contracts
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.schedules import filter_problem, schedule_problem
from dqops.quality.contracts.translate import schedule_of, translate
from dqops.settings.yaml_file import FileError, YamlFile, yaml_files
from dqops.sql.names import Relation

Files = tuple[list[Contract], dict[Path, FileError]]


def read_contract(path: Path, environment: str | None = None) -> Contract:
    """Raises a `FileError` whose problems each name the file, the line and the cause."""
    file = YamlFile.read(path)
    document = odcs.validated(file)
    if problems := list(_own_problems(file, document)):
        raise FileError(*problems)
    return translate(document, path, environment=environment)


def project_contracts(ctx: Context, files: Files | None = None) -> Files:
    """The contract files, and the contracts that accepted rules make for tables without one.

    Those wait while a file is not valid: it may hold their table, and say which of its columns are sensitive.
    """
    written, invalid = files or contract_files(ctx)
    return written if invalid else written + unwritten_contracts(ctx, written), invalid


def contract_files(ctx: Context, folder: str = "contracts") -> Files:
    """The contracts in a folder of the project, and the files there that are not valid."""
    contracts: dict[str, Contract] = {}
    invalid: dict[Path, FileError] = {}
    for path in yaml_files(ctx.root / folder):
        try:
            contract = read_contract(path, ctx.settings.contracts.environment)
        except FileError as error:
            invalid[path] = error
            continue
        first = contracts.setdefault(contract.id, contract)
        if first is not contract:
            invalid[path] = FileError(f"{path}: id: {contract.id} is already the id of {first.path.name}")
    return list(contracts.values()), invalid


def declared_contract(ctx: Context, name: str) -> Contract:
    return named_contract(project_contracts(ctx), name)


def named_contract(files: Files, name: str) -> Contract:
    """One of these, by its id, its name or its file's name."""
    contracts, invalid = files
    by_id = [contract for contract in contracts if contract.id == name]
    found = by_id or [each for each in contracts if name in (each.name, each.path.name, _stem(each.path))]
    if len(found) == 1:
        return found[0]
    for path, error in invalid.items():
        if name in (path.name, _stem(path)):
            raise error
    known = ", ".join(contract.id for contract in found or contracts) or "none"
    broken = f" Not valid: {', '.join(path.name for path in invalid)}." if invalid else ""
    raise DqopsError(f"{name} is not a file, or the name of one contract in the project. Ids: {known}.{broken}")


def find_contract(ctx: Context, name: str) -> Contract:
    """A contract file anywhere, or else one of the project's. Never give this a name from a run's conf."""
    return contract_at(ctx, name) or declared_contract(ctx, name)


def contract_at(ctx: Context, name: str) -> Contract | None:
    """The contract in that file, from the working folder or the project's; None if there is no such file."""
    for path in (Path(name), ctx.root / name):
        if path.is_file():
            return read_contract(path, ctx.settings.contracts.environment)
    return None


def sensitive_columns(ctx: Context) -> dict[Relation, frozenset[str]]:
    """What the project's contracts classify as sensitive, by relation in lower case."""
    found: dict[Relation, frozenset[str]] = {}
    for contract in contract_files(ctx)[0]:
        for each in contract.objects:
            relation = each.relation.folded
            found[relation] = found.get(relation, frozenset()) | each.sensitive
    return found


def _stem(path: Path) -> str:
    return path.name.partition(".")[0]


def _own_problems(file: YamlFile, document: odcs.Element) -> Iterator[str]:
    """Mistakes that the standard allows, in names and in the custom properties that dqops reads."""
    if (schedule := schedule_of(document, {})) and (problem := schedule_problem(schedule)):
        yield file.problem(["customProperties"], problem)
    names: Counter[str] = Counter()
    for index, element in enumerate(document.get("schema", ())):
        names[element["name"]] += 1
        if names[element["name"]] > 1:
            yield file.problem(["schema", index, "name"], f"two objects are named {element['name']}")
        own = schedule_of(document, element)
        if own and own != schedule and (problem := schedule_problem(own)):
            yield file.problem(["schema", index, "customProperties"], problem)
        if problem := filter_problem(str(odcs.custom(element, "rowFilter") or "")):
            yield file.problem(["schema", index, "customProperties"], problem)
