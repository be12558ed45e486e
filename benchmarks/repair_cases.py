"""The cases of benchmarks/repair.py: tables, how they move on, and what a portal can do to their files."""

import csv
import io
import json
import re
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import vega_datasets

WORDS = ["norte", "sur", "río", "monte", "valle", "costa", "plaza", "puerto", "campo", "lago", "sierra", "isla", "alto"]
FIRST = ["Ana", "Luis", "Marta", "José", "Elena", "Raúl", "Inés", "Pablo", "Sofía", "Iván", "Lucía", "Hugo", "Óscar"]
LAST = ["García", "Pérez", "López", "Muñoz", "Díaz", "Romero", "Sosa", "Benítez", "Acosta", "Medina", "Peña", "Ortiz"]
CATEGORIES = {
    "provincia": "Salta Jujuy Córdoba Chaco Neuquén Mendoza Misiones Tucumán Formosa Chubut",
    "status": "open closed pending cancelled",
    "sector": "Health Education Transport Housing Culture Defence Justice",
    "sexo": "F M",
    "channel": "web phone branch mail app",
}


@dataclass(frozen=True)
class Table:
    origin: str
    names: list
    rows: list

    def with_rows(self, rows):
        return Table(self.origin, self.names, rows)

    def column(self, position):
        return [row[position] for row in self.rows]

    def replaced(self, position, name, cells):
        rows = [[*row[:position], cell, *row[position + 1 :]] for row, cell in zip(self.rows, cells, strict=True)]
        return Table(self.origin, [*self.names[:position], name, *self.names[position + 1 :]], rows)

    def picked(self, order):
        return Table(self.origin, [self.names[p] for p in order], [[row[p] for p in order] for row in self.rows])

    def where(self, pattern):
        """The columns whose values nearly all match, and vary."""
        return [
            position
            for position in range(len(self.names))
            if len(set(cells := self.column(position))) > 8
            and all(re.fullmatch(pattern, cell) for cell in cells if cell)
            and sum(map(bool, cells)) > 0.8 * len(cells)
        ]


def real_tables():
    """The public data sets that ship in the vega_datasets package."""
    tables = []
    for path in sorted((Path(vega_datasets.__file__).parent / "_data").iterdir()):
        with path.open(encoding="utf-8") as file:
            records = json.load(file) if path.suffix == ".json" else list(csv.DictReader(file))
        names = list(records[0])
        rows = [["" if record.get(name) is None else str(record[name]) for name in names] for record in records[:3000]]
        tables.append(Table("real", names, rows))
    return tables


def generated_table(rng):
    count, start = rng.choice([30, 60, 150, 400, 1200, 3000]), date(2022, 1, 1) + timedelta(rng.randrange(400))
    first_id, scale = rng.choice([1, 1000, 500_000]), rng.uniform(2, 12)
    columns = {
        "id": lambda n: str(first_id + n),
        "fecha": lambda n: str(start + timedelta(n * 700 // count)),
        "paid on": lambda n: (start + timedelta(rng.randrange(700))).strftime("%d/%m/%Y"),
        "importe": lambda n: f"{rng.lognormvariate(scale, 1):.2f}",
        "tasa": lambda n: f"{rng.betavariate(2, 5):.4f}",
        "cantidad": lambda n: str(int(rng.expovariate(0.05))),
        "año": lambda n: str(rng.randint(2015, 2024)),
        "nombre": lambda n: f"{rng.choice(FIRST)} {rng.choice(LAST)}",
        "localidad": lambda n: " ".join(rng.sample(WORDS, 2)).title(),
        "expediente": lambda n: f"EX-{2020 + n % 4}-{rng.randrange(10**6):06}",
        "email": lambda n: f"{rng.choice(WORDS[3:9])}{rng.randrange(999)}@example.org",
        "observaciones": lambda n: ", ".join(rng.sample(WORDS, rng.randint(1, 3))) if rng.random() < 0.3 else "",
        "lat": lambda n: f"{rng.gauss(-34, 3):.5f}",
        **{name: lambda n, values=values: rng.choice(values.split()) for name, values in CATEGORIES.items()},
    }
    names = rng.sample(list(columns), rng.randint(3, 12))
    return Table("generated", names, [[columns[name](n) for name in names] for n in range(count)])


def two_versions(table, rng):
    """The later file has the earlier rows and more; or it is another draw of rows; or it covers the next period."""
    rows, how = table.rows, rng.choice(["appended", "appended", "redrawn", "next period"])
    if how == "appended" or len(rows) < 60:
        return "appended", table.with_rows(rows[: len(rows) * 9 // 10]), table
    rows = rng.sample(rows, len(rows)) if how == "redrawn" else rows
    return how, table.with_rows(rows[: len(rows) // 2]), table.with_rows(rows[len(rows) // 2 :])


def written(lines, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(lines)
    return out.getvalue()


def clean(table, rng=None):
    return written([table.names, *table.rows])


def _padded(table, *cells):
    return [*cells, *[""] * (len(table.names) - len(cells))]


def _title(table, rng):
    title = rng.choice(["Ejecución presupuestaria 2024", "Table 7: spending by area", "REPORT"])
    top = [[title] * len(table.names)] if rng.random() < 0.25 else [_padded(table, title)]
    top += rng.choice([[], [_padded(table)], [_padded(table, "Last updated: 3 March 2025"), _padded(table)]])
    below = rng.choice([[], [], [_padded(table, "Source: Ministry of Finance")]])
    return written([*top, table.names, *table.rows, *below])


def _placeholders(table, rng):
    made_up, gone = [f"col_{n + 1}" for n in range(len(table.names))], rng.randrange(len(table.names))
    one_gone = [made_up[n] if n == gone else name for n, name in enumerate(table.names)]
    return written([*rng.choice([[made_up, table.names], [made_up], [one_gone]]), *table.rows])


def _garbage(table, rng):
    if rng.random() < 0.5:
        notes = rng.sample(["Fuente: INDEC", "* provisional", "Note: figures are rounded"], rng.randint(1, 2))
        return written([table.names, *table.rows, _padded(table), *(_padded(table, note) for note in notes)])
    extra = [f"Unnamed: {len(table.names) + n}" for n in range(rng.randint(1, 3))]
    return written([[*table.names, *extra], *([*row, *[""] * len(extra)] for row in table.rows)])


def _renamed(table, rng):
    chosen = rng.sample(range(len(table.names)), rng.choice([1, 1, 2]) if len(table.names) > 2 else 1)
    names = [
        rng.choice([name.upper() + " ", f"{name}_nuevo", f"dato {'xy'[chosen.index(n)]}"]).strip()
        if n in chosen
        else name
        for n, name in enumerate(table.names)
    ]
    return written([names if names != table.names else [f"{names[0]}_nuevo", *names[1:]], *table.rows])


FAULTS = {
    "title_as_columns": _title,
    "placeholder_columns": _placeholders,
    "trailing_garbage": _garbage,
    "header_as_data": lambda table, rng: written(table.rows),
    "delimiter_collapsed": lambda table, rng: written([table.names, *table.rows], rng.choice(";|\t")),
    "mojibake_header": lambda table, rng: clean(table).encode().decode("latin-1"),
    "renamed_columns": _renamed,
}


# Each of the rest gives the table as it truly is afterwards, or None if this table does not lend itself to it.


def _mapped(table, rng, pattern, change):
    if not (positions := table.where(pattern)):
        return None
    position = rng.choice(positions)
    return table.replaced(position, table.names[position], [cell and change(cell) for cell in table.column(position)])


def swapped(table, rng):
    order = list(range(len(table.names)))
    first, second = rng.sample(order, 2)
    order[first], order[second] = second, first
    return table.picked(order)


def replaced(table, rng):
    """A column gives way to another: of another kind, or numbers drawn from much the same distribution."""
    position = rng.randrange(len(table.names))
    cells = [rng.choice(["red", "green", "blue", "grey"]) for _ in table.rows]
    if position in table.where(r"-?\d+\.\d+"):
        old = [cell for cell in table.column(position) if cell]
        cells = [
            f"{float(cell) * rng.uniform(0.97, 1.03):.{len(cell.partition('.')[2])}f}"
            for cell in rng.choices(old, k=len(cells))
        ]
    return table.replaced(position, "something else", cells)


def _grown(table, rng):
    factor = rng.uniform(1.1, 2.5)
    return _mapped(table, rng, r"\d+\.\d+", lambda cell: f"{float(cell) * factor:.3f}")


def _rescaled(table, rng):
    factor = rng.choice([0.001, 1000, 100])
    return _mapped(table, rng, r"-?\d+\.\d+", lambda cell: f"{float(cell) * factor:.6f}")


def _gaps(table, rng):
    position = rng.randrange(1, len(table.names))
    return table.replaced(
        position, table.names[position], [c if rng.random() < 0.9 else "" for c in table.column(position)]
    )


HARMLESS = {
    "new rows": lambda table, rng: table.with_rows(table.rows[::-1]),
    "a new column": lambda table, rng: table.replaced(
        len(table.names), "extra", [str(rng.random()) for _ in table.rows]
    ),
    "another order": swapped,
    "some gaps": _gaps,
    "inflation": _grown,
}
BREAKING = {
    "removal": lambda table, rng: table.picked(range(len(table.names) - 1)) if len(table.names) > 2 else None,
    "unit": _rescaled,
    "decimal comma": lambda table, rng: _mapped(table, rng, r"-?\d+\.\d+", lambda cell: cell.replace(".", ",")),
    "date format": lambda table, rng: _mapped(table, rng, r"\d{4}-\d\d-\d\d", lambda c: "/".join(c.split("-")[::-1])),
}
NEAR_MISSES = {
    "no header, columns swapped": (swapped, FAULTS["header_as_data"]),
    "no header, a column replaced": (replaced, FAULTS["header_as_data"]),
    "no names, columns swapped": (
        swapped,
        lambda t, rng: written([[f"col_{n}" for n in range(len(t.names))], *t.rows]),
    ),
    "a column replaced": (replaced, clean),
}
