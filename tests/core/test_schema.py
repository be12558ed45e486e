import re
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from dqops.core.schema import SCHEMAS, latest_version, migration_script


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


def test_what_the_first_version_stored_is_all_there_after_an_upgrade(project, bare_dsn):
    project.dsn = bare_dsn
    stored = Path(__file__).with_name("first_schema.sql").read_text(encoding="utf-8")
    tables = dict(re.findall(r"^INSERT INTO (\S+) \((.*?)\)", stored, re.MULTILINE))

    def contents():
        return {
            table: sorted(db.execute(f"select ({columns})::text from {table}")) for table, columns in tables.items()
        }

    with psycopg.connect(bare_dsn, autocommit=True) as db:
        db.execute("; ".join(f"create schema {name}" for name in SCHEMAS))
        db.execute(migration_script("0001") + stored)
        db.execute("create table dqops.alembic_version as select '0001'::varchar(32) as version_num")
        before = contents()
        assert project.json("db", "upgrade") == {"from": "0001", "to": latest_version()}
        assert contents() == before

    for language in ("en", "es"):
        project.write("dqops.yaml", f"language: {language}")
        for command, key in [
            ("findings", "findings"),
            ("drift", "verdicts"),
            ("repair list", "repairs"),
            ("review list", "reviews"),
            ("suggestion list", "suggestions"),
            ("submission list", "submissions"),
            ("mart list", "marts"),
        ]:
            assert project.json(*command.split())[key], command
