from decimal import Decimal

from dqops.core.database import scalar, set_local
from dqops.quality.profile.measure import ColumnMeasures, Measures, measure, measure_table
from dqops.sql.names import Relation


def test_a_temporary_table_is_measured_exactly_in_one_scan(ctx):
    with ctx.warehouse.scratch() as tx:
        tx.execute("""
            create domain price as numeric(8, 2);
            create temporary table "staged %" ("n %s" bigint, price price, ratio real, label text, list int[]);
            insert into "staged %" values
                (9223372036854775807, 1.10, 0.1, 'a', '{1}'), (1, 2.25, 'NaN', null, null),
                (null, null, 0.2, null, null), (null, 'NaN', '-infinity', null, null)
        """)
        measures = measure_table(tx, Relation("pg_temp", "staged %"))
        assert scalar(tx, "select seq_scan from pg_stat_xact_user_tables where relname = 'staged %'") == 1
    assert measures.rows == 4
    assert measures.null_shares == {"n %s": 0.5, "price": 0.25, "ratio": 0, "label": 0.75, "list": 0.75}
    assert [column.sum for column in measures.columns.values()] == [2**63, Decimal("3.35"), Decimal("0.3"), None, None]


def test_tables_without_rows_or_columns(ctx, db):
    db.execute("create table empty (n int); create table shapeless as select")
    with ctx.warehouse.read() as tx:
        assert measure_table(tx, Relation("public", "empty")) == Measures(0, {"n": ColumnMeasures(0)})
        assert measure_table(tx, Relation("public", "shapeless")) == Measures(1, {})


def test_extremes_are_finite(ctx):
    rows = "(values (0, 'NaN'::float8, 'ab', date '1970-01-02'), (5, 'infinity', 'ñandú', 'infinity')) t (n, f, s, d)"
    with ctx.warehouse.read() as tx:
        columns = measure(tx, rows, {"n": "int4", "f": "float8", "s": "text", "d": "date"}, extremes=True).columns
    assert [(column.low, column.high) for column in columns.values()] == [(0, 5), (None, None), (2, 7), (86400, 86400)]


def test_a_very_wide_table_can_be_measured_by_parallel_workers(ctx, db):
    db.execute(f"create table wide as select {', '.join(f'{n} as c{n}' for n in range(1000))}")
    with ctx.warehouse.read() as tx:
        set_local(tx, parallel_setup_cost="0", parallel_tuple_cost="0", min_parallel_table_scan_size="0")
        columns = measure_table(tx, Relation("public", "wide")).columns
    assert [column.sum for column in columns.values()] == list(range(1000))
