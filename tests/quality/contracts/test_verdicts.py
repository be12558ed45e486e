"""Contracts that once passed over wrong data, or failed over right data."""

import pytest

from dqops.quality.contracts.lint import lint

REQUIRED = "schema: [{name: t, properties: [{name: n, required: true}]}]"


@pytest.fixture
def check(project, contract):
    """Run a contract without storing it, and return its checks by id."""

    def run(body, exit_code, version="v3.1.0"):
        document = project.json("check", contract(body, version=version), "--no-persist", exit_code=exit_code)
        run.summary, run.text = document["runs"][0], str(document)
        return {each["id"]: each for each in document["checks"]}

    return run


def statuses(checks):
    return {name: each["status"] for name, each in checks.items() if not name.endswith(".present")}


def servers(*each):
    rest = "type: postgres, host: unused.invalid, port: 1"
    return f"servers: [{', '.join(f'{{{keys}, {rest}}}' for keys in each)}]\n{REQUIRED}"


def on_column(keys, more=""):
    return f"schema: [{{name: t, properties: [{{name: c, {keys}}}]}}]\n{more}"


@pytest.fixture
def two_schemas(db):
    db.execute("create table t as select 1 as n; create schema live; create table live.t as select null::int as n")


def test_another_engines_tables_are_not_looked_for_in_the_warehouse(two_schemas, check):
    trino = "servers: [{server: lake, type: trino, host: unused.invalid, port: 1, catalog: c, schema: public}]\n"
    assert "lake (trino)" in check(trino + REQUIRED, 1)["t.n.required"]["message"]
    assert (check.summary["passed"], check.summary["database"]) == (0, None)


def test_a_run_says_where_it_checked(project, db, two_schemas, contract):
    result = project.cli("check", contract(servers("server: s, database: erp, schema: public")))
    assert result.exit_code == 0
    assert f"Checked in database {db.info.dbname}, schema public." in result.output
    assert "names another database, erp" in result.output


def test_a_run_names_the_servers_that_it_passed_over(project, two_schemas, contract):
    path = contract(servers("server: a, database: erp, schema: public", "server: b, database: erp, schema: live"))
    assert (
        "Checked the server a, and not the contract's others in this database: b." in project.cli("check", path).output
    )
    project.write("dqops.yaml", "contracts: {environment: a}")
    assert "others" not in project.cli("check", path).output


def test_of_several_databases_one_must_be_ours(project, db, two_schemas, check):
    dev, prod = "server: a, database: dev, schema: public", "server: b, environment: prod, schema: live, database: "
    assert "several databases" in check(servers(dev, prod + "erp"), 1)["t.n.required"]["message"]
    assert statuses(check(servers(dev, prod + db.info.dbname), 1)) == {"t.n.required": "fail"}
    project.write("dqops.yaml", "contracts: {environment: production}")
    assert "has only: a, prod" in check(servers(dev, prod + "erp"), 1)["t.n.required"]["message"]
    check(servers(dev), 0)
    project.write("dqops.yaml", "contracts: {environment: prod}")
    assert statuses(check(servers(dev, prod + "erp"), 1)) == {"t.n.required": "fail"}


@pytest.mark.parametrize("rules", ["", "{description: Be good.}", "{metric: rowCount, mustBe: 1, severity: warning}"])
def test_a_missing_table_never_passes(two_schemas, check, rules):
    body = f"schema: [{{name: t, properties: [{{name: n}}]}}, {{name: gone, quality: [{rules}]}}]"
    assert "no table" in check(body, 1)["gone.present"]["message"]


@pytest.mark.parametrize("body", ["", "schema: [{name: t, quality: [{type: text, description: Be good.}]}]"])
def test_a_contract_in_which_nothing_ran(project, two_schemas, contract, body):
    [run] = project.json("check", contract(body), exit_code=1)["runs"]
    assert (run["score"], run["failing"]) == (0, ["contract.evaluated"])


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("type: custom, engine: dqop, implementation: {expect: n > 1}", "error"),
        ("type: custom, engine: dqops, implementation: {expects: n > 1}", "error"),
        ("rule: rowCounts, mustBe: 5", "error"),
        ("rule: rowCount, mustBeGreaterThan: 0, mustBeLesThan: 1", "error"),
        ("rule: rowCount, mustBeGreaterThan: 0, mustBeLessThan: 1", "fail"),
        ("rule: rowCount, mustBeGreaterThan: 1, mustBeLessThan: 5", "fail"),
        ("rule: rowCount, mustBeGreaterThan: 0, mustBeLessThan: 5", "pass"),
        ("type: custom, engine: soda, implementation: x", "skipped"),
    ],
)
def test_a_mistake_in_a_rule_is_not_skipped(two_schemas, check, rule, status):
    body = f"schema: [{{name: t, properties: [{{name: n}}], quality: [{{name: r, {rule}}}]}}]"
    assert check(body, int(status in ("error", "fail")), "v3.0.2")["r"]["status"] == status


@pytest.mark.parametrize(
    ("level", "exit_code"),
    [("freshness, element: tt.n", 1), ("freshnes, element: t.n", 1), ("freshness", 0), ("frequency, element: t.n", 0)],
)
def test_a_mistake_in_a_service_level_is_not_skipped(two_schemas, check, level, exit_code):
    checks = check(f"{REQUIRED}\nslaProperties: [{{id: s, value: 1, unit: d, property: {level}}}]", exit_code)
    assert checks["s"]["status"] == ("error" if exit_code else "skipped")


def test_invalid_values_without_arguments_uses_the_enum(db, check):
    db.execute("create table t as select unnest(array['a', 'x', 'y']) as c")
    body = on_column("enum: [{value: a}], quality: [{id: r, metric: invalidValues, mustBe: 0}]")
    assert check(body, 1, "v3.2.0")["r"]["value"] == 2


def test_two_comparators_run_and_lint_complains(two_schemas, check, contract):
    body = "schema: [{name: t, quality: [{id: r, metric: rowCount, mustBeGreaterThan: 0, mustBeLessThan: 5}]}]"
    assert check(body, 0)["r"]["threshold"] == "> 0, < 5"
    assert "comparator" in lint(contract(body))[0]


@pytest.mark.parametrize("analyze", ["select", "analyze t"])
def test_no_rows_is_no_pass_and_resolves_nothing(project, db, contract, check, analyze):
    db.execute("create table t as select null::int as n")
    project.json("check", contract(REQUIRED), exit_code=1)
    db.execute(f"truncate t; {analyze}")
    [run] = project.json("check", "shop", exit_code=1)["runs"]
    assert (run["without_rows"], run["failing"]) == (["t"], ["t.n.required"])
    assert db.execute("select from dqops.ingestion_findings where resolved_at is not null").fetchall() == []
    may_be_empty = REQUIRED[:-2] + ", quality: [{metric: rowCount, mustBeGreaterOrEqualTo: 0}]}]"
    assert statuses(check(may_be_empty, 0)) == {"t.n.required": "skipped", "t.rowCount": "pass"}


@pytest.mark.parametrize(
    ("rule", "exit_code"),
    [
        ("mustBeLessThan: 1000", 1),
        ("mustBeGreaterThan: 99, severity: warn", 1),
        ("mustBeGreaterThan: 0, severity: warn", 0),
    ],
)
def test_only_a_rule_about_no_rows_allows_an_empty_table(db, check, rule, exit_code):
    db.execute("create table t (n int)")
    checks = check(REQUIRED[:-2] + f", quality: [{{metric: rowCount, {rule}}}]}}]", exit_code)
    assert checks["t.n.required"]["status"] == ("error" if exit_code else "skipped")


@pytest.mark.parametrize(
    ("rule", "is_standard"),
    [
        ("implementation: {expect: n > 2, mustBeLessThan: 5}", True),
        ("implementation: {expect: n > 2}, mustBeLessThan: 5", False),
    ],
)
def test_a_custom_rule_takes_a_comparator(db, check, contract, rule, is_standard):
    db.execute("create table t as select generate_series(1, 50) as n")
    body = f"schema: [{{name: t, quality: [{{id: r, type: custom, engine: dqops, unit: percent, {rule}}}]}}]"
    result = check(body, 0)["r"]
    assert (result["value"], result["threshold"]) == (4, "< 5")
    assert bool(lint(contract(body))) != is_standard


def test_a_filter_that_matches_nothing(two_schemas, check):
    body = REQUIRED[:-2] + ", customProperties: [{property: rowFilter, value: n > 1}]}]"
    assert "matches no rows" in check(body, 1)["t.n.required"]["message"]


@pytest.mark.parametrize(
    ("values", "exit_code"),
    [
        ("now() - interval '40 days', '2207-01-01'", 1),
        ("date '2207-01-01'", 1),
        ("now() + interval '1 minute'", 0),
        ("(now() at time zone 'UTC')::date - 1", 0),
        ("(now() at time zone 'UTC')::date - 2", 1),
    ],
)
def test_freshness(db, check, values, exit_code):
    db.execute(f"create table t as select unnest(array[{values}]) as c")
    checks = check(on_column("", "slaProperties: [{property: freshness, value: 1, unit: d, element: t.c}]"), exit_code)
    assert statuses(checks) == {"t.c.freshness": "fail" if exit_code else "pass"}


def test_a_not_null_that_is_not_valid_proves_no_key(db, check):
    if db.info.server_version < 180000:
        pytest.skip("needs PostgreSQL 18")
    db.execute("create table t (a int not null, b int, unique (a, b)); insert into t values (1, null), (1, null)")
    db.execute("alter table t add constraint filled not null b not valid")
    rule = "{id: r, metric: duplicateValues, arguments: {properties: [a, b]}, mustBe: 0}"
    assert check(f"schema: [{{name: t, quality: [{rule}]}}]", 1)["r"]["value"] == 1


def test_earlier_spellings_run_and_lint_complains(db, check, contract):
    db.execute("create table t as select unnest(array[now(), now(), null]) as c")
    body = on_column(
        "logicalType: timestamp, isNullable: false, isUnique: true, quality: [{rule: nullCheck, mustBe: 1}]"
    )
    assert statuses(check(body, 1, "v3.0.0")) == {"t.c.type": "pass", "t.c.unique": "fail", "t.c.nullValues": "pass"}
    assert lint(contract(body, version="v3.0.0"))
    assert statuses(check(on_column("isNullable: false"), 1, "v3.0.0")) == {"t.c.required": "fail"}


@pytest.mark.parametrize("keys", ["isNulable: false", "isNullable: true, required: true"])
def test_an_unclear_flag_is_refused(project, contract, keys):
    assert "unknown key" in project.json("check", contract(on_column(keys), version="v3.0.0"), exit_code=2)["error"]


def test_variables_in_a_server(two_schemas, check, monkeypatch):
    body = servers("server: s, database: '${UNSET}', schema: '${DB_SCHEMA:-public}'")
    monkeypatch.delenv("DB_SCHEMA", raising=False)
    check(body, 0, "v3.2.0")
    monkeypatch.setenv("DB_SCHEMA", "live")
    assert statuses(check(body, 1, "v3.2.0")) == {"t.n.required": "fail"}


def test_a_contract_reads_only_the_variables_that_are_allowed(project, two_schemas, check, contract, monkeypatch):
    rule = """{id: r, type: sql, query: "select count(*) from ${object} where n < ${LEAST}", mustBe: 0}"""
    body = f"schema: [{{name: t, description: '${{PROSE}}', quality: [{rule}]}}]"
    assert lint(contract(body, version="v3.2.0")) == []
    assert "LEAST is not set" in check(body, 1, "v3.2.0")["r"]["message"]
    monkeypatch.setenv("LEAST", "73519204")
    assert "may not read" in check(body.replace("LEAST", "LEAST:-0"), 1, "v3.2.0")["r"]["message"]
    assert "73519204" not in check.text
    project.write("dqops.yaml", "contracts: {variables: [LEAST]}")
    assert check(body, 1, "v3.2.0")["r"]["value"] == 1


def test_a_measure_is_checked_only_if_it_is_stored(two_schemas, check):
    measure = "semanticType: measure, logicalType: number, transformLogic: sum(n)"
    body = f"schema: [{{name: t, properties: [{{name: n, {measure}}}, {{name: total, {measure}}}]}}]"
    assert statuses(check(body, 0, "v3.2.0")) == {"t.n.type": "pass", "t.total.type": "skipped"}


@pytest.mark.parametrize(
    ("declared", "physical", "exit_code"),
    [
        ("code", "varchar(5)", 0),
        ("code", "varchar(6)", 1),
        ("code", "integer", 1),
        ("timestamp", "timestamp(6)", 0),
        ("timestamp", "timestamp(3)", 1),
        ("real", "float(24)", 0),
    ],
)
def test_physical_types(db, check, declared, physical, exit_code):
    db.execute(f"create domain short as varchar(5); create domain code as short; create table t (c {declared})")
    check(on_column(f"physicalType: '{physical}'"), exit_code)


@pytest.mark.parametrize(
    ("pattern", "late", "early", "bad"),
    [
        ("yyyyMMdd", "20240229", "20240131", ["31 Jan 2024", "20230229", "00000101"]),
        ("yyyy-dd-MM", "2024-01-02", "2024-02-01", ["2024-01-31"]),
        ("d MMM yy h:mm a", "1 Feb 24 12:00 AM", "31 Jan 24 11:59 PM", ["31 Apr 24 1:00 PM", ""]),
        ("yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX", "2024-01-31T23:00:00-03:00", "2024-02-01T01:00:00.250+0530", ["2024-02-01"]),
    ],
)
def test_a_date_kept_as_text(db, check, pattern, late, early, bad):
    db.execute("create table t as select unnest(%s::text[]) as c", [[late, early, None, *bad]])
    checks = check(on_column(f'logicalType: date, logicalTypeOptions: {{format: "{pattern}", minimum: 2024-02-01}}'), 1)
    assert checks["t.c.type"]["status"] == "pass"
    assert [row["c"] for row in checks["t.c.format"]["samples"]] == bad
    assert [row["c"] for row in checks["t.c.range"]["samples"]] == [early]


@pytest.mark.parametrize(("value", "status"), [("to_char(now(), 'YYYYMMDD')", "pass"), ("current_date", "skipped")])
def test_a_date_with_a_format_can_be_fresh(db, check, value, status):
    db.execute(f"create table t as select {value} as c")
    fresh = "slaProperties: [{property: freshness, value: 2, unit: d, element: t.c}]"
    checks = check(on_column("logicalType: date, logicalTypeOptions: {format: yyyyMMdd}", fresh), 0)
    assert statuses(checks) == {"t.c.type": "pass", "t.c.format": status, "t.c.freshness": "pass"}
