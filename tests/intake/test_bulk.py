import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from psycopg import sql

from dqops.intake.bulk import copy_frames

cells = st.none() | st.text('\\\t\r\n",.Nñ ', max_size=4)


@pytest.mark.parametrize("separator", [None, ","])
@given(rows=st.lists(st.tuples(cells, cells), max_size=4))
def test_either_format_stores_any_text_as_it_is(db, separator, rows):
    numbered = [(number, *row) for number, row in enumerate(rows)]
    frame = pl.DataFrame(numbered, {"n": pl.Int64, "a": pl.String, "b": pl.String}, orient="row")
    with db.transaction(force_rollback=True):
        db.execute("create table copied (n bigint, a text, b text)")
        copy_frames(db, sql.Identifier("copied"), frame.columns, [frame], separator=separator)
        assert db.execute("table copied order by n").fetchall() == [(n, a or None, b or None) for n, a, b in numbered]
