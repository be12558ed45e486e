"""Every engine against a plain evaluation, row by row. A module that imports these tests gives them a `lake`."""

import logging
import math
import re
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import partial
from zoneinfo import ZoneInfo

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sqlglot import exp, parse_one

from dqops.quality.checks.date_formats import parse_format
from dqops.quality.checks.model import Check, Suite
from dqops.quality.checks.portable import PortableExecutor
from dqops.quality.checks.rules import (
    Absent,
    Age,
    Duplicates,
    Expect,
    Expired,
    FailingRows,
    Invalid,
    Missing,
    NoRows,
    NotMultiple,
    Orphans,
    OutOfRange,
    Reconcile,
    RowCount,
    Scalar,
    WrongDateFormat,
    WrongItems,
    WrongLength,
    WrongType,
)
from dqops.quality.contracts.formats import PATTERNS
from dqops.quality.diff.options import Options
from dqops.sql.engines import QueryFailed
from dqops.sql.engines.postgres import PostgresEngine
from dqops.sql.names import Relation

TYPES = {"timestamp": "timestampntz"}
OWN_TYPES = {"trino": {"timestamp": "timestamp(6)", "timestamptz": "timestamp(6) with time zone"}}


@dataclass
class Lake:
    """An engine to test. `execute` runs a statement that writes, and `engine` gives the engine to read with."""

    dialect: str
    schema: str
    execute: object
    engine: object
    examples: int
    slow_query: str = ""

    def quote(self, name):
        return exp.to_identifier(name, quoted=True).sql(self.dialect)

    def relation(self, name):
        return Relation(self.schema, name)

    def load(self, name, columns, rows):
        def cell(value, kind):
            written = OWN_TYPES.get(self.dialect, {}).get(kind) or exp.DataType.build(TYPES.get(kind, kind)).sql(
                self.dialect
            )
            if isinstance(value, list):
                return f"cast({exp.convert(value).sql(self.dialect)} as {written})"
            text = (
                {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(str(value))
                if isinstance(value, float)
                else None
            )
            constant = "null" if value is None else exp.Literal.string(text or str(value)).sql(self.dialect)
            return f"cast({constant} as {written})"

        listed = ", ".join(
            f"({', '.join(map(cell, row, columns.values()))})" for row in rows or [[None] * len(columns)]
        )
        source = f"(values {listed}) as listed ({', '.join(map(self.quote, columns))})"
        self.create(name, f"select * from {source} where {bool(rows)}")

    def create(self, name, query):
        table = f"{self.quote(self.schema)}.{self.quote(name)}"
        self.execute(f"drop table if exists {table}")
        self.execute(f"create table {table} as {query}")

    def executor(self, samples=20, timeout=120):
        return PortableExecutor(self.engine(), samples, 2, timeout)

    def run(self, *rules, table="t", samples=20, timeout=120, **suite):
        checks = tuple(rule if isinstance(rule, Check) else Check("c", "test", rule) for rule in rules)
        return self.executor(samples, timeout).run([Suite(self.relation(table), checks, **suite)])[0]

    def values(self, *rules, **options):
        results = self.run(*rules, **{"samples": 0} | options)
        return [each.value if each.status in ("pass", "fail") else each.message.code for each in results]

    def assert_counts(self, rows, failing):
        """Each rule counts the rows for which its function is true."""
        found = {
            each.check.rule: each.message.text() if each.value is None else each.value
            for each in self.run(*failing, samples=0)
        }
        assert found == {rule: sum(bool(fails(*row)) for row in rows) for rule, fails in failing.items()}

    def for_examples(self, **strategies):
        """Run the function now. Where only a few examples are affordable, so is no search for a smaller one."""
        phases = list(Phase) if self.examples > 5 else [Phase.generate]
        return lambda test: settings(max_examples=self.examples, phases=phases)(given(**strategies)(test))()


texts = st.text("aA0-_%\\ñ\n '😀", max_size=4)
numbers = st.integers(-2, 3)


def repeated(keys):
    counts = [count for key, count in Counter(keys).items() if count > 1 and set(key) != {None}]
    return len(counts), sum(counts)


def test_every_rule_counts_what_a_loop_counts(lake):
    awkward = [
        (None, None),
        (None, None),
        (None, 1),
        (None, 1),
        ("a", None),
        ("A", None),
        ("a ", 2),
        ("a", 2),
        ("a", 2),
    ]

    @lake.for_examples(
        rows=st.lists(st.tuples(st.none() | texts, st.none() | numbers), max_size=25),
        listed=st.lists(texts, max_size=10),
        bounds=st.tuples(numbers, numbers),
        is_plain=st.booleans(),
    )
    def compare(rows, listed, bounds, is_plain):
        rows, (low, high) = rows if is_plain else rows + awkward, bounds
        parents = [row for row in rows if (row[1] or 0) > 1]
        lake.load("t", {"v": "text", "n": "int"}, rows)
        lake.load("parent", {"v": "text", "n": "int"}, parents)
        failing = {
            Missing("v", tuple(listed)): lambda v, n: v is None or v in listed,
            Invalid("v", tuple(listed)): lambda v, n: v is not None and v not in listed,
            OutOfRange("n", str(low), exclusive_maximum=str(high)): lambda v, n: n is not None and not low <= n < high,
            WrongLength("v", abs(low), abs(high)): lambda v, n: v is not None and not abs(low) <= len(v) <= abs(high),
            Scalar("select count(*) from (select v from t where n > 1) q"): lambda v, n: (n or 0) > 1,
            Expect("length(v) > n"): lambda v, n: None not in (v, n) and len(v) <= n,
            Scalar("select count(*) from t where n = 1 or v is null"): lambda v, n: n == 1 or v is None,
            Orphans(("v", "n"), lake.relation("parent"), ("v", "n")): lambda *row: (
                None not in row and row not in parents
            ),
        }
        expected = {rule: (sum(fails(*row) for row in rows),) * 2 for rule, fails in failing.items()}
        expected[Duplicates(("v",))] = repeated((v,) for v, _ in rows)
        expected[Duplicates(("n",))] = repeated((n,) for _, n in rows)
        expected[Duplicates(("v", "n"))] = repeated(rows)
        assert [(each.value, each.failed_rows) for each in lake.run(*expected, samples=0)] == list(expected.values())
        for result in lake.run(*expected, samples=3):
            rule = result.check.rule
            assert (result.value, result.failed_rows) == expected[rule], rule
            everything = [tuple(row) for row in lake.engine().query(result.query, 120).rows]
            assert len(everything) == result.failed_rows
            assert len(result.samples) == min(3, result.failed_rows)
            assert {(s["v"], s["n"] and int(s["n"])) for s in result.samples} <= set(everything)


atoms = st.sampled_from(
    ["a", "A", "-", "_", "%", r"\\", "ñ", r"\d", r"\w", r"\W", r"\s", ".", "[a-z0]", "[^a]", r"[\\%]", "[a&&0]"]
)
counts = st.sampled_from(["", "", "{2}", "{0}", "?", "+", "*?", "{1,2}"])
runs = st.lists(st.builds("{}{}".format, atoms, counts), min_size=1, max_size=3).map("".join)
forms = st.sampled_from(["^{}{}$", "^{}{}$", "^{}$", "{}{}", "^({}|{})$", r"\b{}", "^(?!{}){}", "^{}|{}$"])
near = st.lists(st.sampled_from("aA0-_%&\\ñ\n "), max_size=5).map("".join)


def test_a_pattern_means_what_ecma_262_says(lake):
    @lake.for_examples(
        patterns=st.lists(st.builds(str.format, forms, runs, runs), min_size=15, max_size=15, unique=True),
        drawn=st.lists(near, min_size=30, max_size=30),
    )
    def compare(patterns, drawn):
        values = [*drawn, "", "a", "aa", "0", "00", "a0", "\\", "%", "_a", "a\n", "ña"]
        lake.load("t", {"v": "text"}, [(value,) for value in values])
        for result in lake.run(*(Invalid("v", pattern=pattern) for pattern in patterns), samples=100):
            pattern = result.check.rule.pattern
            if "(?!" in pattern and not lake.engine().regex.looks_around:
                assert (result.status, result.message.code) == ("error", "engines.no_lookaround")
                continue
            # On this alphabet Python's dialect differs from ECMA-262 only in `$`.
            oracle = re.compile(pattern.replace("$", r"\Z").replace("&&", "&"), re.ASCII)
            assert result.status != "error", result.message
            assert {each["v"] for each in result.samples} == {v for v in values if not oracle.search(v)}, pattern


DIALECTS_DIFFER = [
    (r"^\d+$", "12", "١٢"),
    ("^a.b$", "a-b", "a\rb"),
    ("^a$", "a", "a\n"),
    ("^b", "b", "a\nb"),
    (r"^\s$", "\u00a0", "x"),
    (r"^\p{L}+$", "Ñandú", "a1"),
    (r"^(?<year>\d{4})$", "2020", "202"),
    ("^a{300,600}$", "a" * 600, "a" * 601),
    ("^a{1500}$", "a" * 1500, "a" * 1499),
    ("^[ab]{300,}c", "a" * 700 + "c", "a" * 299 + "c"),
    (r"^[\w-.]+$", "a-b.c", "a,b"),
    (r"^\uD83D\uDE00\u{1F600}$", "😀😀", "😀"),
    ("^.$", "😀", "ab"),
    (r"^[\s\S]$|[]", "\n", "ab"),
    (r"\Ba", "ba", "ña"),
    ("^a{,2}$", "a{,2}", "aa"),
    (r"^\$\{env:HOME\}'$", "${env:HOME}'", "x"),
    (r"^ORD-[0-9A-F]{4}-\d{1,2}$", "ORD-00FF-12", "ORD-00FG-12"),
    (PATTERNS["ipv6"], "2001:db8::1", "2001:db8:::1"),
    (PATTERNS["email"], "a@b.c", "a b@c.d"),
]


def test_where_the_dialects_differ(lake):
    columns = {f"c{number}": "text" for number in range(len(DIALECTS_DIFFER))}
    patterns, matching, other = zip(*DIALECTS_DIFFER, strict=True)
    lake.load("t", {"n": "int", **columns}, [(1, *matching), (2, *other)])
    results = lake.run(*(Invalid(name, pattern=pattern) for name, pattern in zip(columns, patterns, strict=True)))
    found = {each.check.rule.pattern: [row["n"] for row in each.samples] or each.message for each in results}
    assert found == {pattern: ["2"] for pattern in patterns}


def test_decimals_are_exact_whatever_the_bound(lake):
    decimals = ["0.10", "0.30", "-0.01", "99999999.99", "12345678.91", "0.00", None]
    integers = [2**53, 2**53 + 1, -(2**63) + 1, 2**63 - 1, 0, 1, None]
    rows = [(d and Decimal(d), n) for d, n in zip(decimals, integers, strict=True)]
    lake.load("t", {"d": "decimal(10,2)", "n": "bigint"}, rows)
    bounds = ["0.1", "0.099999999999999999999", "0.100000000000000000001", "-0.005", "1e8", "-1e40", "0.5"]
    bounds += [str(2**53), str(2**64 - 1), str(2**128 - 1)]
    signs = {"minimum": Fraction.__lt__, "maximum": Fraction.__gt__}
    signs |= {"exclusive_minimum": Fraction.__le__, "exclusive_maximum": Fraction.__ge__}
    failing = {}
    for place, name in enumerate("dn"):

        def where(test, *others, place=place):
            return lambda *row: row[place] is not None and test(Fraction(row[place]), *map(Fraction, others))

        failing |= {OutOfRange(name, **{key: bound}): where(signs[key], bound) for key in signs for bound in bounds}
        failing |= {NotMultiple(name, factor): where(Fraction.__mod__, factor) for factor in ("0.1", "2", "0.003")}
        failing |= {Invalid(name, (bound, "N/A")): where(Fraction.__ne__, bound) for bound in bounds}
    lake.assert_counts(rows, failing)


def test_nan_is_in_no_range_and_equals_itself(lake):
    rows = [
        (value, value) for value in (math.nan, math.nan, math.inf, -math.inf, 0.1, 0.3, 0.35, 0.0, -0.0, 1e-20, None)
    ]
    lake.load("t", {"f": "double", "r": "float" if lake.dialect != "postgres" else "real"}, rows)
    lake.load("parent", {"f": "double"}, [(math.nan,), (0.0,), (None,)])
    for name in "fr":
        ranges = OutOfRange(name, "0"), OutOfRange(name, maximum="0.1"), OutOfRange(name, "0.1", "0.3")
        listed = Missing(name), Missing(name, ("NaN",)), Invalid(name, ("0.1", "nan", "Infinity"))
        assert lake.values(*ranges, *listed, NotMultiple(name, "0.1"), Duplicates((name,))) == [3, 5, 8, 1, 3, 6, 6, 2]
    assert lake.values(Orphans(("f",), lake.relation("parent"), ("f",))) == [6]
    assert len(lake.run(Duplicates(("f",)))[0].samples) == 4


def test_time_zones(lake):
    now, tokyo = datetime.now(UTC), ZoneInfo("Asia/Tokyo")
    naive = (now - timedelta(hours=2)).astimezone(tokyo).replace(tzinfo=None)
    new_year, tick = datetime(2020, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
    future = datetime(2207, 1, 1, tzinfo=UTC)
    rows = [
        (naive, date(2019, 12, 31), new_year),
        (None, None, new_year - tick),
        (future.replace(tzinfo=None), future.date(), future),
    ]
    lake.load("t", {"naive": "timestamp", "day": "date", "aware": "timestamptz"}, rows)
    hours, day, aware = lake.values(Age("naive", 3600, "Asia/Tokyo"), Age("day"), Age("aware"))
    assert round(hours, 1) == 2
    assert abs(day - aware) < 5
    assert abs(float(aware) - (now - new_year).total_seconds()) < 120
    rules = {
        OutOfRange("aware", "2020-01-01"): 1,
        OutOfRange("aware", "2020-01-01T09:00", zone="Asia/Tokyo"): 1,
        OutOfRange("aware", exclusive_minimum="2019-12-31T19:00:00-05:00"): 2,
        OutOfRange("aware", maximum="2019-12-31T23:59:59.999998"): 3,
        OutOfRange("naive", (now - timedelta(hours=1)).isoformat(), zone="Asia/Tokyo"): 1,
        OutOfRange("naive", (now - timedelta(hours=3)).isoformat(), zone="Asia/Tokyo"): 0,
        OutOfRange("day", "2019-12-31", "2019-12-31"): 1,
        OutOfRange("day", "2019-12-31T00:00:01"): 1,
        Invalid("day", ("2019-12-31", "never")): 1,
        Expired("naive", "3 hour", "Asia/Tokyo"): 0,
        Expired("naive", "1.5 hour", "Asia/Tokyo"): 1,
        Expired("day", "1 month"): 1,
        Expired("aware", "100.5 year"): 0,
    }
    assert dict(zip(rules, lake.values(*rules), strict=True)) == rules


WRITTEN_DATES = [
    ("dd/MM/yyyy", "29/02/2024", "29/02/2023", date(2024, 2, 29)),
    ("d MMM yy", "3 SEP 07", "3 Sep 07\n", date(2007, 9, 3)),
    ("yyyyMMdd", "20240131", "20240431", date(2024, 1, 31)),
    ("M/d/yyyy h:mm a", "1/2/2024 12:05 AM", "1/2/2024 13:05 PM", "2024-01-02T00:05"),
    ("yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX", "2024-01-02T03:04:05.678+05:30", "2024-01-02", "2024-01-01T21:34:05.678Z"),
    ("yyyy-MM-dd HH:mmX", "2024-01-02 03:04Z", "2024-02-30 03:04-03", "2024-01-02T03:04Z"),
    ("HH:mm", "23:59", "24:00", time(23, 59)),
]


def test_dates_that_are_kept_as_text(lake):
    formats, good, bad, meant = zip(*WRITTEN_DATES, strict=True)
    columns = {f"c{number}": "text" for number in range(len(formats))}
    lake.load("t", columns, [good, bad, [None] * len(good)])
    rules = []
    for name, written, value in zip(columns, map(parse_format, formats), map(str, meant), strict=True):
        rules += [WrongDateFormat(name, written), OutOfRange(name, value, value, format=written)]
        rules += [OutOfRange(name, exclusive_minimum=value, format=written)]
    assert lake.values(*rules) == [1, 0, 1] * len(formats)


def test_odd_names(lake):
    lake.load(
        "order",
        {"camelCase": "text", "select": "int", 'año "%" `x`': "text"},
        [("a", 1, "x"), ("b", 2, None), ("b", 3, "y")],
    )
    rules = Missing('año "%" `x`'), Duplicates(("camelcase",)), Expect("{column} < 3", "select"), Absent("nope")
    missing, keys, expected, absent = lake.run(*rules, table="ORDER")
    assert [list(row.values()) for row in missing.samples] == [["b", "2", None]]
    assert {row["select"] for row in keys.samples} == {"2", "3"}
    assert (expected.value, absent.value) == (1, 1)
    assert lake.relation("order") in lake.engine().list_relations(lake.schema)
    assert lake.engine().list_relations("nowhere") == []


def test_an_empty_table_and_one_that_is_not_there(lake):
    lake.load("t", {"at": "date"}, [])
    rules = Check("c", "test", Missing("at"), percent=True), Age("at"), Missing("at"), NoRows(), Duplicates(("at",))
    assert [result.status for result in lake.run(*rules)] == ["skipped", "fail", "pass", "fail", "pass"]
    [result] = lake.run(RowCount(), table="gone")
    assert result.status == "error"
    assert "gone" in result.message.text()


def test_types_have_the_same_families(lake):
    columns = {"bigint": "integer", "decimal(10,0)": "integer", "decimal(10,2)": "number", "double": "number"}
    columns |= {"text": "string", "boolean": "boolean", "date": "date", "timestamp": "timestamp"}
    columns |= {"timestamptz": "timestamptz", "array<int>": "array"}
    lake.load("t", {f"c{number}": kind for number, kind in enumerate(columns)}, [])
    right = [WrongType(f"c{number}", (family,)) for number, family in enumerate(columns.values())]
    right += [WrongType("c2", physical="decimal(10, 2)"), WrongType("c4", physical="no_such_type")]
    wrong = [WrongType("c2", ("integer",)), WrongType("c7", ("timestamptz",)), WrongType("c0", physical="int")]
    wrong += [WrongType("c2", physical="decimal(10)")]
    assert lake.values(*right, *wrong) == [0] * len(right) + [1] * len(wrong)


def test_arrays_and_booleans(lake):
    rows = [([1, 1], True), ([], False), (None, None), ([1, 2, 3], True), ([None, None], True), ([1, None], True)]
    lake.load("t", {"a": "array<int>", "b": "boolean"}, rows)
    results = lake.run(WrongItems("a", 1, 2), WrongItems("a", unique=True), Invalid("b", ("yes", "?")), Duplicates(()))
    assert [(each.value, len(each.samples)) for each in results] == [(2, 2), (2, 2), (1, 1), (0, 0)]


def test_one_broken_check_leaves_the_rest(lake):
    lake.load("t", {"n": "int", "v": "text"}, [(1, "1"), (2, "x"), (3, "3")])
    rules = Missing("n"), Expect("nope > 0"), Expect("cast(v as int) > 0"), OutOfRange("n", maximum="2")
    results = lake.run(*rules, OutOfRange("v", "1"), Orphans(("v",), lake.relation("t"), ("n",)))
    assert [result.status for result in results] == ["pass", "error", "error", "fail", "error", "error"]


def test_users_sql_and_the_row_filter(lake):
    lake.load("t", {"n": "int", "k": "int"}, [(n, n % 2) for n in range(1, 7)])
    rules = {
        RowCount(): 3,
        Duplicates(("k",)): 1,
        FailingRows("select n, n from t;"): 3,
        Scalar("select count(*) from {object} o where o.n > 0 -- it's {nothing}"): 3,
        Scalar(f"select count(*) from {lake.schema}.t where n > 0"): 6,
        Scalar("with few as (select * from t where n > 5) select count(*) > 0 from few"): 1,
        Scalar("select max(n) from t where false"): "checks.no_value",
        Scalar("select 'text'"): "checks.not_a_number",
        Scalar("select 1; delete from t"): "core.sql_not_one_query",
        Expect("n = (select max(n) from {object})"): 2,
        Orphans(("n",), lake.relation("t"), ("k",)): 3,
    }
    assert dict(zip(rules, lake.values(*rules, row_filter="n > 3"), strict=True)) == rules
    assert lake.run(Scalar("select n from t"))[0].status == "error"


def test_sensitive_values_stay_in_the_engine(lake, caplog, capfd, monkeypatch):
    for name in ("SQLQueryContextLogger", "pyspark.sql.connect.logging"):  # as Airflow's logging set-up does
        monkeypatch.setattr(logging.root.manager.loggerDict.get(name, logging.root), "disabled", False)
    lake.load("t", {"id": "int", "email": "text", "city": "text"}, [(1, "secret", "open"), (2, "secret", None)])
    rules = Missing("city"), Duplicates(("email",)), FailingRows("select * from t where id = 2")
    rules += FailingRows("select id, upper(email) as city from t"), Scalar("select max(length(email)) from t")
    results = lake.run(*rules, Expect("cast(email as int) > 0"), sensitive=frozenset({"Email"}), key=("id",))
    assert results[0].samples == results[2].samples == ({"id": "2", "email": "***", "city": None},)
    assert [result.status for result in results] == ["fail"] * 5 + ["error"]
    assert results[4].value is None
    assert "secret" not in f"{results} {caplog.text} {capfd.readouterr()}".lower()


def test_counts_are_exact_and_every_check_has_its_samples(lake):
    lake.load("digits", {"d": "int"}, [(digit,) for digit in range(10)])
    digits = ", ".join(f"{lake.schema}.digits {name}" for name in "abcd")
    lake.create("t", f"select a.d * 1000 + b.d * 100 + c.d * 10 + d.d as n from {digits}")
    half = Check("c", "test", OutOfRange("n", "5000"), percent=True)
    results = lake.run(Invalid("n", ()), half, OutOfRange("n", maximum="9997"))
    assert [(each.value, len(each.samples)) for each in results] == [(10_000, 20), (50, 20), (2, 2)]
    assert all(int(row["n"]) < 5000 for row in results[1].samples)


def test_a_tree_runs_and_a_slow_query_times_out(lake):
    lake.load("t", {"n": "int"}, [(1,), (2,)])
    answer = lake.engine().query(parse_one(f"select cast(sum(n) as bigint) as total from {lake.schema}.t"), 120)
    assert (list(answer.columns), [tuple(row) for row in answer.rows]) == ([("total", "int8")], [(3,)])
    with pytest.raises(QueryFailed) as failed:
        lake.engine().query(lake.slow_query, 0.5)
    assert failed.value.cause == "timeout"


def test_counts_and_sums_agree_with_another_engine(lake, ctx, db):
    noon = datetime(2024, 1, 1, 12, tzinfo=UTC)
    rows = [
        ("a", noon, noon.date(), 1, 0.1, "0.10"),
        ("A", noon, None, 2**62, 0.2, "0.20"),
        (None, None, None, 2**62, None, None),
    ]
    lake.load(
        "t", {"v": "text", "at": "timestamptz", "day": "date", "n": "bigint", "f": "double", "d": "decimal(9,2)"}, rows
    )
    db.execute("create table copy (v varchar, at timestamptz, day timestamp, n numeric(30, 2), f numeric, d float8)")
    db.cursor().executemany("insert into copy values (%s, %s, %s, %s, %s, %s)", rows)

    def open_server(rule, families):
        return nullcontext((PostgresEngine(ctx.warehouse.read), rule.other))

    groups = [(), ("v",), ("at", "day"), ("n", "f", "d")]
    copy = partial(Reconcile, "copy", Relation("public", "copy"), server="other")
    rules = [copy("sums", by, Options(columns=("n", "f", "d"))) for by in groups] + [copy("counts", (), Options())]
    assert lake.values(*rules, open_server=open_server) == [0] * 5
    db.execute("update copy set f = f + 0.000001 where v = 'A'")
    assert lake.values(*rules, open_server=open_server) == [1, 1, 1, 2, 0]


__all__ = [name for name in dir() if name.startswith("test_")]
