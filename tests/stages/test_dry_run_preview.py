"""What a dry run names is what the real run then does."""

from board_example import CELL, load_sales
from dqops.core.summary import without_text

STAGES = ("drift", "mart_audit", "expectations")


def open_findings(db):
    return set(db.execute("select resource_id, detector, severity::text from dqops.open_findings"))


def preview(project, *stages):
    return project.json("run", *stages, "--no-persist")["stages"]


def named(summaries, outcome):
    return [each for summary in summaries.values() for each in summary["would"].get(outcome, ())]


def test_the_findings_named_are_those_that_then_open_and_resolve(project, db, mart):
    project.write("dqops.yaml", "watch: [hr]")
    db.execute("create schema hr; create table hr.people as select 1 as id, 'a' as name")
    project.json("run", *STAGES)
    db.execute("alter table hr.people drop column name")
    mart("nothing", "select 1 as n where false")
    project.json("build")

    before, state, dry = open_findings(db), project.state(), preview(project, *STAGES)
    assert project.state() == state
    project.json("run", *STAGES)
    opened = {(each["resource_id"], each["check"], each["severity"]) for each in named(dry, "open")}
    assert opened == open_findings(db) - before
    assert {resource for resource, *_ in opened} == {"watch::hr.people", "mart::nothing"}
    assert named(preview(project, *STAGES), "open") == []

    db.execute("alter table hr.people add column name text default 'a'")
    dry = preview(project, *STAGES)
    project.json("run", *STAGES)
    resolved = db.execute("select id from dqops.ingestion_findings where resolved_at is not null").fetchall()
    assert [(each["id"],) for each in named(dry, "resolve")] == resolved != []


def test_loads_are_named_and_no_cell_is(project):
    load_sales(project, 1000)
    project.json("run", "drift")
    project.write("sources/sales.csv", f"sale,amount,{CELL}\nS1,7.77,x\n")
    project.write("sources/a.csv", "name,age\nana,1\nbob,2\n")
    project.write("sources/a.yaml", "resources: [{id: 'hr::ages', location: sources/a.csv}]")
    shown = without_text(preview(project, "ingest")["ingest"])
    assert (shown["would"]["held"], shown["would"]["loaded"]) == (["shop::sales"], ["hr::ages"])
    assert "SECRET" not in str(shown)


def test_a_column_name_that_may_be_a_cell_is_hidden(project, db):
    project.write("dqops.yaml", "watch: [hr]")
    db.execute(f'create schema hr; create table hr.people as select 1 as id, 2 as "{CELL}"')
    project.json("run", "drift")
    db.execute(f'alter table hr.people drop column "{CELL}"')
    [finding] = named(preview(project, "drift"), "open")
    assert "[hidden]" in finding["message"] and "SECRET" not in str(finding)
