from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import make_conninfo


def failures(project, exit_code=2):
    return [each for each in project.json("doctor", exit_code=exit_code)["checks"] if each["status"] == "fail"]


@pytest.fixture
def login(server_dsn):
    name = f"dqops_login_{uuid4().hex[:8]}"
    with psycopg.connect(server_dsn, autocommit=True) as admin:
        admin.execute(f"create role {name} login password 'pw'")
        yield name
        admin.execute(f"drop role {name}")


def test_following_its_fixes_makes_a_bare_login_well(login, project, bare_dsn):
    project.write("dqops.yaml", "watch: [analytics]")
    project.dsn = make_conninfo(bare_dsn, user=login, password="pw")
    with psycopg.connect(bare_dsn, autocommit=True) as admin:
        admin.execute(f"revoke temporary on database {admin.info.dbname} from public")
        admin.execute("create schema analytics; create table analytics.t ()")
        for failure in failures(project):
            if failure["subject"] == "privileges":
                admin.execute(failure["fix"])
    [remaining] = failures(project)
    assert "dqops db upgrade" in remaining["detail"]
    project.json("db", "upgrade")
    assert failures(project, exit_code=0) == []


def test_it_reports_every_problem_and_no_password(project):
    project.write("marts/m.yaml", "id: m")
    project.dsn = "postgresql://me:hunter2@127.0.0.1:1/none"
    found = failures(project)
    assert [each["subject"] for each in found] == ["project", "warehouse"]
    assert "hunter2" not in str(found)
