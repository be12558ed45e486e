import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from pydantic import BaseModel

from dqops.llm.consent import grant, list_consents, revoke
from dqops.llm.port import NoAnswer, ask, list_usage, why_unavailable
from model_server import KEY, SLOW, model_server


class Colour(BaseModel):
    name: str


@pytest.fixture
def model(project):
    with model_server() as server:
        project.clients.language_model = server
        server.answers = [{"name": "red"}] * 20
        yield server


def question(ctx, purpose="suggest"):
    return ask(ctx, purpose, "a test", "Name a colour.", Colour, max_tokens=100)


def refused(ctx, purpose="suggest"):
    with pytest.raises(NoAnswer) as caught:
        question(ctx, purpose)
    return caught.value.message.code


def test_no_call_without_a_standing_consent_for_this_purpose_and_model(ctx, project, model):
    assert refused(ctx) == why_unavailable(ctx, "suggest").code == "model.no_consent"
    grant(ctx, "ana", "suggest")
    assert refused(ctx, "repair") == "model.no_consent"
    assert refused(project.context(persist=False)) == "model.dry_run"
    model.name = "another"
    assert refused(ctx) == "model.no_consent"
    model.name = "scripted"
    assert model.requests == []

    assert question(ctx) == Colour(name="red")
    assert [(each.purpose, each.granted_by) for each in list_consents(ctx) if each.granted] == [("suggest", "ana")]
    revoke(ctx, "ana", "suggest")
    assert refused(ctx) == "model.no_consent"
    assert len(model.requests) == 1


def test_a_consent_ends_when_what_is_sent_changes(ctx, model, db):
    grant(ctx, "ana", "suggest")
    db.execute("update dqops.model_consents set sends = 'Only names.'")
    assert refused(ctx) == "model.no_consent"


def test_parallel_tasks_share_the_cap_on_calls(project, model):
    project.write("dqops.yaml", "model: {max_calls_per_run: 3}")
    ctx = project.context()
    grant(ctx, "ana", "suggest")

    def attempt(_):
        with suppress(NoAnswer):
            question(ctx)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(attempt, range(6)))
    assert len(model.requests) == 3
    assert refused(ctx) == "model.call_cap"
    assert question(project.context())


def test_a_call_that_could_pass_the_cap_on_tokens_is_not_made(project, model):
    project.write("dqops.yaml", "model: {max_tokens_per_run: 120}")
    ctx = project.context()
    grant(ctx, "ana", "suggest")
    assert refused(ctx) == "model.token_cap"
    assert model.requests == []


def test_failures_are_counted_too(ctx, project, model):
    grant(ctx, "ana", "suggest")
    model.answers = [500, "I would rather not", {"hue": 1}, '```json\n{"name": "blue"}\n```']
    assert [refused(ctx) for _ in range(3)] == ["model.failed"] * 3
    assert question(ctx).name == "blue"
    assert [(each.calls, each.failed) for each in list_usage(ctx)] == [(4, 3)]
    assert project.json("consent", "usage")["usage"][0]["calls"] == 4


THROUGH_AIRFLOW = """
from dqops.messages.errors import DqopsError
from dqops.integrations.connections import AirflowClients

model = AirflowClients().model()
for timeout in (30, 30, 0.3):
    try:
        print("=>", model.complete("Name a colour.", schema={"type": "object"}, max_tokens=50, timeout=timeout))
    except DqopsError as error:
        print("=>", error)
"""


def test_airflows_provider_calls_once_and_leaks_no_key(model, tmp_path):
    pytest.importorskip("openai")
    model.answers = [{"name": "red"}, 500, SLOW]
    env = os.environ | {"AIRFLOW_HOME": str(tmp_path), "AIRFLOW_CONN_DQOPS_LLM": model.connection()}
    run = subprocess.run([sys.executable, "-c", THROUGH_AIRFLOW], env=env, capture_output=True, text=True, check=True)
    answered, failed, slow = (line for line in run.stdout.splitlines() if line.startswith("=>"))
    assert """text='{"name": "red"}', input_tokens=4, output_tokens=4""" in answered
    assert "500" in failed
    assert "time" in slow.lower()
    assert len(model.requests) == 3
    assert KEY not in run.stdout + run.stderr
