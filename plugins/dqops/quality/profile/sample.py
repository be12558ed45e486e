"""A profile from a small read-only sample. It sees the caller's own uncommitted tables, and takes no write lock."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from psycopg import sql
from psycopg.rows import tuple_row

from dqops.core.database import Tx, scalar
from dqops.core.queries import queries
from dqops.messages.errors import DqopsError
from dqops.quality.profile.model import MAX_CHARACTERS, ColumnProfile, Profile, Values, summarise

SQL = queries("quality/profile")
RELATION = SQL["relation"].format(columns=SQL["columns"])

SAMPLE_ROWS = 2000
SMALL_ROWS = 500
SMALL_ROW_CHARACTERS = 4000
MAX_CELLS = 200_000
# Past this many pages (32 MB) a sample reads a share of them, and no longer looks at every row.
PAGES_READ = 4000

Row = tuple[str | None, ...]

_ALL_NULL = Values(1.0, 0)
_FIELD = re.compile(r'[(,](?:("(?:[^"]|"")*")|([^,)]*))')


def from_sample(tx: Tx, schema: str, table: str, *, size: int = SAMPLE_ROWS) -> Profile:
    """The same table gives the same profile. Of a view, which cannot be sampled, it is the first rows that are read."""
    return of_rows(*sample_rows(tx, schema, table, size=size))


def of_small_tables(tx: Tx, tables: Sequence[Profile]) -> list[Profile]:
    """The profiles of those that turn out to be small, read whole in one statement. It needs only their columns."""
    # Whole rows, because the server takes longer to plan an expression for each column than to read such a table.
    one = sql.SQL(
        "(select case when count(*) <= {rows} and coalesce(max(length(line)), 0) <= {characters}"
        " then coalesce(json_agg(line), '[]') end"
        " from (select concat(stored.*) as line from {table} as stored limit {rows} + 1) as first)"
    )
    reads = (
        one.format(
            table=sql.Identifier(table.schema, table.table),
            rows=min(SMALL_ROWS, MAX_CELLS // max(len(table.columns), 1)),
            characters=SMALL_ROW_CHARACTERS,
        )
        for table in tables
    )
    found = scalar(tx, sql.SQL("select to_json(array[{}])").format(sql.SQL(", ").join(reads)))
    whole = [
        (table, list(map(_fields, lines))) for table, lines in zip(tables, found, strict=True) if lines is not None
    ]
    return [
        of_rows(replace(table, rows=len(rows), stale=False), rows)
        for table, rows in whole
        if not rows or len(rows[0]) == len(table.columns)  # it may have been altered since its columns were read
    ]


def of_rows(empty: Profile, rows: Sequence[Row]) -> Profile:
    """The profile that these rows give to a table of which only the columns and the row count are known."""
    samples = zip(*rows, strict=True) if rows else [()] * len(empty.columns)
    columns = tuple(
        ColumnProfile(column.name, column.type, column.category, of_values(sample, column.category, empty.rows))
        for column, sample in zip(empty.columns, samples, strict=True)
    )
    return replace(empty, columns=columns, source="sample" if rows else "none", sampled_rows=len(rows))


def sample_rows(tx: Tx, schema: str, table: str, *, size: int = SAMPLE_ROWS) -> tuple[Profile, list[Row]]:
    """The table's columns and row count, and up to `size` of its rows as text, as stored. A wide one gives fewer."""
    columns, pages = _described(tx, schema, table)
    size = min(size, MAX_CELLS // max(len(columns), 1))
    source, total = _sample(tx, sql.Identifier(schema, table), pages, size)
    query = sql.SQL("select {} from {}").format(_cells(columns), source)
    rows = tx.cursor(row_factory=tuple_row).execute(query).fetchall()
    if total is None and len(rows) < size:
        total = len(rows)
    return Profile(schema, table, columns, "none", total), rows


def null_shares(tx: Tx, schema: str, table: str) -> dict[str, float]:
    """Each column's share of NULLs in a sample. It is counted in the server, so it costs far less than a profile."""
    columns, pages = _described(tx, schema, table)
    source, _ = _sample(tx, sql.Identifier(schema, table), pages, SAMPLE_ROWS)
    counts = sql.SQL(", ").join(sql.SQL("count({})").format(sql.Identifier(column.name)) for column in columns)
    query = sql.SQL("select count(*), array[{}]::bigint[] from (select * from {}) as sample").format(counts, source)
    [(rows, filled)] = tx.execute(query)
    return {column.name: round(1 - count / rows, 4) for column, count in zip(columns, filled, strict=True) if rows}


def of_values(sample: Sequence[str | None], category: str = "S", rows: int | None = None) -> Values | None:
    """The summary of a sample of one column, from a table of `rows` rows. An empty sample has none."""
    if not sample:
        return None
    seen = len(sample) - sample.count(None)
    if not seen:
        return _ALL_NULL
    counts: Counter[Any] = Counter(sample)
    del counts[None]
    population = seen * max(rows or 0, len(sample)) / len(sample)
    singles = list(counts.values()).count(1)
    # Haas and Stokes' estimator, which ANALYZE uses too.
    distinct = seen * len(counts) / (seen - singles + singles * seen / population)
    repeated = counts if seen == population else [text for text, count in counts.items() if count > 1]
    return summarise(counts, repeated, 1 - seen / len(sample), round(distinct), category)


def _described(tx: Tx, schema: str, table: str) -> tuple[tuple[ColumnProfile, ...], int | None]:
    """Its columns, and its pages if it can be sampled."""
    found = tx.execute(RELATION, {"schema": schema, "table": table}).fetchone()
    if found is None:
        raise DqopsError(f"There is no table or view {schema}.{table}.")
    return tuple(ColumnProfile(*column) for column in found.columns), found.pages


def _sample(tx: Tx, relation: sql.Identifier, pages: int | None, size: int) -> tuple[sql.Composable, int | None]:
    """What to write after FROM to read up to `size` rows, and about how many the table has."""
    if pages is None:
        return sql.SQL("{} limit {}").format(relation, size), None
    share = min(1.0, PAGES_READ / max(pages, 1))
    source = sql.SQL("{} tablesample system ({}) repeatable (0)").format(relation, 100 * share)
    read = scalar(tx, sql.SQL("select count(*) from {}").format(source))
    if read > size:
        source = sql.SQL(SQL["spread"]).format(source=source, below=round(1.2 * size / read * 2**31), size=size)
    return sql.SQL("{} limit {}").format(source, size), round(read / share)


def _cells(columns: Sequence[ColumnProfile]) -> sql.Composable:
    """concat() prints a value as pg_stats does, where a cast would not: a boolean is `t`."""
    names = (sql.Identifier(column.name).as_string() for column in columns)
    cell = "case when {0} is distinct from null then left(concat({0}), {1}) end"
    return sql.SQL(", ".join(cell.format(name, MAX_CHARACTERS) for name in names))


def _fields(line: str) -> Row:
    """The cells of a row as PostgreSQL prints it, where nothing is NULL and `""` is an empty string."""
    if '""' in line or "\\" in line:
        return tuple(
            _unquoted(quoted) if quoted else bare[:MAX_CHARACTERS] or None for quoted, bare in _FIELD.findall(line)
        )
    cells = next(csv.reader([line[1:-1]])) or [""]  # several times faster, but it cannot tell those two apart
    return tuple([cell[:MAX_CHARACTERS] or None for cell in cells])


def _unquoted(field: str) -> str:
    return field[1:-1].replace('""', '"').replace("\\\\", "\\")[:MAX_CHARACTERS]
