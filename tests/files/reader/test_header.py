import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqops.core.name_matching import match_key
from dqops.files.reader.header import find_header
from dqops.files.reader.health import find_header_fault
from dqops.files.reader.names import column_names

BODY = [["Salta", "12", "3.5"], ["Jujuy", "7", "1.25"]]


@pytest.mark.parametrize(
    ("names", "rows", "fault"),
    [
        (["province", "count", "rate"], BODY, None),
        (["country", "2010", "2011"], BODY, None),
        (["country", "1/22/20", "1/23/20"], BODY, None),
        (["age", "0", "1", "2"], [["a", "5", "6", "7"]], None),
        (["col_1", "count", "rate"], BODY, None),
        (["São Paulo", "año", "Âge"], BODY, None),
        (["name", "type", "note"], [["name", "text", "x"]], None),
        (["Report", "col_2", "Unnamed: 2"], BODY, "title_as_columns"),
        (["Title", "Title_2", "Title_3"], BODY, "title_as_columns"),
        (column_names(["A long title " * 9] * 3), BODY, "title_as_columns"),
        (["col_1", "col_2", "rate"], BODY, "placeholder_columns"),
        (["Chaco", "4", "0.5"], BODY, "header_as_data"),
        (["Ana", "ana@example.org"], [["Bo", "bo@example.org"]], "header_as_data"),
        (["a;b;c"], [["1;2;3"]], "delimiter_collapsed"),
        (["a b"], [["1\t2"]], "delimiter_collapsed"),
        (["a b c"], [["x 1 2"]], "delimiter_collapsed"),
        (["date of birth"], [["1 Jan 2000"]], None),
        (["Amount, net"], [["12"], ["13"]], None),
        (["aÃ±o", "count", "rate"], BODY, "mojibake_header"),
        (["имя".encode("cp1251").decode("cp1252"), "город".encode("cp1251").decode("cp1252")], [], "mojibake_header"),
        (["<!DOCTYPE html>"], [["<html>"]], "html"),
    ],
)
def test_judge(names, rows, fault):
    assert find_header_fault(names, rows) == fault


def test_the_header_is_found_among_rows_read_from_a_table():
    header = find_header([["Report 2024", None, None], [None, None, None], ["province", "count", "rate"], *BODY])
    assert (header.start, header.stop, header.names) == (2, 3, ("province", "count", "rate"))


def test_expected_names_win_over_a_wide_preamble():
    rows = [["made", "by", "hand"], ["Paid On", "WHO", "extra"], ["x", "y", "z"]]
    assert find_header(rows, expected=["paid_on", "who"]).start == 1
    assert match_key(" PAID-ON ") == match_key("paid_on")


@given(st.lists(st.sampled_from(["", "a", "a_2", "col_1", "_row", "é" * 40, "é" * 41, " a "]) | st.text(), max_size=12))
def test_names_are_always_distinct_and_fit(labels):
    names = column_names(labels)
    assert len(set(names) - {"_row", ""}) == len(labels)
    assert all(len(name.encode()) <= 63 for name in names)
