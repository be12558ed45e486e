"""Stream the source query's records, in the order of their keys."""

import json
import re
from collections.abc import Generator, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from psycopg.rows import tuple_row
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.messages.errors import failure
from dqops.migrate.record import Origins
from dqops.sql.names import identifier
from dqops.sql.user_sql import parse_query

SQL = queries("migrate/catalog")

# The ledger keeps a key as text, such as `17` or `(2019,17)`. These settings make that text the same in every run.
STABLE_TEXT = {"timezone": "UTC", "datestyle": "ISO, YMD", "extra_float_digits": "1"}
_FINAL_SEMICOLON = re.compile(r";(?:\s|--[^\n']*)*\Z")


class SourceRow(NamedTuple):
    key: str | None
    sharing_key: int
    """How many rows have this key. More than one cannot be told apart."""
    values: dict[str, Any]


class SourceQuery:
    def __init__(self, tx: Tx, query: str, key: Sequence[str]) -> None:
        parse_query(query)
        self._tx = tx
        self._query = f"({_FINAL_SEMICOLON.sub('', query)}\n) as source"
        self._key = key
        self.total = 0
        """How many records there are, once the first batch is read."""
        self.origins = self._find_origins()
        if missing := [column for column in key if column not in self.origins]:
            raise failure("migrate.no_key_column", column=missing[0], names=list(self.origins))

    def batches(self, size: int) -> Generator[list[SourceRow]]:
        key = qualify_columns("source", self._key)
        columns = f"({key})::text, count(*) over (partition by {key}), count(*) over (), source.*"
        with self._tx.cursor("dqops_migration", row_factory=tuple_row) as cursor:
            _keep_values_exact(cursor)
            cursor.execute(f"select {columns} from {self._query} order by {key}")
            while rows := cursor.fetchmany(size):
                self.total = rows[0][2]
                yield [SourceRow(row[0], row[1], dict(zip(self.origins, row[3:], strict=True))) for row in rows]

    def _find_origins(self) -> Origins:
        """Ask PostgreSQL which table and column each column of the query comes from, through joins and aliases."""
        cursor = self._tx.cursor(row_factory=tuple_row)
        cursor.execute(f"select * from {self._query} limit 0", binary=True)
        names, result = [column.name for column in cursor.description or ()], cursor.pgresult
        if repeated := [name for name in names if names.count(name) > 1]:
            raise failure("migrate.repeated_column", column=repeated[0])
        assert result is not None
        places = range(len(names))
        params = {"tables": [result.ftable(n) for n in places], "columns": [result.ftablecol(n) for n in places]}
        origins = self._tx.execute(SQL["origins"], params)
        return {name: (table, column or name) for name, (table, column) in zip(names, origins, strict=True)}


def _keep_values_exact(cursor: Any) -> None:
    """Load JSON numbers as Decimal, and intervals and ranges as text. A float rounds, and timedelta has no months."""
    set_json_loads(partial(json.loads, parse_float=Decimal), cursor)
    for info in cursor.adapters.types:
        if info.name == "interval" or info.name.endswith("range"):
            cursor.adapters.register_loader(info.oid, TextLoader)


def qualify_columns(alias: str, columns: Sequence[str]) -> str:
    return ", ".join(f"{alias}.{identifier(column)}" for column in columns)
