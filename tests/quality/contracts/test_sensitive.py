"""Sensitive is a property of the column, whichever contract says so, and wherever its values go."""

import pytest

from dqops.quality.contracts.classification import classified_columns
from dqops.quality.contracts.sensitive import sensitive_columns
from dqops.sql.column_flow import ANY, trace_columns
from dqops.sql.names import Relation

SECRETS = ("secret", "987654")
CLASSIFIED = """
    schema:
    - name: people
      properties:
      - {name: id}
      - {name: city}
      - {name: email, classification: restricted}
      - {name: salary, tags: ['pii:pay']}
"""
FAILING = """
    schema:
    - name: %s
      properties: [{name: city, required: true}]
"""
QUERIES = """
      quality:
      - {id: highest, type: sql, query: 'select max(salary) from {object}', mustBeLessThan: 10}
      - {id: paid, type: sql, query: 'select count(distinct salary) from {object}', mustBe: 0}
      - {id: cast, type: sql, query: 'select max(email::int) from {object}', mustBe: 0}
"""


@pytest.fixture(autouse=True)
def _people(db):
    db.execute("""
        create table people as
        select n as id, nullif('Lima', case when n = 1 then 'Lima' end) as city, 'secret' || n % 3 as email,
            987654000 + n % 3 as salary
        from generate_series(1, 300) as n;
        analyze people""")


def stored(db):
    """The tables of dqops that hold a secret."""
    tables = [name for (name,) in db.execute("select tablename from pg_tables where schemaname = 'dqops'")]
    texts = {name: str(db.execute(f"select t::text from dqops.{name} as t").fetchall()) for name in tables}
    return {name for name, text in texts.items() if any(secret in text.replace(",", "") for secret in SECRETS)}


def check(project, name):
    """Check a contract, see that a row was shown and no secret, and return the checks."""
    checks = project.json("check", name, exit_code=1)["checks"]
    assert any(each["samples"] for each in checks)
    assert not any(secret in str(checks) for secret in SECRETS)
    return {each["id"]: each for each in checks}


def test_what_one_contract_classifies_is_masked_by_every_other(project, db, contract):
    contract(CLASSIFIED, "privacy")
    contract(FAILING % "people" + QUERIES, "other")
    checks = check(project, "other")
    assert checks["people.city.required"]["samples"] == [{"id": "1", "city": None, "email": "***", "salary": "***"}]
    assert [(checks[name]["status"], checks[name]["value"]) for name in ("highest", "paid")] == [
        ("fail", None),
        ("fail", 3),
    ]
    assert stored(db) == set()


@pytest.mark.parametrize("slip", ["    colour: red\n", "    description: [\n"])
def test_an_invalid_file_classifies_what_it_seems_to(project, contract, slip):
    contract(CLASSIFIED + slip, "privacy")
    contract(FAILING % "people", "other")
    check(project, "other")


def test_a_column_stays_sensitive_until_a_valid_file_says_otherwise(project, contract):
    path = contract(CLASSIFIED, "privacy")
    contract(FAILING % "people", "other")
    check(project, "other")
    path.write_text("")
    check(project, "other")
    contract("schema: [{name: people}]", "privacy")
    assert "secret" in project.cli("check", "other").output


def test_a_renamed_column_stays_sensitive(project, db, contract):
    contract(CLASSIFIED, "privacy")
    contract(FAILING % "people", "other")
    db.execute("alter table people rename email to contact")
    assert check(project, "other")["people.city.required"]["samples"][0]["id"] == "1"


def test_a_table_that_is_tagged_has_no_open_column_but_those_declared_so(project, contract):
    contract("schema: [{name: people, tags: [PHI], properties: [{name: id, classification: public}]}]", "privacy")
    contract(FAILING % "people", "other")
    assert check(project, "other")["people.city.required"]["samples"][0]["id"] == "1"


@pytest.mark.parametrize(
    ("keys", "is_sensitive"),
    [
        ({"tags": ["pii:email"]}, True),
        ({"tags": ["GDPR/Sensitive"]}, True),
        ({"customProperties": [{"property": "pii", "value": True}]}, True),
        ({"customProperties": [{"property": "classification", "value": "secret"}]}, True),
        ({"items": {"properties": [{"name": "ssn", "tags": ["pii:ssn"]}]}}, True),
        ({"properties": [{"name": "ssn", "classification": "restricted"}], "classification": "public"}, True),
        ({"tags": ["non-pii", "pii:false", "case-sensitive", "philosophy"]}, False),
    ],
)
def test_what_marks_a_column(keys, is_sensitive):
    assert classified_columns({"properties": [{"name": "a", **keys}]}) == ({"a"} if is_sensitive else set())


@pytest.mark.parametrize(
    ("query", "reveals"),
    [
        ("select salary * 2 as x from people", True),
        ("with a as (select salary as b from people) select a.b as x from a", True),
        ("select id as x from people union all select salary from people", True),
        ("select to_json(p) as x from people as p", True),
        ("select x from people as p (id, x)", True),
        ("select x from people, unnest(array[salary]) as u (x)", True),
        ("select (select max(salary) from people) as x", True),
        ("not sql at all (", True),
        ("select id as x from people where salary > (select avg(salary) from people)", False),
        ("select count(salary) as x from people", False),
        ("select sum(case when salary < 0 then 1 else 0 end) as x from people", False),
        ("select j.salary as x from jobs as j join people using (id)", False),
    ],
)
def test_which_outputs_reveal_a_column(query, reveals):
    flow = trace_columns(query)
    assert flow.reveals("x", {"people": {"salary"}}) == reveals
    assert not flow.reveals("x", {ANY: set()})


def test_values_are_followed_into_views_and_marts_and_back(project, ctx, db, contract, mart, build):
    db.execute("create view contacts as select id, city, upper(email) as address, salary from people")
    mart("pay", "select id, city, salary as amount, address from public.contacts")
    build()
    contract(CLASSIFIED, "privacy")
    contract(FAILING % "mart.pay", "other")
    check(project, "other")
    assert sensitive_columns(ctx)[Relation("mart", "pay")] == {"amount", "address"}

    contract("schema: [{name: mart.pay, properties: [{name: amount, tags: [pii]}]}]", "privacy")
    found = sensitive_columns(ctx)
    assert found[Relation("public", "people")] == {"salary"}
    assert [names for table, names in found.items() if table.schema == "dqops_store"] == [{"amount"}]


def test_a_view_that_cannot_be_looked_into_is_masked_whole(ctx, db, contract):
    db.execute("create table towns (city text); create view joined as select id, email as to_whom from people, towns")
    contract(CLASSIFIED, "privacy")
    assert sensitive_columns(ctx)[Relation("public", "joined")] == {"to_whom"}
    with db.transaction():
        db.execute("truncate towns")
        assert sensitive_columns(ctx)[Relation("public", "joined")] == {"id", "to_whom"}


def test_every_version_of_a_source_is_covered(project, ctx, db, contract, source):
    contract(CLASSIFIED.replace("people", "raw.v1"), "privacy")
    source("hr::people", "v1", "table people")
    for table in ("v2", "v3", "v4"):
        source("hr::people", table, "select id, city, email as contact, salary from people")
        project.json("run", "drift")
    assert sensitive_columns(ctx)[Relation("raw", "v4")] == {"email", "contact", "salary"}
    assert db.execute("select count(*) from dqops.schema_snapshots where profile::text ~ 'Lima'").fetchone() == (4,)
    assert stored(db) == set()


def hold_a_mart(mart, build):
    mart("pay", "select id, salary as amount from people where id = 2", expectations={"not_null": "id"})
    build()
    mart("pay", "select null::int as id, salary as amount from people where id = 3", expectations={"not_null": "id"})
    assert build(exit_code=1)["pay"]["status"] == "held"


def test_a_hold_keeps_no_total_of_a_sensitive_column(db, contract, mart, build):
    contract(CLASSIFIED, "privacy")
    hold_a_mart(mart, build)
    assert stored(db) == set()


def test_what_was_stored_before_is_cleared(project, db, contract, mart, build):
    project.write("dqops.yaml", "{watch: [public], suggest: {embedding_model: null}}")
    hold_a_mart(mart, build)
    contract(FAILING % "people" + QUERIES, "other")
    project.cli("check", "other")
    project.cli("suggest", "public.people")
    project.json("run", "drift")
    places = {"check_samples", "check_results", "schema_snapshots", "suggestions", "holds", "ingestion_findings"}
    assert stored(db) >= places

    contract(CLASSIFIED, "privacy")
    before = project.state()
    assert project.json("maintain", "sensitive_values", "--no-persist")["chores"]["sensitive_values"]["tables"]
    assert project.state() == before
    check(project, "other")
    assert stored(db) == set()
    assert project.cli("findings").exit_code in (0, 1)
    assert project.json("maintain", "sensitive_values")["chores"] == {"sensitive_values": {"tables": 0}}
