import subprocess
import sys

import psycopg
import pytest

from dqops.core.schema import latest_version


def test_upgrades_that_start_at_once_all_succeed(bare_dsn, tmp_path):
    command = [sys.executable, "-m", "dqops", "--dsn", bare_dsn, "db", "upgrade"]
    upgrades = [subprocess.Popen(command, cwd=tmp_path) for _ in range(3)]
    assert [upgrade.wait() for upgrade in upgrades] == [0, 0, 0]
    with psycopg.connect(bare_dsn) as db:
        assert db.execute("select version_num from dqops.alembic_version").fetchall() == [(latest_version(),)]


def test_a_database_without_the_schema_says_what_to_do_and_a_dry_upgrade_leaves_it_so(project, bare_dsn):
    project.dsn = bare_dsn
    assert project.json("db", "upgrade", "--no-persist")["from"] is None
    assert "dqops db upgrade" in project.json("findings", exit_code=2)["error"]
    assert project.state() == {}


@pytest.mark.parametrize(("version", "advice"), [("0000", "dqops db upgrade"), ("9999", "Install the newer dqops")])
def test_a_schema_behind_or_ahead_says_what_to_do(project, db, version, advice):
    db.execute("update dqops.alembic_version set version_num = %s", [version])
    assert advice in project.json("run", exit_code=2)["error"]
