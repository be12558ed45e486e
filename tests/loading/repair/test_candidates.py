"""A repair's result is checked like any load, and a held version raises nothing beside its hold."""

import pytest

TOTALS = "select count(fecha) as n, sum(monto::numeric) as total from {{ live_table('p::gastos') }}"


@pytest.fixture
def served(portal, mart, db):
    mart("totals", TOTALS)
    return lambda: db.execute("select n from mart.totals").fetchone().n


def hold_id(project):
    [hold] = project.json("hold", "list")["holds"]
    return hold["id"]


def scaled(rows, factor):
    return [[*row[:-1], f"{float(row[-1]) * factor:.2f}"] for row in rows]


def test_a_rescued_file_that_is_cut_short_is_held(portal, project, served):
    portal.publish([portal.names, *portal.rows(3000)])
    portal.night()
    portal.titled(count=100)
    portal.night()
    assert project.json("repair", "approve", 1)["hold"] == hold_id(project)
    portal.night()
    assert (served(), portal.findings()) == (3000, {("p::gastos", "load_held")})
    assert project.json("repair", "revert", 1)["live_version"] == 1
    portal.night()
    assert (served(), portal.findings()) == (3000, {("p::gastos", "load_rejected")})


@pytest.mark.parametrize(("factor", "left"), [(100, True), (100_000, False)])
def test_a_published_version_needs_an_accept_for_what_its_hold_did_not_show(portal, project, served, factor, left):
    """The rows fall so far that only the hold on an emptied column has totals that show the new unit."""
    portal.publish([portal.names, *portal.rows(3000)])
    portal.night()
    rows = portal.rows(100) if left else [[row[0], "", *row[2:]] for row in portal.rows(3000)]
    portal.publish([portal.names, *scaled(rows, factor)])
    portal.night()
    assert portal.findings() == {("p::gastos", "load_held")}
    project.json("hold", "publish", hold_id(project))
    assert (("p::gastos", "semantic_drift") in portal.findings()) == left


def test_a_held_version_is_no_reference_and_does_not_stop_a_revert(portal, project, served):
    portal.publish([portal.names, *portal.rows(3000)])
    portal.night()
    portal.titled(count=3100)
    portal.night()
    project.json("repair", "approve", 1)
    portal.publish([[*portal.names, "nota"], *([*row, "x"] for row in portal.rows(100))])
    portal.night()
    assert project.json("repair", "revert", 1)["live_version"] == 1
    portal.publish([portal.names, *portal.rows(3200)])
    portal.night()
    assert (served(), portal.findings()) == (3200, set())


@pytest.mark.parametrize(("position", "name"), [(4, "importe"), (3, "dia")])
def test_a_renamed_column_with_a_declared_type_is_an_ordinary_rename(portal, project, served, db, position, name):
    def send(names, count):
        rows = [[*row[:3], "/".join(reversed(row[3].split("-"))), row[4]] for row in portal.rows(count)]
        portal.publish([names, *rows], types={"monto": "number", "fecha": "date"})
        portal.night()

    send(portal.names, 200)
    renamed = [*portal.names[:position], name, *portal.names[position + 1 :]]
    send(renamed, 210)
    assert (served(), portal.verdict()["verdict"]) == (200, "unexplained")
    project.json("repair", "approve", 1)
    send(renamed, 220)
    assert (served(), portal.findings()) == (220, set())
    assert portal.live() == [portal.names, *portal.rows(220)]


def test_a_type_for_a_column_that_never_came_is_still_rejected(portal):
    portal.healthy()
    assert portal.healthy(types={"mnoto": "number"})["ingest"]["rejected"] == 1


def test_an_alias_needs_no_repair(portal, served):
    portal.healthy(types={"monto": "number"}, aliases={"monto": ["Importe total", "valor"]})
    portal.publish([[*portal.names[:-1], "importe_total"], *portal.rows(210)])
    portal.night()
    assert (served(), portal.findings(), portal.repairs()) == (210, set(), [])
    assert portal.live() == [portal.names, *portal.rows(210)]


def test_a_change_of_settings_becomes_the_reference(portal):
    portal.healthy()
    portal.healthy(types={"monto": "number"})
    assert portal.verdict()["gate"] == "G3"
    portal.publish([portal.names, *portal.rows(210)])
    portal.night()
    assert (portal.verdict()["verdict"], portal.findings()) == ("no_change", set())
