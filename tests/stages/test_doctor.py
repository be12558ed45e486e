from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

CONTRACT = "{apiVersion: v3.1.0, kind: DataContract, id: c, version: '1', status: active, schema: [{name: orders}]}"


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


def test_it_warns_of_grants_that_the_next_load_will_drop(login, project, bare_dsn):
    project.write("dqops.yaml", "watch: [analytics, misspelt]")
    project.write("contracts/c.yaml", CONTRACT)
    project.dsn = make_conninfo(bare_dsn, user=login, password="pw")

    def problems():
        checks = project.json("doctor", exit_code=2)["checks"]
        return [each for each in checks if each["subject"] in ("privileges", "watch") and each["status"] != "ok"]

    with psycopg.connect(bare_dsn, autocommit=True) as admin:
        admin.execute(f"grant create on database {admin.info.dbname} to {login}")
        admin.execute("create schema analytics; create table analytics.t (); create table orders (); create table x ()")
        admin.execute(f"grant usage on schema analytics to {login}; grant select on analytics.t to {login}")
        *grants, unknown = problems()
        assert [(each["status"], each["detail"]) for each in grants] == [
            ("warn", f"The login will lose its access to a table in analytics when {admin.info.user} replaces it."),
            ("fail", "The login cannot read 1 of the relations in schema public."),
        ]
        for each in grants:
            admin.execute(each["fix"])
        assert problems() == [unknown] and "misspelt does not exist" in unknown["detail"]


def test_an_upgrade_without_privileges_points_to_the_doctor(login, project, bare_dsn):
    project.dsn = make_conninfo(bare_dsn, user=login, password="pw")
    assert "`dqops doctor`" in project.json("db", "upgrade", exit_code=2)["error"]
