import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from dqops.files.bulk_copy import copy_frames
from dqops.files.reader.batches import Lines
from dqops.sql.names import Relation

cells = st.none() | st.text('\\\t\r\n",.Nñ ', max_size=4)


@given(rows=st.lists(st.tuples(cells, cells), max_size=4))
def test_any_text_is_stored_as_it_is(db, rows):
    numbered = [(number, *row) for number, row in enumerate(rows)]
    frame = pl.DataFrame(numbered, {"n": pl.Int64, "a": pl.String, "b": pl.String}, orient="row")
    with db.transaction(force_rollback=True):
        db.execute("create table copied (n bigint, a text, b text)")
        copy_frames(db, Relation("public", "copied"), frame.columns, [frame])
        assert db.execute("table copied order by n").fetchall() == [(n, a or None, b or None) for n, a, b in numbered]


def test_lines_keep_their_meaning_and_order_whichever_format_takes_them(db):
    lines = ["plain;", '"a;""b""";""', "\\N;C:\\temp", ";last"]
    frames = [Lines(pl.DataFrame({"n": [number], "line": [line]}), ";") for number, line in enumerate(lines)]
    frames.insert(2, pl.DataFrame({"n": [9], "a": ["split"], "b": [";"]}))
    with db.transaction(force_rollback=True):
        db.execute("create table copied (n bigint, a text, b text)")
        copy_frames(db, Relation("public", "copied"), ["n", "a", "b"], frames)
        stored = db.execute("select a, b from copied").fetchall()
    assert stored == [("plain", None), ('a;"b"', None), ("split", ";"), ("\\N", "C:\\temp"), (None, "last")]
