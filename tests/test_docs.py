"""The manual's examples work, and its links lead somewhere."""

import configparser
import json
import pkgutil
import re
import shlex
import shutil
import textwrap
from uuid import uuid4

import click
import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from dqops.cli import main
from dqops.core.paths import DAGS, SHIPPED

PAGES = [SHIPPED / "README.md", *sorted((SHIPPED / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
CONTRACT = "apiVersion: v3.1.0\nkind: DataContract\nid: c\nversion: 1.0.0\nstatus: active\nschema:\n  - name: t\n"


def blocks(page, language):
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [textwrap.dedent(block) for block in found]


def example(name, language, words):
    """The first block of a page that holds these words."""
    return next(block for block in blocks(SHIPPED / "docs" / f"{name}.md", language) if words in block)


def as_file(block):
    """A YAML block's file and whole text. Its first line names the file, or tells which file it is a part of."""
    if named := re.match(r"# (\S+\.yaml)", block):
        return named[1], block
    match block.split(":")[0]:
        case "apiVersion":
            return "contracts/c.yaml", block
        case "- property":
            return "contracts/c.yaml", f"{CONTRACT}    customProperties:\n{textwrap.indent(block, ' ' * 6)}"
        case "- id":
            return "contracts/c.yaml", f"{CONTRACT}    quality:\n{textwrap.indent(block, ' ' * 6)}"
        case "expectations" | "serving":
            return "marts/m.yaml", f"id: m\nsql: select 1 as year\n{block}"
    return "dqops.yaml", block


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_example_files_are_valid(page, project):
    for block in blocks(page, "yaml"):
        if block.startswith("templates:"):
            project.write("dqops.yaml", "suggest: {embedding_model: null}")
            assert project.json("template", "publish", project.write("templates.yaml", block))["templates"]
        else:
            assert project.json("lint", project.write(*as_file(block)))["problems"] == []


@each_page
def test_commands_and_their_options_exist(page):
    for line in re.findall(r"(?:^ *|`)dqops ((?:[a-z]+ ?)+[^`\n#|]*)", page.read_text(), re.MULTILINE):
        words, command = shlex.split(line.replace("'", "")), main
        if words[0] not in main.list_commands(None):
            assert f"`dqops {line}`" not in page.read_text()  # anything else is a sentence about dqops
            continue
        while isinstance(command, click.Group) and words and words[0].isalpha():
            command = command.get_command(None, words.pop(0))
            assert command, line
        known = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", " ".join(words))) <= known | {"--help"}, line


@each_page
def test_example_operators_make_tasks(page):
    from airflow.sdk import DAG, BaseOperator

    from dqops import operators

    for block in blocks(page, "python"):
        if "Operator(" in block:
            with DAG("example") as dag:
                names = {name: getattr(operators, name) for name in operators.__all__}
                names |= {name: BaseOperator(task_id=name) for name in ("load", "publish")} | {"person": dict}
                exec(block, names)
            made = {task.task_id for task in (names["check"].dag if "with DAG(" in block else dag).tasks}
            assert made >= set(re.findall(r'task_id="(\w+)"', block))


def test_every_operator_is_listed():
    from dqops import operators

    docs = SHIPPED / "docs"
    assert sorted(re.findall(r"\[`(\w+Operator)`]", (docs / "operators.md").read_text())) == operators.__all__


def test_the_bundles_of_the_install_page_exist():
    settings = configparser.ConfigParser()
    settings.read_string(example("install", "ini", "bundle"))
    _, ours = json.loads(settings["dag_processor"]["dag_bundle_config_list"])
    assert pkgutil.resolve_name(ours["classpath"])(name=ours["name"], **ours["kwargs"]).path == DAGS


def test_the_example_contract_finds_a_wrong_total(project, db):
    project.write("contracts/shop.yaml", example("contracts", "yaml", "apiVersion"))
    db.execute("create schema shop; create table shop.orders as select 1 as order_id, 1.0 as net, 2 as tax, 4 as total")
    checks = project.json("check", "shop", exit_code=1)["checks"]
    assert [check["id"] for check in checks if check["status"] != "pass"] == ["total_adds_up"]


def test_the_example_on_files_finds_a_wrong_amount(project):
    path = project.write("exports.yaml", example("engines", "yaml", "apiVersion"))
    project.write("data/orders.csv", "order_id,net\n1,-2.5\n")
    checks = project.json("check", path, "--no-persist", exit_code=1)["checks"]
    assert [check["id"] for check in checks if check["status"] != "pass"] == ["orders.net.range"]


def test_the_example_parser_loads_a_file(project):
    project.write("parsers/permits.py", example("intake", "python", "def parse"))
    project.write("sources/permits.xml", '<permits><permit street="Mayor" floors="3"/></permits>')
    resource = "{id: 'city::permits', location: sources/permits.xml, parser: 'parsers.permits:parse'}"
    project.write("sources/city.yaml", f"resources: [{resource}]")
    assert project.json("run", "ingest")["stages"]["ingest"]["loaded"] == 1


def test_the_example_migration_runs(project, db):
    db.execute((SHIPPED / "migrations" / "audits.sql").read_text())
    db.execute("update legacy.auditees set name = null where dbkey = 1")
    year_end = "def year_end(year, month):\n    return f'{year}-{month}-28'\n"  # the page leaves it to the reader
    project.write("migrations/audits.py", example("ledger", "python", "def transform") + year_end)
    project.write("migrations/audits.yaml", example("ledger", "yaml", "transform:"))
    db.execute("drop table modern.audits; create table modern.audits (id serial primary key, name text, year_end date)")
    project.json("migrate", "audits")
    assert db.execute("select count(*), min(name) from modern.audits").fetchone() == (498, "School District 10")


def test_the_submission_prints_what_its_page_shows(project, monkeypatch):
    shutil.copytree(SHIPPED / "submissions", project.root / "submissions")
    monkeypatch.chdir(project.root)
    for session in example("submissions", "console", "dqops submit").split("$ dqops ")[1:]:
        command, _, shown = session.partition("\n")
        result = project.cli(*shlex.split(command))
        assert shown in result.stdout
    assert result.exit_code == 0


def test_the_documented_login_can_install_and_be_removed(project, bare_dsn):
    grants, removal = example("operations", "sql", "create role"), example("operations", "sql", "drop role")
    role = f"login_{uuid4().hex[:8]}"
    with psycopg.connect(bare_dsn, autocommit=True) as admin:

        def run(script):
            script = re.sub(r"(role|to|authorization|by) dqops\b", rf"\1 {role}", script)
            admin.execute(script.replace("warehouse", admin.info.dbname).replace("loader", admin.info.user))

        admin.execute("create schema analytics; create table analytics.sales as select '1' as amount")
        project.dsn = bare_dsn
        before = project.state()
        run(grants)
        project.dsn = make_conninfo(bare_dsn, user=role, password="change me")
        project.write("dqops.yaml", "watch: [analytics]")
        project.write("marts/m.yaml", "{id: m, sql: table analytics.sales}")
        project.json("db", "upgrade")
        assert project.json("run")["stages"]["mart_audit"]["critical"] == 2
        run(removal)
        project.dsn = bare_dsn
        assert project.state() == before


def test_the_marts_page_builds_and_guards(project, source, build, capsys):
    page = SHIPPED / "docs" / "marts.md"
    source("budget::2024", "budget", "select generate_series(2020, 2024)::text as year, '10.5' as executed")
    project.write("marts/budget_by_year.yaml", blocks(page, "yaml")[0])
    assert build()["budget_by_year"]["rows"] == 5
    names = {"dsn": project.dsn}
    exec(blocks(page, "python")[0], names)
    names["warehouse"].close()
    assert capsys.readouterr().out == "True None None\n"
