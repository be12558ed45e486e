"""Each class, from a file through a naive parser to a live table that is exactly what the file meant."""

import json

import pytest


def garbled(lines):
    return [[cell.encode().decode("latin-1") for cell in line] for line in lines]


FAULTS = {
    "title": ("title_as_columns", lambda names, rows: [["Gastos"], ["Actualizado hoy"], names, *rows]),
    "repeated title": ("title_as_columns", lambda names, rows: [["Gastos"] * 5, names, *rows]),
    "title and notes": ("title_as_columns", lambda names, rows: [["Gastos"], names, *rows, [], ["Fuente: INDEC"]]),
    "title of two cells": ("placeholder_columns", lambda names, rows: [["Gastos", "Anexo"], names, *rows]),
    "made-up names": ("placeholder_columns", lambda names, rows: [[f"Unnamed: {n}" for n in range(5)], *rows]),
    "numbers for names": ("placeholder_columns", lambda names, rows: [list("01234"), names, *rows]),
    "one name gone": ("placeholder_columns", lambda names, rows: [[names[0], "", *names[2:]], *rows]),
    "notes": ("trailing_garbage", lambda names, rows: [names, *rows, [], ["Fuente: INDEC"], ["* provisorio"]]),
    "empty columns": ("trailing_garbage", lambda names, rows: [[*names, "col_6"], *([*row, ""] for row in rows)]),
    "no header": ("header_as_data", lambda names, rows: rows),
    "semicolons": ("delimiter_collapsed", lambda names, rows: [[";".join(line)] for line in [names, *rows]]),
    "tabs": ("delimiter_collapsed", lambda names, rows: [["\t".join(line)] for line in [names, *rows]]),
    "latin-1": ("mojibake_header", lambda names, rows: garbled([names, *rows])),
    "renamed": ("renamed_columns", lambda names, rows: [["id", "jurisdiccion", "AÑO", "fecha", "importe"], *rows]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_repaired_exactly_and_reverted_exactly(portal, project, fault):
    repair_class, plant = FAULTS[fault]
    portal.healthy()
    portal.publish(plant(portal.names, portal.rows(220)))
    portal.night()
    before = portal.live(), portal.verdict()
    [repair] = portal.repairs()
    assert (repair["class"], repair["status"], repair["reason"]) == (repair_class, "reported", None)

    portal.trust(repair_class)
    portal.night()
    assert portal.live() == [portal.names, *portal.rows(220)]
    assert portal.verdict()["verdict"] == "no_change"
    assert portal.findings() == set()

    project.json("repair", "revert", repair["id"])
    portal.night()
    assert (portal.live(), portal.verdict()) == before


def swapped(rows):
    return [[row[0], row[3], row[2], row[1], row[4]] for row in rows]


NEAR_MISSES = {
    "no header, columns swapped": lambda names, rows: swapped(rows),
    "a title instead of the header": lambda names, rows: [["Gastos"], *rows],
    "the right names on the wrong columns": lambda names, rows: [["Gastos"], names, *swapped(rows)],
    "a title over another table": lambda names, rows: [["Gastos"], ["a", "b", "c"], *(row[:3] for row in rows)],
    "a line with a field too many": lambda names, rows: [[";".join(r)] for r in [names, *rows, ["x", *rows[0]]]],
    "characters lost": lambda names, rows: [
        [c.encode("latin-1").decode(errors="replace") for c in r] for r in [names, *rows]
    ],
}


@pytest.mark.parametrize("miss", NEAR_MISSES)
def test_a_near_miss_is_refused_with_a_reason(portal, miss):
    portal.healthy()
    portal.publish(NEAR_MISSES[miss](portal.names, portal.rows(220)))
    portal.night()
    [repair] = portal.repairs()
    assert repair["status"] == "refused"
    assert repair["reason"]
    assert portal.live() == [portal.names, *portal.rows()]


@pytest.mark.parametrize(("label", "status"), [("gasto", "refused"), ("monto ajustado", "reported")])
def test_like_numbers_in_the_same_rows_are_another_column_unless_its_name_recalls_the_old(portal, label, status):
    def lines(name, count, factor):
        rows = [[f"EX-{int(row[0]) * 7919}", *row[1:4], f"{float(row[4]) * factor:.2f}"] for row in portal.rows(count)]
        return [[*portal.names[:4], name], *rows]

    portal.publish(lines("monto", 200, 1))
    portal.night()
    portal.publish(lines(label, 220, 1.01))
    portal.night()
    [repair] = portal.repairs()
    assert (repair["status"], bool(repair["reason"])) == (status, True)


def test_series_that_moved_on_and_traded_places_are_told_apart_by_size(portal):
    portal.publish([["day", "total", "part"], *([f"2024-01-{n + 1:02}", 9000 + n, 1000 + n] for n in range(30))])
    portal.night()
    portal.publish([[f"2024-03-{n + 1:02}", 1100 + n, 9100 + n] for n in range(30)])
    portal.night()
    assert [(each["status"], "fits the values" in each["reason"]) for each in portal.repairs()] == [("refused", True)]


def test_declared_types_come_back_in_the_references_spelling(portal, db):
    def spanish(rows):
        return [
            [
                *row[:3],
                "/".join(row[3].split("-")[::-1]).lstrip("0"),
                f"{float(row[4]):_.2f}".replace(".", ",").replace("_", "."),
            ]
            for row in rows
        ]

    portal.publish([portal.names, *spanish(portal.rows())], types={"id": "integer", "fecha": "date", "monto": "number"})
    portal.night()
    portal.trust("title_as_columns")
    portal.publish([["Gastos"], portal.names, *spanish(portal.rows(220))])
    portal.night()
    assert portal.live() == [portal.names, *portal.rows(220)]


@pytest.fixture
def load(project, db):
    """As pandas does: no row numbers, guessed types, and the same table name every time."""
    parser = project.write("loader.py", "def load(): return 1")

    def replace(columns, rows, provenance=True):
        db.execute(f'drop table if exists public."Gastos"; create table public."Gastos" ({columns})')
        with db.cursor().copy('copy public."Gastos" from stdin') as copy:
            for row in rows:
                copy.write_row(row)
        project.json("register", 'public."Gastos"', "--as", "p::gastos", *(["--parser", parser] if provenance else []))

    return replace


TYPED = 'id bigint, provincia text, "año" bigint, fecha text, monto numeric'
UNDER_A_TITLE = '"Gastos %s" text, "Unnamed: 1" text, "Unnamed: 2" text, "Unnamed: 3" text, "Unnamed: 4" text'


def test_a_table_replaced_by_its_loader_is_repaired_against_a_profile_alone(portal, project, load, db, mart):
    mart("total", "select sum(monto) as monto from {{ live_table('p::gastos') }}", refresh={"policy": "daily"})
    load(TYPED, portal.rows(3000))
    portal.night()
    load(UNDER_A_TITLE, [portal.names, *portal.rows(3100), ["Source: INDEC", None, None, None, None]])
    portal.night()
    assert ("mart::total", "mart_held") in portal.findings()

    project.json("repair", "approve", portal.repairs()[0]["id"])
    portal.night()
    names, *rows = portal.live()
    assert (names, sorted(rows)) == (portal.names, sorted(portal.rows(3100)))
    assert float(db.execute("table mart.total").fetchone()[0]) == pytest.approx(sum(float(row[4]) for row in rows))
    assert db.execute('select count(*) from public."Gastos"').fetchone()[0] == 3102
    assert portal.findings() == set()


@pytest.mark.parametrize(("second", "restored"), [("7.1", False), ("7.25", True)])
def test_a_first_row_that_the_loader_may_have_altered_is_not_guessed(portal, load, second, restored):
    rows = [[number, f"{number % 9}.5", f"k{number % 5}"] for number in range(100)]
    load("a bigint, b numeric, c text", rows)
    portal.night()
    load(f'"7" bigint, "{second}" numeric, k1 text', rows)
    portal.night()
    assert portal.repairs()[0]["status"] == ("reported" if restored else "refused")


def test_a_column_that_is_empty_in_every_sample_but_not_in_the_table_stays(portal, load):
    load(TYPED, portal.rows(20_000))
    portal.night()
    portal.trust("trailing_garbage")
    load(TYPED + ', "Unnamed: 5" text', [[*row, "!" if row[0] == "12345" else None] for row in portal.rows(20_000)])
    portal.night()
    assert [(each["status"], "holds values" in each["reason"]) for each in portal.repairs()] == [("refused", True)]


@pytest.mark.parametrize(("late", "status"), [("12.5", "applied"), ("doce", "refused")])
def test_one_late_value_that_does_not_fit_widens_the_type_or_stops_the_repair(portal, load, late, status):
    load(TYPED, portal.rows())
    portal.trust("title_as_columns")
    rows = [*portal.rows(), [late, *portal.rows()[0][1:]]]
    load(UNDER_A_TITLE, [portal.names, *rows])
    portal.night()
    assert [each["status"] for each in portal.repairs()] == [status]
    if status == "applied":
        assert sorted(portal.live()[1:]) == sorted(rows)


def test_numbers_that_a_file_stores_keep_their_point_through_a_repair(portal, project, mart, db):
    def publish(name):
        records = [{"id": n, "provincia": "abcd"[n % 4], name: n + 0.125} for n in range(1, 101)]
        project.write("gastos.json", json.dumps(records))
        portal.night()

    project.write("sources/p.yaml", "resources: [{id: 'p::gastos', location: gastos.json, decimal: ','}]")
    mart("total", "select sum({{ to_numeric('monto') }}) as monto from {{ live_table('p::gastos') }}")
    publish("monto")
    publish("importe")
    project.json("repair", "approve", 1)
    portal.night()
    assert db.execute("select resource_identity, version from dqops.live_tables").fetchall() == [("p::gastos", 3)]
    assert db.execute("select monto::float from mart.total").fetchone().monto == 5062.5
    assert portal.findings() == set()
