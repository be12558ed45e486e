"""Clean text and read declared types, and count each change for the ledger."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import polars as pl

from dqops.core.name_matching import match_key
from dqops.files.reader.batches import FIELDS, Batch
from dqops.files.reader.cells import MISSING
from dqops.files.reader.names import ROW, column_names
from dqops.files.reader.table import FileTable
from dqops.files.reader.values import ColumnType, TypedColumns
from dqops.ledger.attempts import ChangeRecord, SourceValue
from dqops.loading.intake.sources import ParseSettings
from dqops.loading.registry.renames import Renames
from dqops.messages.errors import refusal
from dqops.quality.candidates.row_faults import RowFaults, as_json

EXAMPLES = 3
EXAMPLE_CHARS = 200
_UNTIDY = r"^\s|\s$|[^\x01-\x7f]"
_STEPS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "remove_nul": lambda text: text.str.replace_all("\0", "", literal=True),  # PostgreSQL cannot store it
    "plain_spaces": lambda text: text.str.replace_all("[\xa0\u202f]", " "),
    "compose_accents": lambda text: text.str.normalize("NFC"),
    "trim": lambda text: text.str.strip_chars().replace("", None),
}


def resolve_aliases(names: Sequence[str], settings: ParseSettings) -> tuple[str, ...]:
    """Give each column that came under an alias its declared name. A column that has that very name keeps it."""
    resolved = list(names)
    keys = [match_key(name) for name in names]
    for declared, others in settings.aliases.items():
        [name] = column_names([str(declared)])
        found = [keys.index(key) for each in (declared, *others) if (key := match_key(str(each))) in keys]
        if found and name not in resolved:
            resolved[found[0]] = name
    return tuple(resolved)


def declared_types(
    table: FileTable, settings: ParseSettings, renames: Renames, may_lack: Callable[[str], bool]
) -> dict[str, ColumnType]:
    """Return the declared types, by the table's keys.

    A declared name matches whatever its case or spacing, or else the column that will be renamed to it.
    """
    exact = dict(zip(table.names, table.keys, strict=True))
    declared = {match_key(str(name)) for name in settings.types}
    by_key = {
        match_key(new): exact[old] for old, new in renames.items() if old in exact and match_key(old) not in declared
    }
    by_key |= {match_key(name): key for name, key in exact.items()}
    types = {}
    for name, kind in settings.types.items():
        if (key := exact.get(str(name)) or by_key.get(match_key(str(name)))) is None:
            if may_lack(str(name)):
                continue
            raise refusal("intake.column_missing", column=name, names=list(table.names))
        spellings = {"integer": settings.decimal, "number": settings.decimal}
        types[key] = ColumnType(kind, settings.date_order if kind in ("date", "timestamp") else spellings.get(kind))
    return types


def clean_text(rows: pl.DataFrame, keys: Sequence[str], tally: Callable[..., None] | None = None) -> pl.DataFrame:
    """Trim and compose these columns. `tally` is given each step, its keys, and the rows before and after."""
    untidy = rows.select(pl.col(keys).str.contains(_UNTIDY).any())
    if keys := [key for key in keys if untidy[key].item()]:
        for name, step in _STEPS.items():
            before, rows = rows, rows.with_columns(step(pl.col(keys)))
            if tally:
                tally(name, keys, before, rows)
    return rows


class Normalizer:
    def __init__(self, table: FileTable, types: dict[str, ColumnType], *, quarantine: bool = False) -> None:
        self.mistyped = RowFaults()
        """Under `quarantine`, a value of the wrong type becomes NULL, and its row is noted here as it was written."""
        self._quarantine = quarantine
        self._types = {key: kind.name for key, kind in types.items() if kind.name != "text"}
        self.typed = TypedColumns(table, types, MISSING)
        self._names = dict(zip(table.keys, table.names, strict=True))
        self._stated = {table.keys[at] for at in table.structure.sql_types} if table.structure else set()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], list[dict[str, object]]] = defaultdict(list)

    def __call__(self, batch: Batch) -> pl.DataFrame:
        rows = batch.rows.drop(FIELDS)
        rows = self._read_types(rows) if self._types else rows
        text = [key for key in self._names if key not in self._types and key not in self._stated]
        return rows if batch.tidy else clean_text(rows, text, self._tally)

    @property
    def spellings(self) -> dict[str, str]:
        return {self._names[key]: spelling for key, spelling in self.typed.spellings.items()}

    def changes(self, source: str) -> list[ChangeRecord]:
        return [
            ChangeRecord(
                self._names[key], None, [SourceValue(source, self._names[key])], [step], n, self._examples[key, step]
            )
            for (key, step), n in self._counts.items()
        ]

    def _read_types(self, rows: pl.DataFrame) -> pl.DataFrame:
        typed = self.typed.read(rows)
        if self._quarantine and typed.errors.height:
            self._note_mistyped(rows, typed.errors)
        elif typed.errors.height:
            row, key, value = typed.errors.row(0)
            column, kind = self._names[key], self._types[key]
            raise refusal("intake.wrong_type", row=row, column=column, value=value[:EXAMPLE_CHARS], type=kind)
        for key, kind in self._types.items():
            self._tally(f"read_{kind}", [key], rows, typed.rows)
        return typed.rows

    def _note_mistyped(self, rows: pl.DataFrame, errors: pl.DataFrame) -> None:
        cells = as_json({name: pl.col(key) for key, name in self._names.items()})
        column = pl.col("key").replace_strict(self._names)
        faults = errors.select(ROW, reason="type:" + column, column_name=column).join(rows, on=ROW)
        self.mistyped.add(faults.select("reason", "column_name", row_number=ROW, cells=cells))

    def _tally(self, step: str, keys: Sequence[str], before: pl.DataFrame, after: pl.DataFrame) -> None:
        for key in keys:
            changed = before[key].ne_missing(after[key])
            if not (count := int(changed.sum())):
                continue
            self._counts[key, step] += count
            examples = self._examples[key, step]
            for index in changed.arg_true().head(EXAMPLES - len(examples)) if len(examples) < EXAMPLES else ():
                old, new = (frame[key][index] for frame in (before, after))
                examples.append({"row": before[ROW][index], "before": _short(old), "after": _short(new)})


def _short(value: str | None) -> str | None:
    return value and value[:EXAMPLE_CHARS]
