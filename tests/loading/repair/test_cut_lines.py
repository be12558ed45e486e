"""A file that changed its separator, while its values hold the one that the parser still cuts at."""

import random

import pytest

REMARKS = ["norte, sur", "a,b , c,", 'dijo "sí, claro"', "uno; dos, tres", "x|y", "1,5", "plain", None]


def with_remarks(portal, count, position, rare=False):
    rng = random.Random(1)
    remarks = [rng.choice(REMARKS) if not rare or n > 205 else "plain" for n in range(count)]
    lines = zip([portal.names, *portal.rows(count)], ["nota", *remarks], strict=True)
    return [[*line[:position], remark, *line[position:]] for line, remark in lines]


@pytest.mark.parametrize(
    ("delimiter", "position", "rare"), [(";", 0, False), ("\t", 0, False), ("\t", 5, False), ("|", 2, True)]
)
def test_cut_lines_are_repaired_exactly(portal, delimiter, position, rare):
    portal.publish(with_remarks(portal, 200, position, rare))
    portal.night()
    portal.trust("delimiter_collapsed")
    portal.publish([*with_remarks(portal, 220, position, rare), [], [""] * 6], delimiter=delimiter)
    portal.night()
    assert portal.live() == with_remarks(portal, 220, position, rare)
    assert portal.findings() == set()


@pytest.mark.parametrize("rare", [False, True])
def test_so_are_those_that_the_reader_cut_at_a_declared_separator(portal, rare):
    portal.publish(with_remarks(portal, 200, 2, rare), parser=None, separator=",")
    portal.night()
    portal.trust("delimiter_collapsed")
    portal.publish(with_remarks(portal, 220, 2, rare), delimiter=";")
    portal.night()
    assert portal.live() == with_remarks(portal, 220, 2, rare)


def test_what_the_parser_hides_does_not_come_back_from_the_file(portal, project, db):
    project.write(
        "naive.py",
        """
        import csv

        def parse(path):
            with open(path, encoding="utf-8", newline="") as file:
                for row in csv.reader(file):
                    yield [cell.replace("norte", "***") for cell in row]
        """,
    )
    portal.publish(with_remarks(portal, 200, 2))
    portal.night()
    portal.trust("delimiter_collapsed")
    portal.publish(with_remarks(portal, 220, 2), delimiter=";")
    portal.night()
    assert len(portal.live()) == 201
    tables = [name for (name,) in db.execute("select tablename from pg_tables where schemaname = 'raw'")]
    assert not any("norte" in str(db.execute(f'table raw."{name}"').fetchall()) for name in tables)


def test_lines_that_were_saved_already_cut_are_refused(portal):
    portal.publish(with_remarks(portal, 200, 5))
    portal.night()
    lines = [";".join(cell or "" for cell in line).split(",") for line in with_remarks(portal, 220, 5)]
    portal.publish([[*line, *[""] * (4 - len(line))] for line in lines])
    portal.night()
    assert [repair["status"] for repair in portal.repairs()] == ["refused"]


def test_a_title_with_a_comma_over_decimal_commas_is_only_a_title(portal):
    lines = [["producto", "importe, EUR"], *([f"p{n}", f"{n},5"] for n in range(40))]
    portal.publish([["Ventas, 2024"], *lines], delimiter=";", parser=None, separator=";")
    portal.night()
    assert portal.live() == lines
