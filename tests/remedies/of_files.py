"""The remedies for files that are rejected or doubted. Each must end with the file's rows in a live table."""

import gzip
import io
import json
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import polars as pl

from dqops.files.reader import delimited
from remedies.scenes import Case, Quoted, Scene, declare, registered, setting, source, write

SAMPLES = Path(__file__).parents[1] / "files" / "reader" / "cases"
GOOD = "id,name\n1,Ana\n2,Bo\n"
RECORDS = [{"id": 1, "name": "Ana"}, {"id": 2, "name": "Bo"}]
SHEET = [("id", "name"), (1, "Ana"), (2, "Bo")]
PARSER = "import csv\n\ndef parse(path):\n    return csv.reader(path.read_text().splitlines())\n"
OWN_PARSER = [
    write("own_$.py", "def parse(path):\n    return [('id', 'name'), (1, 'Ana'), (2, 'Bo')]\n"),
    declare(parser="own_$:parse"),
]
NUMBER = {"types": {"b": "number"}}


def sample(name):
    return (SAMPLES / name).read_bytes


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(out := io.BytesIO())
    return out.getvalue()


def zipped(suffix=".csv", **members):
    with ZipFile(out := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name + suffix, content)
    return out.getvalue()


def with_password(archive):
    """Set the flag by which a zip's directory says that its first member is encrypted."""
    flags = archive.index(b"PK\x01\x02") + 8
    return archive[:flags] + b"\x01" + archive[flags + 1 :]


def loads(rows):
    def check(play):
        query = "select sum(row_count) from dqops.raw_table_versions as v join dqops.live_versions on version_id = v.id"
        [(loaded,)] = play.db.execute(f"{query} where starts_with(v.resource_identity, %s)", [play.fill("p$::")])
        assert loaded == rows, f"{loaded} rows are live"

    return check


def declaring(code, content, fix, rows=2, words=None, **declared):
    """The remedy is to declare keys, and it must name the first."""
    return Case(
        code,
        source(content, **declared),
        words or f"`{next(iter(fix))}",
        [declare(**fix)],
        then=loads(rows),
        place="id: p$::x",
    )


def correcting(code, content, words, corrected=GOOD, rows=2, **declared):
    """The remedy is to get a corrected file."""
    return Case(code, source(content, **declared), words, [write("in/$", corrected)], then=loads(rows))


def parsing(code, content, words, follow, rows=2):
    """The source's own parser makes a table that is not admitted."""
    return Case(
        code, [write("plain.py", PARSER), *source(content, parser="plain:parse")], words, follow, then=loads(rows)
    )


def raising(code, content, words, rows, **limit):
    return Case(code, source(content), words, [setting("intake", **limit)], then=loads(rows))


def publish_anyway(play):
    held = play.project.json(*play.fill("ingest in/$ --as p$::x").split(), exit_code=1)
    play.project.json("hold", "publish", held["hold"])


def limit_lines(play):
    play.monkeypatch.setattr(delimited, "_MAX_LINE_CHARS", 2**16)


def long_table(rows):
    return "id,name\n" + "".join(f"{n},{'x' * 990}\n" for n in range(rows))


TOTALLED = "town,paid\nA,1\nB,2\nC,4\nTotal,9\n"
TWO_SHEETS = partial(workbook, a=SHEET, b=SHEET)
WIDE = "id,name\n1,Ana\n2,Bo,Jr\n3,Cy\n4,Di\n"

READER = [
    correcting("reader.empty", "", "Ask its publisher"),
    correcting("reader.html", "<!DOCTYPE html><html><body>Log in</body></html>", "have moved"),
    correcting("reader.other_format", b"%PDF-1.4", "Save it as CSV"),
    Case("reader.other_format", source(b"%PDF-1.4"), "`parser`", OWN_PARSER, then=loads(2)),
    correcting(
        "reader.too_many_columns", ",".join(f"c{n}" for n in range(1501)) + "\n" + "1," * 1500 + "1\n", "Split the file"
    ),
    declaring("reader.open_quote", 'a,b\n1,"x\n2,y\n', {"quotes": "none"}),
    declaring("reader.swallowed_rows", sample("stray_quote.tsv"), {"quotes": "none"}, 6),
    correcting("reader.pointer", sample("lfs_pointer.csv"), "the file itself"),
    declaring("reader.title_or_name", "Staff\nname;city\nAna;Salta\n", {"header_row": 2}, 1),
    correcting(
        "reader.name_missing",
        "name\tcity\n1\tAna\tSalta\n2\tBo\tLugo\n",
        "Add the missing name",
        "n\tname\tcity\n1\tAna\tSalta\n2\tBo\tLugo\n",
    ),
    declaring("reader.mixed_currencies", "a,b\nx,€12\ny,£15\n", {"types": {"b": "text"}}, words="as text", **NUMBER),
    declaring("reader.mixed_percentages", "a,b\nx,12%\ny,15\n", {"types": {"b": "text"}}, words="as text", **NUMBER),
    declaring("reader.bad_byte", "a,b\n1,año\n2,niño\n".encode("cp1252"), {"encoding": "cp1252"}, encoding="utf-8"),
    correcting("reader.undecodable", bytes(range(32)) * 9 + b"\x81\0" * 200 + b"\0" * 300, "Save the file as UTF-8"),
    declaring("reader.unknown_encoding", GOOD, {"encoding": "utf-8"}, words="utf-8", encoding="klingon"),
    correcting("reader.bad_workbook", b"\xd0\xcf\x11\xe0 cut short", "Save it again", lambda: workbook(a=SHEET)),
    correcting(
        "reader.sheet_too_wide", sample("far_space.xlsx"), "Delete the rows and columns", lambda: workbook(a=SHEET)
    ),
    correcting(
        "reader.uncalculated",
        lambda: workbook(a=[*SHEET, ("=1+2", "Cy")]),
        "write the value",
        lambda: workbook(a=[*SHEET, (3, "Cy")]),
        3,
    ),
    declaring("reader.no_such_sheet", TWO_SHEETS, {"sheet": "b"}, sheet="c"),
    declaring("reader.several_sheets", TWO_SHEETS, {"sheet": "b"}),
    declaring("reader.several_sheets", TWO_SHEETS, {"bundle": "resources"}, 4),
    Case(
        "reader.reordered_header",
        source(f"{GOOD}name,id\nCy,3\n"),
        "zip them",
        source(zipped(a=GOOD, b="name,id\nCy,3\n"), members="*.csv", bundle="table"),
        then=loads(3),
    ),
    declaring(
        "reader.tables_side_by_side",
        "town,paid,,town,paid\nA,1,,C,3\nB,2,,D,4\n",
        {"header_row": 1},
        words="`header_row: 1`",
    ),
    declaring("reader.several_tables", sample("two_tables_same_header.csv"), {"header_row": 3}, 6),
    declaring("reader.no_such_row", GOOD, {"header_row": 1}, header_row=9),
    declaring("reader.ambiguous_number", "a;b\nx;1.234\ny;2.345\n", {"decimal": ","}, **NUMBER),
    declaring("reader.ambiguous_date", "a,b\nx,01/02/2024\ny,03/04/2024\n", {"date_order": "dmy"}, types={"b": "date"}),
    declaring("reader.key_value", "Name:,Ana\nCity:,Salta\nRole:,Clerk\n", {"header_row": 1}),
]

FORMATS = [
    correcting(
        "reader.json_under_remarks", f"```json\n{json.dumps(RECORDS)}\n```\n", "Remove those lines", json.dumps(RECORDS)
    ),
    correcting("formats.damaged", b"PK\x03\x04 cut short", "Fetch it again"),
    correcting("formats.encrypted", with_password(zipped(a=GOOD)), "without a password", zipped(a=GOOD)),
    correcting(
        "formats.too_deep",
        gzip.compress(gzip.compress(gzip.compress(gzip.compress(GOOD.encode())))),
        "one archive",
        zipped(a=GOOD),
    ),
    correcting("formats.repeated_member", zipped(**{"a/b": GOOD, "a\\b": GOOD}), "each file once", zipped(a=GOOD)),
    declaring("formats.no_member", zipped(a=GOOD), {"members": "a.csv"}, members="b.csv"),
    declaring("formats.several_members", zipped(a=GOOD, b=GOOD), {"members": "a.csv"}),
    correcting("formats.bad_json", '[{"a": 1}, {"a"', "a whole copy", json.dumps(RECORDS)),
    declaring(
        "formats.json_encoding",
        '[{"a": "año"}, {"a": "niño"}]'.encode("cp1252"),
        {"encoding": "cp1252"},
        encoding="utf-8",
    ),
    correcting("formats.json_too_deep", "[" * 5000, "holds records", json.dumps(RECORDS)),
    declaring("formats.no_records", json.dumps(RECORDS[0]), {"records": "."}, 1),
    Case(
        "formats.one_page",
        source(json.dumps({"total": 2, "next": "/p2", "results": RECORDS[:1]})),
        "`location`",
        [write("in/$.json", json.dumps(RECORDS)), declare(location="in/$.json")],
        then=loads(2),
    ),
    declaring("formats.several_arrays", json.dumps({"a": RECORDS, "b": RECORDS}), {"records": "b"}),
    Case("formats.not_a_record", source('[{"a": 1}, 2]'), "`parser`", OWN_PARSER, then=loads(2)),
    Case("formats.repeated_key", source('[{"a": 1, "a": 2}]'), "`parser`", OWN_PARSER, then=loads(2)),
    correcting(
        "formats.error_record", '{"a": 1}\n{"error": "timeout"}\n{"a": 2}\n', "Fetch it again", json.dumps(RECORDS)
    ),
    correcting(
        "formats.ends_in_error", '{"a": 1}\n{"a": 2}\n{"error": "timeout"}\n', "Fetch it again", json.dumps(RECORDS)
    ),
    declaring(
        "formats.mixed_decimals",
        '[{"b": 1.5}, {"b": "2,5"}]',
        {"types": {"b": "text"}},
        words="as `text`",
        decimal=",",
        **NUMBER,
    ),
    declaring("formats.in_part", zipped(a='a,b\n1,"x\n2,y\n', b="a,b\n3,z\n"), {"quotes": "none"}, 3, bundle="table"),
    declaring("formats.unlike_parts", zipped(a=GOOD, b="town,paid\nA,1\n"), {"bundle": "resources"}, 3, bundle="table"),
    declaring(
        "formats.part_lacks_columns",
        zipped(a="id,name,town\n1,Ana,A\n", b="id,name,city\n2,Bo,B\n"),
        {"aliases": {"town": ["city"]}},
        bundle="table",
    ),
    declaring(
        "formats.unlike_types",
        zipped(".parquet", a=parquet(b=[1]), b=parquet(b=["x"])),
        {"types": {"b": "text"}},
        bundle="table",
    ),
    declaring("formats.long_name", zipped(a=GOOD, **{"b" * 420: GOOD}), {"members": "a.csv"}, bundle="resources"),
]

TABLES = [
    declaring("intake.column_missing", GOOD, {"types": {"id": "integer"}}, types={"idd": "integer"}),
    declaring("intake.wrong_type", GOOD, {"types": {"name": "text"}}, words="as text", types={"name": "integer"}),
    correcting("intake.too_many_fields", WIDE, "Quote the value", WIDE.replace("Bo,Jr", '"Bo,Jr"'), 4),
    Case(
        "intake.long_rows",
        source(WIDE, long_rows="drop"),
        "lists them",
        [Quoted("dqops ledger history", "rows 3"), write("in/$", WIDE.replace("Bo,Jr", '"Bo,Jr"'))],
        then=loads(4),
    ),
    correcting(
        "intake.short_rows",
        "id,name,town\n1,Ana,A\n2,Bo\n3,Cy,C\n",
        "cut short",
        "id,name,town\n1,Ana,A\n2,Bo,\n3,Cy,C\n",
        3,
    ),
    correcting(
        "intake.not_storable",
        ",".join(f"c{n}" for n in range(900)) + "\n" + "twelve chars," * 899 + "x\n",
        "Split the file",
    ),
    Case(
        "intake.total_row",
        [*source(TOTALLED), publish_anyway],
        "`totals` as drop",
        [declare(totals="drop")],
        then=loads(3),
    ),
    Case(
        "intake.second_header",
        [*source("Who,What\nname,kg\nAna,1\nBo,2\n"), publish_anyway],
        "`header_rows`",
        [declare(header_row=1, header_rows=2)],
        then=loads(2),
    ),
    Case(
        "intake.second_header",
        source("Who,,Where\nfirst,last,town\nAna,Gil,Lugo\nBo,Paz,Vigo\n"),
        "`header_rows`",
        [declare(header_row=1, header_rows=2)],
        then=loads(2),
    ),
    Case(
        "intake.parser_failed",
        [write("bad_$.py", "def parse(path):\n    return 1 / 0\n"), *source(GOOD, parser="bad_$:parse")],
        "Correct the parser",
        [Quoted("dqops evidence get", "written", blanks={"FILE": "$.bytes"}), write("bad_$.py", PARSER)],
        then=loads(2),
    ),
    correcting("registry.no_rows", "id,name\n", "Ask its publisher"),
    Case(
        "registry.html",
        registered("x", 'select 1 as "<!DOCTYPE html>"'),
        "have moved",
        registered("x", "select 1 as id, 'Ana' as name", "good"),
    ),
    declaring("reader.doubtful_encoding", "country,n\nCôte,1\nMali,2\n".encode("cp850"), {"encoding": "cp850"}),
    parsing("registry.delimiter_collapsed", "id;name;town\n1;Ana;A\n2;Bo;B\n", "correct the parser", OWN_PARSER),
    declaring("registry.delimiter_collapsed", "id;name;town\n1;Ana;A\n2;Bo;B\n", {"separator": ";"}, separator=","),
    parsing(
        "registry.title_as_columns",
        "Report,,\nid,name,town\n1,Ana,A\n2,Bo,B\n",
        "`header_row`",
        [declare(header_row=2)],
    ),
    declaring("registry.placeholder_columns", "Unnamed: 0,Unnamed: 1,rate\nA,1,0.5\nB,2,0.7\n", {"header_row": 1}),
    declaring("registry.header_as_data", "Chaco,4,0.5\nSalta,5,0.7\nJujuy,6,0.9\n", {"header_rows": 0}, 3),
    declaring("registry.mojibake_header", "año,name\n1,Ana\n2,Bo\n", {"encoding": "utf-8"}, encoding="cp1252"),
]

LIMITS = [
    raising("intake.too_large", lambda: long_table(1100), "`intake.max_file_mb`", 1100, max_file_mb=2),
    raising(
        "formats.unpacks_too_large",
        lambda: gzip.compress(long_table(1100).encode()),
        "`intake.max_file_mb`",
        1100,
        max_file_mb=2,
    ),
    raising(
        "reader.too_large",
        lambda: workbook(a=[SHEET[0], *((n, f"{n}{'x' * 990}") for n in range(1100))]),
        "raise the limit",
        1100,
        max_workbook_mb=2,
    ),
    raising("reader.cell_too_long", f"{GOOD}3,{'x' * 2000}\n", "`intake.max_cell_chars`", 3, max_cell_chars=2000),
    Case(
        "formats.too_many_members",
        source(zipped(**{name: GOOD.replace("Bo", name) for name in "abc"}), bundle="table"),
        "`intake.max_members`",
        [setting("intake", max_members=3)],
        then=loads(6),
    ),
    Case(
        "reader.line_too_long",
        [limit_lines, *source("x" * 2**17)],
        "one row on each line",
        [write("in/$", GOOD)],
        then=loads(2),
    ),
]

LOW_LIMITS = {"max_file_mb": 1, "max_workbook_mb": 1, "max_cell_chars": 1000, "max_members": 2}
SCENES = [
    Scene("reader", "ingest drift", READER),
    Scene("formats", "ingest drift", FORMATS),
    Scene("tables", "ingest drift", TABLES),
    Scene("limits", "ingest drift", LIMITS, {"intake": LOW_LIMITS}),
]
