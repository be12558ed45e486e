"""A broken file and its repair keep the values of sensitive columns out of what is stored about them."""

import json

import pytest


@pytest.fixture
def classified(project):
    schema = [{"name": "gastos", "properties": [{"name": "provincia", "classification": "restricted"}]}]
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
