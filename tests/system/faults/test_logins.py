"""A night through a pooler, and under the least privileges."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from dqops.core.schema import SCHEMAS
from dqops.integrations.local.ports import free_port

UNPRIVILEGED = "nobody" if os.geteuid() == 0 else None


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
            grant usage on schema shop, checkout, legacy, modern to dqops;
            grant select on all tables in schema shop, checkout, legacy to dqops;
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
