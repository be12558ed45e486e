"""The source query's records, streamed in the order of their keys."""

import json
import re
from collections.abc import Generator, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

from psycopg import sql
from psycopg.rows import tuple_row
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.messages.errors import failure
from dqops.migrate.record import Origins
from dqops.sql.user_sql import parse_query

SQL = queries("migrate/catalog")

# A key is kept as text, which must be the same in every run.
STABLE_TEXT = {"timezone": "UTC", "datestyle": "ISO, YMD", "extra_float_digits": "1"}


class SourceRow(NamedTuple):
    key: str | None
    sharing_key: int
    """How many rows have this key. More than one cannot be told apart."""
    values: dict[str, Any]


class SourceQuery:
    def __init__(self, tx: Tx, query: str, key: Sequence[str]) -> None:
        parse_query(query)
        self._tx = tx
        self._query = sql.SQL("({}\n) as source").format(sql.SQL(re.sub(r";(?:\s|--[^\n']*)*\Z", "", query)))
        self._key = key
        self.total = 0
        """How many records there are, once the first batch is read."""
        self.origins = self._origins()
        if missing := [column for column in key if column not in self.origins]:
            raise failure("migrate.no_key_column", column=missing[0], names=list(self.origins))

    def batches(self, size: int) -> Generator[list[SourceRow]]:
        columns = sql.SQL(", ").join(sql.Identifier("source", column) for column in self._key)
        select = sql.SQL("select {}, count(*) over (partition by {}), count(*) over (), source.* from {} order by {}")
        with self._tx.cursor("dqops_migration", row_factory=tuple_row) as cursor:
            _keep_values_exact(cursor)
            cursor.execute(select.format(as_text("source", self._key), columns, self._query, columns))
            while rows := cursor.fetchmany(size):
                self.total = rows[0][2]
                yield [SourceRow(row[0], row[1], dict(zip(self.origins, row[3:], strict=True))) for row in rows]

    def _origins(self) -> Origins:
        """PostgreSQL says which table each plain column of a result comes from, through joins and aliases."""
        cursor = self._tx.cursor(row_factory=tuple_row)
        cursor.execute(sql.SQL("select * from {} limit 0").format(self._query), binary=True)
        names, result = [column.name for column in cursor.description or ()], cursor.pgresult
        if repeated := [name for name in names if names.count(name) > 1]:
            raise failure("migrate.repeated_column", column=repeated[0])
        assert result is not None
        places = range(len(names))
        params = {"tables": [result.ftable(n) for n in places], "columns": [result.ftablecol(n) for n in places]}
        found = self._tx.execute(SQL["origins"], params)
        return {name: (table, column or name) for name, (table, column) in zip(names, found, strict=True)}


def _keep_values_exact(cursor: Any) -> None:
    """Python's float would round a number in JSON, and its timedelta has no months. Such values arrive as text."""
    set_json_loads(partial(json.loads, parse_float=Decimal), cursor)
    for info in cursor.adapters.types:
        if info.name == "interval" or info.name.endswith("range"):
            cursor.adapters.register_loader(info.oid, TextLoader)


def as_text(relation: str, columns: Sequence[str]) -> sql.Composed:
    """One column as its text, and several as a row's, such as `(2019,17)`."""
    joined = sql.SQL(", ").join(sql.Identifier(relation, column) for column in columns)
    return sql.SQL("({})::text").format(joined)
