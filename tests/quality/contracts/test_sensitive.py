"""Sensitive is a property of the column, whichever contract says so, and wherever its values go."""

import pytest

from dqops.quality.contracts.classification import classified_columns
from dqops.quality.contracts.sensitive import sensitive_columns, sensitive_in
from dqops.sql.column_flow import ANY, trace_columns
from dqops.sql.names import Relation
from dqops.stages.alert import STAGE
from dqops.stages.runner import run_stage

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


STAFF = CLASSIFIED.replace("people", "staff")
ENTRY = "resources: [{id: 'hr::staff', location: staff.csv%s}]"


def load_staff(project, mart, entry):
    rows = "".join(f"{n},Lima,secret{n % 3},{987654000 + n % 3}\n" for n in range(300))
    project.write("staff.csv", "id,city,email,salary\n" + rows)
    project.write("sources/hr.yaml", entry)
    project.write("dqops.yaml", "suggest: {embedding_model: null}")
    mart("pay", "select id, email as who, salary as amount from {{ live_table('hr::staff') }} as s")
    project.cli("run")
    assert project.cli("suggest", "mart.pay").exit_code == 0


def test_the_contract_of_a_source_covers_its_tables_and_marts(project, ctx, db, contract, mart):
    contract(STAFF, "staff")
    load_staff(project, mart, ENTRY % ", contract: staff")
    assert stored(db) == set()
    project.write("sources/hr.yaml", ENTRY % "")  # the version still names it
    assert sensitive_columns(ctx)[Relation("mart", "pay")] == {"who", "amount"}
    contract(STAFF + "    nonsense: [", "staff")
    assert sensitive_columns(ctx)[Relation("mart", "pay")] >= {"who", "amount"}


def test_a_contract_that_a_source_names_after_its_last_load_clears_it(project, db, contract, mart):
    contract(STAFF, "staff")
    load_staff(project, mart, ENTRY % "")
    for (number,) in db.execute("select id from dqops.suggestions as s where s::text ~ 'secret'").fetchall():
        assert project.cli("suggestion", "reject", str(number)).exit_code == 0
    assert stored(db) >= {"schema_snapshots", "suggestions", "decisions"}
    project.write("sources/hr.yaml", ENTRY % ", contract: 'staff#staff'")
    project.json("run", "alert")
    assert stored(db) == set()


@pytest.mark.parametrize(
    ("entries", "is_covered"),
    [
        ("{defaults: {contract: staff}, resources: [{id: 'hr::*'}]}", True),
        ("resources: [{id: 'hr::*', overrides: {'hr::st*': {contract: staff}}}]", True),
        ("resources: [{id: 'hr::*', contract: staff}, {id: 'hr::staff'}]", False),
    ],
)
def test_an_entry_for_many_resources_gives_them_its_contract(project, ctx, contract, source, entries, is_covered):
    contract(STAFF, "staff")
    source("hr::staff", "v1", "table people")
    project.write("sources/hr.yaml", entries)
    assert (Relation("raw", "v1") in sensitive_columns(ctx)) == is_covered


def test_classifying_a_column_does_not_alert_its_failure_again(project, ctx, db, contract):
    rule = "      quality: [{id: top, type: sql, query: 'select max(salary) from {object}', mustBeLessThan: 10}]\n"
    contract("\n    schema:\n    - name: people\n" + rule)
    project.cli("check", "shop")
    run_stage(STAGE, ctx)
    project.json("review", "triage", "1", "acknowledged")
    contract(CLASSIFIED + rule)
    project.cli("check", "shop")
    run_stage(STAGE, ctx)
    assert len(project.clients.inbox.messages) == 1
    assert db.execute("select state from dqops.contract_reviews").fetchall() == [("acknowledged",)] * 2
    assert (stored(db), db.execute("table dqops.contract_failures").fetchall()) == (set(), [])


def test_a_row_filter_hides_no_number_that_is_not_sensitive(project, contract):
    quality = """\
      customProperties: [{property: rowFilter, value: id <= 10}]
      quality:
      - {id: some, type: sql, query: 'select count(*) from {object} where id > 7', mustBe: 0}
      - {id: all, type: sql, query: 'select count(*) from public.people where id > 7', mustBe: 0}
      - {id: last, type: sql, query: 'select max(id) from {object}', mustBe: 0}
      - {id: highest, type: sql, query: 'select max(salary) from {object}', mustBe: 0}
"""
    contract(CLASSIFIED + quality)
    checks = {each["id"]: each for each in project.json("check", "shop", exit_code=1)["checks"]}
    assert [checks[name]["value"] for name in ("some", "all", "last", "highest")] == [3, 293, 10, None]
    assert len(checks["some"]["samples"]) == 3


def test_the_age_of_a_sensitive_date_is_judged_and_never_kept(project, db, contract):
    db.execute("alter table people add born timestamptz default '1987-06-05'")
    fresh = "{id: fresh, type: custom, engine: dqops, implementation: {maxAgeDays: 1}}"
    for classification in ("public", "restricted"):
        born = f"{{name: born, classification: {classification}, quality: [{fresh}]}}"
        contract(f"schema: [{{name: people, properties: [{born}]}}]")
        assert ("hours old" in project.cli("check", "shop").output) == (classification == "public")
    kept = "select status, value, message -> 'params' from dqops.check_results where check_id = 'fresh'"
    assert db.execute(kept).fetchall() == [("fail", None, {})] * 2
    assert "hours old" not in project.cli("findings").output


FUNCTIONS = """
    create function email_of(int) returns text language sql as 'select email from public.people where id = $1';
    create function "Label"(int) returns text language plpgsql as 'begin return upper(public.email_of($1)); end';
    create function pay_of(int) returns int return (select salary from people where id = $1);
    create function everyone(out a int, out b text, out c text, out d int) returns setof record
        language sql as 'select * from public.people';
    create function city_of(int) returns text language sql as 'select city from public.people where id = $1'"""


@pytest.mark.parametrize(
    ("query", "masked"),
    [
        ("select id, city, public.email_of(id) as code, public.city_of(id) as town from public.people", {"code"}),
        ('select 1 as id, null as city, public."Label"(1) as code, public.pay_of(1) as pay', {"code", "pay"}),
        ("select 1 as id, null as city, code from public.email_of(1) as code", {"code"}),
        ("select id, city from public.people where public.pay_of(id) > 0", set()),
    ],
)
def test_values_are_followed_through_functions(project, ctx, db, contract, mart, build, query, masked):
    db.execute(f"{FUNCTIONS}; create view badges as {query}; create view copies as table badges")
    mart("badges", query)
    build()
    contract(CLASSIFIED, "privacy")
    contract(FAILING % "badges", "other")
    check(project, "other")
    found = sensitive_columns(ctx)
    assert found.get(Relation("public", "copies"), set()) == masked
    assert masked <= found.get(Relation("mart", "badges"), set()) <= masked | {"id", "city"}
    assert masked <= sensitive_in(ctx, query=query)
    assert stored(db) == set()


def test_a_function_may_return_a_whole_table(ctx, db, contract, mart, build):
    query = "select c as code from public.everyone()"
    db.execute(f"{FUNCTIONS}; create view badges as {query}")
    mart("badges", query)
    build()
    contract(CLASSIFIED, "privacy")
    found = sensitive_columns(ctx)
    assert found[Relation("public", "badges")] == found[Relation("mart", "badges")] == {"code"}


def test_an_accepted_suggestion_keeps_its_rule_and_loses_its_reason(project, db, contract):
    project.write("dqops.yaml", "suggest: {embedding_model: null}")
    db.execute("update people set salary = 771000 + id * 7")
    suggestions = project.json("suggest", "public.people")["suggestions"]
    [bounds] = [each for each in suggestions if (each["column"], each["kind"]) == ("salary", "range")]
    project.json("suggestion", "accept", bounds["id"])
    assert "771007" in project.cli("suggestion", "show", bounds["id"]).output
    contract(CLASSIFIED, "privacy")
    project.json("maintain", "sensitive_values")
    assert "771007" not in project.cli("suggestion", "show", bounds["id"]).output + str(project.state())
    assert db.execute("select rule from dqops.suggestions where status = 'accepted'").fetchall() == [(bounds["rule"],)]
    assert [each["origin"] for each in project.json("check", "privacy")["checks"]].count("suggestion") == 1
