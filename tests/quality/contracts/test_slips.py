"""Slips in a contract, and faults around one, that must neither pass in silence nor leak a cell."""

import pytest
import yaml


@pytest.fixture
def contract(project, db):
    db.execute("create table people as select n as id, 's3cret' || n as born from generate_series(1, 20) as n")

    def write(custom=(), **born):
        people = {"name": "people", "properties": [{"name": "born", **born}]}
        head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "c", "version": "1", "status": "active"}
        properties = [{"property": name, "value": "@daily"} for name in custom]
        project.write("contracts/c.yaml", yaml.safe_dump(head | {"schema": [people], "customProperties": properties}))

    return write


def stored(db):
    tables = db.execute("select tablename from pg_tables where schemaname = 'dqops'").fetchall()
    return str([db.execute(f"table dqops.{table}").fetchall() for (table,) in tables])


@pytest.mark.parametrize(("unit", "exit_code"), [("rows", 0), ("percnt", 1)])
def test_a_misspelt_unit_is_not_read_as_rows(project, contract, unit, exit_code):
    contract(quality=[{"metric": "nullValues", "unit": unit, "mustBeLessThan": 5}])
    project.json("check", "c", exit_code=exit_code)


def test_a_misspelt_schedule_is_an_error_and_another_tools_property_is_not(project, contract):
    contract(["scheduler"])
    assert project.cli("lint").exit_code == 0
    contract(["shedule"])
    assert "did you mean schedule?" in project.cli("lint").output


def test_a_crash_of_the_dispatcher_is_a_finding(project, db, contract):
    contract(["schedule"])
    db.execute("alter table dqops.accepted_rules rename column rule to gone")
    project.json("run", "contracts", exit_code=2)
    assert [each["resource_id"] for each in project.json("findings")["findings"]] == ["stage::contracts"]


def test_a_failing_view_or_mart_does_not_quote_a_sensitive_cell(project, db, contract, mart):
    contract(classification="restricted")
    project.write("dqops.yaml", "watch: [public]")
    db.execute("create view bad as select born::integer as n from people")
    mart("m", "select born::integer from people")
    project.json("run", "drift", "retry")
    assert {each["check"] for each in project.json("findings")["findings"]} == {"not_evaluated", "mart_build_failed"}
    assert "s3cret" not in stored(db)


@pytest.mark.parametrize(("options", "exit_code"), [(["--type", "Born=date"], 1), ([], 0)])
def test_a_load_does_not_quote_a_sensitive_cell(project, db, contract, options, exit_code):
    contract(classification="restricted")
    file = project.write("in.csv", "id,Born\n1,2020-01-01\n2, s3cret\n")
    assert "s3cret" not in str(project.json("ingest", file, "--as", "p::a", *options, exit_code=exit_code))
    assert "s3cret" not in stored(db)


def test_a_marts_record_of_its_inputs_has_no_value_of_a_sensitive_column(project, db, contract, mart):
    contract(classification="restricted")
    db.execute("alter table people alter born type integer using 7770000 + id")
    mart("m", "select count(born) from people")
    project.json("build")
    [(look,)] = db.execute("select look from dqops.mart_input_history")
    assert "born" in look["scales"] and "777" not in str(look["scales"])
