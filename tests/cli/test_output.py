"""What the commands print, and how they exit, says what really happened."""

import logging
import subprocess
import sys
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

import board_example
from dqops.cli import _local
from dqops.cli._invocation import Invocation
from dqops.cli._logging import TerminalFormatter
from dqops.demo.portal import write_zip

CLEAR_SCREEN = "\x1b[2J"


@pytest.fixture
def waiting(project, db):
    """A review, and some suggestions."""
    project.write("dqops.yaml", "suggest: {embedding_model: null}")
    board_example.failing_contract(project, db)
    project.json("suggest", "hr.people")


def test_a_dry_run_says_that_nothing_was_done(project, waiting):
    commands = [
        ("review", "triage", 1, "approved"),
        ("suggestion", "edit", 1, "--set", "description: Mine"),
        ("register", "--query", "select 'a::b' as resource_identity, 'hr' as schema_name, 'people' as table_name"),
        ("contracts", "dispatch"),
    ]
    printed = {command[0]: project.cli(*command, "--no-persist").stdout for command in commands}
    assert [name for name, text in printed.items() if not text.startswith("Dry run, not done: ")] == []


def test_an_empty_list_of_accepted_suggestions_does_not_say_that_none_waits(project, waiting):
    assert project.cli("suggestion", "list", "--status", "accepted").stdout == "No suggestion is accepted.\n"


def test_an_error_is_in_the_projects_language_and_moves_no_cursor(project):
    project.write("dqops.yaml", "language: es")
    for command in (("check",), ("resource", "retire")):
        printed = project.cli(*command, "a::\x1b]0;title\x07").stderr
        assert "title" in printed and "\x1b" not in printed and " no " in printed.lower() and " the " not in printed


def test_the_log_moves_no_cursor():
    record = logging.makeLogRecord({"levelname": "ERROR", "msg": f"one{CLEAR_SCREEN}\ntwo"})
    assert TerminalFormatter("").format(record) == "ERROR one [2J\ntwo"


def test_rows_set_aside_from_a_bundles_part_are_told(project):
    (project.root / "all.zip").write_bytes(write_zip({"a.csv": "name,score\nana,1\nbob,x\ncy,3\n"}))
    keys = "location: all.zip, bundle: resources, types: {score: integer}, quarantine: {max_share: 0.5}"
    project.write("sources/school.yaml", f"resources: [{{id: 'school::all', {keys}}}]")
    [warning] = project.json("ingest", project.root / "all.zip", "--as", "school::all")["warnings"]
    assert warning.startswith("school::all/a") and "set aside" in warning


def test_up_does_not_exit_0_when_it_is_stopped_before_the_chain_has_run(project):
    command = [sys.executable, "-m", "dqops", "--project", project.root, "--dsn", project.dsn, "up", "--once"]
    with subprocess.Popen([*command, "--port", "0"]) as process:
        while process.poll() is None and not (project.root / ".dqops/airflow/db.log").exists():
            time.sleep(0.05)
        time.sleep(0.5)
        process.terminate()
    assert process.returncode == 130


def test_the_demo_gives_a_viewers_login_and_ends_well_on_ctrl_c(ctx, capsys):
    def interrupt():
        raise KeyboardInterrupt

    airflow = SimpleNamespace(url="URL", password="a", started_at=datetime.now(UTC), check_services=interrupt)
    airflow.read_password = {"viewer": "b"}.get
    _local.report_and_wait(Invocation(ctx.root, None, False, True, sys.stdout), ctx, airflow, {}, once=False)
    assert "viewer, password b" in capsys.readouterr().out
