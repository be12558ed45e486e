"""What only PostgreSQL does. `tests/conformance.py` holds every engine to a plain evaluation, row by row."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqops.messages.errors import Refusal
from dqops.quality.checks import patterns
from dqops.quality.checks.rules import Orphans
from dqops.sql.names import Relation

numbers = st.integers(-2, 3)


@given(parents=st.sets(numbers | st.none(), min_size=1), children=st.lists(st.integers(-4, 5) | st.none(), min_size=1))
def test_orphans_of_a_serial_key_are_found_with_or_without_gaps(db, run, parents, children):
    db.execute("drop table if exists t, parent; create table t (n int)")
    db.cursor().executemany("insert into t values (%s)", [[child] for child in children])
    db.execute("create table parent (id bigint unique)")
    db.cursor().executemany("insert into parent values (%s)", [[parent] for parent in parents])
    db.execute("analyze t, parent")
    [result] = run(Orphans(("n",), Relation("public", "parent"), ("id",)))
    assert result.failed_rows == sum(child is not None and child not in parents for child in children)


@pytest.mark.parametrize(
    "pattern", ["(a", "a)", "[a", "*a", "a{2,1}", "[z-a]", r"(a)\1", "(?i)a", r"\Aa", "[[:alpha:]]", "\\"]
)
def test_what_cannot_keep_its_meaning_is_refused(pattern):
    with pytest.raises(Refusal, match="ECMA-262"):
        patterns.parse(pattern)
