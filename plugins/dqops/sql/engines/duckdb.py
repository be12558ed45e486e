"""DuckDB, in this process, on a database file or on views of data files. It can open no other file."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import duckdb

from dqops.messages import message
from dqops.messages.errors import Cause, describe, failure
from dqops.sql.engines import Database, QueryFailed, regex
from dqops.sql.engines.adapter import Adapter, Fetched, Query, QuotedTable
from dqops.sql.engines.file_layouts import hide_folder_values
from dqops.sql.engines.file_views import FileSet, View, ViewWriter
from dqops.sql.names import Relation

MEGABYTES_PER_THREAD = 256  # with less, a thread may run out of memory before it can spill
SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "preserve_insertion_order": False,
    "enable_external_file_cache": False,
}
ERRORS_WITHOUT_DATA = (
    duckdb.BinderException,
    duckdb.CatalogException,
    duckdb.IOException,
    duckdb.OutOfMemoryException,
    duckdb.ParserException,
    duckdb.PermissionException,
)
_REASONS_WITHOUT_DATA = re.compile(
    r"Invalid Input Error: (CSV Error on Line|Malformed JSON|No magic bytes|File '|a record is not a JSON object$"
    r"|The CSV Parser state machine|.* holds a value that is not \w)"
)
# A CSV's error goes on to quote the line, and then says this.
_CSV_DETAILS = re.compile(
    r"^(Expected Number of Columns: \d+ Found: \d+|Value with unterminated quote found|Invalid unicode|  file = .*)",
    re.MULTILINE,
)


class DuckDB(Adapter):
    dialect = "duckdb"
    regex = regex.RE2
    runs_side_by_side = False  # each query uses every thread, and all the memory
    spellings: ClassVar = {
        "is_in": "coalesce({x} in (select {key} from {rows}), false)",  # for EXISTS it would copy every column
        "length.bytea": "octet_length({x})",
        "distinct_size": "(len(list_distinct({x})) + (len({x}) > list_count({x}))::int)",
        "items": "list_transform(json_extract({x}, '$[*]'), lambda item: json_normalize(item))",
        "keys": "json_keys(to_json({x}))",
        "json_text": "json({x})::text",
        "exact_text": '{x}::text collate "binary"',
        "is_in_history": "year({x}) // 100 between 1 and 89",  # on nanoseconds, a plain range of years matches nothing
        "bytes": "strlen({x})",
        "row_key": "hash({x})",
        "hash": "hash({x})",
        "materialized": "materialized ({x})",
    }

    def __init__(self, place: Database, source: Path | Mapping[Relation, FileSet], zone: str, megabytes: int) -> None:
        super().__init__()
        self._place, self._folder = place, TemporaryDirectory(prefix="dqops-duckdb-")
        self._views: dict[Relation, View] = {}
        files = {} if isinstance(source, Path) else source
        threads = max(1, min(os.cpu_count() or 1, megabytes // MEGABYTES_PER_THREAD))
        limits: dict[str, Any] = {
            "memory_limit": f"{megabytes}MiB",
            "threads": threads,
            "temp_directory": self._folder.name,
        }
        self._connection = duckdb.connect(config=SETTINGS | limits)
        self._use = "use memory"
        try:
            if isinstance(source, Path):
                self._connection.execute(f"attach {self.literal(str(source))} as _dq_file (type duckdb, read_only)")
                self._use = "use _dq_file"
            self._confine([str(path) for each in files.values() for path in each.paths], zone)
        except duckdb.Error as error:
            self.close()
            raise failure("engines.unreachable", engine=place.name, reason=describe(error)) from None
        self._files = files

    def locate(self) -> Database:
        return self._place

    def prepare(self, sql: str) -> Query:
        cursor = self._connection.cursor()

        def fetch() -> Fetched:
            with cursor:
                statements = cursor.execute(self._use).extract_statements(sql)
                if [each.type for each in statements] != [duckdb.StatementType.SELECT]:
                    raise duckdb.PermissionException(message("core.sql_not_one_query").text())
                cursor.execute(statements[0])
                return [(name, str(declared)) for name, declared, *_ in cursor.description], cursor.fetchall()

        return Query(fetch, cursor.interrupt)

    def explain(self, error: Exception) -> Exception:
        reason = Cause(hide_folder_values(". ".join([describe(error), *_CSV_DETAILS.findall(str(error))])))
        is_safe = isinstance(error, ERRORS_WITHOUT_DATA) or _REASONS_WITHOUT_DATA.match(reason)
        without_data = reason if is_safe else type(error).__name__
        is_too_large = isinstance(error, duckdb.OutOfMemoryException)
        return QueryFailed("memory" if is_too_large else "refused", reason, without_data)

    def close(self) -> None:
        self._connection.close()
        self._folder.cleanup()

    def describe_one(self, relation: Relation) -> QuotedTable:
        if relation not in self._files:
            return super().describe_one(relation)
        if relation not in self._views:
            try:
                view = ViewWriter(self, relation, self._files[relation]).write()
                self._connection.cursor().execute(view.statements)
            except duckdb.Error as error:
                raise self.explain(error) from None
            self._views[relation] = view
        return self._views[relation].adjust(super().describe_one(relation))

    def make_standalone(self, query: str) -> str:
        used = [view for relation, view in self._views.items() if relation.name.lower() in query.lower()]
        return "".join(f"{view.standalone};\n" for view in used) + query

    def _confine(self, paths: list[str], zone: str) -> None:
        self._connection.execute(
            f"set global timezone = {self.literal(zone)}; set allowed_paths = [{', '.join(map(self.literal, paths))}];"
            "set enable_external_access = false; set lock_configuration = true"
        )
