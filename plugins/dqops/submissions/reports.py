"""Write a job's error and warning reports as findings arrive, and count the findings by rule."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from dqops.messages import Language
from dqops.quality.checks.model import RuleSeverity
from dqops.quality.checks.samples import MASK
from dqops.submissions.definition import Field
from dqops.submissions.error_text import explain
from dqops.submissions.invalid_rows import InvalidRows
from dqops.submissions.jobs import Count
from dqops.submissions.spreadsheet import write_csv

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
HEADER = f"{','.join(COLUMNS.values())}\n".encode()


def join_cells(cells: Sequence[tuple[str, pl.Expr]]) -> pl.Expr:
    """Join several cells into one, as `name: value, name: value`."""
    if not cells:
        return pl.lit(None, pl.String)
    parts: list[pl.Expr] = []
    for name, cell in cells:
        parts += [pl.lit(f", {name}: " if parts else f"{name}: "), cell]
    return pl.concat_str(parts, ignore_nulls=True)


class Reports:
    def __init__(self, folder: Path, language: Language, *, mask: bool) -> None:
        self.language: Language = language
        self.mask = mask
        self.paths = {severity: folder / name for severity, name in FILES.items()}
        self._counts: Counter[Count] = Counter()
        self.clear()

    @property
    def counts(self) -> tuple[Count, ...]:
        return tuple(replace(rule, findings=findings) for rule, findings in self._counts.items())

    def format_cell(self, field: Field | None, cell: pl.Expr) -> pl.Expr:
        """The cell as a finding shows it: masked, if its field is sensitive."""
        if self.mask and field and field.sensitive:
            return pl.when(cell.is_not_null()).then(pl.lit(MASK))
        return cell

    def format_key(self, fields: Sequence[Field], cells: Iterable[pl.Expr]) -> pl.Expr:
        pairs = zip(fields, cells, strict=True)
        return join_cells([(field.name, self.format_cell(field, cell)) for field, cell in pairs])

    def clear(self) -> None:
        self._counts.clear()
        self.invalid_rows = InvalidRows()
        for path in self.paths.values():
            path.write_bytes(HEADER)

    def add(self, rule: Count, findings: pl.DataFrame) -> None:
        """Append a rule's findings, which have some of the `COLUMNS`. The rule gives the field, message and label."""
        if findings.is_empty():
            return
        self._counts[rule] += findings.height
        constants = {"field": rule.field or None, "message": explain(rule.message, self.language), "label": rule.label}
        absent = {name: pl.lit(constants.get(name), pl.String) for name in COLUMNS if name not in findings.columns}
        with self.paths[rule.severity].open("ab") as file:
            write_csv(file, findings.with_columns(**absent).select(*COLUMNS))

    def add_one(self, rule: Count, *, row: int | None = None, **cells: str | None) -> None:
        self.add(rule, pl.DataFrame({"row": [row], **{name: [cell] for name, cell in cells.items()}}))
