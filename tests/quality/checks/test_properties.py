"""The engine, with each of its fast paths, against a plain evaluation row by row."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dqops.messages.errors import Refusal
from dqops.quality.checks import patterns
from dqops.quality.checks.rules import Duplicates, Expect, Invalid, Missing, Orphans, OutOfRange, Scalar, WrongLength
from dqops.sql.names import Relation

texts = st.text("aA0-_%\\ñ\n ", max_size=4)
numbers = st.integers(-2, 3)


def load(db, rows, layout="plain"):
    db.execute("drop table if exists stored, parent cascade; drop table if exists t")
    name = "stored" if layout == "view" else "t"
    db.execute(f"create table {name} (v text, n int)")
    db.cursor().executemany(f"insert into {name} values (%s, %s)", rows)
    db.execute({"view": "create view t as table stored", "small": "analyze t", "plain": "select"}[layout])


def repeated(keys):
    counts = [count for key, count in Counter(keys).items() if count > 1 and set(key) != {None}]
    return len(counts), sum(counts)


@given(
    rows=st.lists(st.tuples(st.none() | texts, st.none() | numbers), max_size=25),
    listed=st.lists(texts, max_size=10),
    low=numbers,
    high=numbers,
    layout=st.sampled_from(["plain", "small", "view"]),
)
def test_every_rule_counts_what_a_loop_counts(db, run, rows, listed, low, high, layout):
    load(db, rows, layout)
    db.execute("create table parent as select * from t where n > 0")
    parents = [row for row in rows if (row[1] or 0) > 0]
    failing = {
        Missing("v", tuple(listed)): lambda v, n: v is None or v in listed,
        Invalid("v", tuple(listed)): lambda v, n: v is not None and v not in listed,
        OutOfRange("n", str(low), exclusive_maximum=str(high)): lambda v, n: n is not None and not low <= n < high,
        WrongLength("v", abs(low), abs(high)): lambda v, n: v is not None and not abs(low) <= len(v) <= abs(high),
        Scalar("select count(*) from (select v from t where n > 1) q"): lambda v, n: (n or 0) > 1,
        Expect("length(v) > n"): lambda v, n: None not in (v, n) and len(v) <= n,
        Scalar("select count(*) from t where n = 1 or v is null"): lambda v, n: n == 1 or v is None,
        Orphans(("v", "n"), Relation("public", "parent"), ("v", "n")): lambda *row: (
            None not in row and row not in parents
        ),
    }
    expected = {rule: (sum(fails(*row) for row in rows),) * 2 for rule, fails in failing.items()}
    expected[Duplicates(("v",))] = repeated((v,) for v, _ in rows)
    expected[Duplicates(("n",))] = repeated((n,) for _, n in rows)
    expected[Duplicates(("v", "n"))] = repeated(rows)
    assert [(result.value, result.failed_rows) for result in run(*expected, samples=0)] == list(expected.values())
    for result in run(*expected, samples=3):
        rule = result.check.rule
        assert (result.value, result.failed_rows) == expected[rule], rule
        everything = db.execute(result.query).fetchall()
        assert len(everything) == result.failed_rows
        assert len(result.samples) == min(3, result.failed_rows)
        assert {(s["v"], s["n"] and int(s["n"])) for s in result.samples} <= set(everything)


@given(parents=st.sets(numbers | st.none(), min_size=1), children=st.lists(st.integers(-4, 5) | st.none(), min_size=1))
def test_orphans_of_a_serial_key_are_found_with_or_without_gaps(db, run, parents, children):
    load(db, [("", child) for child in children], "small")
    db.execute("create table parent (id bigint unique)")
    db.cursor().executemany("insert into parent values (%s)", [[parent] for parent in parents])
    db.execute("analyze parent")
    [result] = run(Orphans(("n",), Relation("public", "parent"), ("id",)))
    assert result.failed_rows == sum(child is not None and child not in parents for child in children)


atoms = st.sampled_from(
    ["a", "A", "-", "_", "%", r"\\", "ñ", r"\d", r"\w", r"\W", r"\s", ".", "[a-z0]", "[^a]", r"[\\%]"]
)
counts = st.sampled_from(["", "", "{2}", "{0}", "?", "+", "*?", "{1,2}"])
runs = st.lists(st.builds("{}{}".format, atoms, counts), min_size=1, max_size=3).map("".join)
forms = st.sampled_from(["^{}{}$", "^{}{}$", "^{}$", "{}{}", "^({}|{})$", r"\b{}", "^(?!{}){}", "^{}|{}$"])


@settings(max_examples=150)
@given(pattern=st.builds(str.format, forms, runs, runs), data=st.data())
def test_a_pattern_means_what_ecma_262_says(db, run, pattern, data):
    # On this alphabet Python's dialect differs from ECMA-262 only in `$`.
    oracle = re.compile(pattern.replace("$", r"\Z"), re.ASCII)
    near = st.lists(st.sampled_from("aA0-_%\\ñ\n "), max_size=5).map("".join)
    values = [*data.draw(st.lists(near, min_size=30, max_size=30)), "", "a", "aa", "0", "00", "a0", "\\", "%", "_a"]
    load(db, [(value, index) for index, value in enumerate(values)])
    [result] = run(Invalid("v", pattern=pattern), samples=100)
    assert result.status != "error", result.message
    assert {sample["v"] for sample in result.samples} == {value for value in values if not oracle.search(value)}


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (r"^\d+$", "12", "١٢"),
        ("^a.b$", "a-b", "a\rb"),
        ("^a$", "a", "a\n"),
        (r"^\s$", "\u00a0", "x"),
        (r"^\p{L}+$", "Ñandú", "a1"),
        (r"^(?<year>\d{4})$", "2020", "202"),
        ("^a{300,600}$", "a" * 600, "a" * 601),
        ("^[ab]{300,}c", "a" * 700 + "c", "a" * 299 + "c"),
        (r"^[\w-.]+$", "a-b.c", "a,b"),
        (r"^\uD83D\uDE00\u{1F600}$", "😀😀", "😀"),
        ("^a{,2}$", "a{,2}", "aa"),
        (r"^ORD-[0-9A-F]{4}-\d{1,2}$", "ORD-00FF-12", "ORD-00FG-12"),
    ],
)
def test_where_the_dialects_differ(db, run, pattern, matching, other):
    load(db, [(matching, 1), (other, 2)])
    assert [sample["n"] for sample in run(Invalid("v", pattern=pattern))[0].samples] == ["2"]


@pytest.mark.parametrize(
    "pattern", ["(a", "a)", "[a", "*a", "a{2,1}", "[z-a]", r"(a)\1", "(?i)a", r"\Aa", "[[:alpha:]]", "\\"]
)
def test_what_cannot_keep_its_meaning_is_refused(pattern):
    with pytest.raises(Refusal, match="ECMA-262"):
        patterns.parse(pattern)
