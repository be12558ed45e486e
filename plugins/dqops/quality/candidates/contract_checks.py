"""Check a candidate's table against contracts: the one that its source names, or those that describe its mart."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial

from dqops.core.context import Context
from dqops.core.database import Tx, set_local
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, Refusal, failure
from dqops.quality.checks import rules
from dqops.quality.checks.model import Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.contracts import coverage, scores
from dqops.quality.contracts.accepted import with_accepted_rules
from dqops.quality.contracts.files import Files, find_project_contract, project_contracts
from dqops.quality.contracts.flags import is_flag
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.other_servers import open_server
from dqops.quality.contracts.redirect import Redirect
from dqops.quality.contracts.schedules import render_filter
from dqops.quality.contracts.sensitive import names_to_mask
from dqops.quality.contracts.translate import translate
from dqops.sql.names import Relation

Read = Callable[..., AbstractContextManager[Tx]]

MART_SCHEMAS = ("mart", "dqops_store")


@dataclass(frozen=True)
class Binding:
    """One object of a contract, made to stand for a candidate's table. Its row filter is ready to run."""

    contract: Contract
    described: ContractObject

    @property
    def suite(self) -> Suite:
        table = self.described
        relations = {each.name: each.relation for each in (*self.contract.objects, table)}
        return Suite(table.relation, table.checks, table.key, row_filter=table.row_filter, objects=relations)


def check_named_contract(ctx: Context, tx: Tx, reference: str, table: Relation) -> list[Message]:
    """Return the reasons to hold a table, which `tx` need not have committed. A contract that is unusable is one."""
    try:
        binding = bind_named_contract(ctx, reference, table)
    except DqopsError as error:
        return [message("holds.contract_unusable", contract=reference, reason=error.message)]
    return list(_check(ctx, binding, partial(read_within, tx), connections=1))


def bind_named_contract(ctx: Context, reference: str, table: Relation) -> Binding:
    contract, described = find_contract_object(ctx, reference)
    if contract.problem and contract.problem.key.startswith("variable_"):  # which server it is for does not matter
        raise Refusal(contract.problem)
    try:
        row_filter = described.row_filter and render_filter(described.row_filter, None)
    except Refusal:  # it picks an interval, and every row of a file is new
        row_filter = None
    return _bind(ctx, contract, replace(described, row_filter=row_filter), table, [described.relation.schema])


def find_contract_object(ctx: Context, reference: str) -> tuple[Contract, ContractObject]:
    """Look up `contract`, which must have one object, or `contract#object`."""
    name, _, wanted = reference.partition("#")
    contract = find_project_contract(ctx, name)
    if contract.other_engine:  # its server may be the very file, but what is checked is the table that was loaded
        contract = replace(translate(contract.document, contract.path), problem=contract.problem)
    contract = with_accepted_rules(ctx, contract)
    matches = [each for each in contract.objects if wanted in ("", each.name)]
    if len(matches) != 1:
        raise failure("holds.which_object", contract=name, names=[each.name for each in contract.objects])
    return contract, matches[0]


class MartContracts:
    """The project's contracts, which are read once, and only if a mart is built."""

    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx

    def check(self, mart_id: str, staged: Relation) -> Iterator[Message]:
        """Yield a reason for each check of severity `error` that the staged table fails, or that cannot be run."""
        bindings, problems = self.bind(mart_id, staged)
        yield from problems
        for binding in bindings:
            yield from _check(self.ctx, binding, self.ctx.warehouse.read, self.ctx.settings.contracts.connections)

    def bind(self, mart_id: str, staged: Relation) -> tuple[list[Binding], list[Message]]:
        """Point the mart's contracts at the staged table. Also return why any of them cannot be used."""
        name = re.compile(rf"(?<![\w-]){re.escape(mart_id)}(?![\w-])", re.IGNORECASE)
        unreadable = [path for path in self._files[1] if name.search(path.read_text(errors="replace"))]
        bindings, problems = [], [message("marts.contract_unreadable", file=path.name) for path in unreadable]
        for contract in self._find_contracts(mart_id):
            for described in contract.objects:
                try:
                    if _is_named(described.relation, MART_SCHEMAS, mart_id):
                        bindings.append(self._bind_object(contract, described, staged))
                except Refusal as refused:
                    problems.append(message("holds.contract_unusable", contract=contract.name, reason=refused.message))
        return bindings, problems

    def _bind_object(self, contract: Contract, described: ContractObject, staged: Relation) -> Binding:
        """Freshness is left out, because the served build is no fresher."""
        if contract.problem:
            raise Refusal(contract.problem)
        window = described.schedule.last_window(datetime.now(UTC)) if described.schedule else None
        row_filter = described.row_filter and render_filter(described.row_filter, window)
        checks = tuple(check for check in described.checks if not isinstance(check.rule, rules.Age))
        return _bind(self.ctx, contract, replace(described, checks=checks, row_filter=row_filter), staged, MART_SCHEMAS)

    @cached_property
    def _files(self) -> Files:
        return project_contracts(self.ctx)

    def _find_contracts(self, mart_id: str) -> list[Contract]:
        return [
            with_accepted_rules(self.ctx, contract)
            for contract in self._files[0]
            if contract.is_in_warehouse(self.ctx.settings.contracts)
            if any(_is_named(each.relation, MART_SCHEMAS, mart_id) for each in contract.objects)
        ]


@contextmanager
def read_within(tx: Tx, **settings: str) -> Iterator[Tx]:
    """Like `Warehouse.read`, but inside a transaction, which alone can see the table that it has made."""
    settings.pop("transaction_isolation", None)  # a savepoint has none of its own
    with tx.transaction(force_rollback=True):
        set_local(tx, **{"transaction_read_only": "on", "lock_timeout": "5s", **settings})
        yield tx


def _check(ctx: Context, binding: Binding, read: Read, connections: int) -> Iterator[Message]:
    contract, described = binding.contract, binding.described
    checks = coverage.with_coverage_checks(described, described.checks)
    sensitive = names_to_mask(ctx, replace(contract, objects=(*contract.objects, described)), read)
    executor = PostgresExecutor(read, 0, connections, ctx.settings.contracts.timeout_seconds)
    [results] = executor.run(
        [replace(binding.suite, checks=checks, sensitive=sensitive, open_server=partial(open_server, ctx, contract))]
    )
    for result in filter(scores.blocks, coverage.apply_coverage(described, results).results):
        yield message("holds.contract_broken", contract=contract.name, check=result.check.id, reason=result.message)


def _bind(
    ctx: Context, contract: Contract, described: ContractObject, table: Relation, schemas: Sequence[str]
) -> Binding:
    """Leave out the checks that `schema_checks: suggest` turns off, and point the others at the candidate."""

    def find_target(named: Relation) -> Relation:
        return table if _is_named(named, schemas, described.relation.name) else named

    checks = tuple(each for each in described.checks if ctx.settings.schema_checks == "enforce" or not is_flag(each))
    return Binding(contract, Redirect(find_target).apply(replace(described, checks=checks)))


def _is_named(relation: Relation, schemas: Sequence[str], name: str) -> bool:
    return any(relation.folded == Relation(schema, name).folded for schema in schemas)
