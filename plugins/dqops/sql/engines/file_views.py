"""Write the DuckDB views that make data files a table, without guessing a type or dropping a row.

CSV, JSON and the names of partitions hold text, which is read as the type that is declared for it. A second view keeps
each value both as written and as read, which is NULL where it does not fit: checks count those rows. Users' SQL sees
only the declared type, and fails on such a value rather than take it for NULL.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from dqops.core.name_matching import find_name
from dqops.messages.errors import refusal
from dqops.sql.engines.adapter import CATALOG_SECONDS, Adapter, QuotedColumn, QuotedTable
from dqops.sql.engines.file_layouts import MAX_DIGITS, read_header, read_parquet_columns, require_whole_json
from dqops.sql.names import Relation

FORMATS = ("parquet", "csv", "json")
WRITTEN_SCHEMA = "_dq_written"
PANDAS_INDEX = "__index_level_"  # pandas writes such a column into some files and not others, and never shows it
FLOAT_SCALE = 12  # with an exponent and more decimals than this, numbers were floats

_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"([01]\d|2[0-3]):\d\d(:\d\d(\.\d+)?)?"
_OFFSET = r"(Z|[+-]\d\d(:?\d\d)?)"


class Reading(NamedTuple):
    """How text becomes a type. DuckDB's own casts would read `1.5` as the integer 2, and drop a timestamp's offset."""

    sql_type: str
    pattern: str
    json_types: tuple[str, ...] = ("VARCHAR",)
    own_sql: str = ""
    """Stands in for the pattern and the cast."""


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
    date_readers: Mapping[str, Callable[[Adapter, str], tuple[str, str]]] = field(default_factory=dict)
    """For each column of dates in a format, what turns the SQL for its text into a type and the SQL for its value."""


@dataclass(frozen=True)
class View:
    """`statements` make the views, and `standalone` makes them for a person. `texts` numbers the columns of text."""

    statements: str
    standalone: str
    source: str = ""
    texts: Mapping[str, int | None] = field(default_factory=dict)
    patchy: frozenset[str] = frozenset()

    def adjust(self, table: QuotedTable) -> QuotedTable:
        """Point the columns that hold text at their two forms. One that stays text has only the one."""
        table = replace(table, patchy=self.patchy)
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


class Group(NamedTuple):
    """How some files are read. Of their `folders`, such as `day=2026-01-01`, they take the columns that they lack."""

    options: str
    folders: tuple[str, ...]
    from_folders: tuple[str, ...]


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

        layouts = [{name.lower() for name in names} for names in self._layouts] or [set()]
        patchy = frozenset(set.union(*layouts) - set.intersection(*layouts))
        numbered = {column: numbers.get(column) for column in texts}
        return View(define(scan), define(standalone_scan), source, numbered, patchy)

    @cached_property
    def _headers(self) -> dict[Path, tuple[str, list[str]]]:
        declared = self.files.families.keys() - self._list_folder_names(self.files.paths[0])
        return {path: read_header(path, declared) for path in self.files.paths}

    @cached_property
    def _columns_by_file(self) -> Mapping[Path, Sequence[str]]:
        """JSON has none: its keys are found by reading it."""
        if self.files.format == "parquet":
            return read_parquet_columns(self.engine, self.files.paths)
        if self.files.format == "csv":
            return {path: names for path, (_, names) in self._headers.items()}
        for path in self.files.paths:
            require_whole_json(path)
        return dict.fromkeys(self.files.paths, ())

    @cached_property
    def _layouts(self) -> Collection[Sequence[str]]:
        """The columns of each file or, in JSON, the keys of each kind of record."""
        if self.files.format != "json":
            return self._columns_by_file.values()
        not_object = "error('a record is not a JSON object')"
        keys = f"select distinct case when json_type(json) = 'OBJECT' then json_keys(json) else {not_object} end"
        return [record for (record,) in self._fetch(f"{keys} from {self._write_scan(self._groups)}")]

    @cached_property
    def _groups(self) -> dict[Group, list[Path]]:
        groups: dict[Group, list[Path]] = defaultdict(list)
        for path, columns in self._columns_by_file.items():
            folders = self._list_folder_names(path)
            needed = tuple(name for name in folders if name.lower() not in map(str.lower, columns))
            groups[Group(self._write_options(path), folders, needed)].append(path)
        return groups

    def _list_folder_names(self, path: Path) -> tuple[str, ...]:
        steps = path.parent.parts if self.files.is_partitioned else ()
        return tuple(step.partition("=")[0] for step in steps if "=" in step)

    def _write_scans(self) -> tuple[str, str]:
        """Read exactly the files that were allowed; and, for a person, those that the address finds."""
        exact = self._write_scan(self._groups)
        if not self.files.address or len(self._groups) > 1:
            return exact, exact
        return exact, self._write_scan({group: [self.files.address] for group in self._groups})

    def _write_scan(self, groups: Mapping[Group, Sequence[object]], more: str = "") -> str:
        function = {"json": "read_json_objects"}.get(self.files.format, f"read_{self.files.format}")
        scans = []
        for group, paths in groups.items():
            shown, partitions = "*", "hive_partitioning = false"
            if group.from_folders and group.from_folders == group.folders:
                partitions = "hive_partitioning = true, hive_types_autocast = false"
            elif group.from_folders:  # DuckDB's own reading would hide the file's columns
                shown = ", ".join(["* exclude _dq_file", *map(self._read_folder, group.from_folders)])
                partitions += ", filename = '_dq_file'"
            names = ", ".join(self.engine.literal(str(path)) for path in paths)
            scans.append(f"select {shown} from {function}([{names}], {group.options}, {partitions}{more})")
        return f"({' union all by name '.join(scans)})"

    def _read_folder(self, name: str) -> str:
        value = f"url_decode(split_part(split_part(_dq_file, {self.engine.literal(f'/{name}=')}, 2), '/', 1))"
        return f"nullif(nullif({value}, 'NULL'), '__HIVE_DEFAULT_PARTITION__') as {self.engine.quote(name)}"

    def _write_options(self, path: Path) -> str:
        if self.files.format == "parquet":  # by position, the first file's types would be forced on the others
            return "union_by_name = true, can_have_nan = true"
        if self.files.format == "json":
            return "format = 'auto'"
        delimiter, header = self._headers[path]
        columns = ", ".join(f"{self.engine.literal(name)}: 'varchar'" for name in header)
        return (  # left to guess, DuckDB takes rows for comments or for a preamble
            f"auto_detect = false, header = true, delim = {self.engine.literal(delimiter)}, quote = '\"',"
            f" escape = '\"', strict_mode = true, columns = {{{columns}}}"
        )

    def _list_columns(self, scan: str) -> tuple[list[str], dict[str, Text]]:
        """Return every column that the scan gives, and those of the table that hold text."""
        names = [column.name for column in self.engine.query(f"from {scan} where false", CATALOG_SECONDS).columns]
        names = [name for name in names if not name.startswith(PANDAS_INDEX) or name in self.files.families]
        texts = {name: Text(self.engine.quote(name)) for name in names}
        if self.files.format == "parquet":
            from_folders = {name for group in self._groups for name in group.from_folders}
            return names, {name: texts[name] for name in names if name in from_folders}
        if self.files.format == "csv":
            return names, texts
        found = sorted({key for record in self._layouts for key in record})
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
        if self.files.format == "csv":
            # A malformed line or value is found here once, and not by each check. DuckDB lets extra NULL cells pass.
            strict = self._write_scan(self._groups, ", nullstr = chr(1)")
            answers = self._fetch(f"select {', '.join([*surveys.values(), 'count(columns(*))'])} from {strict}")[0]
        elif surveys:
            [answers] = self._fetch(f"select {', '.join(surveys.values())} from {scan}")
        surveyed = dict(zip(surveys, answers, strict=False))
        readings = {column: _choose_reading(families, surveyed.get(column)) for column, families in allowed.items()}
        for name, read_dates in self.files.date_readers.items():
            if column := find_name(name, texts):
                sql_type, sql = read_dates(self.engine, texts[column].sql)
                readings[column] = Reading(sql_type, "", own_sql=sql)
        return readings

    def _read_sql(self, text: Text, reading: Reading) -> str:
        if reading.own_sql:
            return reading.own_sql
        fits = [f"regexp_full_match({text.sql}, {self.engine.literal(reading.pattern)})"] if reading.pattern else []
        if text.json_type:
            fits.append(f"{text.json_type} in ({', '.join(map(self.engine.literal, reading.json_types))})")
        return f"case when {' and '.join(fits)} then try_cast({text.sql} as {reading.sql_type}) end"

    def _fetch(self, sql: str) -> Sequence[Sequence[Any]]:
        return self.engine.query(sql, CATALOG_SECONDS).rows


def _write_survey(text: str, families: Sequence[str]) -> str | None:
    """For a number, the most digits before and after the point, and any exponent. Else the fits of each family."""
    if families[0] in ("integer", "number"):
        end = r"([eE][+-]?\d+)?$"
        patterns = (rf"^[+-]?(\d*)(\.\d*)?{end}", rf"^[+-]?\d*\.(\d*){end}", r"^[+-]?[\d.]+[eE]([+-]?\d+)$")
        whole, scale, exponent = (f"regexp_extract({text}, '{pattern}', 1)" for pattern in patterns)
        shift = f"coalesce(try_cast({exponent} as smallint)::int, 0)"
        counts = [f"max(length({whole}) + {shift})", f"max(length({scale}) - {shift})", f"max(length({exponent}))"]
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
    whole, scale, has_exponent = (max(count, 0) for count in survey)
    if families[0] == "integer":
        return reading if whole <= 18 else reading._replace(sql_type="hugeint")
    # As doubles, 0.1 + 0.2 would not be 0.3.
    is_exact = whole + scale <= MAX_DIGITS and (not has_exponent or scale <= FLOAT_SCALE)
    return reading._replace(sql_type=f"decimal({MAX_DIGITS}, {scale})") if is_exact else reading
