"""A broken file and its repair keep the values of sensitive columns out of what is stored about them."""

import json

import pytest


@pytest.fixture
def classified(project):
    classify(project, "provincia")


def classify(project, *names):
    schema = [{"name": "gastos", "properties": [{"name": name, "classification": "restricted"} for name in names]}]
    contract = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "c", "version": "1", "status": "active"}
    project.write("contracts/c.yaml", json.dumps(contract | {"schema": schema}))


def test_the_snapshot_of_a_repair_without_a_reference_has_no_sensitive_value(classified, portal, project, db):
    portal.publish([["Gastos por provincia"], [], portal.names, *portal.rows()], contract="c")
    portal.night()
    project.json("repair", "approve", 1)
    profiles = [text for (text,) in db.execute("select profile::text from dqops.schema_snapshots order by version")]
    assert ["Salta" in text for text in profiles] == [False, False]
    assert "2020" in profiles[1]


def test_a_first_row_that_was_taken_for_the_header_is_not_quoted(classified, portal, project):
    portal.publish([["1", "Salta", "2020", "2024-01-31", "5.50"], *portal.rows()], contract="c")
    summary = project.json("run", "ingest")
    [finding] = project.json("findings")["findings"]
    assert "no header" in finding["message"]
    assert "Salta" not in f"{summary} {finding} {project.json('ledger', 'failures', 'ingest')}"


def send(portal, count, factor=1, names=None):
    rows = [[*row[:-1], f"{float(row[-1]) * factor:.2f}"] for row in portal.rows(count)]
    portal.publish([names or portal.names, *rows], contract="c")
    portal.night()


@pytest.mark.parametrize("factor", [0.01, 10, 100])
@pytest.mark.parametrize("marked", ["first", "later"])
def test_a_sensitive_amount_keeps_its_unit_check(portal, project, mart, db, factor, marked):
    mart("totals", "select count(*) as n, sum(monto::numeric) as total from {{ live_table('p::gastos') }}")
    classify(project, "monto" if marked == "first" else "provincia")
    send(portal, 200)
    send(portal, 210, 1.3)
    classify(project, "monto")
    project.json("maintain", "sensitive_values")
    send(portal, 220, 1.3 * factor)
    assert f"monto are about {factor} times" in portal.verdict()["reason"]
    assert db.execute("select n from mart.totals").fetchone().n == 210
    stored = str(db.execute("select profile::text from dqops.schema_snapshots").fetchall())
    assert not any(row[-1] in stored for row in portal.rows(220))
    send(portal, 230, 1.4)
    assert (db.execute("select n from mart.totals").fetchone().n, portal.findings()) == (230, set())


def test_a_remembered_rename_of_a_sensitive_amount_is_checked_by_its_size(portal, project):
    classify(project, "monto")
    names = [*portal.names[:-1], "importe"]
    send(portal, 200)
    send(portal, 210, names=names)
    project.json("repair", "approve", 1)
    send(portal, 220, names=names)
    assert (len(portal.live()), portal.findings()) == (221, set())
    portal.publish([names, *([*row[:-1], f"{80_000 + int(row[0])}.25"] for row in portal.rows(230))])
    portal.night()
    assert len(portal.live()) == 221


RENAMED = ["id", "jurisdiccion", "año", "fecha", "monto"]


def test_the_rename_of_a_sensitive_column_waits_for_a_person_once(classified, portal, project, db):
    portal.trust("renamed_columns")
    send(portal, 200)
    send(portal, 210, names=RENAMED)
    [repair] = portal.repairs()
    assert repair["status"] == "proposed" and "Only its place" in repair["reason"]
    project.json("repair", "approve", repair["id"])
    send(portal, 220, names=RENAMED)
    assert (portal.live()[0], len(portal.live()), portal.findings()) == (portal.names, 221, set())
    for table in ("schema_snapshots", "repairs", "holds"):
        assert "Salta" not in str(db.execute(f"table dqops.{table}").fetchall())


def test_numbers_in_the_place_of_sensitive_words_are_no_rename(classified, portal):
    send(portal, 200)
    portal.publish([RENAMED, *([row[0], row[-1], *row[2:]] for row in portal.rows(210))])
    portal.night()
    assert [each["status"] for each in portal.repairs()] == ["refused"]


def test_the_hold_of_a_renamed_column_that_moved_leads_to_aliases(classified, portal, project):
    send(portal, 200)
    lines = [row[::-1] for row in (RENAMED, *portal.rows(210))]
    portal.publish(lines)
    portal.night()
    [finding] = project.json("findings")["findings"]
    assert (portal.repairs(), "`aliases`" in finding["message"]) == ([], True)
    portal.publish(lines, aliases={"provincia": ["jurisdiccion"]})
    portal.night()
    assert (len(portal.live()), portal.findings()) == (211, set())
