"""Write the DuckDB views that make data files a table, without guessing a type or dropping a row.

CSV, JSON and the names of partitions hold text, which is read as the type that is declared for it. A second view keeps
each value both as written and as read, which is NULL where it does not fit: checks count those rows. Users' SQL sees
only the declared type, and fails on such a value rather than take it for NULL.
"""

import csv
import gzip
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from dqops.core.name_matching import find_name
from dqops.messages.errors import describe, refusal
from dqops.sql.engines.adapter import CATALOG_SECONDS, Adapter, QuotedColumn, QuotedTable
from dqops.sql.names import Relation

FORMATS = ("parquet", "csv", "json")
WRITTEN_SCHEMA = "_dq_written"
DELIMITERS = ",;\t|"
MAX_DIGITS = 38

_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"([01]\d|2[0-3]):\d\d(:\d\d(\.\d+)?)?"
_OFFSET = r"(Z|[+-]\d\d(:?\d\d)?)"


class Reading(NamedTuple):
    """How text becomes a type. DuckDB's own casts would read `1.5` as the integer 2, and drop a timestamp's offset."""

    sql_type: str
    pattern: str
    json_types: tuple[str, ...] = ("VARCHAR",)


_JSON_NUMBERS = ("BIGINT", "UBIGINT", "DOUBLE")
READINGS = {
    "string": Reading("varchar", ""),
    "integer": Reading("bigint", r"[+-]?\d+(\.0*)?", _JSON_NUMBERS),
    "number": Reading("double", r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", _JSON_NUMBERS),
    "boolean": Reading("boolean", "(?i)true|false|t|f|yes|no|y|n|1|0", ("BOOLEAN",)),
    "date": Reading("date", _DAY),
    "time": Reading("time", _CLOCK),
    "timestamp": Reading("timestamp", f"{_DAY}([T ]{_CLOCK})?"),
    "timestamptz": Reading("timestamptz", f"{_DAY}[T ]{_CLOCK}{_OFFSET}"),
    "json": Reading("json", r"(?s)\s*\{.*", ("OBJECT",)),
    "array": Reading("json", r"(?s)\s*\[.*", ("ARRAY",)),
}


@dataclass(frozen=True)
class FileSet:
    """A table's files. `families` gives the type families that each column may have, for those that hold text."""

    format: str
    paths: Sequence[Path]
    families: Mapping[str, Sequence[str]] = field(default_factory=dict)
    is_partitioned: bool = False
    address: str = ""
    """A pattern by which a person finds the same files."""


@dataclass(frozen=True)
class View:
    """`statements` make the views, and `standalone` makes them for a person. `texts` numbers the columns of text."""

    statements: str
    standalone: str
    source: str = ""
    texts: Mapping[str, int | None] = field(default_factory=dict)

    def adjust(self, table: QuotedTable) -> QuotedTable:
        """Point the columns that hold text at their two forms. One that stays text has only the one."""
        columns, shown = dict(table.columns), {name: column.sql for name, column in table.columns.items()}
        for name, number in self.texts.items():
            own = vars(columns[name])
            forms = (own["sql"],) * 2 if number is None else (f"_dq_read_{number}", f"_dq_text_{number}")
            columns[name] = replace(QuotedColumn(**own), sql=forms[0], written=forms[1])
            shown[name] = forms[1] if number is None else f"{forms[1]} as {own['sql']}"
        if not self.source:
            return replace(table, columns=columns)
        return replace(table, columns=columns, source=self.source, shown=", ".join(shown.values()))


class Text(NamedTuple):
    """The SQL for a column's text and, in JSON, for the kind of value that it was."""

    sql: str
    json_type: str | None = None


@dataclass(frozen=True)
class ViewWriter:
    engine: Adapter
    relation: Relation
    files: FileSet

    def write(self) -> View:
        """Raises `QueryFailed`, or a `Refusal`, if the files cannot be read."""
        scan, standalone_scan = self._write_scans()
        typed, texts = self._list_columns(scan)
        readings = self._choose_readings(scan, texts)
        quote, name = self.engine.quote, self.engine.quote(self.relation.schema, self.relation.name)
        numbers = {column: number for number, column in enumerate(readings)}
        columns = dict.fromkeys(typed, "") | {column: text.sql for column, text in texts.items()}
        both_forms = []
        for column, reading in readings.items():
            text, read = texts[column].sql, self._read_sql(texts[column], reading)
            error = f"error({self.engine.literal(f'{column} holds a value that is not {reading.sql_type}')})"
            columns[column] = f"case when {text} is not null then coalesce({read}, {error}) end"
            both_forms += [f"{text} as _dq_text_{numbers[column]}", f"{read} as _dq_read_{numbers[column]}"]
        shown = [f"{sql} as {quote(column)}" if sql else quote(column) for column, sql in columns.items()]
        views = {name: shown}
        source = quote(WRITTEN_SCHEMA, self.relation.name) if readings else ""
        if source:
            views[source] = shown + both_forms

        def define(rows: str) -> str:
            schemas = dict.fromkeys([quote(self.relation.schema), *([WRITTEN_SCHEMA] if source else [])])
            created = [f"create schema if not exists {schema}" for schema in schemas if schema != quote("main")]
            created += [f"create view {view} as select {', '.join(kept)} from {rows}" for view, kept in views.items()]
            return ";\n".join(created)

        return View(define(scan), define(standalone_scan), source, {column: numbers.get(column) for column in texts})

    def _write_scans(self) -> tuple[str, str]:
        """Read exactly the files that were allowed; and, for a person, those that the address finds."""
        partitions = "true, hive_types_autocast = false" if self.files.is_partitioned else "false"
        groups: dict[str, list[Path]] = defaultdict(list)
        for path in self.files.paths:
            groups[self._write_options(path)].append(path)
        function = {"json": "read_json_objects"}.get(self.files.format, f"read_{self.files.format}")

        def scan(paths: Sequence[object], options: str) -> str:
            names = ", ".join(self.engine.literal(str(path)) for path in paths)
            return f"from {function}([{names}], {options}, hive_partitioning = {partitions})"

        exact = f"({' union all by name '.join(scan(paths, options) for options, paths in groups.items())})"
        by_address = self.files.address and len(groups) == 1
        return exact, f"({scan([self.files.address], *groups)})" if by_address else exact

    def _write_options(self, path: Path) -> str:
        if self.files.format == "parquet":  # by position, the first file's types would be forced on the others
            return "union_by_name = true, can_have_nan = true"
        if self.files.format == "json":
            return "format = 'auto'"
        delimiter, header = _read_header(path)
        columns = ", ".join(f"{self.engine.literal(name)}: 'varchar'" for name in header)
        return (  # left to guess, DuckDB takes rows for comments or for a preamble
            f"auto_detect = false, header = true, delim = {self.engine.literal(delimiter)}, quote = '\"',"
            f" escape = '\"', strict_mode = true, columns = {{{columns}}}"
        )

    def _list_columns(self, scan: str) -> tuple[list[str], dict[str, Text]]:
        """Return every column that the scan gives, and those of the table that hold text."""
        names = [column.name for column in self.engine.query(f"from {scan} where false", CATALOG_SECONDS).columns]
        texts = {name: Text(self.engine.quote(name)) for name in names}
        if self.files.format == "parquet":
            folders = {part.partition("=")[0] for part in self.files.paths[0].parent.parts if "=" in part}
            return names, {name: texts[name] for name in names if self.files.is_partitioned and name in folders}
        if self.files.format == "csv":
            return names, texts
        not_object = "error('a record is not a JSON object')"
        keys = f"select distinct case when json_type(json) = 'OBJECT' then json_keys(json) else {not_object} end"
        found = sorted({key for (record,) in self._fetch(f"{keys} from {scan}") for key in record})
        found = list(dict.fromkeys([*(key for key in self.files.families if key in found or not found), *found]))
        if len({key.lower() for key in found}) < len(found):
            raise refusal("engines.keys_alike", table=self.relation.name)
        pointers = {key: self.engine.literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in found}
        fields = {key: Text(f"(json ->> {path})", f"json_type(json, {path})") for key, path in pointers.items()}
        return [], {name: text for name, text in texts.items() if name != "json"} | fields

    def _choose_readings(self, scan: str, texts: Mapping[str, Text]) -> dict[str, Reading]:
        """Choose each column's type. One scan tells how many digits numbers need, and how moments are written."""
        allowed = {
            column: known
            for name, families in self.files.families.items()
            if (column := find_name(name, texts)) and (known := [each for each in families if each in READINGS])
            if "string" not in known or (len(families) == 1 and texts[column].json_type)
        }
        surveys = {name: sql for name, families in allowed.items() if (sql := _write_survey(texts[name].sql, families))}
        answers: Sequence[Any] = ()
        if surveys or self.files.format == "csv":  # a malformed line is found here once, and not by each check
            [(_, *answers)] = self._fetch(f"select {', '.join(['count(*)', *surveys.values()])} from {scan}")
        surveyed = dict(zip(surveys, answers, strict=True))
        return {column: _choose_reading(families, surveyed.get(column)) for column, families in allowed.items()}

    def _read_sql(self, text: Text, reading: Reading) -> str:
        fits = [f"regexp_full_match({text.sql}, {self.engine.literal(reading.pattern)})"] if reading.pattern else []
        if text.json_type:
            fits.append(f"{text.json_type} in ({', '.join(map(self.engine.literal, reading.json_types))})")
        return f"case when {' and '.join(fits)} then try_cast({text.sql} as {reading.sql_type}) end"

    def _fetch(self, sql: str) -> Sequence[Sequence[Any]]:
        return self.engine.query(sql, CATALOG_SECONDS).rows


def _write_survey(text: str, families: Sequence[str]) -> str | None:
    """For a number, the most digits before and after the point, and any exponent. Else the fits of each family."""
    if families[0] in ("integer", "number"):
        longest = (r"^[+-]?(\d*)(\.\d*)?$", r"^[+-]?\d*\.(\d*)$", r"^[+-]?[\d.]+([eE])[+-]?\d+$")
        counts = [f"max(length(regexp_extract({text}, '{pattern}', 1)))" for pattern in longest]
    elif len(families) > 1 and "json" not in families:
        counts = [f"count_if(regexp_full_match({text}, '{READINGS[family].pattern}'))" for family in families]
    else:
        return None
    return f"[{', '.join(f'coalesce({count}, 0)' for count in counts)}]"


def _choose_reading(families: Sequence[str], survey: Sequence[int] | None) -> Reading:
    reading = READINGS[families[0]]
    if survey is None:
        return reading
    if families[0] not in ("integer", "number"):
        return READINGS[families[survey.index(max(survey))]]
    whole, scale, has_exponent = survey
    if families[0] == "integer":
        return reading if whole <= 18 else reading._replace(sql_type="hugeint")
    is_exact = not has_exponent and whole + scale <= MAX_DIGITS  # as doubles, 0.1 + 0.2 would not be 0.3
    return reading._replace(sql_type=f"decimal({MAX_DIGITS}, {scale})") if is_exact else reading


def _read_header(path: Path) -> tuple[str, list[str]]:
    """Return the delimiter that splits the first record most, and the names in it."""

    def split(delimiter: str) -> tuple[str, list[str]]:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            return delimiter, next(csv.reader((line.decode("utf-8-sig") for line in file), delimiter=delimiter), [])

    try:
        delimiter, names = max(map(split, DELIMITERS), key=lambda each: len(each[1]))
    except (OSError, EOFError, UnicodeError, csv.Error) as error:
        raise refusal("engines.unreadable", table=path.name, reason=describe(error)) from None
    names = [name or f"column{number}" for number, name in enumerate(names)]
    if not names or len({name.lower() for name in names}) < len(names):
        raise refusal("engines.bad_header", file=path.name)
    return delimiter, names
