"""Retrieval with the real embedding model, which is downloaded, and the judge with a real language model.

DQOPS_TEST_LLM is an Airflow connection, as JSON, to a model server of your own.
"""

import os
import subprocess
import sys

LLM = os.environ.get("DQOPS_TEST_LLM")

STAFF = """
create table staff as
select
    '+54 11 4' || 100000 + i * 37 as cellphone, round(exp(h % 700 / 100.0), 2) - 1 as salaries,
    lpad((h % 99999)::text, 5, '0') as postcodes, h % 50 + 0.5 as pressure, h % 1600 / 10.0 - 80 as geo_y
from generate_series(1, 25) as i, lateral (select abs(hashint4(i)) as h) as hashed
"""


def test_templates_are_retrieved_by_meaning(project, db):
    db.execute(STAFF)
    by_name = project.json("suggest", "public.staff", "--no-persist")["suggestions"]
    assert [each for each in by_name if each["template"]] == []

    document = project.json("suggest", "public.staff")
    assert document["warnings"] == []
    assert {each["column"]: each["template"] for each in document["suggestions"] if each["template"]} == {
        "cellphone": "phone",
        "salaries": "pay",
        "postcodes": "postal_code_five_digits",
    }
    stored = db.execute("select distinct model, cardinality(vector) from dqops.template_vectors").fetchall()
    assert stored == [("Xenova/all-MiniLM-L6-v2", 384)]


def test_an_unknown_embedding_model_is_a_warning(project, db):
    db.execute(STAFF)
    project.write("dqops.yaml", "suggest: {embedding_model: no-such-model}")
    document = project.json("suggest", "public.staff")
    assert document["suggestions"]
    assert "no-such-model" in document["warnings"][0]


def test_whatever_a_real_model_answers_the_queue_holds_only_tried_rules(project, db, tmp_path):
    assert LLM, "this test needs a model server: set DQOPS_TEST_LLM"
    db.execute(STAFF)
    project.write("dqops.yaml", "model: {timeout_seconds: 170, max_calls_per_run: 2}")
    environment = os.environ | {"AIRFLOW_CONN_DQOPS_LLM": LLM, "AIRFLOW_HOME": str(tmp_path / "airflow")}

    def dqops(*arguments):
        command = [sys.executable, "-m", "dqops", "--project", project.root, "--dsn", project.dsn, *arguments]
        return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout

    dqops("consent", "grant", "suggest", "--yes")
    printed = dqops("suggest", "public.staff")
    calls = db.execute("select output_tokens, error from dqops.model_calls").fetchall()
    assert calls and all(call.output_tokens for call in calls)
    # A small model sometimes rambles until it is cut off, and the person must then be told.
    assert ("no usable answer" in printed) == any(call.error for call in calls)
    project.json("suggestion", "accept", "--passing", "public.staff")
    assert {check["status"] for check in project.json("check", "public.staff")["checks"]} == {"pass"}
