import csv
import datetime
import io
import json
import re
import zipfile

import openpyxl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from dqops.files.reader import delimited
from dqops.files.reader.health import find_header_fault
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.table import open_table
from dqops.messages.errors import Refusal

CLEAN = 'id,name,amount\n001,Ana Pérez,12.50\n002,"Smith, J",7\n003,Señor £,1.25\n'
NAMES = ("id", "name", "amount")
ROWS = [("001", "Ana Pérez", "12.50"), ("002", "Smith, J", "7"), ("003", "Señor £", "1.25")]


@pytest.fixture
def read(tmp_path):
    def read(content, limits=Limits(), **options):  # noqa: B008
        path = tmp_path / "file"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = open_table(path, Options(**options), limits)
        batches = list(table.batches())
        table.rows = [row[2:] for batch in batches for row in batch.rows.rows()]
        table.numbers = [number for batch in batches for number in batch.rows["_row"]]
        table.fields = [number for batch in batches for number in batch.rows["_fields"]]
        table.aside = [(row.row, row.reason) for batch in batches for row in batch.aside]
        table.blank = [number for batch in batches for number in batch.blank]
        return table

    return read


def separated(mark, **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=mark, **dialect).writerows([NAMES, *ROWS])
    return out.getvalue()


SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "bom and quotes": separated(";", quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": separated("\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "pipes": separated("|"),
    "sep line": "sep=;\n" + separated(";"),
    "title": "Payments, 2024\n\n" + CLEAN,
    "padded title": "Payments,,\n,,\n" + CLEAN,
    "details": "# Exported: today\nRegion:,North\n" + CLEAN,
    "details set apart": "Exported by,Ana\nRegion,North\n\n" + CLEAN,
    "group row": "Who,,Money\n" + CLEAN,
    "units": CLEAN.replace("amount\n", "amount\n,,EUR\n"),
    "padded names": CLEAN.replace("id,name,", ' id ,"name\n",'),
    "blank rows": CLEAN.replace("\n002", "\n\n,,\n   \n002") + "\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "footnotes": CLEAN + "\nSource: the treasury\n* provisional,,\n",
    "repeated header": CLEAN.replace("003", "id,name,amount\n003"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "space after separator": 'id, name, amount\n001, Ana Pérez, 12.50\n002, "Smith, J", 7\n003, Señor £, 1.25',
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(read, content):
    table = read(content)
    assert (table.names, table.rows) == (NAMES, ROWS)


def test_every_row_is_accounted_for_under_the_number_a_spreadsheet_shows(read):
    table = read('Title\n\na,b,c\n1,"two\nlines",3\n\n4,5\n6,7,8,9\n10,11,12,,\n\nNote: the end\n')
    assert (table.numbers, table.fields) == ([4, 6, 8], [3, 2, 3])
    assert table.aside == [(1, "preamble"), (7, "too_many_fields"), (10, "footnote")]
    assert table.blank == [2, 5, 9]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("country,2010,2011\nChile,1,2\n", ("country", "2010", "2011"), 1),
        (",total\na,1\nb,2\n", ("col_1", "total"), 2),
        ("a,a,a_2,_row,xmin\n1,2,3,4,5\n", ("a", "a_3", "a_2", "_row_2", "xmin_2"), 1),
        ("name\nSmith, J\n", ("name",), 1),
        ("name\nAna\nBo\n", ("name",), 2),
        ("Totals\n\namount\n1\n2\n", ("amount",), 2),
        ("```\na,b\n1,2\n3,4\n```\n", ("a", "b"), 2),
        ("Sales,2024\nregion,q1,q2\nN,1,2\nS,4,5\n", ("region", "q1", "q2"), 2),
        ("name,n,n\nAna,absent,absent\nBo,3,4\nCy,5,6\n", ("name", "n", "n_2"), 3),
        ("name,age\nAna,3\nSource,\n*star,\n\nBo Li de la Cruz,\n", ("name", "age"), 4),
        (b"a,b\n1,\xa3\n", ("a", "b"), 1),
        ("id,In,,Out,\n,kg,EUR,kg,EUR\n1,2,3,4,5\n", ("id", "In kg", "In EUR", "Out kg", "Out EUR"), 1),
        (
            ",Sales,,Cost,\nshop,2020,2021,2020,2021\na,1,2,3,4\n",
            ("shop", "Sales 2020", "Sales 2021", "Cost 2020", "Cost 2021"),
            1,
        ),
        ("name,city,note\nAna,Salta,x\n\nBo,,\n", ("name", "city", "note"), 2),
        ("name,city\nAna,\nBo,\nCy,Salta\n", ("name", "city"), 3),
        ("a,b,c,d\n1,,,\n2,,,\n", ("a", "b", "c", "d"), 2),
        ("name;amount\nAna;1,5\nBo;2,5\n", ("name", "amount"), 2),
        ("Ventas, 2024\nproducto;importe, EUR\np1;1,5\np2;2,5\np3;3,5\n", ("producto", "importe, EUR"), 3),
        ("id,tags\n1,a;b\n2,c;d\n3,e;f\n4,g;h\n", ("id", "tags"), 4),
        ("id,codes\n1,2;3\n2,4;5\n3,6;7\n4,8;9\n", ("id", "codes"), 4),
        ('size,item\n5" wide,pipe\n"Big" one,tap\n', ("size", "item"), 2),
    ],
)
def test_layouts(read, content, names, rows):
    table = read(content)
    assert (table.names, len(table.rows)) == (names, rows)


@pytest.mark.parametrize("content", ["Who,What\nname,kg\nAna,1\nBo,2\n", "Who,,Job\nname,city,role\na,b,c\nd,e,f\n"])
def test_a_first_row_that_may_be_a_header_too_is_kept_and_flagged(read, content):
    assert (len(read(content).rows), read(content).unsure_of_header, read(CLEAN).unsure_of_header) == (3, True, False)


@pytest.mark.parametrize("saved", [1600, 16_384])
def test_thousands_of_empty_columns(read, saved):
    table = read("".join(line + "," * (saved - 2) + "\n" for line in ["a,b", *["1,x"] * 25]))
    assert (table.names, table.rows) == (("a", "b"), [("1", "x")] * 25)


def test_long_names_that_differ_late_stay_distinct(read):
    names = read(f"{'ñ' * 40} one,{'ñ' * 40} two\n1,2\n").names
    assert [name[-3:] for name in names] == ["one", "two"]
    assert all(len(name.encode()) <= 63 for name in names)


@pytest.mark.parametrize(
    ("content", "options", "code", "said"),
    [
        ("", {}, "empty", "empty"),
        ("\n,,\n", {}, "empty", "empty"),
        ("\n<!DOCTYPE html><html>Sign in</html>", {}, "html", "HTML"),
        (b"%PDF-1.4", {}, "other_format", "PDF"),
        *[
            (remark + b'\n{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', {}, "json_under_remarks", "below a comment")
            for remark in (b"```json", b"// exported\n\n# by us", b"/* two\nlines */")
        ],
        (b"\xd0\xcf\x11\xe0 cut short", {}, "bad_workbook", "workbook"),
        ('a,b\n1,2\n3,"open\n4,5\n', {}, "open_quote", "Row 3"),
        ('a,b\n1,"open\n2,"x"\n', {}, "open_quote", "Row 2"),
        (b"a,b\n" + b"1,2\n" * 5000 + b"3,\xff\n", {"encoding": "utf-8"}, "bad_byte", "Line 5002"),
        (bytes(range(32)) * 9 + b"\x81\0" * 200 + b"\0" * 300, {}, "undecodable", "encoding"),
        ("name,city\nNúñez,Córdoba\n".encode() + b"Jos\xe9,Ays\xc3\xa9n\n", {}, "bad_byte", "Line 3"),
        (CLEAN, {"encoding": "klingon"}, "unknown_encoding", "klingon"),
        ("a,b\nx,1\ny,2\n\nc,d\nz,3\n", {}, "several_tables", "Row 5"),
        (CLEAN, {"header_row": 9}, "no_such_row", "Row 9"),
        (CLEAN, {"limits": Limits(file_bytes=10)}, "too_large", "limit is 10"),
        (CLEAN, {"limits": Limits(columns=2)}, "too_many_columns", "3 columns"),
        (CLEAN, {"limits": Limits(cell_chars=8)}, "cell_too_long", "Row 2, column name"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isidentifier() else "",
)
def test_refusals_name_the_cause(read, content, options, code, said):
    with pytest.raises(Refusal, match=said) as refused:
        read(content, **options)
    assert refused.value.message.code == f"reader.{code}"


def test_a_declared_encoding_wins(read):
    assert read("имя,город\nАня,Омск\n".encode("cp1251"), encoding="cp1251").rows == [("Аня", "Омск")]


@given(st.lists(st.sampled_from(["€12", "25°C", "“x”", "—", "½", "Ñandú", "São", "m²"]), min_size=1), st.booleans())
def test_symbols_and_accents_are_read_right(tmp_path_factory, values, windows):
    path = tmp_path_factory.mktemp("symbols") / "file"
    path.write_text("\n".join(["v", *values]), encoding="cp1252" if windows else "utf-8")
    assert [value for batch in open_table(path).batches() for value in batch.rows["c0"]] == values


def test_one_accent_at_the_end_of_a_large_file(read):
    assert read(("a,b\n" + "1,plain\n" * 100_000 + "2,año\n").encode("cp1252")).rows[-1] == ("2", "año")


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def test_a_workbook_gives_its_cells_as_typed(read):
    rows = [
        [],
        ["Title"],
        ["id", "on", "n", "ok"],
        ["007", datetime.date(2024, 1, 2), 0.1 + 0.2, True],
        [8, None, 1e-7],
    ]
    table = read(workbook(notes=[["Read me"]], data=rows))
    assert table.rows == [("007", "2024-01-02", "0.3", "true"), ("8", None, "0.0000001", None)]
    assert table.numbers == [4, 5]


def test_a_workbook_s_error_cells_read_as_they_do_in_the_csv_saved_from_it(read):
    rows = [["id", "share", "rank"], ["a", "#DIV/0!", "#REF!"], ["b", 0.5, "#N/A"], ["c", 0.25, 2], ["d", 0.75, 3]]
    book, saved = read(workbook(data=rows)), read("".join(",".join(map(str, row)) + "\n" for row in rows))
    assert book.rows[:2] == [("a", "#DIV/0!", "#REF!"), ("b", "0.5", "#N/A")]
    assert (book.rows, book.unsure_of_header) == (saved.rows, False)


def test_a_formula_without_a_result_is_refused_only_in_the_sheet_that_is_read(read):
    content = workbook(one=[["a", "b"], [1, "=A2*2"]], two=[["c", "d"], [3, 4]])
    with pytest.raises(Refusal, match="Cell B2 holds a formula"):
        read(content, sheet="one")
    assert read(content, sheet="two").rows == [("3", "4")]


@pytest.mark.parametrize(
    ("result", "value"), [("><f>A2*2</f><v>2</v>", "2"), (' t="str"><f>""</f><v></v>', None)], ids=["number", "empty"]
)
def test_a_calculated_formula_gives_its_result(read, result, value):
    written = zipfile.ZipFile(io.BytesIO(workbook(data=[["a", "b"], [1, "=A2*2"]])))
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name in written.namelist():
            archive.writestr(name, re.sub("><f>.*?(?=</c>)", result, written.read(name).decode()))
    assert read(saved.getvalue()).rows == [("1", value)]


def test_two_sheets_with_tables_need_a_choice(read):
    content = workbook(one=[["a", "b"], [1, 2]], two=[["c", "d"], [3, 4]])
    with pytest.raises(Refusal, match="one, two"):
        read(content)
    assert read(content, sheet="two").names == ("c", "d")


@given(st.lists(st.lists(st.text('ab1 ,"\n\ufeffé', max_size=4), max_size=4), max_size=12), st.integers(1, 60))
def test_any_block_size_and_either_parser_give_what_was_written(tmp_path_factory, rows, block):
    filled = [row for row in rows if "".join(row).strip()]
    assume(len(filled) < 2 or not all("".join(row[3:]).strip() for row in filled))  # a name is then missing
    path = tmp_path_factory.mktemp("blocks") / "file"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["x", "y", "z"], *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARS", block)
        patch.setattr(delimited, "SMALL_BLOCK_CHARS", 0)
        table = open_table(path, Options("utf-8", ",", header_row=1, footnotes=False))
        batches = list(table.batches())
    found = [row for batch in batches for row in batch.rows.rows()]
    tidy = [cell for batch in batches if batch.tidy for row in batch.rows.rows() for cell in row[2:] if cell]
    assert all(cell == cell.strip() and "\ufeff" not in cell for cell in tidy)
    assert found == [
        (number, min(len(row), 3), *(cell or None for cell in [*row, "", ""][:3]))
        for number, row in enumerate(rows, 2)
        if "".join(row).strip() and not "".join(row[3:]).strip()
    ]


UNTAGGED_TOTALS = {
    f"files/cps_{area}.csv": 1 for area in ("cheshire", "south_wales", "northants", "areas_a", "areas_b")
}
DOUBTFUL_TOTALS = {"files/customer_contacts.csv": [39, 43]}  # its sums skip some rows


def test_real_files_load_as_their_truth_says(shared, read):
    folder = shared / "data" / "messy"
    for truth in json.loads((folder / "truth.json").read_text()):
        may_refuse = {"reshaped", "no_header"} & set(truth["tags"])
        try:
            table = read((folder / truth["file"]).read_bytes())
        except Refusal:
            assert may_refuse, truth["file"]
            continue
        if find_header_fault(table.names, table.sample):
            assert may_refuse, truth["file"]
            continue
        assert list(table.doubtful_totals) == DOUBTFUL_TOTALS.get(truth["file"], []), truth["file"]
        assert table.layout["encoding"] == truth["decodes_as"].replace("ascii", "utf-8")
        assert (table.layout["header_rows"], table.layout["separator"]) == (truth["header_records"], truth["delimiter"])
        assert len(table.rows + table.aside + table.blank + truth["header_records"]) == truth["records"], truth["file"]
        if "clean_rows" in truth and not may_refuse:
            assert len(table.rows) == truth["clean_rows"] - UNTAGGED_TOTALS.get(truth["file"], 0), truth["file"]
            assert len(table.names) == len(truth["clean_columns"]), truth["file"]
