import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from dqops.demo.suggest import SCENE
from dqops.messages.errors import DqopsError
from dqops.quality.contracts.dispatch import dispatch
from dqops.quality.suggest import framework, run
from dqops.quality.suggest.yaml_edits import append_item

pytestmark = pytest.mark.usefixtures("shop")

CONTRACT = """\
# Owned by sales. Ask before changing.
apiVersion: v3.1.0
kind: DataContract
id: shop
version: 1.0.0
status: active
servers:
  - {server: warehouse, type: postgres, host: h, port: 5432, database: d, schema: shop}
schema:
  - name: orders   # the fact table
    properties:
      - {name: order_id, required: true, unique: true}  # from the till
      - name: state
        physicalName: status
        description: |
          Where the order is. Año: ñ.

      # Never shown.
      - name: email
        classification: restricted
      - name: net
        logicalType: number
        logicalTypeOptions: {maximum: 500, multipleOf: 0.1}
    quality:
    - {id: late, type: custom, engine: dqops, implementation: {expect: "placed <= packed"}}
# The end.
"""
LOOSE = CONTRACT.replace("maximum: 500", "maximum: 5000")


def failing(project, contract, exit_code):
    checks = project.json("check", contract, exit_code=exit_code)["checks"]
    return {check["id"]: check["failed_rows"] for check in checks if check["status"] != "pass"}


def states(project):
    return [each["state"] for each in project.json("suggestion", "runs")["runs"]]


def test_an_accepted_rule_fails_a_later_run_until_it_is_undone(project, db, suggested):
    status = suggested()["status", "values"]["id"]
    assert states(project) == ["suggested"]
    [accepted] = project.json("suggestion", "accept", status)["suggestions"]
    assert (accepted["contract_id"], states(project)) == ("shop.orders", ["applied"])
    assert failing(project, "shop.orders", 0) == {}

    db.execute("update shop.orders set status = 'lost' where order_id <= 30")
    assert failing(project, "shop.orders", 1) == {"orders-status-values": 30}

    project.json("suggestion", "undo", status)
    assert (project.json("contracts", "list")["objects"], states(project)) == ([], ["undone"])
    actions = [row.action for row in db.execute("select action from dqops.decisions order by id")]
    assert actions == ["accept_suggestion", "undo_suggestion"]


@pytest.fixture
def worker(project, tmp_path_factory):
    """What the dispatcher finds failing, on a machine with its own copy of the project."""
    ctx = replace(project.context(), root=tmp_path_factory.mktemp("worker"))
    days = (datetime.now(UTC) + timedelta(days=n) for n in count())

    def dispatched():
        summary = dispatch(ctx, next(days))
        return dict.fromkeys(summary["contracts"], summary["failed"])

    dispatched.root = ctx.root
    return dispatched


def test_an_accepted_rule_needs_no_file_and_is_kept_until_the_workers_have_one(project, db, suggested, worker):
    project.json("suggestion", "accept", suggested()["status", "values"]["id"])
    assert not (project.root / "contracts").exists()
    db.execute("update shop.orders set status = 'lost' where order_id <= 30")
    assert worker() == {"shop.orders": 1}

    project.json("suggestion", "export")
    shutil.rmtree(project.root / "contracts")  # as git-sync would
    assert worker() == {"shop.orders": 1}

    project.json("suggestion", "export")
    deployed = shutil.copytree(project.root / "contracts", worker.root / "contracts") / "shop.orders.odcs.yaml"
    assert worker() == {"shop.orders": 1}
    deployed.write_text(
        deployed.read_text().replace("- id: orders-status-values", "- id: mine").replace("new,", "new, lost,")
    )
    assert worker() == {"shop.orders": 0}


def test_an_accepted_rule_follows_its_table_from_contract_to_contract(project, db, suggested, worker):
    project.json("suggestion", "accept", suggested()["status", "values"]["id"])
    db.execute("update shop.orders set status = 'lost', email = 'secret' where order_id = 7")
    project.write("contracts/shop.yaml", LOOSE.replace("name: orders ", "name: ORDERS "))
    [broken] = [each for each in project.json("check", "shop", exit_code=1)["checks"] if each["status"] == "fail"]
    assert (broken["id"], broken["samples"][0]["email"]) == ("orders-status-values", "***")
    assert [each["contract"] for each in project.json("contracts", "list")["objects"]] == ["shop"]

    project.write("contracts/shop.yaml", "[")  # it may still say what is sensitive
    assert dispatch(project.context())["runs"] == 0
    assert worker() == {"shop.orders": 1}


def test_every_suggestion_can_be_accepted_and_is_then_not_made_again(project, suggested):
    found = suggested()
    project.json("suggestion", "accept", "--passing", "shop.orders")
    checks = project.json("check", "shop.orders")["checks"]
    assert [check["status"] for check in checks if check["origin"] == "suggestion"] == ["pass"] * len(found)
    assert suggested() == {}
    project.json("suggestion", "export")
    assert suggested() == {}
    written = project.json("check", "shop.orders")["checks"]
    assert {check["id"] for check in written if check["origin"] == "authored"} == {check["id"] for check in checks}


def test_a_rejection_outlasts_the_data_and_the_engine(project, db, suggested):
    before = suggested()
    project.json(
        "suggestion", "reject", before["net", "range"]["id"], before["packed, placed", "relation"]["id"], "--note", "no"
    )
    db.execute("update shop.orders set net = net * 5, total = net * 5 + tax")
    after = suggested()
    assert set(before) - set(after) == {("net", "range"), ("packed, placed", "relation")}
    assert after["total", "range"]["id"] == before["total", "range"]["id"]
    assert after["total", "range"]["rule"] != before["total", "range"]["rule"]


def test_what_no_longer_holds_leaves_the_queue(db, suggested):
    assert ("email", "not_null") in suggested()
    db.execute("update shop.orders set email = null where order_id % 3 = 0")
    assert ("email", "not_null") not in suggested()


def test_authored_rules_are_not_suggested_and_sensitive_values_stay_hidden(project, db, suggested):
    project.write("contracts/shop.yaml", CONTRACT)
    db.execute("update shop.orders set status = 'lost', email = 'secret' where order_id = 7")
    found = suggested()
    assert not {("order_id", "not_null"), ("order_id", "unique"), ("net", "range")} & set(found)
    assert ("packed, placed", "relation") not in found
    assert found["status", "values"]["samples"][0]["email"] == found["email", "pattern"]["samples"][0]["email"] == "***"
    assert "secret" not in str(db.execute("select s::text from dqops.suggestions as s").fetchall())


def test_schema_flags_go_to_the_queue_when_the_project_says_so(project, settings, suggested):
    settings("schema_checks: suggest")
    project.write("contracts/shop.yaml", CONTRACT)
    flags = {key: each for key, each in suggested().items() if each["source"] == "schema"}
    assert set(flags) == {("order_id", "not_null"), ("order_id", "unique"), ("net", "range"), ("net", "multipleOf")}
    assert flags["net", "range"]["failing_rows"] > 500
    project.json("suggestion", "accept", *(each["id"] for each in flags.values()))
    assert failing(project, "shop", 1)["orders-net-range"] == flags["net", "range"]["failing_rows"]
    project.json("suggestion", "export")
    assert "schema" not in {each["source"] for each in suggested().values()}


def test_an_edit_is_tried_kept_and_enforced(project, suggested):
    status = suggested()["status", "values"]["id"]
    changes = "--set", "arguments: {validValues: [new, paid, 1.10]}", "--set", "mustBeLessThan: 5"
    edited = project.json("suggestion", "edit", status, *changes)["suggestion"]
    assert edited["rule"]["arguments"]["validValues"] == ["new", "paid", "1.10"]
    assert suggested()["status", "values"]["rule"] == edited["rule"]
    project.json("suggestion", "accept", status)
    assert failing(project, "shop.orders", 1) == {"orders-status-values": edited["failing_rows"]}


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("[a", "line"),
        ("just words", "mapping"),
        ("{metric: nullValues, mustBee: 0}", "not valid ODCS"),
        ("{type: custom, engine: dqops, implementation: {expect: nope > 0}}", "nope"),
        ("{type: custom, engine: dqops, implementation: {failing_rows: delete from orders}}", "one SELECT"),
    ],
)
def test_a_bad_edit_changes_nothing(project, suggested, rule, cause):
    status = suggested()["status", "values"]["id"]
    before = project.state()
    assert (
        cause
        in project.json("suggestion", "edit", status, "--rule", project.write("r.yaml", rule), exit_code=2)["error"]
    )
    assert project.state() == before


def test_a_decision_is_all_or_nothing(project, suggested):
    first, second, *_ = (each["id"] for each in suggested().values())
    project.json("suggestion", "reject", second)
    before = project.state()
    assert "is rejected" in project.json("suggestion", "accept", first, second, exit_code=2)["error"]
    assert "no suggestion" in project.json("suggestion", "accept", first, 10**30, exit_code=2)["error"]
    assert "is pending" in project.json("suggestion", "undo", first, exit_code=2)["error"]
    assert project.state() == before


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("v3.1.0", "v3.0.2").removesuffix("\n# The end.\n").encode(),
    ],
)
def test_export_adds_the_rules_and_keeps_every_other_byte(project, db, suggested, saved):
    path = project.write("contracts/shop.yaml", "")
    path.write_bytes(saved(LOOSE))
    found = suggested()
    project.json("suggestion", "accept", "--passing", "shop.orders")
    [export] = project.json("suggestion", "export")["exports"]
    assert len(export["rules"]) == len(found)

    remaining = iter(path.read_bytes())
    assert all(byte in remaining for byte in saved(LOOSE))
    assert "      # Never shown.\n      - name: email\n" in path.read_text()
    assert project.json("suggestion", "export")["exports"] == []
    db.execute("update shop.orders set status = 'lost' where order_id = 1")
    assert failing(project, "shop", 1) == {"orders-status-values": 1}


def test_export_refuses_to_change_what_an_alias_shares(project, suggested):
    shared = "      - &tax {name: tax}\n    quality:\n"
    text = LOOSE.replace("    quality:\n", shared) + "  - {name: customers, properties: [*tax]}\n"
    path = project.write("contracts/shop.yaml", text)
    project.json("suggestion", "accept", suggested()["tax", "not_null"]["id"])
    assert "alias" in project.json("suggestion", "export", exit_code=2)["error"]
    assert path.read_text() == text
    assert len(project.json("suggestion", "list", "--status", "accepted")["suggestions"]) == 1


scalars = st.text(max_size=8) | st.integers()
items = st.dictionaries(st.sampled_from(["id", "a", "b"]), scalars | st.lists(scalars, max_size=2), min_size=1)


@given(
    st.lists(items, min_size=1, max_size=3),
    items,
    st.sampled_from([True, False, None]),
    st.sampled_from(["rules", "new"]),
)
def test_appending_to_yaml_is_appending_to_its_data(existing, item, flow, key):
    inner = {"name": "x", "rules": existing}
    text = yaml.safe_dump({"top": [inner, {"z": 1}]}, default_flow_style=flow, allow_unicode=True)
    before = yaml.safe_load(text)["top"][0]
    expected = {"top": [before | {key: [*before.get(key, ()), item]}, {"z": 1}]}
    assert yaml.safe_load(append_item(text, ["top", 0], key, item)) == expected


def test_out_writes_a_valid_contract_that_catches_bad_data(project, db, suggested):
    path = project.root / "contracts/orders.yaml"
    suggested("shop.orders", "--out", path)
    assert project.cli("lint").exit_code == 0
    assert failing(project, path, 0) == {}
    assert project.json("suggestion", "list")["suggestions"] == []
    assert suggested() == {}
    db.execute("update shop.orders set customer_id = 999, email = null where order_id = 1")
    assert failing(project, path, 1) == {"orders.customer_id.relationship": 1, "orders.email.required": 1}

    text = path.read_text()
    assert "exists" in project.json("suggest", "shop.customers", "--out", path, exit_code=2)["error"]
    assert "already has" in project.json("suggest", "shop.orders", "--out", f"{path}2", exit_code=2)["error"]
    assert path.read_text() == text


def test_a_dry_run_leaves_no_trace(project, suggested):
    first, second, third, *_ = (each["id"] for each in suggested().values())
    project.json("suggestion", "accept", first)
    files = lambda: {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}  # noqa: E731
    before = project.state(), files()
    assert suggested("shop.customers", "--no-persist", "--out", project.root / "c.yaml")
    for command in (
        ["accept", second],
        ["reject", third],
        ["undo", first],
        ["edit", second, "--set", "severity: warning"],
    ):
        project.json("suggestion", *command, "--no-persist")
    assert "+" in project.json("suggestion", "export", "--no-persist")["exports"][0]["diff"]
    assert (project.state(), files()) == before


def test_a_table_that_cannot_be_read_fails_its_run_and_stops_no_other(project, db, settings):
    settings("watch: [shop]")
    db.execute("create view shop.broken as select 1 / (order_id - 9) as x from shop.orders")
    ctx = project.context()
    summary = run.suggest_tables(ctx, run.declared_tables(ctx, ["shop.broken", "shop.gone", "shop.orders"]), "ana")
    assert (summary["tables"], summary["failed"]) == (1, 2)
    assert [(each.state, each.error) for each in framework.list_runs(ctx)] == [
        ("suggested", None),
        ("failed", "division by zero"),
    ]
    with pytest.raises(DqopsError, match="not in a contract"):
        run.declared_tables(ctx, ["pg_catalog.pg_authid"])


def test_a_killed_run_shows_as_failed_after_the_next(project, db, suggested):
    db.execute(
        "insert into dqops.suggestion_runs (target, state, run_id, started_by)"
        " values ('shop.orders', 'suggesting', 'killed', 'ana')"
    )
    assert states(project) == ["suggesting"]
    suggested()
    assert states(project) == ["suggested", "failed"]


def test_the_text_for_a_person(project, db):
    db.execute("update shop.orders set status = E'\\x1b[2J' where order_id = 7")
    output = project.cli("suggest", "shop.orders").output
    assert "one of new, paid, shipped (1 of 2,000 fail)" in output
    assert "references customers.id" in output
    assert "\x1b" not in output
    assert "metric: nullValues" in project.cli("suggestion", "show", 2).output
    assert "SCHEMA.TABLE" in project.cli("suggest", "orders").output


def test_an_error_is_in_the_projects_language(project, settings):
    settings("language: es")
    assert project.json("suggestion", "accept", 7, exit_code=2)["error"] == "No existe la sugerencia 7."


def test_the_demo_scene(project):
    (project.root / "dqops.yaml").unlink()
    SCENE.prepare(project.context(), None)
    ctx = project.context()
    SCENE.dag_runs(ctx, lambda _, conf: run.suggest_tables(ctx, run.declared_tables(ctx, conf["tables"]), "airflow"))
    assert SCENE.tell(ctx)[1:] == [
        "  delivered_at >= sent_at: true of all but 3 rows, which are probably bugs.",
        "  charged = freight + insurance: accepted. After the next load: fail, 40 rows.",
    ]


def test_a_rejected_rule_does_not_come_back_with_other_bounds(project, db, suggested):
    db.execute("create table shop.people as select i as id, 20 + i % 40 as age from generate_series(1, 2000) as i")
    rejected = suggested("shop.people")["age", "range"]
    project.json("suggestion", "reject", rejected["id"])
    assert ("age", "range") not in suggested("shop.people")
    db.execute("update shop.people set age = 30 + id % 3 * id % 7")
    assert ("age", "range") not in suggested("shop.people")


@pytest.mark.parametrize("has_file", [True, False])
@pytest.mark.parametrize("names", [["mine"], []])
def test_a_rule_renamed_or_deleted_just_after_its_export_is_as_the_file_says(project, db, suggested, has_file, names):
    if has_file:
        project.write("contracts/shop.yaml", LOOSE)
    project.json("suggestion", "accept", suggested()["status", "values"]["id"])
    [export] = project.json("suggestion", "export")["exports"]
    path = project.root / export["path"]
    document = yaml.safe_load(path.read_text())
    [status] = [each for each in document["schema"][0]["properties"] if "quality" in each]
    status["quality"] = [status["quality"][0] | {"id": name} for name in names]
    path.write_text(yaml.safe_dump(document))

    db.execute("update shop.orders set status = 'lost' where order_id = 1")
    assert list(failing(project, path, len(names))) == names
    assert project.json("suggestion", "export")["exports"] == []
    dispatch(project.context())
    assert db.execute("table dqops.accepted_rules").fetchall() == []


def test_an_earlier_export_does_not_swallow_a_rule_accepted_again(project, db, suggested):
    status = suggested()["status", "values"]["id"]
    project.json("suggestion", "accept", status)
    project.json("suggestion", "export")
    path = project.root / "contracts/shop.orders.odcs.yaml"
    path.write_text(path.read_text().replace("id: orders-status-values", "id: mine").replace("new,", "new, lost,"))
    project.json("suggestion", "undo", status)
    project.json("suggestion", "accept", status)
    db.execute("update shop.orders set status = 'lost' where order_id = 1")
    assert failing(project, path, 1) == {"orders-status-values": 1}


def test_undoing_a_tables_last_rule_leaves_nothing_open(project, db, suggested):
    status = suggested()["status", "values"]["id"]
    project.json("suggestion", "accept", status)
    db.execute("update shop.orders set status = 'lost'")
    project.json("check", "shop.orders", exit_code=1)
    project.json("suggestion", "undo", status)
    assert (project.json("findings")["findings"], project.json("review", "list")["reviews"]) == ([], [])


def test_a_dropped_table_stops_no_other_export(project, db, suggested):
    dropped = suggested("shop.customers")["id", "not_null"]["id"]
    project.json("suggestion", "accept", dropped)
    project.json("suggestion", "accept", suggested()["status", "values"]["id"])
    db.execute("drop table shop.customers")
    outcome = project.json("suggestion", "export", exit_code=2)
    assert [each["contract"] for each in outcome["exports"]] == ["shop.orders"]
    assert "shop.customers no longer exists" in outcome["error"]
    project.json("suggestion", "undo", dropped)
    assert project.json("suggestion", "export")["exports"] == []
