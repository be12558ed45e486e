import csv
import io
import re

from hypothesis import given
from hypothesis import strategies as st

from dqops.submissions.spreadsheet import csv_bytes

cells = st.text(" =+-@;,\t\r\n\"'a1.", max_size=8)
tables = st.lists(st.tuples(cells, cells), min_size=1, max_size=5)


def read(data, separator=","):
    return list(csv.reader(io.StringIO(data.decode(), newline=""), delimiter=separator))


@given(tables)
def test_nothing_is_lost_and_no_cell_starts_a_formula(rows):
    written = read(csv_bytes(rows))
    assert [[cell.replace("'", "") for cell in row] for row in written] == [
        [cell.replace("'", "") for cell in row] for row in rows
    ]
    for cell in (cell for row in written for cell in row):
        assert not re.match(r"\s*[=+@-]", cell) or re.fullmatch(r"-\d+(\.\d+)?", cell)


@given(tables, st.sampled_from(";\t"))
def test_nor_where_another_mark_parts_the_cells(rows, separator):
    for row in read(csv_bytes([("id", *row) for row in rows]), separator):
        assert not [cell for cell in row if re.match(r"\s*[=+@-]", cell)]


def test_numbers_stay_numbers():
    assert csv_bytes([(-5, "-0.25", "-1+2", None, "\uff1d1")]).decode() == "-5,-0.25,'-1+2,,'\uff1d1\n"
