"""Check a candidate's table against a contract, inside the transaction that has not yet committed it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from dqops.core.context import Context
from dqops.core.database import Tx, set_local
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, Refusal, failure
from dqops.quality.checks.model import Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.contracts import scores
from dqops.quality.contracts.accepted import with_accepted_rules
from dqops.quality.contracts.files import find_project_contract
from dqops.quality.contracts.flags import STRUCTURAL_KINDS
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.schedules import render_filter
from dqops.sql.names import Relation


def check_named_contract(ctx: Context, tx: Tx, reference: str, table: Relation) -> list[Message]:
    """Return the reasons to hold a table. A contract that cannot be found or run is one: it has not been passed."""
    try:
        contract, described = find_contract_object(ctx, reference)
    except DqopsError as error:
        return [message("holds.contract_unusable", contract=reference, reason=error.message)]
    checks = tuple(
        check
        for check in described.checks
        if check.severity == "error"
        and (ctx.settings.schema_checks == "enforce" or check.origin != "schema" or check.kind in STRUCTURAL_KINDS)
    )
    relations = {each.name: each.relation for each in contract.objects} | {described.name: table}
    sensitive = frozenset(column for each in contract.objects for column in each.sensitive)
    suite = Suite(table, checks, described.key, sensitive, _lasting_filter(described), relations)
    executor = PostgresExecutor(partial(_read_within, tx), 0, 1, ctx.settings.contracts.timeout_seconds)
    [results] = executor.run([suite])
    return [
        message("holds.contract_broken", contract=contract.name, check=result.check.id, reason=result.message)
        for result in results
        if scores.blocks(result)
    ]


def find_contract_object(ctx: Context, reference: str) -> tuple[Contract, ContractObject]:
    """Look up `contract`, which must have one object, or `contract#object`."""
    name, _, wanted = reference.partition("#")
    contract = with_accepted_rules(ctx, find_project_contract(ctx, name))
    matches = [each for each in contract.objects if wanted in ("", each.name)]
    if len(matches) != 1:
        raise failure("holds.which_object", contract=name, names=[each.name for each in contract.objects])
    return contract, matches[0]


def _lasting_filter(described: ContractObject) -> str | None:
    """Return the object's row filter, unless it picks an interval: every row of a candidate is new."""
    try:
        return described.row_filter and render_filter(described.row_filter, None)
    except Refusal:
        return None


@contextmanager
def _read_within(tx: Tx, **settings: str) -> Iterator[Tx]:
    with tx.transaction(force_rollback=True):
        set_local(tx, **{"transaction_read_only": "on", "lock_timeout": "5s", **settings})
        yield tx
