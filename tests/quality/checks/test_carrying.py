"""A later look gives what a first look gives, whatever happened in between, and reads less where it can."""

import random
from decimal import Decimal
from uuid import uuid4

import psycopg
import pytest

from dqops.quality.checks.carrying import executor as carrying
from dqops.quality.checks.carrying.executor import CarryingExecutor
from dqops.quality.checks.carrying.memory import Memory
from dqops.quality.checks.model import Check, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.checks.rules import (
    Age,
    Duplicates,
    Expect,
    Expired,
    FailingRows,
    Invalid,
    Missing,
    NoRows,
    Orphans,
    OutOfRange,
    RowCount,
    Scalar,
)
from dqops.sql import delta
from dqops.sql.names import Relation

T, PARENT = Relation("public", "t"), Relation("public", "parent")


@pytest.fixture
def look(ctx):
    """Run rules with the last look, hold the results to a plain run's, and give the share that each one read."""

    def look(*rules, samples=3, whole=False, read=ctx.warehouse.read, warehouse=ctx.warehouse, **suite):
        checks = tuple(rule if isinstance(rule, Check) else Check("c", "test", rule) for rule in rules)
        suites = [Suite(T, checks, **suite)]
        [ours] = CarryingExecutor(read, samples, memory=Memory(warehouse, whole=whole), min_pages=0).run(suites)
        [plain] = PostgresExecutor(read, samples=10_000).run(suites)
        for result, expected in zip(ours, plain, strict=True):
            assert (result.status, result.failed_rows) == (expected.status, expected.failed_rows), result.check
            is_age = isinstance(result.check.rule, Age) and expected.value is not None
            assert result.value == (pytest.approx(expected.value, abs=Decimal("0.01")) if is_age else expected.value)
            assert len(result.samples) == min(samples, len(expected.samples)), result.check
            left = list(expected.samples)
            for sample in result.samples:
                left.remove(sample)
        return [result.share_read for result in ours]

    return look


@pytest.fixture
def table(db):
    db.execute("create table t as select i as id, nullif(i % 10, 0) as n from generate_series(1, 99) as i")


class History:
    """Random things that happen to a table and its parent, some in transactions that stay open across looks."""

    COLUMNS = "id int, part int, code text, n int, ref int, at timestamptz"

    def __init__(self, db, other, rng, kind):
        self.db, self.other, self.rng, self.kind = db, other, rng, kind
        self.parts, self.next_part, self.next_id, self.dirt = [], 0, 0, rng.choice([0.01, 0.05, 0.3])
        db.execute(f"create table t ({self.COLUMNS}) {'partition by list (part)' if kind == 'partitions' else ''}")
        db.execute("create table parent as select generate_series(1, 10) as id")
        self.spare = [self.make_part() for _ in range(8)]  # their rows are older than every look
        self.attach()
        self.attach()
        self.insert(db, 60)

    def values(self, rows, part=None):
        def pick(usual, *odd):
            return self.rng.choice(odd) if self.rng.random() < self.dirt else usual

        def row():
            self.next_id += 1
            key = pick(self.next_id, self.rng.randint(1, self.next_id), "null")
            code = pick(f"'c{self.next_id}'", "'c1'", "'x'", "null")
            at = pick(f"'2020-01-01'::timestamptz + interval '{self.rng.randrange(900)} days'", "'2999-01-01'", "null")
            where = self.rng.choice(self.parts or [0]) if part is None else part
            return f"({key}, {where}, {code}, {pick(1, -1, 'null')}, {pick(self.rng.randint(1, 10), 11, 12)}, {at})"

        return ", ".join(row() for _ in range(rows))

    def make_part(self):
        self.next_part += 1
        self.db.execute(f"create table p{self.next_part} ({self.COLUMNS})")
        self.db.execute(f"insert into p{self.next_part} values {self.values(6, self.next_part)}")
        return self.next_part

    def insert(self, connection, rows=3):
        connection.execute(f"insert into t values {self.values(rows)}")

    def write(self, connection):
        some = f"id % 23 = {self.rng.randrange(23)}"
        statements = [
            f"insert into t values {self.values(3)}",
            f"insert into t values {self.values(1)}",
            f"insert into t values {self.values(2)}; delete from t where {some}",
            f"update t set n = {self.rng.choice(['1', '-1', 'null'])} where {some}",
            f"update t set id = id + 1, ref = ref + 1 where {some}",
            "delete from t where id = (select min(id) from t where n is distinct from 1 or ref > 10)",
            f"insert into parent values ({self.rng.randint(8, 12)})",
            f"delete from parent where id = {self.rng.randint(8, 12)}",
            f"update parent set id = {self.rng.randint(8, 12)} where id = {self.rng.randint(8, 12)}",
        ]
        connection.execute(self.rng.choice(statements))

    def attach(self):
        if self.kind != "plain" and self.spare:
            self.parts.append(part := self.spare.pop(self.rng.randrange(len(self.spare))))
            attach = f"t attach partition p{part} for values in ({part})"
            self.db.execute(f"alter table {attach if self.kind == 'partitions' else f'p{part} inherit t'}")

    def detach(self):
        if len(self.parts) > 1:
            self.spare.append(part := self.parts.pop(0))
            detach = f"t detach partition p{part}" if self.kind == "partitions" else f"p{part} no inherit t"
            self.db.execute(f"alter table {detach}")

    def maintain(self):
        one = f"p{self.rng.choice(self.parts)}" if self.parts else "t"
        statements = [f"vacuum full {one}", "vacuum (freeze, analyze) t", f"truncate {one}", "vacuum full parent"]
        self.db.execute(self.rng.choice([*statements, "alter table t alter n type int using -n"]))

    def step(self):
        is_open = self.other.info.transaction_status != psycopg.pq.TransactionStatus.IDLE
        dice = self.rng.random()
        if is_open and dice < 0.5:
            self.other.execute(self.rng.choice(["commit", "commit", "commit", "rollback"]))
        elif is_open:
            self.insert(self.db)
        elif dice < 0.25:
            self.other.execute("begin; select pg_current_xact_id()")
            for ending in self.rng.choices(["release s", "release s", "rollback to s"], k=2):
                self.other.execute("savepoint s")
                self.write(self.other)
                self.other.execute(ending)
            self.insert(self.db, 1)
        elif dice < 0.7:
            self.write(self.db)
        else:
            self.rng.choice([self.attach, self.attach, self.detach, self.maintain])()


RULES = (
    Missing("n"),
    OutOfRange("n", minimum="0"),
    Check("share", "test", Invalid("code", pattern="^c[0-9]+$"), percent=True),
    Expect("ref <> 12 or n > 0"),
    Duplicates(("id",)),
    Duplicates(("code",)),
    Duplicates(("code", "n")),
    Orphans(("ref",), PARENT, ("id",)),
    Orphans(("ref",), T, ("id",)),
    Age("at", unit_seconds=86400),
    Scalar("select count(*) from (select ref from t group by ref having count(*) > 7) as busy"),
    FailingRows("select id from t where ref > 12"),
    RowCount(),
    NoRows(),
)


@pytest.mark.parametrize("seed", range(6))
def test_a_later_look_equals_a_first_look(db, dsn, look, seed, caplog, monkeypatch):
    monkeypatch.setattr(delta, "MAX_LISTED", 2 if seed % 2 else 1000)
    caplog.set_level("INFO", carrying.__name__)
    rng, shares = random.Random(seed), []
    with psycopg.connect(dsn, autocommit=True) as other:
        history = History(db, other, rng, ["plain", "partitions", "children"][seed % 3])
        row_filter = "part <> 2 and ref <> 3" if seed % 4 == 3 else None
        for _ in range(14):
            shares += look(*RULES, samples=rng.choice([0, 2, 2, 2, 5]), row_filter=row_filter)
            for _ in range(rng.choice([0, 1, 1, 1, 2])):
                history.step()
    assert sum(share is not None and share < 1 for share in shares) > len(shares) / 5
    assert not caplog.messages  # no look gave up


def test_only_new_rows_are_read(db, table, look):
    rules = Missing("n"), Duplicates(("id",)), Duplicates(("n",))
    assert look(*rules) == [1, 1, 1]
    assert look(*rules) == [0, 0, 0]
    db.execute("insert into t values (1, null)")
    assert look(*rules) == [0.01, 0.01, 0.01]
    assert look(*rules, whole=True) == [1, 1, 1]
    assert look(*rules) == [0, 0, 0]


def test_a_clean_check_is_carried_over_updates(db, table, look):
    look(Missing("id"), Missing("n"))
    db.execute("update t set n = 1 where id = 10")
    assert look(Missing("id"), Missing("n")) == [1 / 99, 1]


def test_an_update_in_a_savepoint_that_commits_late_is_seen(db, dsn, table, look):
    with psycopg.connect(dsn) as late:
        late.execute("savepoint s; update t set id = null where id = 1; release s")
        db.execute("insert into t values (100, 1)")
        look(Missing("id"))
        assert look(Missing("id")) == [0]  # the open transaction costs nothing
    assert look(Missing("id")) == [0.01]


def test_only_the_partition_that_changed_is_read(db, look):
    db.execute("create table t (part int, n int) partition by list (part)")
    for part in range(4):
        db.execute(f"create table p{part} partition of t for values in ({part})")
        db.execute(f"insert into t values ({part}, null), ({part}, 1)")
    look(Missing("n"), samples=8)
    db.execute("update p2 set n = 2 where n is null")
    assert look(Missing("n"), samples=8) == [0.25]


@pytest.mark.parametrize(
    ("rule", "change"),
    [
        (Missing("n"), "alter table t drop n, add n int default 1"),
        (Missing("id"), "alter table t rename id to x; alter table t rename n to id; alter table t rename x to n"),
        (Invalid("mood", ("ok",)), "alter type mood rename value 'ok' to 'fine'"),
        (Invalid("moods", ("{ok}",)), "alter type mood rename value 'ok' to 'fine'"),
        (Expect("word < 'B'"), 'alter table t alter word type text collate "C"'),
        (Missing("id"), "create table u as table t; update u set id = n; drop table t; alter table u rename to t"),
        (Expect("f(id)"), "create or replace function f(int) returns bool immutable return false"),
        (Expect("t.g"), "create or replace function g(t) returns bool immutable return false"),
        (Expect("nvl(id, 1) > 0"), "create or replace function nvl(int, int) returns int immutable return 0"),
        (Expect("lower(word::varchar) = 'a'"), "create function lower(varchar) returns text return 'b'"),
        (Expect("id in (select id from parent)"), "delete from parent"),
        (Scalar("select count(*) from t join parent using (id)"), "delete from parent"),
    ],
)
def test_what_changes_values_without_writing_rows_is_read_whole(db, table, look, rule, change):
    db.execute("""
        create type mood as enum ('ok');
        alter table t add mood mood default 'ok', add moods mood[] default '{ok}', add word text default 'a';
        create table parent as select id from t;
        create function f(int) returns bool immutable return true;
        create function nvl(int, int) returns int immutable return 1""")
    if "g(t)" in change:
        db.execute("create function g(t) returns bool immutable return true")
    look(rule)
    db.execute(change)
    assert look(rule) == [1]


@pytest.mark.parametrize(
    "rule",
    [
        Expired("at", "1 day"),
        Expect("at < now()"),
        Expect("at < current_date"),
        Expect("at < 'tomorrow'"),
        Expect("word::date > '2020-01-01'"),
        Expect("random() < 2"),
        Expect("xmax::text = '0'"),
        Expect("t is not null"),
    ],
)
def test_what_may_depend_on_more_than_the_row_is_never_carried(db, look, rule):
    db.execute("create table t as select now() as at, 'today' as word")
    assert look(rule, Missing("at")) == [1, 1]
    assert look(rule, Missing("at")) == [1, 0]
    if isinstance(rule, Expect):
        assert look(Missing("at"), row_filter=rule.expression) == look(Missing("at"), row_filter=rule.expression) == [1]


def test_a_view_is_read_whole(db, look):
    db.execute("create view t as select 1 as n")
    assert look(Missing("n")) == look(Missing("n")) == [1]


def test_another_time_zone_is_read_whole(db, ctx, look):
    db.execute("create table t as select timestamptz '2020-01-01 23:00Z' as at")
    rule = Expect("at::date = '2020-01-01'")
    assert look(rule) + look(rule) == [1, 0]
    ctx.warehouse.timezone = "Asia/Tokyo"
    assert look(rule) + look(rule) == [1, 0]


def test_samples_are_masked_as_of_today_and_no_value_is_stored(db, look):
    db.execute("create table t as select 'secret' as word, null::int as n, date '1987-06-05' as born")
    rules = Missing("n"), Age("born", unit_seconds=86400)
    look(*rules)
    assert look(*rules, sensitive=frozenset({"word"})) == [0, 0]
    [[stored]] = db.execute("select look::text from dqops.check_looks")
    assert "secret" not in stored
    assert "1987-" not in stored


def test_a_role_that_may_only_read_the_table_carries_until_a_policy_hides_rows(db, ctx, look):
    role = f"reader_{uuid4().hex}"
    db.execute(f"""
        create table t (n int) partition by list (n); create table p partition of t default;
        insert into t values (1), (null), (2); create role {role}; grant select on t to {role}""")
    try:

        def read(**settings):
            return ctx.warehouse.read(role=role, **settings)

        look(Missing("n"))
        assert look(Missing("n"), read=read) == [1]
        db.execute("insert into t values (null)")
        assert look(Missing("n"), read=read) == [0.25]
        db.execute("alter table t enable row level security")
        assert look(Missing("n"), read=read) == [None]
    finally:
        db.execute(f"drop owned by {role}; drop role {role}")


@pytest.mark.parametrize("moved", [2**31, -(2**20)])
def test_a_look_from_before_a_wraparound_or_from_a_lost_future_is_not_used(db, table, look, moved):
    look(Missing("n"))
    horizon = "to_jsonb((look #>> '{mark,horizon}')::bigint - %s)"
    db.execute(f"update dqops.check_looks set look = jsonb_set(look, '{{mark,horizon}}', {horizon})", [moved])
    assert look(Missing("n")) == [1]


def test_ids_are_compared_across_a_wraparound(db, table):
    [[horizon]] = db.execute("select xmin::text::bigint from t limit 1")
    counts = [f"count(*) filter (where {delta.Snapshot(first).written_since})" for first in (2**32 - 5, horizon + 1)]
    assert db.execute(f"select {counts[0]} as a, {counts[1]} as b from t").fetchone() == (99, 0)


@pytest.mark.parametrize("change", ["insert into t values (1, null)", "delete from t where id < 50"])
def test_a_write_during_a_look_is_left_to_the_next(db, ctx, table, look, monkeypatch, change):
    rules = Missing("n"), Duplicates(("id",)), Duplicates(("n",))
    run = carrying.run_in_snapshot
    with monkeypatch.context() as patch:
        patch.setattr(carrying, "run_in_snapshot", lambda *arguments: db.execute(change) and run(*arguments))
        suite = Suite(T, tuple(Check("c", "test", rule) for rule in rules))
        [results] = CarryingExecutor(ctx.warehouse.read, memory=Memory(ctx.warehouse), min_pages=0).run([suite])
    assert [result.failed_rows for result in results] == [9, 0, 90]
    assert min(look(*rules)) < 1


def test_a_rewrite_between_the_snapshot_and_the_lock_is_not_taken_for_an_empty_table(db, table, look, monkeypatch):
    read = delta.read_delta
    rewrite = "alter table t alter n type int using n + 0"
    monkeypatch.setattr(delta, "read_delta", lambda *arguments: db.execute(rewrite) and read(*arguments))
    look(Missing("n"), RowCount())
    assert not db.execute("select from dqops.check_looks").fetchall()


def test_a_table_that_was_swapped_in_and_out_during_a_look_is_not_remembered(db, ctx, table, look, monkeypatch):
    db.execute("create table u as select id, 1 as n from t")
    swap = "alter table t rename to x; alter table u rename to t; alter table x rename to u"
    reads, read = [], CarryingExecutor._read_layouts

    def read_between_swaps(*arguments):
        if reads:
            db.execute(swap)
        reads.append(read(*arguments))
        if len(reads) == 1:
            db.execute(swap)
        return reads[-1]

    monkeypatch.setattr(CarryingExecutor, "_read_layouts", read_between_swaps)
    look(Missing("n"))
    assert not db.execute("select from dqops.check_looks").fetchall()


def test_a_broken_check_fails_alone(db, table, look):
    rules = Expect("1 / (id - 100) < 5"), Missing("n"), Duplicates(("id",))
    look(*rules)
    db.execute("insert into t values (100, null)")
    assert look(*rules) == [None, 1, 0.01]
    db.execute("delete from t where id = 100")
    assert look(*rules) == [1, 1, 0]


def test_a_dry_run_uses_the_last_look_and_keeps_none(db, project, table, look):
    dry = project.context(persist=False).warehouse
    assert look(Missing("n"), warehouse=dry) == look(Missing("n")) == [1]
    db.execute("insert into t values (100, null)")
    assert look(Missing("n"), warehouse=dry) == look(Missing("n"), warehouse=dry) == [0.01]
