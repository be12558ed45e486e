"""A schema of orders on another engine, and the expectations stage on it. Today is Thursday, 19 March 2026."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from dqops.findings.triage import open_findings
from dqops.marts.expectations import sweep
from dqops.settings import load_settings

NOW = datetime(2026, 3, 19, 6, tzinfo=UTC)
MOMENTS = [(k, NOW.replace(hour=0) - timedelta(hours=2 * k + 1)) for k in range(35 * 12)]
ORDERS = """
    select k * 100 + n as order_id, ordered_at, {country} as country, {amount} as amount, {email} as email
    from {schema}.moments cross join {schema}.numbers where {where}"""
USUAL = {
    "country": "case when (k + n) % 5 = 0 then 'JP' when (k + n) % 5 = 1 then 'DE' else 'US' end",
    "amount": "20 + (k * 37 + n * 101) % 41",
    "email": "concat('u', cast(k * 100 + n as varchar(9)), '@example.com')",
}
FAULTS = {
    # What yesterday's cells become, what the finding says, and how many rows its query shows.
    "level": ({"amount": "({amount}) * case when (k + n) % 5 = 0 then 100 else 1 end"}, "where country = 'JP'", 48),
    "nulls": ({"email": "null"}, "email", 240),
    "blanks": ({"email": "case when n < 10 then ' ' else {email} end"}, "email", 120),
    "new": ({"country": "case when n < 2 then 'X\\Y' else {country} end"}, "country", 24),
}


def load_parts(lake):
    lake.load("moments", {"k": "int", "ordered_at": "timestamptz"}, MOMENTS)
    lake.load("numbers", {"n": "int"}, [(n,) for n in range(20)])


def select_orders(lake, yesterday=None, where="true"):
    changed = {
        name: f"case when k < 12 then {sql.format(**USUAL)} else {USUAL[name]} end"
        for name, sql in (yesterday or {}).items()
    }
    return ORDERS.format(**USUAL | changed, schema=lake.schema, where=where)


def run_stage(ctx, now=NOW):
    """Return the summary and the open findings."""
    ctx = replace(ctx, settings=load_settings(ctx.root), run_id=str(datetime.now(UTC)))
    return sweep.record(ctx, sweep.examine(ctx, sweep.list_resources(ctx), now)), open_findings(ctx)


def query_of(finding):
    return finding.remediation.partition("See the rows with: ")[2]


def assert_each_fault_is_found(lake, ctx, schema):
    """Put each fault in a table of its own, in a schema that is watched on the server `lake`."""
    load_parts(lake)
    lake.execute(f"create schema {schema}")
    for name, (cells, _, _) in (FAULTS | {"good": ({}, "", 0)}).items():
        lake.execute(f"create table {schema}.{name}_orders as {select_orders(lake, cells)}")
    lake.engine()
    summary, found = run_stage(ctx)
    assert (summary["evaluated"], summary["not_evaluated_reasons"]) == (len(FAULTS) + 1, [])
    by_fault = {each.resource_id.removeprefix(f"watch::lake.{schema}.").removesuffix("_orders"): each for each in found}
    assert sorted(by_fault) == sorted(FAULTS)
    for name, (_, words, rows) in FAULTS.items():
        assert words in by_fault[name].message
        assert len(lake.engine().query(query_of(by_fault[name]), 60).rows) == rows
    for name in FAULTS:
        lake.execute(f"drop table {schema}.{name}_orders")
    lake.execute(f"create table {schema}.level_orders as {select_orders(lake)}")
    lake.engine()
    assert run_stage(ctx)[1] == []
