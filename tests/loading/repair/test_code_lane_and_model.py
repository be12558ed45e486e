import json

import pytest

from dqops.llm.consent import grant
from dqops.loading.repair.drafts import draft_parser
from model_server import model_server

SKIPS_TITLES = """
import csv

def parse(path):
    with open(path, encoding="utf-8", newline="") as file:
        yield from (row for row in csv.reader(file) if len(row) > 1)
"""
RESOURCES = ["a", "b", "c", "d"]


@pytest.fixture
def model(project, ctx):
    with model_server() as server:
        project.clients.language_model = server
        project.write("dqops.yaml", "repair: {use_model: true}")
        grant(ctx, "ana", "repair")
        yield server


@pytest.fixture
def repaired(portal):
    portal.healthy()
    portal.trust("title_as_columns")
    portal.titled()
    portal.night()


def break_four(portal):
    """Four resources with columns of their own, and one title repeated across the header of each."""
    portal.trust("title_as_columns")
    for top in (False, True):
        for name in RESOURCES:
            title = [[f"Listado {name}"] * 5] if top else []
            portal.publish([*title, [f"{column} {name}" for column in portal.names], *portal.rows(50)], name)
        night = portal.night()
    return night


def test_sc003_known_faults_are_matched_by_signature_with_no_model_call(portal, model):
    break_four(portal)
    assert [(each["signature"], each["status"]) for each in portal.repairs()] == [("title_as_columns", "applied")] * 4
    assert model.requests == []


def test_sc005_recurrence_is_reported_and_past_a_threshold_goes_to_the_code_lane(portal, project):
    assert break_four(portal)["lane_routing"]["recurrence"] == {"title_as_columns": 4}
    assert portal.findings() == set()
    project.write("dqops.yaml", "repair: {recurrence_threshold: 4}")
    code = (project.root / "naive.py").read_bytes()
    portal.night()
    [found] = project.json("drift", "signatures")["signatures"]
    assert (found["lane"], found["occurrences"], len(found["resources"])) == ("code", 4, 4)
    assert portal.findings() == {("signature::title_as_columns", "code_lane")}
    assert (project.root / "naive.py").read_bytes() == code


def test_sc006_the_corpus_replays_a_repair(portal, project, repaired, tmp_path):
    def replay(*arguments, exit_code):
        return [
            (r["status"], r["columns"])
            for r in project.json("corpus", "replay", *arguments, exit_code=exit_code)["results"]
        ]

    [repair] = portal.repairs()
    project.write("better.py", SKIPS_TITLES)
    assert replay("naive:parse", exit_code=1) == [("reproduces", repair["old_columns"])]
    assert replay("better:parse", exit_code=0) == replay(exit_code=0) == [("pass", repair["new_columns"])]

    folder = tmp_path / "corpus"
    [example] = project.json("corpus", "export", folder)["examples"]
    assert replay("better:parse", "--from", folder, exit_code=0) == [("pass", portal.names)]
    (folder / example["source_file_hash"]).write_text(",".join(portal.names))
    assert replay("better:parse", "--from", folder, exit_code=1) == [("refused", [])]

    project.json("repair", "revert", repair["id"])
    assert replay(exit_code=1) == []


def test_a_draft_is_only_text_until_a_person_replays_it(project, ctx, repaired, model, tmp_path):
    ran = tmp_path / "ran"
    model.answers = [{"source": f"{SKIPS_TITLES}\nopen({str(ran)!r}, 'w').close()"}]
    files = sorted(project.root.rglob("*")), (project.root / "naive.py").read_bytes()
    grant(ctx, "ana", "code")
    made = draft_parser(ctx, "ana", "title_as_columns", "naive:parse")
    assert "+        yield from (row for row" in made.diff
    assert "Salta" not in model.prompts[0]
    assert not ran.exists()
    assert project.json("corpus", "replay", "--draft", made.id)["results"][0]["status"] == "pass"
    assert ran.exists()
    assert (sorted(project.root.rglob("*")), (project.root / "naive.py").read_bytes()) == files


def rename_a_flag(portal):
    """Values alone never match a column that has only two."""
    portal.publish([[*portal.names, "sexo"], *([*row, ["fem", "masc"][int(row[0]) % 2]] for row in portal.rows())])
    portal.night()
    later = [[*row[:4], "1234.5", ["fem", "masc"][int(row[0]) % 2], "x"] for row in portal.rows()]
    portal.publish([[*portal.names, "genero", "marca"], *later])


def test_the_model_is_off_by_default(portal, project, model):
    project.write("dqops.yaml", "")
    rename_a_flag(portal)
    portal.night()
    assert (model.requests, portal.repairs()) == ([], [])


@pytest.mark.parametrize(("new", "status"), [("genero", "proposed"), ("marca", "refused"), ("id", "refused")])
def test_the_models_mapping_passes_the_same_verifier(portal, model, db, new, status):
    portal.trust("renamed_columns")
    rename_a_flag(portal)
    model.answers = [{"renames": [{"new": new, "missing": "sexo"}]}]
    portal.night(persist=False)
    portal.night()
    portal.night()
    assert [(each["tier"], each["status"]) for each in portal.repairs()] == [("model", status)]
    [prompt] = model.prompts
    assert "masc" in prompt
    assert "Salta" not in prompt


def test_a_column_that_may_be_sensitive_sends_no_value(portal, project, model):
    schema = [{"name": "people", "properties": [{"name": "sexo", "classification": "restricted"}]}]
    contract = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "c", "version": "1", "status": "active"}
    project.write("contracts/c.yaml", json.dumps(contract | {"schema": schema}))
    rename_a_flag(portal)
    portal.night()
    assert "genero" in model.prompts[0]
    assert "masc" not in model.prompts[0]
