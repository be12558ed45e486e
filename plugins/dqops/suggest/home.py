"""A table's place in the project: the contract that holds it, if one does, and the engine that reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dqops.checks import catalog
from dqops.checks.model import Suite
from dqops.checks.postgres import PostgresExecutor
from dqops.checks.rules import Relation
from dqops.contracts import files, runs
from dqops.contracts.accepted import with_accepted_rules
from dqops.contracts.model import Contract, ContractObject
from dqops.core.context import Context
from dqops.core.errors import DqopsError
from dqops.core.yaml_file import FileError

SHOWN_ROWS = 5


@dataclass(frozen=True)
class Home:
    """The contract comes with its accepted rules."""

    contract: Contract
    object: ContractObject


@dataclass(frozen=True)
class Opened:
    """`suite` has no checks: it is the table with what a trial needs to know of it."""

    engine: PostgresExecutor
    table: catalog.Table
    suite: Suite
    home: Home | None
    sensitive: frozenset[str]


def valid_contracts(ctx: Context) -> list[Contract]:
    """A contract that cannot be read may hold the table, and say which of its columns are sensitive."""
    contracts, invalid = files.project_contracts(ctx)
    if invalid:
        raise FileError(*(problem for error in invalid.values() for problem in error.problems))
    return contracts


def home_of(ctx: Context, relation: Relation) -> Home | None:
    homes = [Home(contract, each) for contract in valid_contracts(ctx) for each in contract.objects]
    exact = [home for home in homes if home.object.relation == relation]
    found = exact or [home for home in homes if str(home.object.relation).lower() == str(relation).lower()]
    if not found:
        return None
    contract = with_accepted_rules(ctx, found[0].contract)
    return Home(contract, next(each for each in contract.objects if each.name == found[0].object.name))


@contextmanager
def opened(ctx: Context, relation: Relation) -> Iterator[Opened]:
    home = home_of(ctx, relation)
    sensitive = files.sensitive_columns(ctx).get(Relation(relation.schema.lower(), relation.name.lower()), frozenset())
    samples = min(SHOWN_ROWS, ctx.settings.contracts.samples)
    with runs.executor(ctx, home.contract.server if home else None, samples) as engine:
        with engine.read() as tx:
            table = catalog.describe(tx, [relation]).get(relation)
        if table is None:
            raise DqopsError(f"There is no table or view {relation}.")
        siblings = home.contract.objects if home else ()
        sensitive = sensitive.union(*(each.sensitive for each in siblings))
        suite = Suite(
            table.relation,
            (),
            key=home.object.key if home else (),
            sensitive=sensitive if ctx.settings.contracts.mask_sensitive else frozenset(),
            objects={each.name: each.relation for each in siblings},
        )
        yield Opened(engine, table, suite, home, sensitive)
