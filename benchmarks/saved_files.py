"""Write a plain CSV again as people save it. A column's kind is the first letter of its name."""

import csv
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Form:
    spell: dict[str, Callable[[str], str]] = field(default_factory=dict)
    """How the values of a column, or of a kind of column, are written."""
    encoding: str = "utf-8"
    separator: str = ","

    @property
    def copy_options(self):
        encoding = {"utf-8": "UTF8", "cp1252": "WIN1252"}[self.encoding]
        return f"format csv, header, delimiter '{self.separator}', encoding '{encoding}'"

    def save(self, plain):
        path = plain.with_name("saved.csv")
        with plain.open(newline="") as source, path.open("w", newline="", encoding=self.encoding) as out:
            records, writer = csv.reader(source), csv.writer(out, delimiter=self.separator)
            writer.writerow(names := next(records))
            spells = [self.spell.get(name) or self.spell.get(name[0], str) for name in names]
            writer.writerows([spell(cell) for spell, cell in zip(spells, record, strict=True)] for record in records)
        return path


QUOTED = Form({"s2": lambda cell: cell.replace("text", "Muñoz, José")})
SPANISH = Form(
    {
        "n": lambda cell: cell.replace(".", ","),
        "d": lambda cell: "/".join(reversed(cell.split("-"))),
        "s": lambda cell: cell.replace("text", "año"),
    },
    "cp1252",
    ";",
)
LINE_BREAKS = Form({"s7": lambda cell: f'{cell}\nand "more"'})
FORMS = {"quoted, accented text": QUOTED, "Windows-1252, decimal commas, day-first dates": SPANISH}
