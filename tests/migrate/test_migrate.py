import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from dqops.findings.redaction import describe_without_values
from dqops.messages.errors import DqopsError
from dqops.migrate.definition import read_migration
from dqops.migrate.run import migrate

COPY = "return {'old_id': record['id'], 'name': record['name']}"


@pytest.fixture
def define(project, db):
    db.execute(
        "create table old as select n as id, 'name ' || n as name, n % 2 as team from generate_series(1, 20) as n;"
        "create table teams as select n as team, 'team ' || n as label from generate_series(0, 1) as n;"
        "create table new (id bigint generated always as identity primary key, old_id integer, name varchar(20),"
        " note text default 'none', unique (name) deferrable initially deferred)"
    )

    def define(*body, source="select * from old where name like '%' ; -- all", key="id"):
        lines = "".join(f"    {line}\n" for line in body)
        project.write(
            "steps.py", f"import os\nfrom dqops.migrate import RecordError\n\ndef transform(record):\n{lines}"
        )
        project.write(
            "migrations/m.yaml",
            f'{{source: "{source}", key: {key}, transform: "steps:transform", target: public.new, batch_size: 6}}',
        )

    return define


def migrated(db):
    return [row.old_id for row in db.execute("select old_id from new order by 1")]


def test_each_failure_is_isolated_and_only_failures_are_attempted_again(define, project, db):
    db.execute("update old set name = case id when 2 then 'name 1' when 3 then repeat('x', 30) else name end")
    define(
        "if record['id'] == 4: raise RecordError('too_old', 'before 1900')",
        "if record['id'] == 5: return {}['x']",
        "if record['id'] == 6: return None",
        "if record['id'] == 7: return {'nmae': 1}",
        "if record['id'] == 8: return {'name': 'a\\0b'}",
        "if record['id'] == 9: return {'name': object()}",
        COPY,
    )
    first = project.json("migrate", "m")
    assert (first["succeeded"], first["skipped"], migrated(db)) == (12, 1, [1, *range(10, 21)])
    assert set(first["failures_by_tag"]) == {
        *("unique_violation", "string_data_right_truncation", "too_old", "KeyError"),
        *("unknown_column", "untranslatable_character", "not_storable"),
    }
    batches = project.json("ledger", "runs", "migration:m", "--run", first["run_id"])["runs"]
    assert [(batch["batch"], batch["failed"]) for batch in batches] == [(4, 0), (3, 0), (2, 3), (1, 4)]

    define(COPY)
    db.execute("insert into old values (21, 'late', 1)")
    assert project.json("migrate", "m", "--tag", "too_old")["attempted"] == 1
    assert project.json("migrate", "m")["attempted"] == 7
    assert migrated(db) == [1, 4, 5, *range(7, 22)]
    assert [each["example_key"] for each in project.json("ledger", "failures")["failures"]] == ["3", "2"]
    assert [run["success_ratio"] for run in project.json("ledger", "runs")["runs"]] == pytest.approx([5 / 7, 1, 0.65])
    failed, succeeded = project.json("ledger", "history", "migration:m", "4")["attempts"]
    assert failed["errors"] == [{"tag": "too_old", "exception_class": "RecordError", "detail": "before 1900"}]
    assert succeeded["status"] == "succeeded"


def test_a_change_record_is_complete_when_written(define, project, db):
    define(
        "def join(name, label): return f'{name}/{label}'",
        "joined = record.derive(join, 'name', 'team_name')",
        "return {'old_id': record['id'], 'name': record.derive(str.upper, joined)}",
        source="select old.*, label as team_name from old join teams using (team)",
        key="[team, id]",
    )
    project.json("migrate", "m")
    [attempt] = project.json("ledger", "history", "migration:m", "(1,3)")["attempts"]
    changes = {change["field"]: change for change in attempt["changes"]}
    row = db.execute("select * from new where old_id = 3").fetchone()
    assert (row.name, row.note) == ("NAME 3/TEAM 1", "none")
    assert (changes["name"]["value"], changes["name"]["functions"]) == (row.name, ["join", "upper"])
    assert changes["name"]["target_id"] == attempt["target_id"] == str(row.id)
    assert changes["name"]["sources"] == [
        {"table": "public.old", "column": "name", "value": "name 3"},
        {"table": "public.teams", "column": "label", "value": "team 1"},
    ]
    assert changes["old_id"]["functions"] == ["transform"]
    with pytest.raises(psycopg.Error, match="append-only"):
        db.execute("delete from dqops.ledger_changes")


def test_killed_half_way_and_rerun_it_neither_loses_nor_repeats(define, project, db):
    define("if record['id'] == 15: os.kill(os.getpid(), 9)", COPY)
    command = [sys.executable, "-m", "dqops", "--project", project.root, "--dsn", project.dsn, "migrate", "m"]
    assert subprocess.run(command, check=False).returncode == -9
    assert migrated(db) == list(range(1, 13))
    define(COPY)
    assert project.json("migrate", "m")["attempted"] == 8
    assert migrated(db) == list(range(1, 21))


def test_two_runs_at_once_share_the_records(define, project, db):
    define("return {'old_id': record['id']}")
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: migrate(project.context(), "m", read_migration(project.root, "m")), range(3)))
    assert (sum(run["attempted"] for run in runs), migrated(db)) == (20, list(range(1, 21)))


def test_rows_that_a_key_cannot_tell_apart_are_not_lost(define, project, db):
    db.execute("insert into old values (6, 'twin', 0), (null, 'nobody', 0)")
    define(COPY)
    assert project.json("migrate", "m")["failures_by_tag"] == {"duplicate_key": 2, "missing_key": 1}
    db.execute("insert into old values (1, 'late twin', 0)")
    assert "key 1 is already migrated" in project.json("migrate", "m", exit_code=2)["error"]
    with pytest.raises(DqopsError) as stopped:
        migrate(project.context(), "m", read_migration(project.root, "m"))
    assert "key [hidden] is already migrated" in describe_without_values(stopped.value)


def test_values_arrive_as_they_were(project, db):
    db.execute(
        "create table a as select 1 as id, 1e-30::numeric as n, 'NaN'::float as f, now() as t, '\\x00ff'::bytea as b,"
        " interval '1 month 2.5 sec' as i, array['a,b', null] as xs,"
        " '{\"k\": [1, 0.12345678901234567890123]}'::jsonb as j,"
        " gen_random_uuid() as u, int4range(1, 5) as r; create table b (like a, primary key (id))"
    )
    project.write("steps.py", "def same(record):\n    return dict(record)")
    project.write("migrations/m.yaml", "{source: select * from a, key: id, transform: 'steps:same', target: public.b}")
    assert project.json("migrate", "m")["succeeded"] == 1, project.json("ledger", "failures")
    assert db.execute("table a except table b").fetchall() == []


def test_a_source_in_another_database(define, project, db, bare_dsn):
    define(COPY)
    with psycopg.connect(bare_dsn) as other:
        other.execute("create table old as select 99 as id, 'far' as name")
    project.clients.databases["legacy"] = bare_dsn
    migrate(project.context(), "m", read_migration(project.root, "m").model_copy(update={"connection": "legacy"}))
    assert migrated(db) == [99]


def test_a_dry_run_leaves_no_trace(define, project):
    define("assert record['id'] > 2", COPY)
    before = project.state()
    assert project.json("migrate", "m", "--no-persist")["failures_by_tag"] == {"AssertionError": 2}
    assert project.state() == before


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"key": "code"}, "no column code"),
        ({"source": "select id, id from old"}, "id twice"),
        ({"source": "delete from old"}, "query"),
    ],
)
def test_a_wrong_definition_names_the_cause(define, project, settings, said):
    define(COPY, **settings)
    result = project.cli("migrate", "m")
    assert result.exit_code and said in result.output


def test_failed_records_are_a_finding_until_they_are_mended(define, project):
    def messages():
        return [finding["message"] for finding in project.json("findings")["findings"]]

    define("if record['id'] < 3: raise RecordError('low', '')", "if record['id'] == 9: return {}['x']", COPY)
    project.json("migrate", "m")
    assert messages() == ["3 records failed, and are missing from the target."]
    define(COPY)
    project.json("migrate", "m", "--tag", "KeyError")
    assert messages() == ["2 records failed, and are missing from the target."]
    project.json("migrate", "m")
    assert messages() == []


def test_a_renamed_file_does_not_insert_its_records_again(define, project, db):
    define("return {'old_id': record['id']}")
    project.json("migrate", "m")
    renamed = (project.root / "migrations" / "m.yaml").rename(project.root / "migrations" / "better.yaml")
    assert "`ledger_name: m`" in project.json("migrate", "better", exit_code=2)["error"]
    renamed.write_text(renamed.read_text().replace("{", "{ledger_name: m, ", 1))
    assert project.json("migrate", "better")["attempted"] == 0
    assert migrated(db) == list(range(1, 21))


def test_a_failure_ends_when_its_record_leaves_the_source_and_is_attempted_if_it_returns(define, project, db):
    define(COPY)
    db.execute("update old set id = nullif(id, 1), name = case id when 2 then repeat('x', 30) else name end")
    assert project.json("migrate", "m")["failed"] == 2
    db.execute("update old set id = 1 where id is null; delete from old where id = 2")
    project.json("migrate", "m")
    assert "No failures" in project.cli("ledger", "failures", "migration:m").output
    db.execute("insert into old values (2, 'back')")
    project.json("migrate", "m")
    assert migrated(db) == list(range(1, 21))
