import gzip
import io
import json
import random
import tarfile
import zipfile
from decimal import Decimal

import polars as pl
import pytest

from dqops.files.reader import json_records, json_values
from dqops.files.reader.json_lines import LineShape
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.table import open_table
from dqops.files.reader.values import ColumnType, TypedColumns
from dqops.messages.errors import Refusal

CSV = b"id,name\n1,a\n2,b\n"
TABLE = [{"id": "1", "name": "a"}, {"id": "2", "name": "b"}]


def zipped(*members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members:
            archive.writestr(name, data)
    return out.getvalue()


def as_parquet(frame):
    frame.write_parquet(out := io.BytesIO())
    return out.getvalue()


def as_tar(data):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        entry = tarfile.TarInfo("a.csv")
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(data, limits=Limits(), **options):  # noqa: B008
        (path := tmp_path / "file.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
        table = open_table(path, Options(**options), limits)
        rows = (row for batch in table.batches() for row in batch.rows.select(table.keys).rows())
        return [dict(zip(table.names, row, strict=True)) for row in rows]

    return read


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (gzip.compress(CSV[:9]) + gzip.compress(CSV[9:]), {}),
        (zipped(("../../a.bin", CSV), ("__MACOSX/._a.bin", b"\0\5"), ("x/.DS_Store", b"\0"), ("x/", b"")), {}),
        (zipped(("a", gzip.compress(CSV)), ("README.md", "# Data\n\nIds, and names.\n"), ("b", b"%PDF-1.4")), {}),
        (zipped(("x/A.CSV", CSV), ("codes.tsv", "a\tb\n1\t2\n")), {"members": "*.csv"}),
        (zipped(("in.zip", zipped(("a", CSV), ("b", "x,y\n1,2\n")))), {"members": "in.zip/a"}),
        (zipped(("a", as_parquet(pl.DataFrame(TABLE)))), {}),
        (gzip.compress(b'{"id":1,"name":"a"}\r\n\r\n{"name":"b","id":2}'), {}),
        ("\ufeff" + json.dumps({"n": 2, "tags": ["x"], "errors": [], "result": {"rows": TABLE}}, indent=1), {}),
        (json.dumps({"fields": [{"id": "id"}], "rows": TABLE}), {"records": "rows"}),
        ("".join(json.dumps({"rows": [row]}) + "\n" for row in TABLE), {"records": "rows"}),
        ("".join(json.dumps(row, indent=1) for row in TABLE), {}),
        ('[["id", "name"], [1, "a"], [2, "b"]]', {}),
        (json.dumps(TABLE).encode("utf-16"), {}),
        ('{"data": [[1, "a"], [2, "b"]], "columns": ["id", "name"]}', {}),
        ('{"id": [1, 2], "name": ["a", "b"]}', {"records": "."}),
        ('{"id": {"0": 1, "1": 2}, "name": {"0": "a", "1": "b"}}', {"records": "."}),
        (json.dumps([{"page": 1, "total": 2}, TABLE]), {}),
        (json.dumps({"total": 2, "_links": {"next": "/p2"}, "rows": TABLE}), {}),
        (json.dumps({"total": 500, "items": TABLE}), {}),
        (zipped(("a", CSV), ("README.txt", "Data, by source, by year.\nWrite, by mail, any time.\n")), {}),
    ],
    ids=range(20),
)
def test_a_format_is_told_by_content(read, data, options):
    assert read(data, **options) == TABLE


@pytest.mark.parametrize(
    ("data", "key"),
    [
        (zipped(("a.csv", CSV), ("b.csv", CSV)), "several_members"),
        (zipped(("a.csv", CSV), ("license.csv", CSV)), "several_members"),
        (zipped(("a.csv", CSV), ("b.xml", "<?xml version='1.0'?><a/>")), "several_members"),
        (zipped(("a/b", CSV), ("a\\b", CSV)), "repeated_member"),
        (zipped(("a.pdf", b"%PDF-1.4")), "no_member"),
        (zipped(), "no_member"),
        (zipped(*((f"{n}.csv", CSV) for n in range(6))), "too_many_members"),
        (zipped(("a", b"0" * 20_000)), "unpacks_too_large"),
        (gzip.compress(b"0" * 20_000), "unpacks_too_large"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(CSV)))), "too_deep"),
        ('{"error": "quota"}', "no_records"),
        (b"PK\x03\x04 cut short", "damaged"),
        ("[]", "no_records"),
        ('{"meta": {"columns": [{"name": "a"}]}, "data": [[1, 2]]}', "several_arrays"),
        ('[{"a": 1}, 2]', "not_a_record"),
        ('[{"a": 1}, null, {"a": 2}]', "not_a_record"),
        ('[{"a": 1, "a": 2}]', "repeated_key"),
        ('[{"a": 1}] Fatal error', "bad_json"),
        ('{"a": 1}\n{"a": 2}\n{"error": "timeout"}\n', "ends_in_error"),
        ('[{"a": "\\ud800"}]', "json_encoding"),
        (b'[{"a": "\xf1"}]', "json_encoding"),
        ("[" * 5000, "json_too_deep"),
        ('{"fields": [{"id": "a"}], "data": {"0": {"a": 1}, "1": {"a": 2}}}', "several_arrays"),
        ('{"total": 51, "next": "/p2", "results": [{"a": 1}]}', "one_page"),
        ('[{"page": 1, "total": 51}, [{"a": 1}]]', "one_page"),
    ],
    ids=range(25),
)
def test_what_cannot_be_read_whole_is_refused(read, data, key):
    with pytest.raises(Refusal) as refused:
        read(data, Limits(file_bytes=10_000, members=5))
    assert refused.value.message.key == key
    assert refused.value.message.text("es") and refused.value.message.remedy()


def test_records_under_keys_keep_their_keys(read):
    data = '{"fields": [{"id": "a"}], "data": {"x": {"a": 1}, "y": {"a": 2}}}'
    assert read(data, records="data") == [{"_key": "x", "a": "1"}, {"_key": "y", "a": "2"}]


def test_a_tar_is_not_taken_for_text(read):
    with pytest.raises(Refusal, match="is tar"):
        read(as_tar(CSV))


@pytest.mark.parametrize("save", ["gzip", "zip", "parquet", "json"])
def test_a_cut_or_damaged_file_never_gives_other_rows(read, save):
    frame, chance = pl.DataFrame({"id": range(300), "name": [f"n{n}" for n in range(300)]}), random.Random(save)
    text = frame.write_csv().encode()
    files = {"gzip": gzip.compress(text), "zip": zipped(("a", text)), "parquet": as_parquet(frame)}
    data = files.get(save) or frame.write_json().encode()
    whole = read(data)
    for at in chance.sample(range(8, len(data)), 12):
        with pytest.raises(Refusal):
            read(data[:at])
    for at in chance.sample(range(8, len(data)), 30) if save.endswith("zip") else ():  # the others have no checksum
        try:
            assert read(data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]) == whole
        except Refusal as refused:
            assert refused.message.code.startswith("formats.")


def test_optional_keys_and_nested_values(read):
    data = '[{"id":1,"geo":{"lat":1.50},"tags":["ñ",1e400,{"a":null}]},'
    data += '{"id":2,"geo":null,"extra":12345678901234567890123}]'
    assert read(data) == [
        {"id": "1", "geo.lat": "1.50", "tags": '["ñ",1e400,{"a":null}]', "extra": None},
        {"id": "2", "geo.lat": None, "tags": None, "extra": "12345678901234567890123"},
    ]


def test_a_json_number_has_a_decimal_point_whatever_is_declared(tmp_path):
    (path := tmp_path / "file").write_text('[{"a": 1.234, "b": "1.234", "c": 1.234}, {"a": 2, "b": "1", "c": "1,5"}]')
    table, comma = open_table(path), ColumnType("number", ",")
    [batch] = table.batches()
    typed = TypedColumns(table, {"c0": comma, "c1": comma}).read(batch.rows)
    assert typed.rows.select("c0", "c1").row(0) == ("1.234", "1234")
    with pytest.raises(Refusal, match="Column c holds JSON numbers"):
        TypedColumns(table, {"c2": comma})


PLAIN = ["a", "x y", "null", "", "año", "a,", "b: {", "}", "Total", "007"]
AWKWARD = ['say "hi"', "a\nb", "tab\there", "back\\slash", '","k1":', "日本", " padded ", "\\."]


def random_value(chance, kind, words):
    if chance.random() < 0.2:
        return None
    if kind == "number":
        return Decimal(chance.randrange(-(10**25), 10**25)).scaleb(-chance.choice([0, 0, 2, 20]))
    return chance.choice([*words, True, False])


def write_json(value, space):
    if isinstance(value, dict):
        return "{" + f",{space}".join(f'"{key}":{space}{write_json(each, space)}' for key, each in value.items()) + "}"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


@pytest.mark.parametrize("seed", range(15))
def test_any_records_come_back_as_they_were_written(read, monkeypatch, seed):
    """Chunks are tiny, so that one file takes the fast way and the parser's in turn, and values cross their edges."""
    monkeypatch.setattr(json_records, "CHUNK_CHARS", 900)
    monkeypatch.setattr(json_records, "SMALL_CHUNK_CHARS", 0)
    monkeypatch.setattr(json_values, "_READ_CHARS", 7)
    chance = random.Random(seed)
    kinds = {name: chance.choice(["number", "text"]) for name in ["k1", "geo.k1", "geo.deep.k2", "k2", "late"]}
    space, records, expected = chance.choice(["", " "]), [], []
    for number in range(40):
        words = AWKWARD if chance.random() < 0.05 else PLAIN
        flat = {"id": Decimal(number)} | {name: random_value(chance, kind, words) for name, kind in kinds.items()}
        absent = {"late"} if number < 33 else set()
        absent |= {chance.choice(list(kinds))} if chance.random() < 0.05 else set()
        record = {}
        for name in (name for name in flat if name not in absent):
            *parents, key = name.split(".")
            inner = record
            for parent in parents:
                inner = inner.setdefault(parent, {})
            inner[key] = flat[name]
        records.append(write_json(record, space))
        cells = {name: write_json(v, "") if isinstance(v, bool | Decimal) else v or None for name, v in flat.items()}
        expected.append(cells | dict.fromkeys(absent))
    lines, document = "\n".join(records), f'{{"count": 1e+25, "data": [{",".join(records)}]}}'
    for data in (lines, document, gzip.compress(lines.encode()), as_parquet(pl.DataFrame(expected))):
        assert read(data) == expected


def test_lines_of_one_shape_take_the_fast_way():
    chunk = '{"a": null, "g": {"b": "x,"}, "c": true}\n{"a": 1.10, "g": {"b": "null"}, "c": null}\n'
    shape = LineShape.of(chunk)
    assert shape.fits(chunk) and not shape.fits(chunk.replace("1.10", "01"))
    assert shape.to_delimited(chunk) == "\tx,\ttrue\n1.10\tnull\t\n"
