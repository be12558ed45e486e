import json

import pytest
import yaml

from dqops.quality.checks import rules
from dqops.quality.contracts import odcs, quality
from dqops.quality.contracts.files import read_contract
from dqops.sql.names import Relation

pytestmark = pytest.mark.usefixtures("shop")

CONTRACT = """\
apiVersion: v3.1.0
kind: DataContract
id: shop
version: 1.0.0
status: active
servers:
  - {server: warehouse, type: postgres, host: h, port: 5432, database: d, schema: shop}
schema:
  - name: orders
    properties:
      - name: net
        logicalType: number
        logicalTypeOptions: {exclusiveMinimum: 0.1000000000000000000001, maximum: 5000, multipleOf: 0.01}
      - name: placed
        logicalType: timestamp
        logicalTypeOptions: {minimum: "2001-01-01", defaultTimezone: Europe/Oslo}
      - {name: reference, logicalType: string, logicalTypeOptions: {minLength: 0, maxLength: 12}}
      - {name: tags, logicalType: array, logicalTypeOptions: {maxItems: 2, uniqueItems: true}}
      - {name: extra, logicalType: object, logicalTypeOptions: {minProperties: 1, required: [a]}}
"""


def custom(implementation):
    return {"type": "custom", "engine": "dqops", "implementation": implementation}


def test_an_exported_flag_is_read_back_as_the_same_check(project, db, settings, suggested):
    db.execute("""alter table shop.orders add tags int[] default '{1,2}', add extra jsonb default '{"a": 1}'""")
    settings("schema_checks: suggest")
    path = project.write("contracts/shop.yaml", CONTRACT)
    project.json("suggestion", "accept", *(each["id"] for each in suggested().values() if each["source"] == "schema"))
    project.json("suggestion", "export")
    [orders] = read_contract(path).objects
    flags = {
        check.rule for check in orders.checks if check.origin == "schema" and check.kind not in ("present", "type")
    }
    assert len(flags) == 6
    assert {check.rule for check in orders.checks if check.origin == "authored"} == flags


@pytest.mark.parametrize("version", odcs.SCHEMA_VERSIONS.values())
def test_exported_rules_are_typed_and_valid_in_each_version(project, db, suggested, version):
    text = CONTRACT.partition("    properties")[0].replace("v3.1.0", version)
    path = project.write("contracts/shop.yaml", text)
    found = suggested()
    project.json("suggestion", "accept", "--passing", "shop.orders")
    project.json("suggestion", "export")
    assert odcs._load_validator(version).is_valid(yaml.safe_load(path.read_text()))
    checks = {check.id: check.rule for check in read_contract(path).objects[0].checks}
    parent = Relation("shop", "customers")
    assert checks["orders-customer_id-foreign_key"] == rules.Orphans(("customer_id",), parent, ("id",))
    assert checks["orders-packed-freshness"] == rules.Age("packed", 86400)
    in_sql = {each["kind"] for each in found.values() if isinstance(checks[each["rule"]["id"]], rules.Expect)}
    assert in_sql == {"relation", "not_future"}

    db.execute("update shop.orders set placed = placed - interval '9 days', packed = packed - interval '9 days'")
    db.execute("update shop.orders set customer_id = 301 where order_id = 1")
    failed = {each["id"] for each in project.json("check", "shop", exit_code=1)["checks"] if each["status"] != "pass"}
    assert failed == {"orders-customer_id-foreign_key", "orders-packed-freshness"}


def test_rules_that_were_stored_as_sql_still_run_and_are_not_suggested_again(project, db, suggested):
    orphans = 'select * from {object} as child where not exists (select from "customers" where id = child.customer_id)'
    age = "select extract(epoch from now() - max(packed)) / 86400 from {object}"
    in_sql = {
        ("net", "range"): custom({"expect": "net between 0 and 3000"}),
        ("customer_id", "foreign_key"): custom({"failing_rows": orphans}),
        ("packed", "freshness"): {"type": "sql", "query": age, "mustBeLessOrEqualTo": 2},
    }
    found = suggested()
    for key, rule in in_sql.items():
        stored = json.dumps({"id": found[key]["rule"]["id"], **rule})
        db.execute("update dqops.suggestions set rule = %s::json where id = %s", [stored, found[key]["id"]])
    project.json("suggestion", "accept", *(found[key]["id"] for key in in_sql))
    assert set(suggested()) == set(found) - set(in_sql)
    project.json("suggestion", "export")
    db.execute("delete from dqops.suggestions; delete from dqops.accepted_rules")  # only the file knows them now
    assert set(suggested()) == set(found) - set(in_sql)

    db.execute("update shop.orders set net = -1, customer_id = 301 where order_id = 1")
    checks = project.json("check", "shop.orders", exit_code=1)["checks"]
    assert sorted(each["status"] for each in checks if each["origin"] == "authored") == ["fail", "fail", "pass"]


@pytest.mark.parametrize(
    ("implementation", "column", "code"),
    [
        ({"minimum": 0}, None, "needs_column"),
        ({"minimum": 0, "maxLength": 5}, "c", "unknown_form"),
        ({"minimum": 0, "maximun": 5}, "c", "unknown_form"),
        ({"minimum": None}, "c", "unknown_form"),
        ({"maxLength": "long"}, "c", "not_a_number"),
        ({"maxAgeDays": "soon"}, "c", "not_a_number"),
        ({"required": "a"}, "c", "not_a_list"),
        ({"references": "customers"}, "c", "unknown_form"),
    ],
)
def test_a_typed_rule_that_cannot_run_is_skipped_with_its_reason(implementation, column, code):
    assert quality.read_rule(custom(implementation), column, {}).rule.reason.key == code


def test_a_reference_follows_its_contract_to_another_schema(project, suggested):
    path = project.write("contracts/shop.yaml", CONTRACT.partition("    properties")[0])
    project.json("suggestion", "accept", suggested()["customer_id", "foreign_key"]["id"])
    project.json("suggestion", "export")
    path.write_text(path.read_text().replace("schema: shop", "schema: staging"))
    [reference] = [check.rule for check in read_contract(path).objects[0].checks if check.kind == "relationship"]
    assert reference.parent == Relation("staging", "customers")
