from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from dqops.marts.build import build_marts, publish_held
from dqops.quality.monitors.derived import Observation, check_volume
from dqops.settings.contracts import Volume

MONDAY = datetime(2026, 3, 2, 6, tzinfo=UTC)


def verdict(*counts, step=timedelta(days=1)):
    """What is said of the last count, given the ones before it."""
    *earlier, (at, rows) = [(MONDAY + index * step, rows) for index, rows in enumerate(counts)]
    return next((finding.key for finding in check_volume(Observation("mart::m", at, rows), earlier, Volume())), "usual")


MONTH = [1000, 1000, 1000, 1000, 1000, 1000, 100] * 4


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([1000, 1000, 1], "usual"),
        ([1000, 1000, 0], "collapse"),
        ([1000, 1000, 1000, 0], "collapse"),
        ([100, 98, 103, 101, 99, 100, 102, 10_000], "explosion"),
        ([100, 98, 103, 101, 99, 100, 102, 10_000, 10_000], "explosion"),
        ([1000] * 14 + [1001], "usual"),
        ([1000] * 14 + [1001, 0], "collapse"),
        ([1000, 1000, 0, 1000, 400], "collapse"),
        ([*MONTH, *[1000] * 6, 100], "usual"),
        ([*MONTH, *[1000] * 6, 10], "collapse"),
        ([*MONTH, 1000, 100], "collapse"),
        ([*MONTH, 1000], "usual"),
        ([1000] * 28 + [5000] * 5, "usual"),
        ([2, 2, 2, 9], "usual"),
        ([2, 2, 2, 0], "collapse"),
        ([0, 0, 0, 500], "usual"),
    ],
)
def test_volume(counts, expected):
    assert verdict(*counts) == expected


def test_hourly_builds_are_compared_with_the_same_hour():
    filling = [100 + 100 * ((6 + hour) % 24) for hour in range(24 * 28 + 19)]
    assert verdict(*filling, step=timedelta(hours=1)) == "usual"
    assert verdict(*filling[:-1], 20, step=timedelta(hours=1)) == "collapse"


@pytest.fixture
def swept(project, db):
    """Run the stage, and give the open findings."""

    def swept():
        project.json("run", "expectations")
        query = "select detector, finding_key from dqops.open_findings where mode = 'expectations'"
        return {tuple(row) for row in db.execute(query)}

    return swept


@pytest.fixture
def build(ctx, project, db):
    """Build the mart and, if it is held, publish it as a person would."""

    def build(rows=100, select="i as id, 'x' || i as name", expectations="{}"):
        db.execute(
            f"drop table if exists source; create table source as select {select} from generate_series(1, {rows}) i"
        )
        project.write("marts/sales.yaml", f"id: sales\nsql: select * from public.source\nexpectations: {expectations}")
        [built] = build_marts(ctx)
        if built.hold:
            publish_held(ctx, "ana", built.hold)

    return build


def test_declared_expectations_open_and_resolve(project, build, swept):
    declared = "{min_rows: 50, not_null: [name, id], business_key: [id]}"
    build(20, "i / 2 as id, nullif('x' || i, 'x3') as name", declared)
    assert swept() == {("min_rows", ""), ("not_null", "name"), ("business_key", "")}
    assert "It holds 20 rows, and its file expects at least 50." in str(project.json("findings"))
    build(50, expectations=declared)
    assert swept() == set()


def test_an_edited_file_counts_without_a_rebuild_and_a_wrong_name_is_reported(project, build, swept):
    build()
    project.write("marts/sales.yaml", "id: sales\nsql: select 1\nexpectations: {not_null: [nmae]}")
    assert swept() == {("not_null", "nmae")}


def test_a_build_is_judged_against_earlier_builds_however_often_it_is_looked_at(build, swept):
    for _ in range(3):
        build()
        assert swept() == set()
    build(30, "i as id, case when i < 5 then 'x' end as name")
    for _ in range(5):
        assert swept() == {("volume", "collapse"), ("null_share", "name")}


def test_a_mart_of_doubled_rows(project, build, swept):
    build(40, "i % 20 as id, '{}'::json as name")
    assert swept() == {("duplicate_rows", "")}
    project.write("dqops.yaml", "checks: {duplicate_rows: false}")
    assert swept() == set()


@pytest.fixture
def watched(project, db, swept):
    project.write("dqops.yaml", "watch: [dbt]")
    db.execute("""create schema dbt; create table dbt."Orders" as select generate_series(1, 100) as id""")
    db.execute("create materialized view dbt.unready as select 1 with no data")
    for _ in range(3):
        assert swept() == set()
    db.execute('delete from dbt."Orders" where id > 10')


def test_a_watched_relation_has_a_history_with_no_rule_written(db, watched, swept):
    for _ in range(6):
        assert swept() == {("volume", "collapse")}
    db.execute('drop table dbt."Orders"')
    assert swept() == set()


def test_a_locked_relation_keeps_its_finding(dsn, watched, swept, monkeypatch):
    monkeypatch.setattr("dqops.core.giving_way.RETRY_SECONDS", 0)
    swept()
    with psycopg.connect(dsn) as holder:
        holder.execute('insert into dbt."Orders" select generate_series(11, 100); commit; begin; lock dbt."Orders"')
        assert swept() == {("volume", "collapse")}
    assert swept() == set()


def test_a_dry_run_leaves_no_trace(project, watched):
    before = project.state()
    summary = project.json("run", "expectations", "--no-persist")["stages"]["expectations"]
    assert (summary["findings"], summary["not_evaluated"]) == (1, 1)
    assert project.state() == before


def test_a_watched_relation_may_have_dots_in_its_names(project, db):
    project.write("dqops.yaml", "watch: [a.b]")
    db.execute('create schema "a.b"; create table "a.b"."c.d" as select generate_series(1, 7) as n')
    project.json("run", "expectations")
    counted = db.execute("select resource_id, row_count from dqops.metrics where bucket is null").fetchall()
    assert counted == [("watch::a.b.c.d", 7)]
