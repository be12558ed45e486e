"""`kill -9` at random moments of everything that writes. DQOPS_TEST_KILLS says how many times in all."""

import os
import random
import signal

import psycopg
import pytest

KILLS = int(os.environ.get("DQOPS_TEST_KILLS", 200))
REFUSED = 2
DAYS_WORK = {
    "decisions": "select action, subject from dqops.decisions where action ~ 'repair'",
    "audit": "select resource_id, operation from dqops.parse_repair_audit where actor is not null",
    "jobs": "select submission_id, name, state, errors, warnings from dqops.submission_jobs",
    "suggestions": "select topic, status, failing_rows from dqops.suggestions",
    "versions": "select resource_identity, version, status, storage is null from dqops.raw_table_versions",
    "old runs": "select stage from dqops.stage_runs where finished_at < '2002-01-01'",
}


def kill_twice(world, dsn, step, chance):
    """How many of the tries were still running when their moment came."""
    kills = 0
    for _ in range(2):
        process = world.start(dsn, step)
        process.join(chance.uniform(0, world.seconds[step]))
        process.kill()
        process.join()
        kills += process.exitcode == -signal.SIGKILL
    return kills


def test_in_every_step_of_a_night(world):
    chance, kills, nights = random.Random(1), 0, 0
    while kills < KILLS * 0.7:
        with world.copy() as dsn:
            for step in world.steps:
                kills += kill_twice(world, dsn, step, chance)
                assert world.run(dsn, step) == 0, step
            world.assert_undisturbed(dsn)
        nights += 1
    print(f"{kills} kills in {nights} nights")


@pytest.fixture
def morning(world, tmp_path):
    """A database after a night, with things that have grown old; and the steps that people take in it by day."""
    with world.copy() as dsn:
        world.night(dsn)
        for version in range(4):
            (tmp_path / "stock.csv").write_text(f"item,count\nnails,{version}\n")
            assert world.run(dsn, ["ingest", tmp_path / "stock.csv", "--as", "depot::stock"]) == 0
        with psycopg.connect(dsn) as db:
            db.execute("update dqops.submissions set updated_at = '2001-01-01'")
            db.execute("update dqops.schema_snapshots set taken_at = '2001-01-01'")
            db.execute(
                "insert into dqops.stage_runs (stage, run_id, started_at, finished_at, summary)"
                " select stage, run_id, started_at, finished_at, summary from dqops.stage_runs"
            )
            db.execute("update dqops.stage_runs set finished_at = '2001-01-01'")
            repairs = dict(db.execute("select resource_id, id from dqops.repairs").fetchall())
            [(submission,)] = db.execute("select max(id) from dqops.submissions")
        corrected = world.root / "submissions" / "budget" / "lines_corrected.csv"
        steps = [
            ("repair", "approve", repairs["transit::fares"]),
            ("repair", "revert", repairs["transit::trips"]),
            ("build", "passengers_by_line", "presupuesto_nacional_ejecutado", "mediaciones_prejudiciales"),
            ("submit", "--correct", submission, f"lines={corrected}"),
            ("suggest", "depot.shipments"),
            ("maintain",),
        ]
        yield dsn.rpartition("/")[2], steps


def test_in_every_step_of_a_day(world, morning, tmp_path):
    template, steps = morning
    world = world.with_settings(tmp_path / "project", "keep_raw_versions: 1")

    def outcome(dsn):
        with psycopg.connect(dsn) as db:
            return world.outcome(dsn) | {name: sorted(db.execute(query)) for name, query in DAYS_WORK.items()}

    with world.copy(template) as dsn:
        before = outcome(dsn)
        world.time(dsn, steps)
        undisturbed = outcome(dsn)
    assert all(undisturbed[name] != before[name] for name in DAYS_WORK)

    chance, kills, days = random.Random(2), 0, 0
    while kills < KILLS * 0.3:
        with world.copy(template) as dsn:
            for step in steps:
                kills += kill_twice(world, dsn, step, chance)
                # A decision that a killed try had committed cannot be made again.
                assert world.run(dsn, step) in ((0, REFUSED) if step[0] == "repair" else (0,)), step
            assert outcome(dsn) == undisturbed
        days += 1
    print(f"{kills} kills in {days} days")
