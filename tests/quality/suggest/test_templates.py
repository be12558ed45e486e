from dataclasses import dataclass, field

import pytest

from dqops.llm.consent import grant
from dqops.quality.suggest import retrieval, templates
from dqops.quality.suggest.run import suggest_table
from dqops.sql.names import Relation
from model_server import SLOW, model_server

PLATES = """
templates:
  - id: plate
    description: A plate is two letters and three digits.
    slots:
      column: {type: text, names: [plate, patente]}
    rule: {pattern: '^[A-Z]{2}[0-9]{3}$'}
"""
TRIPS = """
create table trips as
select 'AB' || 100 + i as patente, i % 80 - 40.5 as y_coord, 'secret' || i % 2 as note, i % 60 as k
from generate_series(1, 400) as i
"""
LATITUDE = {"template": "latitude", "columns": ["y_coord"], "reason": "It is a coordinate."}


def test_the_library_is_large_and_every_rule_of_it_can_run():
    assert len(templates.built_in()) >= 60
    for template in templates.built_in().values():
        templates.vet(template)
        assert template.description_es


def test_a_published_template_is_used_until_it_is_withdrawn(project, db, suggested):
    db.execute(TRIPS)
    project.json("template", "publish", project.write("plates.yaml", PLATES))
    assert suggested("public.trips")["patente", "pattern"]["source"] == "profile"
    assert "plate" in {each["template"] for each in project.json("suggestion", "list")["suggestions"]}
    project.json("template", "withdraw", "plate")
    assert "plate" not in {each["template"] for each in project.json("suggest", "public.trips")["suggestions"]}


def test_a_template_that_is_shown_can_be_published(project):
    for name in ("percentage", "country_alpha2", "located"):
        project.json("template", "publish", project.write("t.yaml", project.cli("template", "show", name).output))
        assert templates.library(project.context())[name] == templates.built_in()[name]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("{pattern: '(a'}", "Template plate"),
        ("{pattern: a, minimum: 1}", "takes one of"),
        ("{minimum: 1}", "does not suit"),
        ("{format: nope}", "format is one of"),
        ("{expect: 'x > 0'}", "does not use the slot"),
        ("{expect: '{column} > {other}'}", "other"),
        ("{expect: 'pg_terminate_backend({column})'}", "pg_terminate_backend"),
        ("{patern: a}", "did you mean pattern"),
    ],
)
def test_a_bad_template_is_refused(project, db, rule, cause):
    path = project.write("plates.yaml", PLATES.rpartition("rule:")[0] + f"rule: {rule}")
    assert cause in project.json("template", "publish", path, exit_code=2)["error"]
    assert db.execute("select from dqops.rule_templates").fetchall() == []


@dataclass
class Counting:
    """Stands in for a model where only the bookkeeping is under test."""

    name: str
    embedded: list = field(default_factory=list)

    def embed(self, texts):
        self.embedded += texts
        return [[1.0, 0.0]] * len(texts)


def test_vectors_are_stored_and_refreshed_on_publish_and_on_a_change_of_model(project, db, monkeypatch):
    ctx, first, second = project.context(), Counting("first"), Counting("second")
    retrieval.refresh(ctx, first, templates.library(ctx))
    first.embedded.clear()
    monkeypatch.setattr(retrieval, "embedder", lambda _: first)
    project.json("template", "publish", project.write("plates.yaml", PLATES))
    assert first.embedded == ["patente", "plate"]
    retrieval.refresh(ctx, second, templates.library(ctx))
    assert db.execute("select model, count(*) from dqops.template_vectors group by 1").fetchall() == [
        ("second", len(second.embedded))
    ]


@pytest.fixture
def model(project, db):
    db.execute(TRIPS)
    with model_server() as server:
        project.clients.language_model = server
        yield server


def judged(project, *, consent=True, persist=True):
    """The model's suggestions, the run's warnings, and whether the other engines' suggestions are there."""
    if consent:
        grant(project.context(), "ana", "suggest")
    ctx = project.context(persist)
    outcome = suggest_table(ctx, Relation("public", "trips"), "ana")
    assert any(each.source == "profile" for each in outcome.items)
    return [each for each in outcome.items if each.source == "model"], [each.text() for each in outcome.warnings]


def picking(*choices):
    return lambda prompt: {"matches": [each for each in choices if f'"id": "{each["template"]}"' in prompt]}


def test_the_judge_fills_slots_and_sees_no_value(project, model):
    injected = LATITUDE | {"reason": "'); drop table trips; --", "sql": "drop table trips"}
    model.answers = [picking(injected)] * 9
    [suggestion], warnings = judged(project)
    assert suggestion.rule["implementation"] == {"minimum": -90, "maximum": 90}
    assert (suggestion.template, suggestion.failing_rows, warnings) == ("latitude", 0, [])
    assert "drop table trips" in suggestion.rationale.text()
    assert not any(value in prompt for prompt in model.prompts for value in ("secret", "AB1", "40.5"))


@pytest.mark.parametrize("options", [{"consent": False}, {"persist": False}])
def test_no_call_without_consent_or_in_a_dry_run(project, model, options):
    found, warnings = judged(project, **options)
    assert (found, model.requests) == ([], [])
    assert ("consented" in str(warnings)) == ("consent" in options)


@pytest.mark.parametrize(
    ("answer", "warning"),
    [
        ("{not json", "not JSON"),
        ({"matches": [{"template": "price"}]}, "not JSON"),
        (picking(LATITUDE | {"template": "price", "columns": ['k" or true --']}), "dropped: 1"),
        ({"matches": [LATITUDE | {"template": "invented"}]}, "dropped: 1"),
        (SLOW, "timed out"),
        (500, "500"),
    ],
)
def test_one_bad_answer_costs_only_its_own_templates(project, model, settings, answer, warning):
    settings("model: {timeout_seconds: 0.5}")
    model.answers = [answer, *[picking(LATITUDE)] * 9]
    found, [said] = judged(project)
    assert [each.template for each in found] == ["latitude"]
    assert warning in said


def test_a_choice_that_the_data_contradicts_is_dropped(project, model):
    wrong = LATITUDE | {"template": "price"}, LATITUDE | {"columns": ["note"]}
    model.answers = [picking(*wrong)] * 9
    assert judged(project) == ([], [])


def test_the_cap_ends_the_run_with_a_warning_and_what_it_had(project, model, settings):
    settings("model: {max_calls_per_run: 1}")
    model.answers = [picking(LATITUDE | {"template": "plate", "columns": ["patente"]})]
    project.json("template", "publish", project.write("t.yaml", PLATES.replace("plate, patente", "plate")))
    found, [warning] = judged(project)
    assert (len(model.requests), [each.template for each in found]) == (1, ["plate"])
    assert "cap of 1" in warning
    assert project.json("suggestion", "runs")["runs"][0]["state"] == "suggested"
