"""Set aside the bad rows of a staged build, for a mart that asks for it."""

from collections.abc import Iterator
from dataclasses import replace

from dqops.core.context import Context
from dqops.core.resources import resource_id
from dqops.marts import store
from dqops.marts.definition import Mart
from dqops.marts.expectations import declared
from dqops.quality.candidates import quarantine
from dqops.quality.candidates.bad_rows import move_bad_rows
from dqops.quality.candidates.contract_checks import MartContracts
from dqops.quality.candidates.quarantine import Quarantine
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Suite
from dqops.sql.names import Relation, identifier


def set_aside_in_build(
    ctx: Context, mart: Mart, table: Relation, rows: int, contracts: MartContracts
) -> Quarantine | None:
    if (settings := mart.definition.quarantine) is None:
        return None
    bindings, _ = contracts.bind(mart.id, table)  # a contract that cannot be used holds the build later
    suites = [*_list_declared_suites(ctx, mart, table, rows), *(binding.suite for binding in bindings)]
    with ctx.warehouse.write(statement_timeout=f"{ctx.settings.build_timeout_minutes}min") as tx:
        aside = move_bad_rows(ctx, tx, table, suites)
        counted = quarantine.count_rows(tx, aside, settings.max_share, rows)
        quarantine.keep_rows(tx, resource_id("mart", mart.id), counted.batch, aside)
        store.count_filling(tx, mart.id)  # an older snapshot would still see the bad rows
    return counted


def _list_declared_suites(ctx: Context, mart: Mart, table: Relation, rows: int) -> Iterator[Suite]:
    checks = declared.make_checks(mart.definition.expectations, rows, ctx.settings.checks)
    yield Suite(table, tuple(replace(check, id=f"{check.kind}:{check.id}".removesuffix(":")) for check in checks))
    if key := mart.definition.refresh.unique_index:
        has_no_null = " and ".join(f"{identifier(name)} is not null" for name in key)  # an index lets those repeat
        yield Suite(table, (Check("unique_index", "unique", rules.Duplicates(tuple(key))),), row_filter=has_no_null)
