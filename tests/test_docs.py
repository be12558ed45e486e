"""The manual's examples work, and its links lead somewhere."""

import re
import shlex
import textwrap
from uuid import uuid4

import click
import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from dqops.cli import main
from dqops.core.paths import SHIPPED

PAGES = [SHIPPED / "README.md", *sorted((SHIPPED / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(), re.MULTILINE | re.DOTALL)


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
    """A YAML block whose first line names a file of a project is linted as that file."""
    for block in blocks(page, "yaml"):
        if named := re.match(r"# (\S+\.yaml)", block):
            assert project.json("lint", project.write(named[1], block))["problems"] == []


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


def test_the_example_dag_loads_and_every_operator_is_listed():
    from dqops import operators

    page, names = SHIPPED / "docs" / "operators.md", {}
    exec(blocks(page, "python")[0], names)
    assert names["build"].upstream_task_ids == {"check"}
    assert sorted(re.findall(r"\[`(\w+Operator)`]", page.read_text())) == operators.__all__


def test_the_documented_login_can_install_and_be_removed(project, bare_dsn):
    grants, removal = (textwrap.dedent(block) for block in blocks(SHIPPED / "docs" / "operations.md", "sql"))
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
    source("budget::2024", "budget", "select '2024' as year, '10.5' as executed")
    project.write("marts/budget_by_year.yaml", blocks(page, "yaml")[0])
    assert build()["budget_by_year"]["rows"] == 1
    names = {"dsn": project.dsn}
    exec(blocks(page, "python")[0], names)
    names["warehouse"].close()
    assert capsys.readouterr().out == "True None None\n"
