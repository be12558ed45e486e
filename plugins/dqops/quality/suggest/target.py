"""Open a table for suggestions: find the contract that holds it, if any, and the engine that reads it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from dqops.core.context import Context
from dqops.messages.errors import failure
from dqops.quality.checks.model import Check, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.contracts import files, runs
from dqops.quality.contracts.accepted import with_accepted_rules
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.sensitive import sensitive_columns
from dqops.settings.yaml_file import FileError
from dqops.sql import catalog
from dqops.sql.names import Relation

SHOWN_ROWS = 5


@dataclass(frozen=True)
class OpenTable:
    """A table to try rules on. `suite` has no checks yet. `object` is its contract's entry, with accepted rules."""

    engine: PostgresExecutor
    table: catalog.Table
    suite: Suite
    object: ContractObject | None
    sensitive: frozenset[str]

    @property
    def checks(self) -> Sequence[Check]:
        return self.object.checks if self.object else ()


def valid_contracts(ctx: Context) -> list[Contract]:
    """Return the project's contracts. Raise if any is invalid: it may mark columns of the table as sensitive."""
    contracts, invalid = files.project_contracts(ctx)
    if invalid:
        raise FileError(*(problem for error in invalid.values() for problem in error.problems))
    return contracts


def find_holders(contracts: Sequence[Contract], relation: Relation) -> list[Contract]:
    return [contract for contract in contracts if not contract.other_engine and object_for(contract, relation)]


def object_for(contract: Contract, relation: Relation) -> ContractObject | None:
    return next((each for each in contract.objects if each.relation.folded == relation.folded), None)


@contextmanager
def open_table(ctx: Context, contracts: Sequence[Contract], relation: Relation) -> Iterator[OpenTable]:
    holders = find_holders(contracts, relation)
    holder = with_accepted_rules(ctx, holders[0]) if holders else None
    own = object_for(holder, relation) if holder else None
    limits = ctx.settings.contracts
    with runs.open_executor(ctx, holder.server if holder else None, min(SHOWN_ROWS, limits.samples)) as engine:
        with engine.read() as tx:
            table = catalog.describe(tx, [relation]).get(relation)
        if table is None:
            raise failure("suggest.no_table", table=str(relation))
        sensitive = sensitive_columns(ctx, database=engine.read).get(relation.folded, frozenset())
        suite = Suite(
            table.relation,
            (),
            key=own.key if own else (),
            sensitive=sensitive if limits.mask_sensitive else frozenset(),
            objects={each.name: each.relation for each in holder.objects} if holder else {},
        )
        yield OpenTable(engine, table, suite, own, sensitive)
