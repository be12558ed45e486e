"""Contracts as people write them, through `dqops check`."""

import psycopg
import pytest
from click.testing import CliRunner

from dqops.cli import main
from dqops.quality.checks import rules
from dqops.quality.contracts import quality
from dqops.quality.contracts.files import read_contract
from dqops.quality.contracts.lint import lint


def checked(project, path, *options, exit_code=1):
    return {check["id"]: check for check in project.json("check", path, *options, exit_code=exit_code)["checks"]}


def verdicts(checks, *, skip=("present", "type")):
    return {name: (check["status"], check["value"]) for name, check in checks.items() if check["kind"] not in skip}


def test_the_standards_examples_load_or_are_refused(shared):
    paths = list((shared / "data/odcs").glob("standard*/**/*.yaml"))
    refused = {path for path in paths if lint(path)}
    assert refused == {path for path in paths if path.parent.name == "invalid"}
    assert len(refused) == 28
    assert all(lint(path)[0].startswith(f"{path}:") for path in refused)


def test_the_standards_examples_run_without_their_tables(shared, project):
    for path in (shared / "data/odcs").glob("standard*/**/*.yaml"):
        if path.parent.name != "invalid":
            result = project.cli("check", path)
            assert result.exit_code in (0, 1), result.output
            assert "0 passed, 0 failed" in result.output


def test_probe_semantics(shared, project, db):
    db.execute((shared / "data/odcs/probe/data.sql").read_text())
    assert verdicts(checked(project, shared / "data/odcs/probe/semantics.odcs.yaml")) == {
        "null": ("fail", 2),
        "null_pct": ("fail", 20),
        "missing_without_null_listed": ("fail", 4),
        "missing_no_arguments": ("fail", 2),
        "invalid_list": ("fail", 3),
        "invalid_pattern": ("fail", 4),
        "duplicates": ("fail", 2),
        "duplicates_pct": ("fail", 50),
        "warning_severity": ("fail", 2),
        "placeholders": ("pass", 2),
        "between_edge": ("fail", 10),
        "not_between_edge": ("pass", 10),
        "duplicates_pair": ("fail", 2),
        "sql_null": ("error", None),
        "sql_bool": ("pass", 1),
        "text": ("skipped", None),
    }
    assert verdicts(checked(project, shared / "data/odcs/probe/legacy_rule.odcs.yaml")) == {
        "legacy_duplicateCount": ("fail", 2)
    }


@pytest.mark.parametrize(
    ("comparator", "bound", "holding"),
    [
        ("mustBe", 2, [2]),
        ("mustNotBe", 2, [1, 3]),
        ("mustBeGreaterThan", 2, [3]),
        ("mustBeGreaterOrEqualTo", 2, [2, 3]),
        ("mustBeLessThan", 2, [1]),
        ("mustBeLessOrEqualTo", 2, [1, 2]),
        ("mustBeBetween", [1, 3], [2]),
        ("mustNotBeBetween", [1, 3], [1, 3]),
    ],
)
def test_comparators(comparator, bound, holding):
    check = quality.read_rule({"metric": "rowCount", comparator: bound}, None, {})
    assert [value for value in (1, 2, 3) if check.threshold.holds(value)] == holding


@pytest.mark.parametrize(
    ("written", "severity"), [(None, "error"), ("WARN", "warning"), ("low", "warning"), ("high", "error")]
)
def test_severity(written, severity):
    assert quality.read_rule({"metric": "nullValues", "severity": written}, "c", {}).severity == severity


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ({"rule": "minCheck"}, "minCheck is not a metric"),
        ({"rule": "nullCheck", "mustBee": 3}, "mustBee"),
        ({"metric": "invalidValues", "arguments": {"validvalues": ["a"]}, "mustBe": 0}, "validvalues"),
        ({"metric": "invalidValues", "arguments": {"validValues": "a"}, "mustBe": 0}, "must be a list"),
        ({"metric": "rowCount", "mustBe": "many"}, "not a number"),
        ({"type": "custom", "engine": "soda", "implementation": "x"}, "another engine, soda"),
        ({"type": "custom", "engine": "dqops", "implementation": {"expects": "a"}}, "`expect`"),
        ({"type": "sql", "query": "select 1", "mustBeBetween": 3}, "not a range"),
        ({"rule": "nullCheck", "arguments": ["a"]}, "mean nothing"),
        ({"description": "Be good."}, "description"),
    ],
)
def test_what_cannot_run_is_skipped_with_its_reason(rule, reason):
    check = quality.read_rule(rule, "c", {})
    assert isinstance(check.rule, rules.Unsupported)
    assert reason in check.rule.reason.text()


def test_listed_values_are_the_text_that_was_typed(project, db, contract):
    db.execute(
        "create table t (v text); insert into t values ('no'), ('on'), ('01'), ('1.10'), ('True'), ('x'), (null)"
    )
    path = contract("""
        schema:
          - name: t
            properties:
              - name: v
                quality:
                  - {metric: invalidValues, arguments: {validValues: [no, on, 01, 1.10, True, null]}, mustBe: 0}
                  - {metric: invalidValues, arguments: {validValues: [x]}, mustBe: 0}
    """)
    assert verdicts(checked(project, path)) == {"t.v.invalidValues": ("fail", 1), "t.v.invalidValues#2": ("fail", 5)}


ORDERS = """
    servers: [{server: dw, type: postgres, host: unused.invalid, port: 5432, database: dw, schema: shop}]
    schema:
      - name: lines
        physicalName: order_lines
        properties:
          - {name: order, physicalName: order_id, primaryKey: true, primaryKeyPosition: 1, logicalType: integer}
          - {name: line, primaryKey: true, primaryKeyPosition: 2, logicalType: string}
          - name: state
            required: true
            enum: [{value: new}]
            quality: [{id: few, metric: nullValues, mustBeLessThan: 5}]
          - {name: price, logicalType: number, logicalTypeOptions: {exclusiveMinimum: 0, multipleOf: 0.05}}
          - {name: email, classification: restricted, logicalType: string, logicalTypeOptions: {format: email}}
          - {name: at, logicalType: timestamp, logicalTypeOptions: {timezone: true}}
          - {name: gone, required: true}
        relationships: [{from: [lines.order, lines.state], to: [orders.id, orders.state]}]
        quality:
          - {id: cheap, type: custom, engine: dqops, implementation: {expect: price < 2}}
          - id: joined
            type: custom
            engine: dqops
            implementation: {failing_rows: "select l.* from {object} l join {orders} o on o.id = l.order_id"}
      - name: orders
        properties: [{name: id, unique: true}, {name: state}]
    slaProperties:
      - {property: freshness, value: 1, unit: d, element: lines.at}
      - {property: latency, value: PT72H, element: lines.at}
      - {property: retention, value: 1, unit: y, element: lines.at}
      - {property: availability, value: 99.9%}
"""


@pytest.fixture
def orders(db, contract):
    db.execute("""
        create schema shop;
        create table shop.orders as select 1 as id, 'new' as state;
        create table shop.order_lines (order_id int, line int, state text, price numeric, email text, at timestamptz);
        insert into shop.order_lines values
            (1, 1, 'new', 1.05, 'a@example.com', now() - interval '2 days'),
            (1, 1, 'odd', 0, 'private', now() - interval '2 years'),
            (2, null, null, 2.01, null, null)
    """)
    return contract(ORDERS, version="v3.2.0")


def test_everything_authored_runs_or_is_skipped(project, orders):
    checks = checked(project, orders)
    assert round(checks.pop("lines.at.latency")["value"]) == 48
    assert checks.pop("lines.at.freshness")["status"] == "fail"
    assert {
        name for name, check in checks.items() if check["kind"] in ("present", "type") and check["status"] != "pass"
    } == {
        "lines.line.type",
        "lines.gone.present",
    }
    assert verdicts(checks) == {
        "lines.order_id.required": ("pass", 0),
        "lines.line.required": ("fail", 1),
        "lines.state.enum": ("fail", 1),
        "lines.price.range": ("fail", 1),
        "lines.price.multipleOf": ("fail", 1),
        "lines.email.format": ("fail", 1),
        "lines.gone.required": ("error", None),
        "lines.order_id+line.primaryKey": ("fail", 1),
        "lines.order_id+state.relationship": ("fail", 1),
        "lines.at.retention": ("fail", 1),
        "few": ("pass", 1),
        "cheap": ("fail", 1),
        "joined": ("fail", 2),
        "orders.id.unique": ("pass", 0),
        "sla.availability": ("skipped", None),
    }


def test_sensitive_columns_are_masked_everywhere(project, db, orders):
    printed = project.cli("check", orders).output + project.cli("review", "show", 1, "--json").output
    stored = db.execute("select string_agg(failing_row::text, '') from dqops.failing_rows").fetchone()[0]
    for text in (printed, stored):
        assert "***" in text
        assert "private" not in text
    project.write("dqops.yaml", "contracts: {mask_sensitive: false}")
    assert "private" in project.cli("check", orders).output


def test_flags_can_be_left_to_suggestions(project, orders):
    project.write("dqops.yaml", "schema_checks: suggest")
    checks = checked(project, orders)
    assert [checks[name]["status"] for name in ("lines.state.enum", "lines.gone.present", "cheap")] == [
        "skipped",
        "fail",
        "fail",
    ]


def test_boolean_exclusive_bounds_of_3_0(project, db, contract):
    db.execute("create table t as select generate_series(0, 2) as n")
    options = "{minimum: 0, exclusiveMinimum: true, maximum: 2, exclusiveMaximum: false}"
    path = contract(
        f"schema: [{{name: t, properties: [{{name: n, logicalType: integer, logicalTypeOptions: {options}}}]}}]",
        version="v3.0.2",
    )
    assert verdicts(checked(project, path)) == {"t.n.range": ("fail", 1)}


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("uuid", ["123e4567-e89b-12d3-a456-426614174000"], ["123e4567"]),
        ("ipv4", ["10.0.0.255"], ["10.0.0.256", "1.2.3"]),
        (
            "ipv6",
            ["::", "::1", "fe80::1:2", "1:2:3:4:5:6:7:8", "1::", "::ffff:1.2.3.4"],
            ["1::2::3", "1:2:3:4::5:6:7:8"],
        ),
        ("uri", ["https://example.com/a?b"], ["example com"]),
        ("hostname", ["db-1.example.com"], ["-a.example"]),
    ],
)
def test_formats(project, db, contract, name, good, bad):
    db.execute("create table t as select unnest(%s::text[]) as v", [good + bad])
    path = contract(
        f"schema: [{{name: t, properties: [{{name: v, logicalType: string, logicalTypeOptions: {{format: {name}}}}}]}}]"
    )
    assert [sample["v"] for sample in checked(project, path)["t.v.format"]["samples"]] == bad


def test_a_read_only_login_needs_no_dqops_schema(bare_dsn, contract):
    role = f"reader_{bare_dsn[-12:]}"
    path = contract("schema: [{name: t, properties: [{name: n, required: true}]}]")
    with psycopg.connect(bare_dsn, autocommit=True) as admin:
        admin.execute(f"create table t as select 1 as n; create role {role}; grant select on t to {role}")
        dsn = f"{bare_dsn}?options=-c%20role%3D{role}%20-c%20default_transaction_read_only%3Don"
        result = CliRunner().invoke(main, ["--dsn", dsn, "check", str(path), "--no-persist"])
        admin.execute(f"drop owned by {role}; drop role {role}")
    assert (result.exit_code, result.output[:14]) == (0, "shop: 2 passed")


def test_a_bad_file_does_not_stop_the_others(project, db, contract):
    db.execute("create table t as select 1 as n")
    bad = contract("schema: [{name: t, properties: [{name: n, requierd: true}]}]", name="bad")
    good = contract("schema: [{name: t, properties: [{name: n}]}]")
    document = project.json("check", bad, good, exit_code=2)
    assert document["error"] == f"{bad}:6: schema.0.properties.0: unknown key: requierd"
    assert document["runs"][0]["passed"] == 1


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("customProperties: [{property: schedule, value: daily}]", "not a cron expression"),
        ("customProperties: [{property: schedule, value: 0 0 31 2 *}]", "not a cron expression"),
        (
            "customProperties: [{property: schedule, value: '@daily'}, {property: timezone, value: Mars}]",
            "not a time zone",
        ),
        ("schema: [{name: t}, {name: t}]", "two objects"),
        ("schema: [{name: t, customProperties: [{property: rowFilter, value: 'a > {{ today }}'}]}]", "{{ today }}"),
        ("schema: [{name: t, quality: [{type: sql, query: delete from t, mustBe: 0}]}]", "one SELECT"),
        ("schema: [{name: t, quality: [{type: sql, query: 'select 1 from {u}', mustBe: 0}]}]", "{u}"),
        ("schema: [{name: t, properties: [{name: c, logicalType: string, logicalTypeOptions: {pattern: (}}]}]", "ECMA"),
    ],
)
def test_lint_names_the_cause(contract, body, cause):
    path = contract(body)
    [problem] = lint(path)
    assert problem.startswith(str(path))
    assert cause in problem


@pytest.mark.parametrize("version", ["v3.0.2", "v3.1.0", "v3.2.0"])
def test_a_misspelt_flag_is_refused_in_every_version(contract, version):
    assert (
        "requierd" in lint(contract("schema: [{name: t, properties: [{name: n, requierd: true}]}]", version=version))[0]
    )


def test_the_owner_is_a_current_member(contract):
    members = (
        "[{username: past, role: Owner, dateOut: 2020-01-01}, {username: s, role: Steward}, {username: o, role: owner}]"
    )
    assert read_contract(contract(f"team: {{name: sales, members: {members}}}")).owner == "o"
    assert read_contract(contract("team: {name: sales}")).owner == "sales"
