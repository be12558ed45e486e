"""Run a dbt project's data tests. This stores nothing: the run goes to `store_tests`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.messages import Message, message
from dqops.messages.errors import failure
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.checks.results import unevaluated_result
from dqops.quality.contracts import scores
from dqops.quality.contracts.model import ContractObject
from dqops.quality.contracts.runs import ContractRun, ObjectResult, carry_over, open_executor
from dqops.quality.dbt.data_tests.measure import Measurer, Plan
from dqops.quality.dbt.data_tests.project import build_contract, is_fixed_when_compiled, is_for_dbt_alone, select_tests
from dqops.quality.dbt.data_tests.sensitive import find_sensitive_names
from dqops.quality.dbt.data_tests.shapes import recognise
from dqops.quality.dbt.data_tests.shortcuts import Catalog, find_shortcut
from dqops.quality.dbt.data_tests.staleness import find_changed_files
from dqops.quality.dbt.data_tests.verdicts import Criteria
from dqops.quality.dbt.manifest import Manifest, Node, read_manifest
from dqops.quality.dbt.nodes import name_database
from dqops.settings.dbt import Dbt
from dqops.sql import catalog
from dqops.sql.names import Relation

ALWAYS_THERE = Relation("pg_catalog", "pg_class")
KEYWORDS = "select word from pg_catalog.pg_get_keywords() where catcode in ('R', 'T')"
MAX_NAMED = 5


@dataclass(frozen=True)
class DbtRun:
    run: ContractRun
    manifest: Manifest
    target: str
    """The manifest's folder, as `--target-path` takes it."""
    left_to_dbt: frozenset[str]
    """The tests that only dbt can run, and that were excluded."""


def run_tests(
    ctx: Context,
    *,
    target: str | None = None,
    select: Sequence[str] = (),
    exclude: Sequence[str] = (),
    samples: int | None = None,
    whole: bool = False,
) -> DbtRun:
    """Run the selected tests, or all. `target` is where the manifest is, if not where `dqops.yaml` says."""
    started = datetime.now(UTC)
    if target:
        ctx = replace(ctx, settings=ctx.settings.model_copy(update={"dbt": Dbt(target=target)}))
    manifest = read_manifest(ctx)
    selected = select_tests(manifest, select, exclude)
    remarks = _check_manifest(ctx, manifest, [manifest.nodes[each] for each in sorted(selected)])
    contract = build_contract(manifest)
    checks = [(table, check) for table in contract.objects for check in table.checks if check.id in selected]
    chosen = tuple(table for table in contract.objects if any(check.id in selected for check in table.checks))
    with open_executor(ctx, samples=samples) as plain:
        executor = carry_over(ctx, replace(plain, read=partial(_read_as_dbt, plain.read)), whole=whole)
        with executor.read() as tx:
            known = _read_catalog(tx, manifest)
        database = executor.engine.locate()
        plans = [_plan(manifest, known, *each) for each in checks if isinstance(each[1].rule, rules.FailingRows)]
        sensitive, unread = find_sensitive_names(ctx, contract, manifest, [plan.check for plan in plans], known.tables)
        tested = [table.relation for table in chosen if table.relation in known.tables]
        results, empty = Measurer(executor.run, sensitive, executor.samples > 0).measure(plans, tested)
    if unread and any(result.samples for result in results):
        remarks += (message("dbt_tests.masked_for_want_of_sql", models=unread),)
    by_id = {result.check.id: result for result in results}
    outcomes = tuple(ObjectResult(table, by_id.get(check.id) or unevaluated_result(check)) for table, check in checks)
    run = ContractRun(
        contract,
        chosen,
        outcomes,
        database,
        started,
        needs_review=any(scores.blocks(outcome.result) for outcome in outcomes),
        empty_objects=tuple(table.name for table in chosen if table.relation in empty),
        remarks=remarks,
    )
    dbt_alone = {check.id for table in contract.objects for check in table.checks if is_for_dbt_alone(check)}
    folder = manifest.path.rpartition("/")[0]
    return DbtRun(run, manifest, folder, frozenset(dbt_alone - selected if exclude else ()))


def _check_manifest(ctx: Context, manifest: Manifest, tests: Sequence[Node]) -> tuple[Message, ...]:
    """Refuse a manifest that does not hold the project's tests as they are now, and say what may have aged in it."""
    if manifest.adapter not in ("postgres", ""):
        raise failure("dbt_tests.other_adapter", path=manifest.path, type=manifest.adapter)
    if changed := find_changed_files(manifest):
        raise failure("dbt_tests.stale", path=manifest.path, count=len(changed), files=changed[:MAX_NAMED])
    if all(test.compiled_code is None for test in tests):
        raise failure("dbt_tests.not_compiled", path=manifest.path)
    remarks, when = [], f"{manifest.generated_at:%F %R} UTC"
    hours = ctx.settings.dbt and ctx.settings.dbt.max_age_hours
    if changed is None and hours and datetime.now(UTC) - manifest.generated_at > timedelta(hours=hours):
        remarks.append(message("dbt_tests.old", at=when))
    if fixed := [test.name for test in tests if is_fixed_when_compiled(manifest, test)]:
        remarks.append(message("dbt_tests.fixed", at=when, count=len(fixed), checks=fixed[:MAX_NAMED]))
    return tuple(remarks)


@contextmanager
def _read_as_dbt(read: Callable[..., AbstractContextManager[Tx]], **settings: str) -> Iterator[Tx]:
    """dbt sets no time zone or search path, so its tests mean what the server's own make of them."""
    with read(**settings) as tx:
        tx.execute("set local timezone to default; set local search_path to default")
        yield tx


def _read_catalog(tx: Tx, manifest: Manifest) -> Catalog:
    stored = [node for node in manifest.nodes.values() if node.relation]
    actual, databases = name_database(tx), sorted({node.database for node in stored if node.database})
    if databases and actual not in databases:
        raise failure("dbt_tests.other_database", path=manifest.path, expected=databases, actual=actual)
    tables = catalog.describe(tx, {node.relation for node in stored if node.relation})
    return Catalog(actual, tables, {row.word for row in tx.execute(KEYWORDS)})


def _plan(manifest: Manifest, known: Catalog, table: ContractObject, check: Check) -> Plan:
    test = manifest.nodes[check.id]
    sql = test.compiled_code or ""
    shape = recognise(sql)
    shortcut = find_shortcut(shape, known) if shape else None
    if shortcut and not isinstance(shortcut.rule, rules.Expect):  # it says which columns the test is about
        check = replace(check, rule=shortcut.rule)
    relation = table.relation if table.relation in known.tables else ALWAYS_THERE
    return Plan(check, sql, Criteria.of(test), relation, shortcut)
