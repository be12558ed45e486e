"""A job's two reports, written as the findings come, and the tally of them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from dqops.messages import Language
from dqops.quality.checks.model import RuleSeverity
from dqops.quality.checks.samples import MASK
from dqops.submissions.definition import Field
from dqops.submissions.jobs import Count
from dqops.submissions.spreadsheet import csv_bytes, write_csv

COLUMNS = {
    "key": "Unique ID",
    "field": "Field Name",
    "message": "Rule Message",
    "value": "Value Provided",
    "expected": "Expected Value",
    "difference": "Difference",
    "flex": "Flex Field",
    "row": "Row Number",
    "label": "Rule Label",
}
FILES: dict[RuleSeverity, str] = {"error": "errors.csv", "warning": "warnings.csv"}


def header() -> bytes:
    return csv_bytes([list(COLUMNS.values())])


@dataclass(frozen=True)
class Cells:
    """How a row's cells are shown in a finding."""

    mask: bool

    def value(self, field: Field | None, cell: pl.Expr) -> pl.Expr:
        if self.mask and field and field.sensitive:
            return pl.when(cell.is_not_null()).then(pl.lit(MASK))
        return cell

    def key(self, fields: Sequence[Field], cells: Iterable[pl.Expr]) -> pl.Expr:
        return named([(field.name, self.value(field, cell)) for field, cell in zip(fields, cells, strict=True)])


def named(cells: Sequence[tuple[str, pl.Expr]]) -> pl.Expr:
    """Several cells in one, as `name: value, name: value`."""
    if not cells:
        return pl.lit(None, pl.String)
    starts = [f"{', ' if place else ''}{name}: " for place, (name, _) in enumerate(cells)]
    parts = (part for start, (_, cell) in zip(starts, cells, strict=True) for part in (pl.lit(start), cell))
    return pl.concat_str(parts, ignore_nulls=True)


class Reports:
    def __init__(self, folder: Path, language: Language, *, mask: bool) -> None:
        self.language: Language = language
        self.cells = Cells(mask)
        self.paths = {severity: folder / name for severity, name in FILES.items()}
        self._tally: Counter[Count] = Counter()
        self.clear()

    @property
    def counts(self) -> tuple[Count, ...]:
        return tuple(replace(rule, findings=findings) for rule, findings in self._tally.items())

    def clear(self) -> None:
        self._tally.clear()
        for path in self.paths.values():
            path.write_bytes(header())

    def add(self, rule: Count, findings: pl.DataFrame) -> None:
        """`findings` has some of the `COLUMNS`. The rule gives the field, the message and the label."""
        if findings.is_empty():
            return
        self._tally[rule] += findings.height
        said = f"{rule.message.text(self.language)} {rule.message.remedy(self.language)}".strip()
        constants = {"field": rule.field or None, "message": said, "label": rule.label}
        absent = {name: pl.lit(constants.get(name), pl.String) for name in COLUMNS if name not in findings.columns}
        with self.paths[rule.severity].open("ab") as file:
            write_csv(file, findings.with_columns(**absent).select(*COLUMNS))

    def add_one(self, rule: Count, *, row: int | None = None, **cells: str | None) -> None:
        self.add(rule, pl.DataFrame({"row": [row], **{name: [cell] for name, cell in cells.items()}}))
