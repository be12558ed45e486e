import random
from collections import Counter, defaultdict
from decimal import Decimal

import psycopg
import pytest

from dqops.core import giving_way
from dqops.quality.checks import comparer
from dqops.quality.diff import rows
from dqops.quality.diff.options import Options, Tolerance
from dqops.sql.names import Relation
from dqops.stages.diffs import diff_tables

A, B = Relation("public", "a"), Relation("public", "b")
NAMES = ("k", "j", "amount", "note")
POOLS = ([None, *range(6)], [None, "", "x"], [None, "NaN", "Infinity", "0", "1", "1.5", "-2"], [None, "", "a", "A"])


def is_changed(name, x, y, tolerance):
    if name == "amount" and tolerance and not {x, y} & {None, "NaN", "Infinity"}:
        x, y = float(x), float(y)
        return abs(x - y) > (0.4 * max(abs(x), abs(y)) if tolerance == "40%" else float(tolerance))
    return x != y


def diff_in_python(a, b, width, tolerance):
    """The counts for a key made of the first `width` columns."""
    keys, counts, by_column = defaultdict(lambda: ([], [])), Counter(), Counter()
    for side, table in enumerate((a, b)):
        for row in table:
            keys[row[:width]][side].append(row)
    for left, right in keys.values():
        if width and len(left) == len(right) == 1:
            changed = [
                name for name, x, y in zip(NAMES, *left, *right, strict=True) if is_changed(name, x, y, tolerance)
            ]
            by_column.update(changed)
            counts["changed" if changed else "unchanged"] += 1
        else:
            counts["unchanged"] += (Counter(left) & Counter(right)).total()
            counts["only_in_a"] += (Counter(left) - Counter(right)).total()
            counts["only_in_b"] += (Counter(right) - Counter(left)).total()
    repeated = [sum(len(sides[side]) > 1 for sides in keys.values()) if width else 0 for side in (0, 1)]
    return +counts, by_column, repeated


def test_counts_agree_with_plain_python(ctx, db):
    db.execute("create table a (k int, j text, amount numeric, note text)")
    db.execute("create table b (k bigint, j varchar(5), amount float8, note text)")
    seen = Counter()
    for seed in range(80):
        rng = random.Random(seed)
        a = [tuple(map(rng.choice, POOLS)) for _ in range(rng.choice([0, 2, 4, 12]))]
        b = [row for row in a for _ in range(rng.choice([0, 1, 1, 1, 1, 2]))] + [tuple(map(rng.choice, POOLS))]
        b = [tuple(rng.choice(p) if rng.random() < 0.2 else v for v, p in zip(row, POOLS, strict=True)) for row in b]
        for name, table in (("a", a), ("b", b)):
            db.execute(f"delete from {name}")
            db.cursor().executemany(f"insert into {name} values (%s, %s, %s, %s)", table)
        width = rng.randrange(3)
        tolerance = rng.choice([None, "0.5", "40%"]) if width else None
        options = Options(NAMES[:width], tolerance=tolerance and Tolerance.parse(tolerance))
        diff = diff_tables(ctx, A, B, options, samples=99)
        counts = +Counter({name: getattr(diff, name) for name in ("unchanged", "changed", "only_in_a", "only_in_b")})
        repeated = [diff.repeated_keys.a, diff.repeated_keys.b]
        assert (counts, diff.changed_by_column, repeated) == diff_in_python(a, b, width, tolerance), seed
        assert diff.unchanged + diff.changed + diff.only_in_b == len(b)
        assert sum(row.times for row in diff.samples_only_in_a) == diff.only_in_a
        assert Counter(name for row in diff.samples_changed for name in row.a) == diff.changed_by_column
        seen.update([*counts, "repeated" if any(repeated) else "unique"])
    assert len(seen) == 6
    assert min(seen.values()) >= 10


PAIRS = [  # a value in A, the same in B, and another in B
    ("""'{"a": 1, "b": 2}'::json""", """'{"b":2,"a":1}'::json""", """'{"a": 1}'::json"""),
    (r"""'"\u0000"'::json""", r"""'"\u0000"'::json""", """'""'::json"""),
    ("'[1]'::json", "'[1]'::jsonb", "'null'::jsonb"),
    ("point(1, 2)", "point(1, 2)", "point(2, 1)"),
    ("box '(0,0),(1,2)'", "box '(0,0),(1,2)'", "box '(0,0),(2,1)'"),  # `=` compares their areas
    ("polygon '(0,0),(1,2)'", "polygon '(0,0),(1,2)'", "polygon '(0,0),(2,1)'"),
    ("'{}'::int[]", "'{}'::bigint[]", "null::bigint[]"),
    ("0.1::float4", "0.1::float8", "0.10000000000000002::float8"),
    ("9007199254740992", "9007199254740992::numeric", "9007199254740993::numeric"),
    ("'NaN'::float8", "'NaN'::numeric", "null::numeric"),
    ("1e308::float8", "1e308::float8", "'Infinity'::float8"),
    ("1.0", "1.00", "1.01"),
    ("date '2024-01-01'", "timestamp '2024-01-01'", "timestamp '2024-01-01 00:00:01'"),
    ("""'a'::text collate "POSIX" """, """'a'::text collate "C" """, """'a '::text collate "C" """),
    ("'x'::mood", "'x'::text", "'X'::text"),
    ("1::positive", "1", "2"),
    ("7", "'7'::text", "'07'::text"),
]


@pytest.mark.parametrize("key", [("id",), ("v",), ()])
def test_every_type_is_compared_by_its_value(ctx, db, key):
    db.execute("create type mood as enum ('x'); create domain positive as int check (value > 0)")
    for value, same, other in PAIRS:
        db.execute("drop table if exists a, b")
        db.execute(f"create table a as select generate_series(1, 2) as id, {value} as v; insert into a values (3)")
        db.execute(f"create table b as select 1 as id, {same} as v union all select 2, {other}")
        db.execute("insert into b values (3)")
        diff = diff_tables(ctx, A, B, Options(key))
        assert (diff.unchanged, diff.changed + diff.only_in_b) == (2, 1), value


def test_a_unique_index_is_trusted_only_as_far_as_it_goes(ctx, db):
    db.execute("create table a (id int unique, n int); insert into a values (1, 1), (2, 2); create table b (like a)")
    db.execute("alter table b add unique (id); insert into b values (1, 5), (3, 3)")
    diff = diff_tables(ctx, A, B, Options(("id",)))
    assert (diff.changed, diff.only_in_a, diff.only_in_b) == (1, 1, 1)
    db.execute("insert into a values (null, 7), (null, 8); insert into b values (null, 8), (null, 7)")
    diff = diff_tables(ctx, A, B, Options(("id",)))
    assert (diff.changed, diff.unchanged, diff.repeated_keys.a) == (1, 2, 1)


def test_odd_names_and_differing_columns(project, db):
    db.execute("""create schema "S %"; create table "S %"."a.""b" as select 1 as "order", 2 as "año %s", 3 as gone""")
    db.execute("""create view b as select 5 as "año %s", 1 as "ORDER", 3 as present""")
    names = '"S %"."a.""b"', "public.b"
    diff = project.json("diff", *names, "--key", "order", exit_code=1)
    assert (diff["columns_only_in_a"], diff["columns_only_in_b"]) == (["gone"], ["present"])
    assert diff["samples_changed"] == [{"key": {"order": "1"}, "a": {"año %s": "2"}, "b": {"año %s": "5"}}]
    assert diff["totals"] == {"año %s": {"a": "2", "b": "5"}}
    lacking = project.cli("diff", *names, "--exclude", "año %s")
    assert (lacking.exit_code, "The columns differ" in lacking.output) == (1, True)
    assert project.json("diff", *names, "--exclude", "año %s", "--renamed", "gone", "present")["same"]
    assert project.json("diff", *names, "--column", "order")["same"]


def test_a_wide_row_shows_the_column_that_sets_it_apart(project, db):
    same = ", ".join(f"{n} as c{n}" for n in range(12))
    db.execute(f"create table a as select {same}, 'old' as last; create table b as select {same}, 'new' as last")
    shown = project.cli("diff", "public.a", "public.b").output
    assert all(value in shown for value in ("old", "new"))


def test_a_column_that_is_sensitive_on_one_side_is_masked_on_both(project, db):
    db.execute("create table a (id int primary key, pay int); insert into a values (1, 71234), (2, 72345)")
    db.execute("create table b (id int, wage int); insert into b values (1, 73456), (3, 74567)")
    head = "{apiVersion: v3.1.0, kind: DataContract, id: c, version: 1.0.0, status: active, schema: "
    project.write("contracts/c.yaml", head + "[{name: b, properties: [{name: wage, classification: restricted}]}]}")
    before = project.state()
    for extra in ([], ["--json"], ["--no-key"], ["--where", "({object}::text)::int > 0"]):
        output = project.cli("diff", "public.a", "public.b", "--renamed", "pay", "wage", *extra).output
        assert not any(digits in output for digits in ("234", "345", "456", "567", "579", "023")), output
        assert "***" in output or "--where" in extra
    assert project.state() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["public.nope"], "public.nope"),
        (["b"], "SCHEMA.TABLE"),
        (["public.b", "--key", "nope"], "nope"),
        (["public.b", "--key", "own"], "public.b"),
        (["public.b", "--exclude", "nope"], "Neither table"),
        (["public.b", "--exclude", "id"], "no column in common"),
        (["public.b", "--exclude", "id", "--key", "id"], "is excluded"),
        (["public.b", "--tolerance", "1"], "needs a key"),
        (["public.b", "--key", "id", "--tolerance", "nan"], "not nan"),
        (["public.b", "--where", "id > 1"], "Neither side has a row"),
        (["public.b", "--where", "true; delete from a"], "one"),
    ],
)
def test_what_cannot_be_compared_is_neither_the_same_nor_different(project, db, arguments, cause):
    db.execute("create table a as select 1 as id, 2 as own; create table b as select 1 as id")
    assert cause in project.json("diff", "public.a", *arguments, exit_code=2)["error"]


def test_writes_during_a_comparison_are_not_seen(ctx, db, monkeypatch):
    db.execute("create table a as select 1 as id, 5 as n; create table b as table a")
    survey = rows.survey

    def survey_then_write(*arguments):
        surveys = survey(*arguments)
        db.execute("insert into b values (1, 6)")
        return surveys

    monkeypatch.setattr(rows, "survey", survey_then_write)
    diff = diff_tables(ctx, A, B, Options(("id",)))
    assert (diff.is_same, diff.rows.b, diff.totals["n"].b) == (True, 1, Decimal(5))


def test_a_table_reloaded_just_after_the_snapshot_does_not_look_empty(ctx, db, monkeypatch):
    db.execute("create table a (id int); create table t (id int); create view b as table t")
    reloads, lock = ["truncate t; insert into t values (1)"], comparer._lock_unchanged

    def reload_then_lock(*arguments):
        if reloads:
            db.execute(reloads.pop())
        lock(*arguments)

    monkeypatch.setattr(comparer, "_lock_unchanged", reload_then_lock)
    assert diff_tables(ctx, A, B, Options()).only_in_b == 1


def test_a_locked_table_is_reported(project, db, monkeypatch):
    monkeypatch.setattr(giving_way, "RETRY_SECONDS", 0)
    db.execute("create table a (id int); create table b (id int)")
    with psycopg.connect(project.dsn) as loader:
        loader.execute("lock table b")
        assert "locked" in project.json("diff", "public.a", "public.b", exit_code=2)["error"]
