"""The warehouse crashes, or someone else is at work in it."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

WAITING = "select count(*) from pg_stat_activity where %s = any(pg_blocking_pids(pid))"
# For each step, a table that it is about to read.
DROPPED = {
    ("contracts", "dispatch"): "shop.orders",
    ("run", "drift"): "city::permits",
    ("run", "repair"): "transit::fares",
    ("run", "retry"): "transit::trips",
    ("run", "expectations"): "dqops_store.poblacion_por_provincia",
}


@pytest.mark.parametrize("share", [0.15, 0.4, 0.65])
def test_postgresql_crashes_and_restarts_in_the_middle(world, share):
    with world.copy() as dsn:
        with psycopg.connect(dsn) as db:
            data, programs = db.execute(
                "select current_setting('data_directory'), setting from pg_config where name = 'BINDIR'"
            ).fetchone()
        chain = world.start(dsn, ["run"])
        chain.join(share * sum(seconds for step, seconds in world.seconds.items() if step[0] == "run"))
        restart = [f"{programs}/pg_ctl", "restart", "-D", data, "--mode=immediate", "--log=server.log"]
        subprocess.run(restart, cwd=Path(data).parent, user=Path(data).owner(), check=True, capture_output=True)
        chain.join()
        world.night(dsn)
        world.assert_undisturbed(dsn)


def test_two_nights_at_once(world):
    one, other, third = world, world.another_run(), world.another_run()
    with world.copy() as dsn:
        for each in (one, other, third):
            each.night(dsn)
        in_turn, alerted = world.outcome(dsn), world.told()
    for _ in range(2):
        with world.copy() as dsn, ThreadPoolExecutor() as pool:
            list(pool.map(lambda each: each.night(dsn), [one, other]))
            third.night(dsn)
            assert (world.outcome(dsn), world.told()) == (in_turn, alerted)
            assert "\n".join(world.bot.messages).count("🔴 mart::presupuesto_consolidado") == 1


def test_locked_tables_stop_no_stage(world):
    with world.copy() as dsn:
        with psycopg.connect(dsn) as other:
            other.execute("lock raw.ejecucion_1, dqops_store.poblacion_por_provincia, shop.orders")
            world.night(dsn)
        world.night(dsn)
        world.assert_undisturbed(dsn)


def drop(db, name):
    """A table by its name, or a resource's latest."""
    latest = """
        select format('%%I.%%I', schema_name, table_name) from dqops.raw_table_versions
        where resource_identity = %s order by version desc"""
    db.execute(f"drop table {db.execute(latest, [name]).fetchone()[0] if '::' in name else name} cascade")


def drop_under(world, dsn, step):
    """The step still finds the table in the catalog, and then waits for it while it goes."""
    with psycopg.connect(dsn) as other, psycopg.connect(dsn, autocommit=True) as observer:
        drop(other, DROPPED[step])
        process = world.start(dsn, step)
        while observer.execute(WAITING, [other.info.backend_pid]).fetchone() == (0,):
            process.join(0.01)
            assert process.exitcode is None, f"{step} never came to the table"
    process.join()
    return process.exitcode


def test_a_table_dropped_under_a_step_is_as_one_dropped_before_it(world):
    with world.copy() as dsn, psycopg.connect(dsn, autocommit=True) as other:
        for step in world.steps:
            if step in DROPPED:
                drop(other, DROPPED[step])
            assert world.run(dsn, step) == 0, step
        world.night(dsn)
        dropped_before, alerted = world.outcome(dsn), world.told()
    with world.copy() as dsn:
        for step in world.steps:
            assert (drop_under(world, dsn, step) if step in DROPPED else world.run(dsn, step)) == 0, step
        world.night(dsn)
        assert world.outcome(dsn) == dropped_before
        assert world.told() >= alerted


def test_tables_that_vanish_from_the_catalog_all_night_stop_no_stage(world):
    with world.copy() as dsn, psycopg.connect(dsn, autocommit=True) as other:
        chain = world.start(dsn, ["run"])
        for number in range(560, 32, -1):  # none of them is a source of a mart
            other.execute(f"drop table raw.ejecucion_{number}")
            chain.join(sum(world.seconds[step] for step in world.steps) / 1000)
        chain.join()
        assert chain.exitcode == 0
        assert "mart::presupuesto_consolidado" in world.told()
