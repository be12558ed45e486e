"""Real dbt, in its oldest supported version and a current one, builds the project that dqops follows.

DQOPS_TEST_DBT names a dbt program to use in their place.
"""

import json
import os
import re
import shutil

import pytest
from jsonschema_rs import is_valid

from dbt_shop import SHOP, run_dbt
from dqops.quality.dbt.manifest import parse_manifest
from dqops.quality.dbt.results import BUILD_OUTCOMES, CHECK_OUTCOMES, parse_run_results, parse_sources
from installing import environment_with, run

GIVEN = os.environ.get("DQOPS_TEST_DBT")
VERSIONS = {"1.6": ["dbt-core==1.6.*", "dbt-postgres==1.6.*"], "1.11": ["dbt-core==1.11.17", "dbt-postgres==1.11.0"]}
# dbt publishes its schemas from these classes.
PRINT_SCHEMAS = """
import json, sys
from dbt.contracts.graph.manifest import WritableManifest
from dbt.task.freshness import FreshnessResult
from dbt.task.runnable import RunExecutionResult
runs, results = sys.modules[RunExecutionResult.__module__], sys.modules[FreshnessResult.__module__]
kinds = WritableManifest, runs.RunResultsArtifact, results.FreshnessExecutionResultArtifact
print(json.dumps([kind.json_schema() for kind in kinds]))
"""


@pytest.fixture(scope="module", params=[GIVEN] if GIVEN else VERSIONS)
def program(request, tmp_path_factory):
    return GIVEN or str(environment_with(tmp_path_factory.mktemp("dbt"), *VERSIONS[request.param]) / "dbt")


@pytest.fixture
def dbt(program, project, db):
    """Make the project's folder a dbt project, in the YAML that every version reads. Returns a way to run dbt."""
    shutil.copytree(SHOP, project.root, dirs_exist_ok=True)
    for path in project.root.glob("models/*/*.yml"):
        text = re.sub(r"arguments: \{(\w+): (.*), (field: .*)\}", r"\1: \2\n              \3", path.read_text())
        text = re.sub(r"arguments: \{(.*)\}", r"\1", text).replace("data_tests:", "tests:")
        timing = re.compile(r"        config:\n(          loaded_at_field.*?)(?=        columns)", re.DOTALL)
        path.write_text("version: 2\n" + timing.sub(lambda found: re.sub(r"(?m)^  ", "", found[1]), text))
    db.execute((SHOP / "sources.sql").read_text())

    def invoke(command, exit_code=0):
        done = run_dbt(program, project.root, project.dsn, *command.split())
        assert done.returncode == exit_code, done.stdout + done.stderr

    return invoke


def test_from_init_to_findings_and_back(dbt, project, db):
    def night():
        project.json("run")
        found = project.json("findings")["findings"]
        return {(each["resource_id"], each["check"]): each["message"] for each in found if each["severity"] != "info"}

    dbt("source freshness")
    dbt("build")
    project.json("init")
    assert night() == {}

    model = project.root / "models/marts/orders.sql"
    model.write_text(model.read_text().replace("o.customer_id, ", "o.customer_id::text::uuid, "))
    dbt("run", exit_code=1)
    project.json("dbt", "read")
    dbt("docs generate")
    assert "invalid input syntax for" in night()["watch::analytics.orders", "dbt_model_failed"]

    model.write_text(
        model.read_text().replace("::text::uuid", "").replace(", o.ordered_at", ", o.ordered_at, 1 as one")
    )
    model.write_text(model.read_text().replace("o.order_id, ", ""))
    dbt("run")
    [(key, text)] = night().items()
    assert key == ("watch::analytics.orders", "schema_drift")
    assert "came with a change to the model orders" in text

    db.execute("alter table shop.orders drop column amount cascade")
    dbt("build", exit_code=1)
    found = night()
    assert found.keys() == {
        key,
        ("watch::shop.orders", "schema_drift"),
        ("watch::analytics.stg_orders", "dbt_model_failed"),
    }


def keep_required(value, schema, root):
    """Return the value with only the properties that the schema requires."""
    while "$ref" in schema:
        schema = root[schema["$ref"].split("/")[1]][schema["$ref"].split("/")[2]]
    if isinstance(value, dict) and (branches := schema.get("anyOf") or schema.get("oneOf")):
        shared = {key: root[key] for key in ("definitions", "$defs") if key in root}
        return keep_required(value, next(each for each in branches if is_valid(each | shared, value)), root)
    if isinstance(value, dict) and "properties" in schema:
        return {key: keep_required(value[key], schema["properties"][key], root) for key in schema.get("required", ())}
    if isinstance(value, dict) and isinstance(each := schema.get("additionalProperties"), dict):
        return {key: keep_required(item, each, root) for key, item in value.items()}
    if isinstance(value, list) and "items" in schema:
        return [keep_required(item, schema["items"], root) for item in value]
    return value


def test_only_what_dbts_schemas_require_is_needed_and_every_status_is_known(dbt, program, project):
    dbt("source freshness")
    dbt("build")
    schemas = json.loads(run(program.removesuffix("dbt") + "python", "-c", PRINT_SCHEMAS))
    bare = []
    for file, schema in zip(("manifest", "run_results", "sources"), schemas, strict=True):
        document = json.loads((project.root / "target" / f"{file}.json").read_text())
        whole = {key: document[key] for key in ("metadata", "args") if key in document}
        bare.append(keep_required(document, schema, schema) | whole)
    assert len(parse_manifest(bare[0], "manifest.json").of_kind("model", "source", "test")) == 15
    assert {result.outcome for result in parse_run_results(bare[1]).results} == {"pass"}
    assert [result.outcome for result in parse_sources(bare[2]).results] == ["pass"]
    enums = [json.loads(each) for each in re.findall(r'"enum": (\[.*?\])', json.dumps(schemas[1:]))]
    statuses = {status for each in enums if "error" in each for status in each}
    assert "fail" in statuses
    assert statuses <= {*BUILD_OUTCOMES, *CHECK_OUTCOMES, "skipped", "no-op"}


def test_real_dbt_takes_the_commands_that_remedies_quote(dbt, project, db):
    def follow(check, fix):
        project.json("run", "mart_audit")
        finding = next(each for each in project.json("findings")["findings"] if each["check"] == check)
        db.execute(fix)
        dbt(re.search("`dbt ([^`]+)`", finding["remediation"])[1])
        assert project.json("finding", "check", finding["id"])["is_resolved"]

    dbt("build")
    project.json("init")
    db.execute("update shop.orders set synced_at = synced_at - interval '3 days'")
    dbt("source freshness", exit_code=1)
    follow("dbt_source_stale", "update shop.orders set synced_at = now()")
    db.execute("update shop.orders set status = 'lost' where id = 4")
    dbt("test")
    follow("dbt_test_failed", "update shop.orders set status = 'paid' where id = 4")
    db.execute("drop view analytics.stg_orders")
    follow("dbt_missing", "select")
    db.execute("alter table shop.orders rename amount to total")
    dbt("build", exit_code=1)
    follow("dbt_model_failed", "alter table shop.orders rename total to amount")
