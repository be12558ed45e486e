"""Short sequences in which wrong data was served, or a mart was held for nothing or in silence."""

from random import Random

import pytest

from nights.publisher import Publisher

TOTAL = "select count(*) as n, sum(amount::numeric) as total from {{ live_table('p::2021') }}"
STACK = "{{ live_tables_by_portal('p', expected_columns=['amount', 'value']) }}"


@pytest.fixture
def send(project):
    """Ingest a file, and return the result."""
    publisher = Publisher(Random(1))

    def run(year=2021, column="amount", power=0, fault="", exit_code=0):
        file = publisher.make_bad(year, (column, power), fault)
        path = project.write("file.csv", file.text())
        return project.json("ingest", path, "--as", f"p::{year}", exit_code=exit_code)

    return run


def list_holds(project):
    return project.json("hold", "list")["holds"]


@pytest.mark.parametrize("change", [{"power": 3}, {"column": "value"}])
def test_a_first_build_does_not_read_a_change_that_drift_has_yet_to_see(send, mart, build, project, change):
    send()
    send(**change)
    mart("m", f"select sum(amount::numeric) from {STACK} as t")
    held = build(exit_code=1)["m"]
    assert held["status"] == "held" and "`dqops drift accept p::2021 --version 2`" in held["error"]
    project.json("drift", "accept", "p::2021", "--version", 2)
    assert project.json("run", "retry")["stages"]["retry"]["built"] == 1


def test_a_source_that_is_new_to_a_mart_is_not_read_with_an_open_change(send, mart, build):
    send()
    mart("m", TOTAL)
    build()
    send(year=2022)
    send(year=2022, power=3)
    mart("m", TOTAL.replace("2021", "2022"))
    assert build(exit_code=1)["m"]["status"] == "held"


def test_a_change_that_nobody_accepted_is_no_norm_for_a_new_sibling(send, project):
    send()
    project.json("run", "drift")
    send(power=3)
    assert send(year=2022, power=3, exit_code=1)["status"] == "held"
    assert send(year=2022)["status"] == "loaded"


def test_a_hold_ends_when_newer_data_breaks_the_query(send, mart, build, project):
    send()
    mart("m", TOTAL)
    build()
    send(power=3)
    hold = build(exit_code=1)["m"]["hold"]
    send(column="value")
    assert "--version 3" in build(exit_code=1)["m"]["error"]
    assert "out of date" in project.json("hold", "publish", hold, exit_code=2)["error"]


def test_good_data_ends_a_hold_although_a_build_of_a_renamed_file_was_published(send, mart, build, project):
    send()
    mart("m", f"select sum(coalesce(amount, value)::numeric) from {STACK} as t")
    build()
    send(column="value")
    project.json("hold", "publish", build(exit_code=1)["m"]["hold"])
    send()
    assert build()["m"]["status"] == "built"


def test_a_mart_adapted_to_a_rename_is_held_when_the_source_takes_it_back(send, mart, build):
    send()
    mart("m", TOTAL)
    build()
    send(column="value")
    mart("m", "select sum(value::numeric) from {{ live_tables_by_portal('p', expected_columns=['value']) }} as t")
    build()
    send()
    assert build(exit_code=1)["m"]["status"] == "held"


def test_restoring_a_held_mart_does_not_forget_why_it_was_held(send, mart, build, project):
    mart("m", TOTAL)
    for power in (0, 0, 3):
        send(power=power)
        project.cli("build")
    project.json("mart", "restore", "m")
    project.json("run", "retry")
    assert "--version 3" in list_holds(project)[0]["reasons"][0]


def test_a_published_error_tail_does_not_make_a_published_dip_usual(send, project):
    send()
    for fault in ("error_tail", "at_a_row"):
        send(fault=fault, exit_code=1)
        project.json("hold", "publish", list_holds(project)[0]["id"])
        send()
    assert send(fault="at_a_row", exit_code=1)["status"] == "held"


def test_accepting_a_rename_closes_the_repair_that_waited(send, project):
    send()
    send(column="value")
    project.json("run", "drift", "repair")
    assert "repair_waiting" in [each["check"] for each in project.json("findings")["findings"]]
    project.json("drift", "accept", "p::2021", "--version", 2)
    assert project.json("findings")["findings"] == []


def test_a_held_version_is_judged_against_a_change_that_was_accepted_meanwhile(send, project):
    send()
    send(power=3)
    held = send(fault="at_a_row", exit_code=1)
    project.json("run", "drift")
    project.json("drift", "accept", "p::2021", "--version", 2)
    project.json("hold", "publish", held["hold"])
    project.json("run", "drift")
    [finding] = project.json("findings")["findings"]
    assert "drift accept p::2021 --version 3" in finding["remediation"]


def test_publishing_one_source_excuses_no_fault_of_another(send, mart, build, project, db):
    send()
    db.execute("create table wanted as select n from generate_series(1, 3) as n")
    mart("m", "select t.amount, n from {{ live_table('p::2021') }} as t left join wanted on n = 1")
    build()
    project.json("hold", "publish", send(fault="at_a_row", exit_code=1)["hold"])
    db.execute(
        "create table moved as select n + 3 as n from wanted; drop table wanted; alter table moved rename to wanted"
    )
    assert build(exit_code=1)["m"]["status"] == "held"


def test_a_held_build_is_not_published_once_its_source_has_a_newer_version(send, mart, build, project):
    send()
    mart("m", TOTAL, expectations={"min_rows": 2})
    hold = build(exit_code=1)["m"]["hold"]
    send()
    assert "out of date" in str(project.json("hold", "publish", hold, exit_code=2))
    project.json("hold", "publish", build(exit_code=1)["m"]["hold"])


def test_a_repair_does_not_bring_a_retired_resource_back(send, project, db):
    send()
    send(column="value")
    project.json("run", "drift", "lane_routing", "repair")
    [repair] = project.json("repair", "list")["repairs"]
    project.json("resource", "retire", "p::2021")
    assert "is retired" in str(project.json("repair", "approve", repair["id"], exit_code=2))
    assert db.execute("select count(*) from dqops.live_tables").fetchone() == (0,)


def test_the_canary_forgets_the_header_of_a_held_file_that_was_taken_back(project):
    publisher = Publisher(Random(1))
    good, cut = publisher.make_good(2021), publisher.make_bad(2021, ("value", 0), "error_tail")
    project.write("sources/p.yaml", "resources: [{id: 'p::2021', location: file.csv}]")
    for file in (good, cut, good):
        project.write("file.csv", file.text())
        project.json("run", "ingest")
        assert project.json("run", "canary")["stages"]["canary"]["verdicts"] == {"ok": 1}


def test_a_rename_that_is_accepted_after_its_repair_was_reverted_holds_no_later_file(send, mart, build, project):
    send()
    mart("m", f"select count(amount) + count(value) as n from {STACK} as t")
    build()
    send(column="value")
    project.json("run")
    project.json("repair", "approve", 1)
    build()
    project.json("repair", "revert", 1)
    project.json("run", "drift")
    project.json("drift", "accept", "p::2021", "--version", 2)
    send(column="value")
    assert build()["m"]["status"] == "built"
