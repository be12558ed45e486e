import pytest

from dqops.quality.checks.model import Check, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.sql.names import Relation


@pytest.fixture
def run(ctx):
    """Run rules or checks on a table, and give their results."""

    def run(*rules, table="t", schema="public", samples=20, timeout=30, **suite):
        checks = tuple(rule if isinstance(rule, Check) else Check("c", "test", rule) for rule in rules)
        executor = PostgresExecutor(ctx.warehouse.read, samples=samples, timeout_seconds=timeout)
        return executor.run([Suite(Relation(schema, table), checks, **suite)])[0]

    return run
