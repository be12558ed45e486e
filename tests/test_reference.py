"""The generated pages are up to date, and the editors' schemas agree with dqops."""

import json
import re

import jsonschema_rs
import pytest

from dqops.core.paths import SHIPPED
from dqops.settings.yaml_file import YamlFile, yaml_files
from dqops.stages.editor_schemas import SUBMISSION_PROPERTIES, build_schemas
from reference_pages import PAGES as GENERATED
from test_docs import PAGES, as_file, blocks, example


@pytest.fixture(scope="module")
def find_errors():
    validators = {name: jsonschema_rs.validator_for(schema) for name, schema in build_schemas().items()}

    def find(name, path):
        validator = validators[name.removesuffix(".yaml").partition("/")[0]]
        return [error.message for error in validator.iter_errors(YamlFile.read(path).data)]

    return find


@pytest.mark.parametrize("page", GENERATED, ids=lambda page: page.name)
def test_a_generated_page_is_up_to_date(page):
    assert page.read_text(encoding="utf-8") == GENERATED[page](), "Run `make reference`."


def test_the_schemas_allow_the_example_project_and_the_manuals_examples(find_errors, tmp_path):
    for folder in ("marts", "sources", "contracts", "submissions", "migrations"):
        for path in yaml_files(SHIPPED / folder):
            assert find_errors(folder, path) == [], path
    for block in (block for page in PAGES for block in blocks(page, "yaml") if not block.startswith("templates:")):
        name, text = as_file(block)
        (tmp_path / "file").write_text(text, encoding="utf-8")
        assert find_errors(name, tmp_path / "file") == [], block


@pytest.mark.parametrize(
    ("name", "text", "is_valid"),
    [
        ("dqops.yaml", "{checks: {volume: false, null_share: off}, monitors: {'a.*': false}}", True),
        ("dqops.yaml", "wacth: [a]", False),
        ("dqops.yaml", "checks: {volume: {collapse_below: 2}}", False),
        ("marts/m.yaml", "{id: m, sql: select 1, refresh: {unique_index: a}, quarantine: true}", True),
        ("marts/m.yaml", "{id: m, sql: select 1, refresh: {policy: weekly}}", False),
        (
            "sources/s.yaml",
            "{defaults: {sheet: 2024}, resources: [{id: 'a::*', ckan: 'http://a', organisation: b}]}",
            True,
        ),
        ("sources/s.yaml", "{defaults: {shet: a}, resources: [{id: 'a::b', location: c}]}", False),
        ("submissions/s.yaml", "{apiVersion: v3.1.0, kind: Contract, id: s, version: '1', status: active}", False),
    ],
)
def test_a_schema_and_lint_agree(find_errors, project, name, text, is_valid):
    path = project.write(name, text)
    assert (not find_errors(name, path), project.cli("lint", path).exit_code == 0) == (is_valid, is_valid)


def test_the_documented_editor_settings_name_the_files_that_are_written(project):
    project.json("schemas", "--no-persist")
    assert not any(project.root.iterdir())
    written = project.json("schemas")["files"]
    named = json.loads(example("configuration", "json", "yaml.schemas"))["yaml.schemas"]
    assert {str(project.root / path) for path in named} == set(written)


def test_the_documented_properties_of_submissions_are_on_offer():
    table = (
        (SHIPPED / "docs" / "submissions.md").read_text().partition("| `customProperties` |")[2].partition("\n\n")[0]
    )
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE))
    assert set(re.findall(r"\w+", first_cells)) == set(SUBMISSION_PROPERTIES)
