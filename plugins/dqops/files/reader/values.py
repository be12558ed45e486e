"""Convert a table's columns to their declared types. A column has one spelling, worked out from its own values."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import polars as pl

from dqops.files.reader.batches import Lines
from dqops.files.reader.names import ROW
from dqops.files.reader.notation import CURRENCY, ISO_DATE
from dqops.files.reader.options import TypeName
from dqops.files.reader.spellings import SHORTCUTS, SPELLINGS, Spelling
from dqops.files.reader.table import FileTable
from dqops.messages.errors import refusal

_ERRORS = {ROW: pl.Int64, "key": pl.String, "value": pl.String}
_CLOCK = "(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
# Most values are already as PostgreSQL reads them, which is far cheaper to check than to run a spelling.
_PLAIN = {
    "integer": "0|-?[1-9][0-9]{0,17}",
    "number": r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?",
    "boolean": "true|false",
    "date": ISO_DATE,
    "time": _CLOCK,
    "timestamp": f"{ISO_DATE} {_CLOCK}",
}
_MAX_LINE_FIELDS = 100  # past this, a pattern for the whole line is slower than the split
_FIRST_SAMPLE = 1000  # the spellings are compared on so many values first
_CLEAR_LEAD = 10  # a spelling that reads so many more of those wins without a look at the rest
_UNIT = f"{CURRENCY}|[%\uffe1\uffe5\uff04]"
_DEPENDS_ON_SPELLING = {
    "integer": r"[.,]",
    "number": r"[.,\uff0c\uff0e]",
    "date": r"^\s*\d{1,2}[-/.]\d",
    "timestamp": r"^\s*\d{1,2}[-/.]\d",
}


@dataclass(frozen=True)
class ColumnType:
    name: TypeName
    spelling: str | None = None
    """The decimal mark (`.` or `,`) or the date order (`dmy` or `mdy`), where it is declared."""


@dataclass(frozen=True)
class Typed:
    rows: pl.DataFrame
    """The rows that were given. Typed columns hold text that PostgreSQL reads exactly; a cell in error is null."""
    errors: pl.DataFrame
    """`_row`, `key` and `value` of each cell that is not of its column's type."""


class TypedColumns:
    """Converts batches. `types` is keyed by `FileTable.keys`; `missing` are lower-case words for no value (`n/a`)."""

    def __init__(self, table: FileTable, types: Mapping[str, ColumnType], missing: Collection[str] = ()) -> None:
        self._table = table
        self._types = {key: kind.name for key, kind in types.items() if kind.name != "text"}
        self._missing = ["", *missing]
        self.spellings = {key: kind.spelling for key, kind in types.items() if kind.spelling}
        """The spelling of each column that has needed one so far."""
        self._take_stored_numbers()
        self._of_one_unit: set[str] = set()
        self._shortcut = cache(self._build_shortcut)

    def read(self, rows: pl.DataFrame) -> Typed:
        """Convert the rows. Raises a `Refusal` if a column can be read in two ways and no value says which."""
        plain = rows.select(self._is_plain(key).alias(key) for key in self._types)
        to_convert = [key for key in self._types if not plain[key].all()]
        self._choose_spellings(rows, to_convert)
        done = rows.with_columns(
            pl.when(plain[key]).then(key).otherwise(self._shortcut(key, self._spelling(key))) for key in to_convert
        )
        unusual = [key for key in to_convert if done[key].null_count() > rows[key].null_count()]
        self._refuse_mixed_units(rows, [key for key in unusual if self._is_numeric(key)])
        errors = [pl.DataFrame(schema=_ERRORS)]
        for key in unusual:
            is_left = done[key].is_null() & ~plain[key]
            others = rows.select(ROW, self._in_one_spelling(key)).with_row_index().filter(is_left)
            read = self._read_distinct(others[key], SPELLINGS[self._types[key]][self._spelling(key)])
            others = others.join(read, left_on=key, right_on="value", how="left", maintain_order="left")
            wrong = others.filter(pl.col("read").is_null() & ~pl.col("missing"))
            errors.append(wrong.select(ROW, key=pl.lit(key), value=pl.col(key)))
            done = done.with_columns(done[key].scatter(others["index"], others["read"]))
        return Typed(done, pl.concat(errors).sort(ROW, maintain_order=True))

    def are_plain(self, lines: Lines) -> pl.Series:
        """For each line, whether `read` would leave it as it is. One pass over the text is far cheaper than a split."""
        # The fields past the last typed one are known to be well formed, so the pattern stops short of them.
        keys = self._table.keys[: max(map(self._table.keys.index, self._types), default=-1) + 1]
        if not 0 < len(keys) <= _MAX_LINE_FIELDS:
            return pl.repeat(not keys, lines.rows.height, eager=True)
        mark = pl.escape_regex(lines.separator)
        fields = mark.join(self._plain_field(key, mark) for key in keys)
        return lines.rows["line"].str.contains(f"^{fields}(?:{mark}|$)")

    def _build_shortcut(self, key: str, spelling: str) -> pl.Expr | None:
        """Reads the values that have the spelling's commonest form. The others become null."""
        shortcut = SHORTCUTS.get((self._types[key], spelling))
        return shortcut(self._in_one_spelling(key)) if shortcut else None

    def _plain_field(self, key: str, mark: str) -> str:
        if key not in self._types:
            return f'(?:[^"{mark}]*|(?:"[^"]*")+)'
        value = f"(?:{self._plain_pattern(key)})?"
        return f'(?:{value}|"{value}")'

    def _refuse_mixed_units(self, rows: pl.DataFrame, keys: Sequence[str]) -> None:
        """Refuse a column of several currencies, or of percentages and bare numbers: they would lose their meaning.

        A column is read to its end when it first shows a unit. Bare amounts go with a currency, as in accounts.
        """
        keys = [key for key in keys if key not in self._of_one_unit and rows[key].str.contains(_UNIT).any()]
        first_rows: dict[str, dict[str, int]] = {key: {} for key in keys}
        for batch in self._table.batches() if keys else ():
            for key, seen in first_rows.items():
                numbers = batch.rows.filter(pl.col(key).str.contains("^[^A-Za-z]*[1-9][^A-Za-z]*$"))
                units = numbers.select(unit=pl.col(key).str.extract(_UNIT, 0).fill_null(""), row=ROW)
                for unit, row in units.unique("unit", keep="first", maintain_order=True).rows():
                    seen.setdefault(unit, row)
                differing = [row for unit, row in seen.items() if unit or "%" in seen]
                if len(differing) > 1:
                    code = "reader.mixed_percentages" if "%" in seen else "reader.mixed_currencies"
                    row = max(seen.get("%", 0), differing[1])  # so that one of the two rows has the percentage
                    units_seen = [unit for unit in seen if unit]
                    raise refusal(code, column=self._name(key), row=row, first=differing[0], units=units_seen)
        self._of_one_unit.update(keys)

    def _name(self, key: str) -> str:
        return self._table.names[self._table.keys.index(key)]

    def _take_stored_numbers(self) -> None:
        """A number in JSON or Parquet has a decimal point, whatever is declared for the file's text."""
        for key, is_mixed in self._table.stored_numbers.items():
            if key in self._types and self._is_numeric(key):
                if is_mixed and self.spellings.get(key) == ",":
                    raise refusal("formats.mixed_decimals", column=self._name(key))
                self.spellings[key] = "."

    def _in_one_spelling(self, key: str) -> pl.Expr:
        """The column in its own spelling. A workbook's numbers have a point, even beside text with decimal commas."""
        text = pl.col(key)
        if self.spellings.get(key) != "," or not (stored := self._table.stored_fractions.get(key)):
            return text
        with_comma = text.str.replace(".", ",", literal=True)
        return pl.when(pl.col(ROW).is_in(stored)).then(with_comma).otherwise(text).alias(key)

    def _is_plain(self, key: str) -> pl.Expr:
        return pl.col(key).str.contains(f"^(?:{self._plain_pattern(key)})$") | pl.col(key).is_null()

    def _plain_pattern(self, key: str) -> str:
        """Until a column has its spelling, only whole numbers are plain: 1.234 reads in two ways."""
        whole_only = self._types[key] == "number" and self.spellings.get(key) != "."
        return _PLAIN["integer" if whole_only else self._types[key]]

    def _read_distinct(self, values: pl.Series, spell: Spelling) -> pl.DataFrame:
        text = pl.col("value").str.strip_chars()
        distinct = values.unique(maintain_order=True).to_frame("value").lazy()  # lazy shares repeated expressions
        read = distinct.with_columns(read=spell(text), missing=text.str.to_lowercase().is_in(self._missing))
        return read.collect(engine="in-memory")  # it starts sooner than the streaming engine

    def _choose_spellings(self, rows: pl.DataFrame, keys: Sequence[str]) -> None:
        """Choose a spelling for each column that now needs one, reading ahead in the file only as far as it takes."""
        undecided = [key for key in keys if key not in self.spellings and len(self._deciding_values(key, rows))]
        doubts: dict[str, tuple[int, str]] = {}
        for batch in self._table.batches() if undecided else ():
            for key in undecided:
                self._compare_spellings(key, batch.rows, doubts)
            if not (undecided := [key for key in undecided if key not in self.spellings]):
                return
        for key in undecided:
            if key in doubts:
                row, value = doubts[key]
                code = "reader.ambiguous_number" if self._is_numeric(key) else "reader.ambiguous_date"
                raise refusal(code, column=self._name(key), row=row, value=value)
            self.spellings[key] = self._spelling(key)

    def _spelling(self, key: str) -> str:
        return self.spellings.get(key) or next(iter(SPELLINGS[self._types[key]]))

    def _compare_spellings(self, key: str, rows: pl.DataFrame, doubts: dict[str, tuple[int, str]]) -> None:
        """Choose the spelling that reads more values. On a tie, note in `doubts` a value that they read differently."""
        values = self._deciding_values(key, rows)
        if values.is_empty():
            return
        has_points = values.str.contains(".", literal=True).any()
        if self._types[key] == "integer" and not has_points and self._table.layout.get("separator", ",") == ",":
            self.spellings[key] = "."  # whole numbers such as "51,603", in a file whose separator is the comma
            return
        # 3.141 among whole numbers may well be a mistake, so it must not vouch for points between thousands.
        spellings = SPELLINGS["number" if self._is_numeric(key) else self._types[key]]
        one, other = spellings
        rounds = [(values.head(_FIRST_SAMPLE), _CLEAR_LEAD)] if len(values) > _FIRST_SAMPLE else []
        for sample, margin in [*rounds, (values, 0)]:
            first, second = (self._read_distinct(sample, spell) for spell in spellings.values())
            lead = second["read"].null_count() - first["read"].null_count()
            if abs(lead) > margin:
                self.spellings[key] = one if lead > 0 else other
                return
        two_ways = first.filter(first["read"].ne_missing(second["read"]))["value"]
        if not two_ways.is_empty():
            stored = self._table.stored_fractions.get(key, [])  # a workbook's own numbers are never in doubt
            in_doubt = rows.filter(pl.col(key).is_in(two_ways.implode()) & ~pl.col(ROW).is_in(stored))
            for row, value in in_doubt.select(ROW, key).head(1).rows():
                doubts.setdefault(key, (row, value))

    def _deciding_values(self, key: str, rows: pl.DataFrame) -> pl.Series:
        """The values whose reading may depend on the spelling."""
        pattern = _DEPENDS_ON_SPELLING.get(self._types[key])
        return rows[key].filter(rows[key].str.contains(pattern)) if pattern else rows[key].clear()

    def _is_numeric(self, key: str) -> bool:
        return self._types[key] in ("integer", "number")
