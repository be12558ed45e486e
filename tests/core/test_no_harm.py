"""dqops beside other tools: the server's settings and limits, their locks, and being stopped."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from types import SimpleNamespace

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from dqops.core import pool
from dqops.core.database import Warehouse, scalar
from dqops.core.giving_way import give_way
from dqops.core.stopping import Stopped
from dqops.messages.errors import DqopsError

ODD_SETTINGS = {
    "datestyle": "SQL, DMY",
    "intervalstyle": "iso_8601",
    "extra_float_digits": "-10",
    "bytea_output": "escape",
    "timezone": "America/Bogota",
    "default_transaction_isolation": "serializable",
    "default_transaction_read_only": "on",
    "idle_in_transaction_session_timeout": "100ms",
    "idle_session_timeout": "200ms",
    "quote_all_identifiers": "on",
}
SLEEPING = "select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def contract(project, db):
    db.execute("create table orders as select 1 as n; create table customers as table orders")

    def write(query):
        head = "apiVersion: v3.1.0\nkind: DataContract\nid: shop\nversion: 1.0.0\nstatus: active\n"
        rule = f'{{type: sql, query: "{query}", mustBe: 1}}'
        return project.write("contracts/shop.odcs.yaml", f"{head}schema: [{{name: orders, quality: [{rule}]}}]")

    return write


@pytest.fixture
def slow_contract(db, contract):
    db.execute("create view slow as select n from orders, pg_sleep(60)")
    return contract("select count(*) from public.slow")


@pytest.fixture
def odd_server(db):
    for name, value in ODD_SETTINGS.items():
        db.execute(f"alter database {db.info.dbname} set {name} = '{value}'")


def test_the_servers_settings_change_no_value(odd_server, ctx):
    values = "interval '1 day', (1 / 3::float8)::text, 'a'::bytea::text as b, '2026-03-02 01:00Z'::timestamptz::date"
    for _ in range(2):
        with ctx.warehouse.write() as tx:
            time.sleep(0.15)
            tx.execute("create table if not exists t ()")
            assert tx.execute(f"select {values}").fetchone() == (timedelta(1), str(1 / 3), r"\x61", date(2026, 3, 2))
            assert scalar(tx, "show transaction_isolation") == "read committed"
        time.sleep(0.3)  # the server closes the idle connection


@pytest.mark.parametrize("zone", ["UTC", "America/Lima", "Asia/Tokyo"])
def test_a_files_night_hour_stays_on_its_day_through_the_chain(odd_server, project, db, mart, zone):
    project.write("dqops.yaml", f"schedule: {{timezone: {zone}}}")
    file = project.write("trips.csv", "at,n\n2026-03-02 01:00:00,1\n2026-03-02 23:00:00,2\n")
    source = f"{{id: 'city::trips', location: '{file}', cadence: daily, types: {{at: timestamp}}}}"
    project.write("sources/city.yaml", f"resources: [{source}]")
    mart("days", "select distinct at::date as day from {{ live_table('city::trips') }}")
    project.json("run")
    project.json("build")
    assert db.execute("table mart.days").fetchall() == [(date(2026, 3, 2),)]


@pytest.fixture
def limited(db, dsn, role):
    def warehouse(limit):
        db.execute(f"alter role {role} login password 'test' connection limit {limit}")
        return make_conninfo(dsn, user=role, password="test")

    return warehouse


def test_threads_share_the_one_connection_that_a_login_has(limited):
    warehouse = Warehouse.from_dsn(limited(1))

    def read(_):
        with warehouse.read() as tx:
            return scalar(tx, "select pg_backend_pid() from pg_sleep(0.05)")

    read(0)
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(read, range(8)))) == 1
    warehouse.close()


def test_the_wait_for_a_connection_is_bounded(limited, monkeypatch):
    monkeypatch.setattr(pool, "WAIT_SECONDS", 0)
    warehouse = Warehouse.from_dsn(limited(1))
    with warehouse.read(), pytest.raises(DqopsError, match="No connection came free"), warehouse.write():
        pass
    warehouse.close()


def test_a_read_shares_its_threads_transaction_and_leaves_it_as_it_was(limited):
    warehouse = Warehouse.from_dsn(limited(1))
    with warehouse.write(lock_timeout="1h") as tx:
        with pytest.raises(psycopg.errors.ReadOnlySqlTransaction), warehouse.read() as inner:
            inner.execute("create temporary table t ()")
        tx.execute("create temporary table t ()")
        assert scalar(tx, "show lock_timeout") == "1h"
    warehouse.close()


def test_the_doctor_asks_for_a_second_connection(project, role, limited):
    project.dsn = limited(1)
    assert f"alter role {role} connection limit" in project.cli("doctor").output


def test_the_chain_a_contract_and_a_build_run_on_two_connections(project, db, role, limited, contract, mart, build):
    contract("select count(*) from orders")
    project.write("dqops.yaml", "watch: [public]")
    db.execute(
        f"grant pg_read_all_data, pg_write_all_data to {role}; grant create on schema mart, dqops_store to {role}"
    )
    db.execute("".join(f"create view v{n} as select n from orders, pg_sleep(0.05);" for n in range(6)))
    project.dsn = limited(2)
    assert project.json("run")["stages"]["expectations"]["evaluated"] == 8
    assert project.cli("check", "shop").exit_code == 0
    mart("sales", "select n from public.orders", expectations={"not_null": ["n"], "business_key": ["n"]})
    assert build()["sales"]["status"] == "built"


@pytest.mark.parametrize("deadlock_timeout", ["1s", "100ms"])
def test_a_check_lets_a_loader_finish_and_then_runs(project, db, contract, deadlock_timeout):
    db.execute(f"alter database {db.info.dbname} set deadlock_timeout = '{deadlock_timeout}'")
    db.execute("create view both_tables as select n from orders join customers using (n)")
    contract("select count(*) from public.both_tables")
    tried = "select count(*) from pg_stat_activity where application_name = 'dqops' and datname = current_database()"
    with ThreadPoolExecutor(1) as thread:
        with psycopg.connect(project.dsn) as loader:
            loader.execute("truncate customers")
            check = thread.submit(project.cli, "check", "shop")
            wait_until(lambda: scalar(db, tried))
            time.sleep(1.3)
            loader.execute("truncate orders; insert into orders values (2); insert into customers values (2)")
        assert check.result().exit_code == 0


def test_a_loader_that_began_to_wait_first_is_no_victim_either(ctx, db, dsn, contract):
    waiting = "select count(*) from pg_stat_activity where wait_event_type = 'Lock' and datname = current_database()"
    loads = []

    def load():
        loader.execute("truncate orders")
        loader.commit()

    def read_both():
        tx.execute("table orders")
        if not loads:
            loads.append(thread.submit(load))
            wait_until(lambda: scalar(db, waiting))
            time.sleep(0.7)  # the loader is about to look for a deadlock
        return tx.execute("table customers").fetchall()

    with psycopg.connect(dsn) as loader, ThreadPoolExecutor(1) as thread, ctx.warehouse.write() as tx:
        loader.execute("truncate customers")
        assert give_way(tx, read_both) == []
        assert scalar(tx, "show lock_timeout") == "5s"
    loads[0].result()


def test_no_read_waits_as_long_as_the_deadlock_timeout(db, ctx):
    db.execute(f"alter database {db.info.dbname} set deadlock_timeout = '100ms'")
    for asked, given in {"1h": "50ms", "0": "50ms", "10ms": "10ms"}.items():
        with ctx.warehouse.read(lock_timeout=asked) as tx:
            assert scalar(tx, "show lock_timeout") == given


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_stopped_command_leaves_no_query_and_no_result(project, db, slow_contract, number, code):
    arguments = ["-m", "dqops", "--project", project.root, "--dsn", project.dsn, "check", "shop"]
    with subprocess.Popen(
        [sys.executable, *arguments], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as command:
        wait_until(lambda: scalar(db, SLEEPING))
        command.send_signal(number)
        assert command.wait(10) == code
    db.execute("set lock_timeout = '5s'; alter table orders rename to orders_backup")
    assert scalar(db, "select count(*) from dqops.ingestion_findings") == 0


@pytest.fixture
def task(project, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DQOPS_WAREHOUSE", project.dsn)
    from airflow.sdk import DAG

    from dqops.operators import ContractOperator

    operator = ContractOperator(task_id="check", dag=DAG("shop"), project=str(project.root), contract="shop")
    context = {"params": {}, "run_id": "test", "dag_run": SimpleNamespace(conf={})}
    return operator, lambda: operator.execute(context)


def test_a_killed_task_leaves_no_query(db, slow_contract, task):
    operator, execute = task
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(execute)
        wait_until(lambda: scalar(db, SLEEPING))
        operator.on_kill()
        assert isinstance(running.exception(10), Stopped)
    wait_until(lambda: not scalar(db, SLEEPING), 5)


def test_a_task_that_times_out_does_not_wait_for_its_threads(db, slow_contract, task):
    from airflow.sdk.exceptions import AirflowTaskTimeout
    from airflow.sdk.execution_time.timeout import timeout

    def run_out_of_time():
        wait_until(lambda: scalar(db, SLEEPING))
        signal.setitimer(signal.ITIMER_REAL, 0.01)

    started = time.monotonic()
    with ThreadPoolExecutor(1) as thread, pytest.raises(AirflowTaskTimeout), timeout(100):
        thread.submit(run_out_of_time)
        task[1]()
    assert time.monotonic() - started < 40
    wait_until(lambda: not scalar(db, SLEEPING), 5)
