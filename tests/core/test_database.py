import psycopg
import pytest

from dqops.core.database import Warehouse, scalar
from dqops.messages.errors import DqopsError


def test_a_transaction_leaves_no_setting_behind(ctx):
    with ctx.warehouse.write(work_mem="77MB") as tx:
        assert scalar(tx, "show work_mem") == "77MB"
    assert tx.execute("select name from pg_settings where source = 'session'").fetchall() == []


def test_reads_and_dry_runs_cannot_write(project):
    warehouse = project.context(persist=False).warehouse
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction), warehouse.change() as tx:
        tx.execute("create table t ()")
    with pytest.raises(DqopsError):
        warehouse.write()


def test_a_lost_connection_is_not_handed_out_again(ctx, db):
    with pytest.raises(psycopg.OperationalError), ctx.warehouse.read() as tx:
        db.execute("select pg_terminate_backend(%s, 5000)", [tx.info.backend_pid])
        tx.execute("select 1")
    with ctx.warehouse.read() as tx:
        assert scalar(tx, "select 1") == 1


def test_a_bad_dsn_is_not_quoted():
    with pytest.raises(DqopsError) as error:
        Warehouse.from_dsn("postgres:/me:hunter2@host")
    assert "hunter2" not in str(error.value)
