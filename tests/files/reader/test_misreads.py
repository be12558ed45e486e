"""Files that are easy to misread, and their relatives: each is read right or refused for its real cause."""

import csv
import io
import random
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import polars as pl
import pytest

from dqops.files.reader import delimited
from dqops.files.reader.archives import Unpacker
from dqops.files.reader.health import find_header_fault
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.parts import split_parts
from dqops.files.reader.summary_sheets import find_summaries
from dqops.files.reader.table import open_table
from dqops.files.reader.values import ColumnType, TypedColumns
from dqops.files.reader.workbook import as_text
from dqops.messages.errors import Refusal

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def read(tmp_path):
    """Read a file of `cases` by its name, or the content that is given."""

    def read(content, types=None, **options):
        if isinstance(content, bytes) or "\n" in content:
            (path := tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        else:
            path = CASES / content
        table = open_table(path, Options(**options))
        typed = TypedColumns(table, {table.keys[-1]: ColumnType(types)} if types else {})
        batches = list(table.batches())
        frames = [typed.read(batch.rows).rows if types else batch.rows for batch in batches]
        table.rows = [row[2:] for frame in frames for row in frame.rows()]
        table.totals = [row.row for batch in batches for row in batch.aside if row.reason == "total"]
        return table

    return read


def workbook(rows, merges=(), corner="A1"):
    book = openpyxl.Workbook()
    start = book.active[corner]
    for down, row in enumerate(rows):
        for right, value in enumerate(row):
            book.active.cell(start.row + down, start.column + right, value)
    for merge in merges:
        book.active.merge_cells(merge)
    book.save(out := io.BytesIO())
    return out.getvalue()


def short(value):
    return value[:30] if isinstance(value, str) else ""


@pytest.mark.parametrize(
    ("content", "names", "count", "column"),
    [
        ("backslash_quote.csv", "id|item|qty", 3, ['pipe 3" wide', 'the "big" one']),
        ('id,item\n1,"3\\""\n2,"C:\\dir \\"x\\", y"\n', "id|item", 2, ['3"', 'C:\\dir "x", y']),
        ('id,item\n1,"C:\\dir\\"\n2,"a\\""b"\n', "id|item", 2, ["C:\\dir\\", 'a\\"b']),
        ("quote_prefix.csv", "id|title|qty", 3, ['"Blue" mug', "plain mug"]),
        ('id,item,n\n,"Red, big" cup,"a""b" \n2,x,y\n', "id|item|n", 2, ['"Red, big" cup']),
        ('id,at,n\n1,"1 High St, Leeds\nYorks, UK",5\n2,x,6\n', "id|at|n", 2, ["1 High St, Leeds\nYorks, UK"]),
        ("one_column_semicolons.csv", "tag", 4, ["red", "blue;green"]),
        ("amount\n1,5\n2,5\n3,5\n", "amount", 3, ["1,5"]),
        ("Payments\nname,amount\nAna,1\nBo,2\n", "name|amount", 2, ["1", "2"]),
        ("notes_as_header.csv", "Source|Field|Format", 5, ["Site code"]),
        ("Aim:,to count,sites\nMade by:,us,all\n\nsite,town,kind\na,b,c\nd,e,f\n", "site|town|kind", 2, ["b"]),
        ("title_with_commas.csv", "wave|level", 8, ["50.25"]),
        ("Sales, by region\nregion,amount\nN,1\nS,2\n", "region|amount", 2, ["1"]),
        ("header_gap.csv", "Date|Town|Travel Air|Travel Rail|Total", 3, ["Leeds"]),
        ("Name,Home,\n,town,land\nAna,Salta,AR\nBo,Lima,PE\n", "Name|Home town|Home land", 2, ["Salta"]),
        (
            "merged_header_text.xlsx",
            "Town|Share (%)|Change in rent since spring|Change in rent since autumn",
            2,
            ["high"],
        ),
        ("late_unnamed_cell.csv", "id|v|col_3", 251, ["a0"]),
        ("r_rownames.csv", "col_1|mass|depth|ok", 3, ["2.5"]),
        ('"mpg"\t"cyl"\n"Mazda"\t21\t6\n"Fiat"\t32\t4\n', "col_1|mpg|cyl", 2, ["21"]),
        ("zero_corner.csv", "0|first|last|town|age", 3, ["Ada"]),
        ("lap_times.xlsx", "runner|lap", 3, ["0:01:05.25", "0:01:05.4", "0:00:05.1"]),
        ("a,b\nx,1\ny,2\n\na,b\nz,3\n", "a|b", 3, ["1", "2", "3"]),
        ("a,b,c\nx,1,2\n\nSouth,,\ny,n/a,n/a\nz,3,4\n", "a|b|c", 4, ["1"]),
    ],
    ids=short,
)
def test_layouts(read, content, names, count, column):
    """`column` is how the second column begins, or the only one."""
    table = read(content)
    assert ("|".join(table.names), len(table.rows)) == (names, count)
    assert [row[min(1, len(row) - 1)] for row in table.rows[: len(column)]] == column
    assert find_header_fault(table.names, table.sample) is None


LONG = "".join(f"r{n},{n},{n % 7}\n" for n in range(5000))


@pytest.mark.parametrize(
    ("content", "types", "code", "advised", "rows"),
    [
        ("stray_quote.tsv", None, "swallowed_rows", {"quotes": "none"}, 6),
        (f'a,b,c\n{LONG}x,"1,2\ny,3",4\n{LONG}', None, "swallowed_rows", {"quotes": "none"}, 10_002),
        ('a,b\n1,"x\n2,y"\n', None, "swallowed_rows", {"quotes": "double"}, 1),
        ('a,b\n1,"x\n2,y\n', None, "open_quote", {"quotes": "none"}, 2),
        (f'a,b,c\n{LONG * 5}x,"3\\" wide",4\n', None, "open_quote", {"quotes": "backslash"}, 25_001),
        ("Staff\nname;city\nAna;Salta\n", None, "title_or_name", {"header_row": 2}, 1),
        ("tag\na;b\nc;d\n", None, "title_or_name", {"header_row": 1}, 2),
        ("two_tables_same_header.csv", None, "several_tables", {"header_row": 3}, 6),
        ("second_table_wider.csv", None, "several_tables", None, None),
        (f"a,b,c\n{LONG}\nshop,sold,left\nx,1,2\n", None, "several_tables", None, None),
        ("town,amount\nA,1\nB,2\nshop,amount\nC,3\n", None, "several_tables", None, None),
        ("a,b\nx,y\nz,w\n\nTrips\nc,d,e\nf,g,h\n", None, "several_tables", None, None),
        ("town,paid,,town,paid\nA,1,,C,3\nB,2,,D,4\n", None, "tables_side_by_side", {"header_row": 1}, 2),
        ("id,amount\n1,2,5\n2,3,5\n", None, "name_missing", None, None),
        ("lfs_pointer.csv", None, "pointer", None, None),
        ("xlsx_zero_formula.xlsx", None, "uncalculated", None, None),
        ("far_space.xlsx", None, "sheet_too_wide", None, None),
        ("currencies.csv", "number", "mixed_currencies", None, None),
        (f"a,b,c\nx,1,$1\n{LONG}y,1,£2\n", "number", "mixed_currencies", None, None),
        ("a,b\nx,12%\ny,15\n", "number", "mixed_percentages", None, None),
        ("thousands.csv", "integer", "ambiguous_number", None, None),
        (workbook([["a", "b"], ["x", "1.234"], ["y", 7]]), "number", "ambiguous_number", None, None),
    ],
    ids=short,
)
def test_a_refusal_names_its_cause_and_its_advice_works(read, content, types, code, advised, rows):
    with pytest.raises(Refusal) as refused:
        read(content, types)
    assert refused.value.message.code == f"reader.{code}"
    if advised:
        assert all(option in refused.value.message.remedy() for option in advised)
        assert len(read(content, types, **advised).rows) == rows


@pytest.mark.parametrize("name", ["no_header.csv", "no_header_zeros.csv"])
def test_a_file_without_a_header(read, name):
    assert find_header_fault(read(name).names, read(name).sample) == "header_as_data"
    table = read(name, header_rows=0)
    assert (table.names[:2], len(table.rows)) == (("col_1", "col_2"), 3)


@pytest.mark.parametrize(
    ("content", "totals", "doubtful"),
    [
        ("total_first.csv", [2], []),
        ("total_unlabelled.csv", [4], []),
        ("total_with_text.csv", [4], []),
        ("subtotals.csv", [4, 6, 7], []),
        ("subtotals_merged.xlsx", [5, 8], []),
        ("r,c,n\nN,A,100\nN,B,50\nN,,150\nS,C,200\nS,D,25\nS,,225\n", [4, 7], []),
        ("r,c,n\nN,Total,15\nN,A,10\nN,B,5\nS,Total,27\nS,C,20\nS,D,7\n", [2, 5], []),
        ("r,c,n\nN,A,10\nN,B,5\nN,Total,15\nS,C,20\nS,D,7\nS,Total,31\n", [4], [7]),
        ("Ort;Betrag\nA;1.000,50 €\nB;(0,50 €)\nSumme;1.000,00 €\n", [4], []),
        ("r,n\nA,3333.3\nB,3333.3\nC,3333.3\nTotal,10000.0\n", [5], []),
        ("id,day,n\n1,2024-01-01,5\n2,2024-01-02,6\n,Total,11\n", [4], []),
        ("r,n\nTotal Media Ltd,40\nB,25\nC,7\nTotal,72\n", [5], []),
        ("r,n\nA,100\nB,200\nTotal,310\n", [], [4]),
        ("r,n\nTotal,999\nA,100\nB,200\n", [], [2]),
        ("r,n\nA,100\nB,200\nTotal spend,310\n", [], [4]),
        ("r,n\nA,1\nB,2\n,3\n", [], [4]),
        ("r,n\nA,100\nB,200\n,42\n", [], []),
        ("day,who,n\n2024-01-01,Shell,50\n2024-01-02,Total,61\n2024-01-03,BP,47\n", [], []),
        ("item,n\nTotal assets,500\nTotal debts,200\nStaff,12\n", [], []),
        ("film,year\nAlien,1979\nHeat,1995\nTotal Recall,1996\n", [], []),
    ],
    ids=short,
)
def test_totals(read, content, totals, doubtful):
    table = read(content)
    assert (table.totals, list(table.doubtful_totals)) == (totals, doubtful)
    dropped, kept = read(content, totals="drop"), read(content, totals="keep")
    assert (dropped.totals, list(dropped.doubtful_totals)) == (sorted(totals + doubtful), [])
    assert (len(kept.rows), list(kept.doubtful_totals)) == (len(table.rows) + len(totals), [])


PAID = "id,day,payee,code,n\n"
FUEL = "day,payee,code,n\n2026-12-01,Shell,A,120\n"
FOUR = "who,day,n\nA,2026-12-01,101\nB,2026-12-02,57\nC,2026-12-03,230\nD,2026-12-04,12\n"


@pytest.mark.parametrize(
    ("content", "totals", "doubtful"),
    [
        (
            PAID + "1,2026-12-01,Shell,A,40\n2,2026-12-02,BP,A,25\n3,2026-12-03,Total,X,31\n4,2026-12-04,Q8,B,7\n",
            [],
            [],
        ),
        (PAID + "1,2026-12-01,Shell,A,40\n2,2026-12-02,BP,A,25\n3,2026-12-03,,X,31\n", [], []),
        ("id,payee\n1,Shell\n2,BP\n3,Total\n", [], []),
        ("payee,id,n\nShell,1,40\nBP,2,25\nTotal Energies,3,31\nQ8,4,7\n", [], []),
        (PAID + "7,2026-12-01,Shell,A,20\n8,2026-12-01,BP,A,30\n9,2026-12-01,Total,A,50\n", [], [4]),
        (PAID + "7,2026-12-01,Shell,A,120\n8,2026-12-02,BP,A,30\n9,2026-12-03,Q8,A,5\n10,,,X,155\n", [], [5]),
        ("id,payee,n\n10,Shell,40\n20,BP,25\n30,Total,31\n45,Q8,7\n", [], [4]),
        (FUEL + "2026-12-02,BP,A,30\n2026-12-03,Total,,150\n", [], [4]),
        (FUEL + "2026-12-02,BP,A,30\n2026-12-02,Total,A,150\n", [], [4]),
        (FUEL + "2026-12-01,BP,B,30\n2026-12-01,Total Energies,B,150\n", [], [4]),
        (FOUR + "E,2026-12-05,400\n", [], [6]),
        (FOUR.replace("n\n", "n\nE,2026-11-30,400\n"), [], [2]),
        (FUEL + "2026-12-01,BP,A,30\n2026-12-01,Total,A,150\n", [4], []),
        (FUEL + "2026-12-01,BP,B,30\n2026-12-01,Total,All codes,150\n", [4], []),
        (PAID + "1,2026-12-01,Shell,A,40\n2,2026-12-02,BP,A,25\n3,,Total,,65\n", [4], []),
        ("qty,item,n\n5,Nut,10\n7,Bolt,20\n12,Total,30\n", [4], []),
        ("line,tax,a,b,c,d\n1,A,5,9,2,8\n2,B,7,1,6,3\n3,C,2,4,9,9\n4,D,8,3,1,5\n5,Total,22,17,18,25\n", [6], []),
    ],
    ids=range(17),
)
def test_a_row_with_values_of_its_own_is_never_proved_a_total(read, content, totals, doubtful):
    table = read(content)
    assert (table.totals, list(table.doubtful_totals)) == (totals, doubtful)


def test_a_subtotal_is_found_among_lines_that_are_not_split(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 4000)
    monkeypatch.setattr(delimited, "SMALL_BLOCK_CHARS", 0)
    (tmp_path / "file").write_text(f"a,b,c\n{LONG}Subtotal,{sum(range(5000))},1\n{LONG}")
    stretches = open_table(tmp_path / "file").stretches(verbatim=True)
    assert [row for each in stretches for row in each.rows["_row"]] == [*range(2, 5002), *range(5003, 10_003)]


def test_cells_merged_down_repeat_labels_and_keys_but_not_amounts(read):
    assert [row[0] for row in read("merged_down.xlsx").rows] == ["North"] * 3 + ["South"] * 2
    rows = [["order", "item", "paid"], [7, "nut", 30], [None, "bolt"], [8, "cog", 5], [], [9, "pin", 1]]
    table = read(workbook(rows, ["B3:B4", "D3:D4", "B5:B6", "C5:C6", "D5:D6"], corner="B2"))
    assert table.rows == [("7", "nut", "30"), ("7", "bolt", None), ("8", "cog", "5"), ("9", "pin", "1")]


def test_a_workbook_s_arithmetic_gives_what_the_sheet_shows(read):
    assert all(Decimal(a) - Decimal(b) == Decimal(c) for *_, a, b, c in read("float_formulas.xlsx").rows)
    rng = random.Random(0)
    for _ in range(5000):
        amount = Decimal(rng.randrange(10 ** rng.randint(3, 11))) / 100
        less = amount - Decimal(rng.randrange(10 ** rng.randint(1, 6))) / 100
        assert Decimal(as_text(float(amount) - float(less))) == amount - less
        typed = f"{rng.random() * 10 ** rng.randint(-9, 9):.{rng.randint(1, 15)}g}"
        assert Decimal(as_text(float(typed))) == Decimal(typed)


def test_the_sheet_with_the_expected_names_is_read(read):
    assert read("instructions_sheet.xlsx", expected=("line", "account", "payee", "amount")).layout["sheet"] == "Q1"


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", "Plzeň Třebíč Děčín Žatec Přerov"),
        ("cp1251", "Анна Омск Иван Тула"),
        ("cp1252", "Pérez Muñoz Córdoba García Neuquén"),
        ("cp1252", "£12 £4.50"),
        ("cp1252", "Children’s Queen’s"),
        ("cp1254", "İstanbul Muğla Şanlıurfa Eskişehir"),
        ("cp850", "Pérez Muñoz Córdoba García Neuquén"),
        ("mac-roman", "Pérez Muñoz Córdoba García Neuquén"),
        ("cp932", "東京 大阪 さくら 北海道"),
        ("utf-16-le", "Plzeň Омск"),
        ("utf-16", "Plzeň Омск"),
    ],
)
def test_encodings_are_detected(read, encoding, words):
    content = "id,name\n" + "".join(f"{n},{word}\n" for n, word in enumerate(words.split() * 5))
    assert [name for _, name in read(content.encode(encoding)).rows] == words.split() * 5


def test_a_declared_encoding_comes_before_that_of_http_and_that_before_a_guess(read):
    assert read("cp1250.csv").rows[:2] == [("Plzeň", "0"), ("Třebíč", "1")]
    assert read(b"a,b\n1,\xa3\n", encoding_hint="windows-1250").rows == [("1", "Ł")]
    assert read(b"a,b\n1,\xa3\n", encoding_hint="windows-1250", encoding="cp1252").rows == [("1", "£")]
    assert read(b"a,b\n1,\x80\n", encoding_hint="ISO-8859-1").rows == [("1", "€")]
    assert read("a,b\n1,ñ\n", encoding_hint="ISO-8859-1").rows == [("1", "ñ")]
    assert read(b"a,b\n1,\xa3\n", encoding_hint="binary").rows == [("1", "£")]


WORDS = ["Ana", "São Paulo", "Smith, J", 'pipe 3"', '"Blue" mug', "a;b", "x|y", "two\nlines", "Total Gas", "C:\\dir"]
COLUMNS = [
    lambda rng: rng.choice(WORDS),
    lambda rng: rng.choice(["North", "South", "East"]),
    lambda rng: str(rng.randrange(-50, 100_000)),
    lambda rng: f"{rng.random() * 1000:.2f}",
    lambda rng: f"{rng.randrange(1000):04}",
    lambda rng: str(date(2020, 1, 1) + timedelta(rng.randrange(2000))),
]


def any_table(rng):
    makers = rng.choices(COLUMNS, k=rng.randint(1, 6))
    names = rng.sample(["id", "Name", "town", "Paid on", "amount", "año", "Price, net", "kind"], len(makers))
    gaps = rng.choice([0, 0, 0.15])
    rows = [[make(rng) if rng.random() >= gaps else "" for make in makers] for _ in range(rng.choice([1, 3, 12, 230]))]
    return names, [row for row in rows if any(row)] or [[make(rng) for make in makers]]


def save_somehow(rng, names, rows):
    above = rng.choice([[], [], [["Payments by town"], []], [["Report for 2024"], ["Exported:", "today"], []]])
    below = rng.choice([[], [], [[], ["Source: the treasury"]], [[], []]])
    lines = [*above, names, *rows, *below]
    if rng.random() < 0.1:
        return workbook([[cell or None for cell in line] for line in lines], corner=rng.choice(["A1", "B3"]))
    if rng.random() < 0.3:
        width = max(map(len, lines)) + rng.randint(0, 2)
        lines = [[*line, *[""] * (width - len(line))] for line in lines]
    quoting = rng.choice([{}, {"quoting": csv.QUOTE_ALL}])
    writer = csv.writer(
        out := io.StringIO(), delimiter=rng.choice(",;\t|"), lineterminator=rng.choice(["\n", "\r\n"]), **quoting
    )
    writer.writerows(lines)
    return out.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def test_any_table_saved_in_any_ordinary_way_comes_back_or_is_refused(read):
    tried, refused, misread = 300, [], []
    for seed in range(tried):
        names, rows = any_table(rng := random.Random(seed))
        try:
            table = read(save_somehow(rng, names, rows))
        except Refusal:
            refused.append(seed)
            continue
        if find_header_fault(table.names, table.sample) or table.doubtful_totals:
            refused.append(seed)
        elif (list(table.names), [[cell or "" for cell in row] for row in table.rows]) != (names, rows):
            misread.append(seed)
    assert misread == []
    assert len(refused) < tried / 25


GROUPS = {"Coal": [410, 523, 377], "Wind": [120, 95, 301], "Sun": [33, 48, 71]}
HEAD = "source,year,gwh\n"
PLAIN = HEAD + "".join(f"{name},{2001 + at},{n}\n" for name, each in GROUPS.items() for at, n in enumerate(each))


def grouped(above="", below=""):
    text = HEAD
    for name, each in GROUPS.items():
        rows = "".join(f"{name},{2001 + at},{n}\n" for at, n in enumerate(each))
        text += above.format(name, sum(each)) + rows + below.format(name, sum(each))
    return text


@pytest.mark.parametrize(
    ("content", "rows", "doubts"),
    [
        (PLAIN + "Ogółem,,1978\n", 9, 0),
        (grouped(below="Sous-total,,{1}\n") + "Ensemble,,1 978\n", 9, 0),
        (grouped(above="{},,{}\n"), 9, 0),
        (grouped(below="{},All years,{}\n") + "All sources,All years,1978\n", 9, 0),
        ("r,n\nA,101\nB,57\nC,230\nD,12\nYhteensä,400\n", 4, 0),
        (PLAIN + "Total,,1978\nAverage,,219.8\n", 9, 0),
        (PLAIN + "Total,,1978\nŚrednia,,219.8\n", 10, 1),
        (PLAIN + "Number of records,,9\n", 9, 0),
        (PLAIN + "Median,,120\n", 10, 1),
        (PLAIN + "Source: EIA, Electric Power Annual, 2018\n", 9, 0),
        (PLAIN + "Total (1),,1978*\n(1) provisional,,\n", 9, 0),
        (pl.read_csv(f"{PLAIN}Total,,1978\n".encode()).write_json() + "\n", 9, 0),
        ("year,n\nTotal,400\n", 1, 1),
        (PLAIN + "Gas,,5000\n", 10, 0),
        ("r,n\nA,100\nB,200\nC,300\n", 3, 0),
        ("r,n\nA,0\nB,0\nC,0\nD,500\nE,500\n", 5, 0),
        ("rating,n\nGood,30\nPoor,10\nAverage,20\n", 3, 0),
    ],
    ids=range(17),
)
def test_totals_and_footers_in_any_words(read, content, rows, doubts):
    table = read(content)
    assert (len(table.rows), len(table.doubtful_totals)) == (rows, doubts)


@pytest.mark.parametrize(("total", "left_out"), [(35.5, ["Total"]), (99, [])])
def test_a_sheet_that_sums_the_others_is_left_out(tmp_path, total, left_out):
    book = openpyxl.Workbook()
    for name, rows in {"A": [[2001, 10], [2002, 20]], "B": [[2001, 5.5]], "Total": [["Total", total]]}.items():
        sheet = book.create_sheet(name)
        for row in [["year", "n"], *rows]:
            sheet.append(row)
    book.save(tmp_path / "file")
    parts = split_parts(tmp_path / "file", unpacker := Unpacker(tmp_path, Limits()), None)
    assert (unpacker.left_out, len(parts)) == (left_out, 3 - len(left_out))


YEARS = range(2001, 2018)
PARTS = [
    (year, source, year * size % 9973) for source, size in (("Coal", 37), ("Gas", 91), ("Wind", 53)) for year in YEARS
]
YEARLY = [(year, "Total", sum(part[2] for part in PARTS if part[0] == year)) for year in YEARS]


def generation(rows):
    return "year,source,net\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "rows",
    [
        PARTS + YEARLY,
        YEARLY + PARTS,
        random.Random(1).sample(PARTS + YEARLY, 68),
        [*PARTS, *YEARLY, ("", "Total", sum(part[2] for part in PARTS))],
        PARTS + YEARLY[:6],
        random.Random(1).sample(PARTS + YEARLY[:2], 53),
    ],
    ids=["below", "above", "shuffled", "with a grand total", "for some years", "for two years, shuffled"],
)
def test_totals_apart_from_their_parts_are_left_out(read, rows):
    table = read(generation(rows))
    assert (len(table.rows), list(table.doubtful_totals)) == (51, [])


def test_a_block_of_totals_that_is_a_little_off_is_doubted_and_can_be_dropped(read):
    content = generation(PARTS[1:] + YEARLY)
    assert len(read(content).doubtful_totals) == 17
    assert len(read(content, totals="drop").rows) == 50


def test_a_supplier_called_total_stays(read):
    table = read(generation(PARTS + [(year, "Total", year * 71 % 9973) for year in YEARS]))
    assert (len(table.rows), list(table.doubtful_totals)) == (68, [])


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize("name", ["year", '"year"'])
def test_joined_files_may_each_begin_with_a_bom(read, copies, name):
    export = "\ufeff" + generation(PARTS * copies).replace("year", name)
    assert len(read(export * 2).rows) == 102 * copies


@pytest.mark.parametrize("header_row", [None, 1])
@pytest.mark.parametrize("header", ["year,net,source", "net,year,source", "\ufeffnet,year,source"])
def test_a_header_in_another_order_is_refused(tmp_path, monkeypatch, header, header_row):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 40_000)
    rows = generation(PARTS * 200)
    (path := tmp_path / "file").write_text(rows + rows.replace("year,source,net", header))
    with pytest.raises(Refusal, match=r"Row 10,?202 repeats the header with its names in another order"):
        list(open_table(path, Options(header_row=header_row)).stretches(verbatim=True))


@pytest.mark.parametrize("note", ["Number of records: {}", "Records: {},,", "({} rows)"])
def test_a_note_that_counts_the_rows_must_be_right(read, note):
    for count, options, doubts in ((51, {}, []), (60, {}, [53]), (60, {"totals": "drop"}, [])):
        table = read(generation(PARTS) + note.format(count) + "\n", **options)
        assert (len(table.rows), list(table.doubtful_totals)) == (51, doubts)


PAGE = '{"results": [{"a": 1}, {"a": 2}], "next": "/more"}\n'
ERROR = '{"error": "rate limit exceeded"}\n'


@pytest.mark.parametrize(
    ("content", "records", "cause"),
    [
        ('{"a": 1}\n' + ERROR + '{"a": 2}\n', None, "2 of the JSON file is an error"),
        (ERROR + '{"a": 1}\n{"a": 2}\n', None, "1 of the JSON file is an error"),
        ('{"a": 1}\n' + ERROR * 2, None, "2 of the JSON file is an error"),
        (PAGE + ERROR + '{"results": [{"a": 3}]}\n', "results", "2 of the JSON file is an error"),
        ('{"value": [{"a": 1}], "meta": {"page": 1, "total_pages": 5}}\n', None, "one page"),
        (PAGE * 2, "results", "one page"),
        (PAGE * 2, None, "one page"),
    ],
    ids=range(7),
)
def test_incomplete_json_is_refused(read, content, records, cause):
    with pytest.raises(Refusal, match=cause):
        read(content, records=records)


@pytest.mark.parametrize(
    ("content", "records", "rows"),
    [
        ('{"a": 1}\n{"a": 2, "error": "late"}\n{"a": 3}\n', None, 3),
        ('{"value": [{"a": 1}], "meta": {"page": 1, "total_pages": 1}}\n', None, 1),
        (PAGE + '{"results": [{"a": 3}], "total_pages": 2}\n', "results", 3),
        (PAGE + '{"results": [], "next": "/more"}\n', "results", 2),
    ],
    ids=range(4),
)
def test_complete_json_is_read(read, content, records, rows):
    assert len(read(content, records=records).rows) == rows


JANUARY, FEBRUARY = [["north", 1203], ["south", 417]], [["north", 1311], ["south", 520]]


@pytest.mark.parametrize(
    ("name", "rows", "is_left_out"),
    [
        ("All", JANUARY + FEBRUARY, True),
        ("2024", JANUARY + FEBRUARY, True),
        ("Summary", [["north", 2514], ["south", 937]], True),
        ("Overview", [["jan", 1620], ["feb", 1831]], True),
        ("All Saints", [["north", 1400], ["south", 610]], False),
        ("mar", [["north", 1400], ["south", 610]], False),
    ],
)
def test_a_sheet_that_repeats_the_others_is_left_out(tmp_path, name, rows, is_left_out):
    assert summaries_among(tmp_path, {name: rows, "jan": JANUARY, "feb": FEBRUARY}) == [name] * is_left_out


def test_a_sheet_that_repeats_sheets_of_text_is_left_out(tmp_path):
    one, two = [["north", "open"], ["south", "shut"]], [["east", "open"], ["west", "open"]]
    assert summaries_among(tmp_path, {"one": one, "two": two, "both": two + one}) == ["both"]


def summaries_among(folder, sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, body in sheets.items():
        sheet = book.create_sheet(title)
        for row in [["region", "value"], *body]:
            sheet.append(row)
    book.save(path := folder / "book.xlsx")
    return find_summaries(path, list(sheets), Limits())


@pytest.mark.parametrize(("first", "totals"), [("World,10432,2861", [2]), ("China,14107,3011", [])])
def test_a_first_row_is_a_total_if_it_adds_up(read, first, totals):
    rest = "Chad,1201,310\nPeru,3377,905\nMali,2140,611\nFiji,903,217\nCuba,1130,402\nLaos,1681,416\n"
    table = read(f"country,people,homes\n{first}\n{rest}")
    assert (table.totals, table.doubtful_totals) == (totals, [])


def test_a_second_table_that_has_some_of_the_names_in_other_places_is_refused(read):
    with pytest.raises(Refusal, match="second table"):
        read("source,q1,q2,,\nChad,1.5,2.5,,\nPeru,3.5,4.5,,\n,,,,\n,q1,q2,q1,q2\nMali,1.1,2.2,3.3,4.4\n")


def test_json_with_an_object_for_each_record(read):
    table = read(b'{"a": {"id": 1, "name": "x"}, "b": {"id": 2, "name": "y"}}', records=".")
    assert (list(table.names), table.rows) == (["_key", "id", "name"], [("a", "1", "x"), ("b", "2", "y")])


def test_the_row_with_the_percentage_is_named(read):
    with pytest.raises(Refusal, match="rows 2 and 4"):
        read("a,b\nx,1\ny,$2\nz,5%\n", "number")


@pytest.mark.parametrize("label", [",,{}", "{},,"])
@pytest.mark.parametrize("footer", [{"Subtotal": 550, "VAT 21%": 115.5, "Total": 665.5}, {"Total": 550, "Max": 100}])
def test_a_row_without_labels_below_a_total_is_doubted(read, label, footer):
    lines = ["shop,day,place,fee", *(f"s{n},2026-01-{n:02},p{n % 3},{10 * n}" for n in range(1, 11))]
    lines += [f"{label.format(name)},{amount}" for name, amount in footer.items()]
    assert 13 in read("\n".join(lines) + "\n").doubtful_totals
