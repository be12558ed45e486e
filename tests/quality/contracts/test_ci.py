"""What a CI job uses: reports, another schema, exit codes and filters."""

from xml.etree import ElementTree

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dqops.core import giving_way
from dqops.quality.checks.reports import Section, junit_xml, markdown_summary

MIXED = """
    schema:
      - name: orders
        quality:
          - {id: passes, metric: rowCount, mustBe: 2}
          - {id: fails, type: custom, engine: dqops, implementation: {expect: "id < 2"}}
          - {id: warns, metric: rowCount, mustBe: 3, severity: warning}
          - {id: breaks, type: sql, query: "select max(nope) from {object}", mustBe: 0}
          - {id: prose, type: text, description: Looks right.}
"""


def verdicts(path):
    return {case.get("name"): [each.tag for each in case] for case in ElementTree.parse(path).iter("testcase")}


def test_reports_count_only_a_pass_as_a_pass(project, db, contract, tmp_path):
    db.execute("create table orders as select generate_series(1, 2) as id, 'a private note' as note")
    contract(MIXED)
    junit, markdown = tmp_path / "new/junit.xml", tmp_path / "summary.md"
    assert project.cli("check", "shop", "missing", "--junit", junit, "--markdown", markdown).exit_code == 2
    assert verdicts(junit) == {
        "passes": [],
        "fails": ["failure"],
        "warns": ["failure"],
        "breaks": ["error"],
        "prose": ["skipped"],
        "problem 1": ["error"],
    }
    totals = ElementTree.parse(junit).getroot().attrib
    assert totals == {"name": "dqops", "tests": "6", "failures": "2", "errors": "2", "skipped": "1"}
    assert markdown.read_text().startswith("## dqops: 1 failed, 2 not evaluated, 1 warned, 1 skipped, 1 passed\n")
    assert "private" not in junit.read_text() + markdown.read_text()


def test_a_command_that_cannot_work_replaces_the_earlier_report(project, tmp_path):
    junit = tmp_path / "junit.xml"
    junit.write_text("<testsuites><testcase name='old'/></testsuites>")
    project.dsn += "_gone"
    assert project.cli("check", "shop", "--junit", junit).exit_code == 2
    assert verdicts(junit) == {"problem 1": ["error"]}
    assert "_gone" in junit.read_text()


PIECES = ["`", "``", "<b>", "]]>", "&", "\n\n# ", "[a](b)", "|", "\\", "\x00", "\x1b", "\ud800", " ", "*a*", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_text_stays_text(text):
    check = {"id": text, "table": text, "status": "fail", "severity": "error", "message": text, "query": text}
    sections = [Section(text, [check], [text])]
    root = ElementTree.fromstring(junit_xml(sections).encode())
    assert [each.tag for each in root.iter()] == ["testsuites", "testsuite", "testcase", "failure", "system-out"]
    blocks = MarkdownIt().enable("table").parse(markdown_summary(sections))
    assert [block.tag for block in blocks if block.nesting == 1] == ["h2", "h3", "p", "ul", "li", "p"]
    inline = [token for block in blocks for token in block.children or ()]
    plain = "".join(token.content for token in inline if token.type != "code_inline")
    assert plain == "dqops: 1 failed, 0 passed: 1 failed, 0 passedFailed " + (": " if text else "")


@pytest.mark.parametrize("language", ["en", "es"])
def test_a_long_summary_fits_a_comment_and_keeps_the_failures(language):
    skipped = [{"id": f"c{n}", "status": "skipped", "severity": "error", "message": "x" * 999} for n in range(999)]
    failed = [{"id": "the_failure", "status": "fail", "severity": "error"}]
    text = markdown_summary([Section("a", skipped), Section("b", failed)], language)
    assert len(text) < 65_536
    assert "the_failure" in text
    assert "--junit" in text


SHOP = """
    servers: [{server: prod, type: postgres, host: h, port: 1, database: d, schema: shop}]
    customProperties: [{property: schedule, value: "0 6 * * *"}]
    schema:
      - name: orders
        customProperties: [{property: rowFilter, value: "id in (select id from shop.orders)"}]
        properties:
          - {name: customer, relationships: [{id: short, to: customers.id}, {id: long, to: shop.customers.id}]}
          - {name: id, relationships: [{id: shared, to: lists.ids.id}]}
        quality:
          - {id: bare, type: sql, mustBe: 1, query: "select max(id) from customers"}
          - {id: placeholder, type: sql, mustBe: 1, query: "select max(id) from {schema}.customers"}
          - id: qualified
            type: sql
            mustBe: 1
            query: |
              select max(shop.id) /* é */ from "shop".customers as shop, {object} where 'shop.x' = 'sh' || 'op.x'
          - id: expect
            type: custom
            engine: dqops
            implementation: {expect: "customer in (select id from SHOP.customers)"}
          - id: agrees
            type: custom
            engine: dqops
            implementation:
              reconcile: {with: shop.customers, compare: sums, columns: customer, renamed: {customer: id}}
"""


@pytest.fixture
def two_schemas(db, contract):
    """Production passes. The pull request has other customers, and another order."""
    db.execute("create schema lists; create table lists.ids as select generate_series(1, 9) as id")
    for schema, order, customer in (("shop", 1, 1), ('"PR 7"', 5, 2)):
        db.execute(f"create schema {schema}; create table {schema}.customers as select {customer} as id")
        db.execute(f"create table {schema}.orders as select {order} as id, 1 as customer, 'ann@x.org' as email")
    contract(SHOP)


def test_every_part_of_a_contract_follows_it_to_another_schema_and_nothing_is_stored(project, two_schemas):
    assert project.json("run", "contracts")["contracts"]["failed"] == 0
    before = project.state()
    for written in ("PR 7", "shop=PR 7"):
        result = project.json("check", "shop", "--schema", written, exit_code=1)
        failed = {check["id"] for check in result["checks"] if check["status"] == "fail"}
        assert failed == {"short", "long", "bare", "placeholder", "qualified", "expect", "agrees"}
        assert (result["runs"][0]["errors"], result["runs"][0]["schemas"]) == (0, ["PR 7"])
    assert project.state() == before


def test_what_is_sensitive_in_production_is_masked_in_the_copy(project, two_schemas, contract):
    assert "ann@" in project.cli("check", "shop", "--schema", "PR 7").output
    contract("schema: [{name: shop.orders, properties: [{name: email, classification: restricted}]}]", "privacy")
    assert "ann@" not in project.cli("check", "shop", "--schema", "PR 7").output


def test_a_slip_in_the_schemas_never_passes_on_production(project, two_schemas, contract):
    assert project.json("check", "shop", "--schema", "nope", exit_code=2)["runs"][0]["passed"] == 0
    assert "They are in shop" in project.json("check", "shop", "--schema", "shpo=x", exit_code=2)["error"]
    assert "lsits" in project.json("check", "shop", "--schema", "shop", "--schema", "lsits=x", exit_code=2)["error"]
    assert project.cli("check", "shop", "--schema", "").exit_code == 2
    contract("schema: [{name: shop.orders}, {name: lists.ids}]", "both")
    assert "several schemas" in project.json("check", "both", "--schema", "PR 7", exit_code=2)["error"]


@pytest.mark.parametrize(
    ("value", "rule", "english", "spanish"),
    [
        ("1234567.891234", "mustBeLessThan: 1000000", "1,234,567.89; must be < 1,000,000.", "1.234.567,89; debe"),
        ("12.500", "mustBe: 0.5", "is 12.5; must be = 0.5.", "es 12,5; debe ser = 0,5."),
        ("1 / 3e7", "mustBe: 0", "is 0.00000003333;", "es 0,00000003333;"),
        ("100.00001", "mustBeLessOrEqualTo: 100", "is 100.00001;", "es 100,00001;"),
        ("-2500", "mustBeGreaterThan: 0", "is -2,500;", "es -2.500;"),
    ],
)
def test_numbers_are_written_as_people_write_them(project, db, contract, value, rule, english, spanish):
    db.execute("create table t as select 1")
    contract(f"schema: [{{name: t, quality: [{{type: sql, query: select {value}, {rule}}}]}}]")
    assert english in project.cli("check", "shop").output
    project.write("dqops.yaml", "language: es")
    assert spanish in " ".join(project.cli("findings").output.split())


def test_run_fails_on_a_severity_and_findings_are_filtered(project, db, contract):
    db.execute("create table orders as select 1 as id")
    daily = 'customProperties: [{property: schedule, value: "0 6 * * *"}, {property: owner, value: Ana}]\n'
    rules = "{metric: rowCount, mustBe: 2, severity: warning}" + ", {metric: rowCount, mustBe: 1}" * 99
    contract(daily + f"schema: [{{name: orders, quality: [{rules}]}}]")
    assert "1 run, 99 passed, 1 failed" in project.cli("run", "contracts").output
    assert project.json("run", "--fail-on", "critical")["failing"] == []
    [warning] = project.json("run", "--fail-on", "warn", exit_code=1)["failing"]
    contract("schema: 5", "broken")
    assert project.cli("run").exit_code == 0
    assert project.cli("run", "--fail-on", "critical").exit_code == 1
    assert project.cli("run", "--fail-on", "critical", "--no-persist").exit_code == 2

    def found(*filters):
        return {each["check"] for each in project.json("findings", *filters)["findings"]}

    assert found("--severity", "critical") == found("--check", "*_not_run") == {"contract_not_run"}
    for resource in ("contract::shop", "shop", "*orders"):
        assert found("--resource", resource) == found("--owner", "ana") == {warning["check"]}
    assert project.cli("findings", "--owner", "ana", "--severity", "critical").output == "0 of 2 open findings match.\n"


def test_run_does_not_pass_what_it_could_not_evaluate(project, db, monkeypatch):
    monkeypatch.setattr(giving_way, "RETRY_SECONDS", 0)
    project.write("dqops.yaml", "watch: [public]")
    db.execute("create table orders as select 1 as id")
    with psycopg.connect(project.dsn) as loader:
        loader.execute("lock table orders")
        result = project.cli("run", "expectations", "--fail-on", "critical")
    assert (result.exit_code, "Not evaluated: expectations: watch::public.orders" in result.output) == (2, True)
    assert project.cli("run", "--fail-on", "critical").exit_code == 0


def test_a_whole_schema_gets_one_contract_that_runs(project, db, contract):
    project.write("dqops.yaml", "suggest: {embedding_model: null}")
    db.execute("""
        create schema shop; create table shop.covered (id int); create table shop."a.b" (id int);
        create table shop.customers as select n as id, 'c' || n || '@x.org' as email from generate_series(1, 300) as n;
        create table shop.orders as select n as id, 1 + n % 300 as customer_id from generate_series(1, 900) as n;
        create view shop.broken as select 1 / (id - id) as n from shop.orders; analyze shop.customers, shop.orders
    """)
    contract("schema: [{name: shop.covered}]", "other")
    out, before = project.root / "contracts/shop.odcs.yaml", project.state()
    project.json("suggest", "shop", "--out", out, "--no-persist", exit_code=2)
    assert (out.exists(), project.state()) == (False, before)
    result = project.json("suggest", "SHOP", "--out", out, exit_code=2)
    assert result["tables"] == ["shop.customers", "shop.orders"]
    assert [each.split(":")[0] for each in result["errors"]] == ["shop.broken"]
    assert all(name in str(result["warnings"]) for name in ("shop.covered is left out", "a.b"))
    assert project.json("lint", out)["problems"] == project.json("suggestion", "list")["suggestions"] == []
    project.json("check", "shop")
    db.execute("delete from shop.customers where id = 5")
    failed = [each for each in project.json("check", "shop", exit_code=1)["checks"] if each["status"] == "fail"]
    assert [(each["table"], each["column"], each["failed_rows"]) for each in failed] == [("orders", "customer_id", 3)]
    assert "no schema nope" in project.json("suggest", "nope", exit_code=2)["error"]


def test_a_column_that_the_copy_adds_may_be_a_sensitive_one(project, db, two_schemas, contract):
    contract("schema: [{name: shop.orders, properties: [{name: email, classification: restricted}]}]", "privacy")
    db.execute('alter table "PR 7".orders add contact text; update "PR 7".orders set contact = lower(email)')
    shown = project.cli("check", "shop", "--schema", "PR 7").output
    assert "CONTACT" in shown and "ann@" not in shown
