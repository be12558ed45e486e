"""A warehouse that a release filled is upgraded whole, and goes on working. `freeze.py` says what it holds."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import pytest
from psycopg import sql

from bot_api import bot_api
from dqops.marts.build import publish_held
from dqops.messages import Message
from upgrade.freeze import READER, ROOT, checksums

RELEASES = sorted(Path(__file__).with_name("releases").iterdir())
MIGRATIONS = Path(__file__).parents[2] / "include" / "sql" / "schema"
STORED_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T])\d\d:\d\d:\d\d(\.\d+)?(?=\+00)")

TABLES = """
    select table_schema, table_name, array_agg(column_name::text order by ordinal_position)
    from information_schema.columns join information_schema.tables using (table_schema, table_name)
    where table_type = 'BASE TABLE' and table_schema !~ '^(pg_|information_schema)' and table_name <> 'alembic_version'
    group by 1, 2
"""
DEFINITIONS = """
    select concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default, identity_generation)
    from information_schema.columns where table_schema = 'dqops'
    union all select indexdef from pg_indexes where schemaname = 'dqops'
    union all select pg_get_triggerdef(oid) from pg_trigger where not tgisinternal
    union all select pg_get_functiondef(oid) from pg_proc where pronamespace = 'dqops'::regnamespace
    union all select conrelid::regclass || ' ' || pg_get_constraintdef(oid)
    from pg_constraint where connamespace = 'dqops'::regnamespace
"""


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def dsn(bare_dsn):
    return bare_dsn


@pytest.fixture
def frozen(release, project, role):
    """The release's project and warehouse. Its stored times are moved as if it had been frozen just now."""
    shutil.copytree(release / "project", project.root, dirs_exist_ok=True)
    age = datetime.now(UTC) - datetime.fromisoformat(json.loads((release / "release.json").read_text())["frozen_at"])
    dump = (release / "warehouse.sql").read_text(encoding="utf-8")
    dump = STORED_TIME.sub(lambda time: (datetime.fromisoformat(time[0]) + age).isoformat(time[1]), dump)
    with psycopg.connect(project.dsn) as db:
        db.execute(dump.replace(READER, role).replace(ROOT, str(project.root)))
    project.write("dqops.yaml", (project.root / "dqops.yaml").read_text().replace(READER, role))
    return project


@pytest.fixture
def upgraded(frozen):
    frozen.json("db", "upgrade")
    return frozen


def column(db, query):
    return [value for (value,) in db.execute(query)]


def rows(db, schema, table, columns):
    query = sql.SQL("select to_jsonb(kept) from (select {} from {}) as kept order by 1")
    return column(db, query.format(sql.SQL(", ").join(map(sql.Identifier, columns)), sql.Identifier(schema, table)))


def contents(db, tables):
    return {f"{schema}.{table}": rows(db, schema, table, columns) for schema, table, columns in tables}


def messages_in(value):
    if isinstance(value, dict):
        if {"code", "params", "variant"} <= value.keys():  # one change of a drift verdict
            yield Message(f"drift.{value['code']}", {"columns": value["columns"], **value["params"]})
        elif {"code", "params"} <= value.keys():
            yield Message(value["code"], value["params"])
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from messages_in(each)


def unreadable(messages):
    """Why each of these messages cannot be shown in both languages, if it cannot."""
    faults = {}
    for message in messages:
        for language in ("en", "es"):
            try:
                message.remedy(language)
                if message.text(language) in ("", message.code):
                    faults[message.code, language] = "no text"
            except Exception as error:
                faults[message.code, language] = repr(error)
    return faults


def live_version(db, resource):
    return db.execute("select * from dqops.live_tables where resource_identity = %s", [resource]).fetchone()


def repair_of(project, resource):
    [repair] = (each for each in project.json("repair", "list")["repairs"] if each["resource"] == resource)
    return repair


def test_a_released_migration_is_never_edited(release):
    released = json.loads((release / "release.json").read_text())["migrations"]
    assert {version: checksums(MIGRATIONS / version) for version in released} == released


def test_every_stored_value_is_still_there(frozen, db):
    tables = db.execute(TABLES).fetchall()
    before = contents(db, tables)
    frozen.json("db", "upgrade")
    db.execute(  # the upgrade adds these: a failing check counts as told with its contract's notice
        "delete from dqops.alert_outbox using dqops.open_findings as f where f.id = finding_id and f.alert = 'never'"
    )
    db.execute("create view dqops.observations as table dqops.metrics")  # the upgrade renames it
    assert contents(db, tables) == before
    needs_a_model = {"dqops.code_drafts", "dqops.model_calls", "dqops.model_consents", "dqops.template_vectors"}
    assert {table for table in before if table.startswith("dqops.") and not before[table]} == needs_a_model


@pytest.mark.usefixtures("upgraded")
def test_the_upgraded_schema_is_that_of_a_new_installation(db, new_database, template):
    with new_database(template) as dsn, psycopg.connect(dsn) as new:
        assert set(column(db, DEFINITIONS)) == set(column(new, DEFINITIONS))


@pytest.mark.usefixtures("upgraded")
def test_every_stored_message_reads_in_both_languages(db):
    stored = list(messages_in(contents(db, db.execute(TABLES).fetchall())))
    assert len({message.code for message in stored}) > 30
    assert unreadable(stored) == {}


def test_every_message_of_the_release_reads_with_the_parameters_that_it_had(release):
    lines = [line.split() for line in (release / "messages.txt").read_text().splitlines()]
    assert unreadable(Message(code, dict.fromkeys(names, 2)) for code, *names in lines) == {}


@pytest.mark.parametrize("language", ["en", "es"])
def test_the_commands_show_what_is_stored(upgraded, language):
    upgraded.write("dqops.yaml", f"language: {language}")
    for command, key, count in [
        ("findings", "findings", 14),
        ("findings --muted", "findings", 15),
        ("drift", "verdicts", 4),
        ("repair list", "repairs", 2),
        ("review list --all", "reviews", 2),
        ("suggestion list --status all", "suggestions", 17),
        ("submission list", "submissions", 2),
        ("mart list", "marts", 6),
    ]:
        assert len(upgraded.json(*command.split())[key]) == count, command
    [failed] = (check for check in upgraded.json("review", "show", 1)["checks"] if check["status"] == "fail")
    assert [(row["order_id"], row["email"]) for row in failed["samples"]] == [("7", "***")]


def lower_min_rows(project):
    """The release served `passengers` with fewer rows than its file expects. Such a build is now held."""
    path = project.root / "marts" / "passengers.yaml"
    path.write_text(path.read_text().replace("min_rows: 10", "min_rows: 1"))


def test_the_applied_repair_reverts_exactly(upgraded, db):
    lower_min_rows(upgraded)
    raw = [table for table in db.execute(TABLES) if table.table_schema == "raw"]
    before = contents(db, raw)
    assert (live_version(db, "transit::trips").version, column(db, "table mart.network")) == (3, [11])

    upgraded.json("repair", "revert", repair_of(upgraded, "transit::trips")["id"])
    upgraded.json("run", "retry")

    assert (live_version(db, "transit::trips").version, column(db, "table mart.network")) == (1, [10])
    assert repair_of(upgraded, "transit::trips")["status"] == "reverted"
    assert contents(db, raw) == before


def test_the_waiting_repair_is_verified_against_the_stored_snapshot_and_frees_its_mart(upgraded, db):
    def held():
        return [each["resource_id"] for each in upgraded.json("findings")["findings"] if each["check"] == "mart_held"]

    upgraded.json("run", "retry")
    assert sorted(held()) == ["mart::fares", "mart::sales"]  # an order breaks its table's contract
    upgraded.json("repair", "approve", repair_of(upgraded, "transit::fares")["id"])
    upgraded.json("run", "retry")
    assert held() == ["mart::sales"]
    built_from = column(db, "select version_id from dqops.mart_sources where mart_id = 'fares'")
    assert built_from == [live_version(db, "transit::fares").version_id]


def test_marts_rebuild_and_keep_their_grants_their_blocks_and_the_view_on_them(ctx, upgraded, db, role, build):
    # Without reader_roles, no build can hide a lost grant by giving it again.
    upgraded.write("dqops.yaml", "watch: [shop]")
    served = column(db, "select p::text from mart.passengers as p order by 1")
    assert build("passengers", exit_code=1)["passengers"]["status"] == "held"
    lower_min_rows(upgraded)
    db.execute("update shop.orders set total = 5 where total < 0")  # or its contract would hold `sales`
    assert [each["status"] for each in build("passengers", "network", "sales").values()] == ["built"] * 3
    assert column(db, "select p::text from mart.passengers as p order by 1") == served

    # A column at the end replaces the table behind a view, and one in front replaces the view too.
    for name, old, new in [
        ("passengers", " from ", ", 1 as added from "),
        ("network", "select ", "select 1 as added, "),
    ]:
        path = upgraded.root / "marts" / f"{name}.yaml"
        path.write_text(path.read_text().replace(old, new))
    build("passengers", "network")
    upgraded.json("mart", "restore", "network")
    assert db.execute("table mart.network").fetchall() == [(11,)]
    publish_held(ctx, "ana", build("network", exit_code=1)["network"]["hold"])

    assert column(db, "select has_column_privilege('public', 'mart.network', 'days', 'select')") == [True]
    db.execute(f"set role {role}")
    assert db.execute("table mart.network").fetchall() == [(1, 11)]
    assert column(db, "select added from mart.passengers") == [1] * 4
    assert column(db, "select days from public.busy_lines") == [11] * 4
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="Refunds are counted as sales"):
        db.execute("table mart.sales")


def test_the_next_night_alerts_only_what_is_new(upgraded, db, mart):
    open_findings = """
        select id from dqops.open_findings where detector not in ('mart_held', 'mart_sources_changed') order by id
    """
    known = column(db, open_findings)
    mart("new", "select 1 as n", expectations={"min_rows": 2})
    upgraded.json("contracts", "dispatch")
    upgraded.json("check", "shop", exit_code=1)

    with bot_api() as telegram:  # in a process of its own, since Airflow reads its connections
        command = [sys.executable, "-m", "dqops", "--project", upgraded.root, "--dsn", upgraded.dsn, "run", "--json"]
        environment = os.environ | {"AIRFLOW_CONN_DQOPS_TELEGRAM": telegram.connection()}
        stages = json.loads(subprocess.check_output(command, env=environment))["stages"]

    [text] = telegram.messages
    # The release's warning about `fares` is now critical, and the broken contract on its table now holds `sales`.
    held = column(db, "select resource_id from dqops.open_findings where detector = 'mart_held' order by 1")
    assert held == ["mart::fares", "mart::new", "mart::sales"]
    assert (stages["alert"]["pending"], all(name in text for name in held)) == (3, True), text
    assert column(db, open_findings) == known


def test_unchanged_files_make_no_new_version(upgraded, db):
    versions = """
        select id, status, version_id as live
        from dqops.raw_table_versions left join dqops.live_versions on version_id = id order by id
    """
    before = db.execute(versions).fetchall()
    upgraded.json("run", "ingest", "retry")
    assert db.execute(versions).fetchall() == before

    with (upgraded.root / "files" / "permits.csv").open("a") as file:
        file.write("0044;Puerto;12,5\n")
    upgraded.json("run", "ingest")
    assert live_version(db, "city::permits").version == 2


def test_the_evidence_of_a_version_is_found(upgraded, tmp_path):
    upgraded.json("evidence", "get", "transit::trips", "--version", 2, "--out", tmp_path / "trips.csv")
    assert (tmp_path / "trips.csv").read_bytes() == (upgraded.root / "files" / "trips.csv").read_bytes()


def test_accepted_rules_still_run_and_no_decided_rule_is_suggested_again(upgraded, db):
    upgraded.json("suggest", "depot.parcels")
    waiting = {(each["kind"], *each["columns"]) for each in upgraded.json("suggestion", "list")["suggestions"]}
    decided = db.execute("select kind, columns from dqops.suggestions where status <> 'pending'").fetchall()
    assert len(decided) == 16
    assert waiting.isdisjoint((kind, *columns) for kind, columns in decided)

    db.execute("update depot.parcels set net = 999, parcel = 'lost' where parcel_id = 1")
    statuses = {each["id"]: each["status"] for each in upgraded.json("check", "depot.parcels", exit_code=1)["checks"]}
    broken = ("parcels-net-range", "parcels-charged-net-tax-relation", "parcels-parcel-parcel_code-pattern")
    accepted = column(db, "select rule_id from dqops.accepted_rules")
    assert statuses == dict.fromkeys(accepted, "pass") | dict.fromkeys(broken, "fail")


def test_a_failed_submission_gives_its_reports_and_takes_a_correction(upgraded, tmp_path):
    shown = upgraded.json("submission", "show", 1, "--out", tmp_path / "reports")
    assert (shown["status"], shown["errors"]) == ("failed", 3)
    assert "Only a refund may have a negative amount." in (tmp_path / "reports" / "lines_errors.csv").read_text()

    corrected = upgraded.json("submit", "--correct", 1, f"lines={upgraded.root}/submissions/budget/lines_corrected.csv")
    assert (corrected["status"], corrected["warnings"]) == ("passed", 1)  # the warning needs the staged accounts


def test_the_ledger_reports_and_a_data_migration_goes_on_where_it_stopped(upgraded, db):
    job = "migration:payees"
    failures = upgraded.json("ledger", "failures", job)["failures"]
    assert [(each["tag"], each["records"]) for each in failures] == [("no_name", 1)]
    [attempt] = upgraded.json("ledger", "history", job, 1)["attempts"]
    assert [change["value"] for change in attempt["changes"]] == ["Rural Roads"]

    db.execute("update legacy.payees set name = 'clinics' where id = 2")
    upgraded.json("migrate", "payees")
    runs = upgraded.json("ledger", "runs", job)["runs"]
    assert [(run["succeeded"], run["failed"]) for run in runs] == [(1, 0), (2, 1)]
