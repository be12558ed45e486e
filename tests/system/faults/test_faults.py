"""Whatever disturbs a night, running it again gives what an undisturbed one does, and no alert is lost."""

import json
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import boto3
import psycopg
import pytest
from moto.server import ThreadedMotoServer
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from dqops.core.schema import SCHEMAS
from dqops.local.ports import free_port

KILLS = 200
UNPRIVILEGED = "nobody" if os.geteuid() == 0 else None


def test_kills_at_random_points_of_every_step(world):
    chance, kills, nights = random.Random(1), 0, 0
    while kills < KILLS:
        with world.copy() as dsn:
            for step in world.steps:
                for _ in range(2):
                    process = world.start(dsn, step)
                    process.join(chance.uniform(0, world.seconds[step]))
                    process.kill()
                    process.join()
                    kills += process.exitcode == -signal.SIGKILL
                assert world.run(dsn, step) == 0, step
            world.assert_undisturbed(dsn)
        nights += 1
    print(f"{kills} kills in {nights} nights")


@pytest.mark.parametrize("share", [0.15, 0.4, 0.65, 0.9])
def test_postgresql_crashes_and_restarts_in_the_middle(world, share):
    with world.copy() as dsn:
        with psycopg.connect(dsn) as db:
            data, programs = db.execute(
                "select current_setting('data_directory'), setting from pg_config where name = 'BINDIR'"
            ).fetchone()
        chain = world.start(dsn, ["run"])
        chain.join(share * sum(seconds for step, seconds in world.seconds.items() if step[0] == "run"))
        restart = [f"{programs}/pg_ctl", "restart", "-D", data, "--mode=immediate", "--log=server.log"]
        subprocess.run(restart, cwd=Path(data).parent, user=UNPRIVILEGED, check=True, capture_output=True)
        chain.join()
        world.night(dsn)
        world.assert_undisturbed(dsn)


@pytest.mark.parametrize("attempt", range(3))
def test_two_nights_at_once(world, attempt):
    with world.copy() as dsn, ThreadPoolExecutor() as pool:
        list(pool.map(world.night, [dsn, dsn]))
        world.night(dsn)
        world.assert_undisturbed(dsn)
        assert "\n".join(world.bot.messages).count("🔴 mart::presupuesto_consolidado") == 1


def test_locked_tables_stop_no_stage(world):
    with world.copy() as dsn:
        with psycopg.connect(dsn) as other:
            other.execute("lock raw.ejecucion_1, dqops_store.poblacion_por_provincia, shop.orders")
            world.night(dsn)
        world.night(dsn)
        assert world.run(dsn, ["check", "shop"]) == 1  # its window has passed, so it is rerun by hand
        world.assert_undisturbed(dsn)


def test_tables_dropped_in_the_middle_of_a_sweep_stop_no_stage(world):
    with world.copy() as dsn, psycopg.connect(dsn, autocommit=True) as other:
        chain = world.start(dsn, ["run"])
        for number in range(560, 32, -1):  # none of them is a source of a mart
            other.execute(f"drop table raw.ejecucion_{number}")
            chain.join(sum(world.seconds.values()) / 1000)
        chain.join()
        assert chain.exitcode == 0
        assert "mart::presupuesto_consolidado" in world.told()


@pytest.mark.parametrize("fault", ["down", "slow"])
def test_telegram_is_down_or_slow(world, fault):
    with world.copy() as dsn:
        world.bot.faults = [fault]
        world.night(dsn)
        assert world.told() == set()
        world.night(dsn)
        world.assert_undisturbed(dsn)


@pytest.mark.parametrize("fault", ["down", "slow"])
def test_s3_is_down_or_slow(world, fault, tmp_path):
    shutil.copytree(world.root, tmp_path / "project")
    with (tmp_path / "project/dqops.yaml").open("a") as settings:
        settings.write("intake: {evidence: 's3://dqops/evidence'}")
    port = free_port()
    patience = {"read_timeout": 1, "retries": {"total_max_attempts": 1}}
    aws = {"conn_type": "aws", "extra": {"endpoint_url": f"http://127.0.0.1:{port}", "config_kwargs": patience}}
    on_s3 = replace(world, root=tmp_path / "project", connections={"AIRFLOW_CONN_DQOPS_AWS": json.dumps(aws)})

    with world.copy() as dsn:
        before = world.outcome(dsn)["live tables"]
        with socket.create_server(("127.0.0.1", port)) if fault == "slow" else nullcontext():  # it never answers
            on_s3.night(dsn)
        assert world.outcome(dsn)["live tables"] == before  # nothing is loaded without its evidence

        moto = ThreadedMotoServer("127.0.0.1", port, verbose=False)
        moto.start()
        try:
            boto3.client("s3", endpoint_url=aws["extra"]["endpoint_url"]).create_bucket(Bucket="dqops")
            on_s3.night(dsn)
        finally:
            moto.stop()
        world.assert_undisturbed(dsn)


@contextmanager
def pgbouncer(dsn):
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "this test needs PgBouncer"
    target, port = conninfo_to_dict(dsn), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\n{target['dbname']} = {dsn_words(target)}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 8\nserver_round_robin = 1\n"
        )
        with subprocess.Popen([program, "-q", f"{folder}/pgbouncer.ini"], user=UNPRIVILEGED) as process:
            time.sleep(1)
            try:
                yield make_conninfo(dsn, port=port)
            finally:
                process.terminate()


def dsn_words(target):
    return " ".join(f"{key}={value}" for key, value in target.items())


def test_behind_pgbouncer_with_decoys_first_on_the_search_path(world):
    with world.copy() as dsn, psycopg.connect(dsn, autocommit=True) as db:
        names = db.execute(
            "select distinct quote_ident(relname) from pg_class"
            " where relkind in ('r', 'v') and relnamespace::regnamespace::text in ('dqops', 'mart', 'shop')"
        ).fetchall()
        db.execute("create schema decoy")
        for (name,) in names:
            db.execute(f"create table decoy.{name} (decoy int); create table if not exists public.{name} (decoy int)")
        db.execute(f"alter database {db.info.dbname} set search_path = decoy, public")
        with pgbouncer(dsn) as pooled:
            world.night(pooled)
            assert db.execute("select count(*) from pg_locks where locktype = 'advisory'").fetchone() == (0,)
            with psycopg.connect(pooled, autocommit=True, prepare_threshold=None) as client:
                left = """
                    select name from pg_settings where source = 'session'
                    union select name from pg_prepared_statements"""
                leaked = {row[0] for _ in range(16) for row in client.execute(left)}
            assert leaked <= {"application_name", "client_encoding"}  # PgBouncer sets these itself
        world.assert_undisturbed(dsn)


def test_under_exactly_the_documented_privileges(world):
    with world.copy() as dsn, psycopg.connect(dsn, autocommit=True) as admin:
        admin.execute(f"""
            create role dqops login password 'pw';
            revoke all on database {admin.info.dbname} from public;
            grant connect, temporary on database {admin.info.dbname} to dqops;
            grant usage on schema shop, legacy, modern to dqops;
            grant select on all tables in schema shop, legacy to dqops;
            grant select, insert on modern.audits to dqops""")
        hand_over = """
            select format('alter schema %%I owner to dqops', nspname) from pg_namespace where nspname = any(%(ours)s)
            union all
            select format('alter table %%s owner to dqops', oid::regclass) from pg_class
            where relkind in ('r', 'v', 'p') and relnamespace::regnamespace::text = any(%(ours)s)
            union all
            select format('alter function %%s owner to dqops', oid::regprocedure) from pg_proc
            where pronamespace::regnamespace::text = any(%(ours)s)"""
        for (statement,) in admin.execute(hand_over, {"ours": list(SCHEMAS)}).fetchall():
            admin.execute(statement)
        world.night(make_conninfo(dsn, user="dqops", password="pw"))
        world.assert_undisturbed(dsn)
