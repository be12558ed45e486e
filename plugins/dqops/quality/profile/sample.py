"""Sample a table, and profile it from the sample. This only reads, and sees the caller's uncommitted tables."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from psycopg.rows import tuple_row

from dqops.core.database import Tx, scalar
from dqops.core.queries import queries
from dqops.messages.errors import failure
from dqops.quality.profile.model import MAX_CHARACTERS, ColumnProfile, Profile, Values, summarise
from dqops.sql.names import Relation, identifier

SQL = queries("quality/profile")
RELATION = SQL["relation"].format(columns=SQL["columns"])

SAMPLE_ROWS = 2000  # enough to know a share to about two points
MAX_CELLS = 200_000  # a wide table gives fewer rows, to bound the memory
# A table within both of these limits is read whole, many to a statement.
SMALL_ROWS = 500
SMALL_ROW_CHARACTERS = 4000
# Past this many pages (32 MB) a sample reads a share of them, and no longer looks at every row.
PAGES_READ = 4000

Row = tuple[str | None, ...]

_ALL_NULL = Values(1.0, 0)
_FIELD = re.compile(r'[(,](?:("(?:[^"]|"")*")|([^,)]*))')


def profile_sample(tx: Tx, relation: Relation, *, size: int = SAMPLE_ROWS) -> Profile:
    """Profile a table from a repeatable sample. A view cannot be sampled, so its first rows are used."""
    return profile_rows(*sample_rows(tx, relation, size=size))


def profile_small_tables(tx: Tx, tables: Sequence[Profile]) -> list[Profile]:
    """Profile those of these tables that turn out to be small, reading them all whole in one statement."""
    reads = ", ".join(
        SQL["small_table"].format(
            table=table.relation.sql,
            rows=_limit_rows(SMALL_ROWS, table.columns),
            characters=SMALL_ROW_CHARACTERS,
        )
        for table in tables
    )
    profiles = []
    for table, lines in zip(tables, scalar(tx, f"select to_json(array[{reads}])"), strict=True):
        rows = [_split_row(line) for line in lines or ()]
        was_altered = rows and len(rows[0]) != len(table.columns)  # since its columns were read
        if lines is not None and not was_altered:
            profiles.append(profile_rows(replace(table, rows=len(rows), stale=False), rows))
    return profiles


def profile_rows(empty: Profile, rows: Sequence[Row]) -> Profile:
    """Fill in a profile that has only columns and a row count, from these sampled rows."""
    samples = zip(*rows, strict=True) if rows else [()] * len(empty.columns)
    columns = tuple(
        ColumnProfile(column.name, column.type, column.category, summarise_sample(cells, column.category, empty.rows))
        for column, cells in zip(empty.columns, samples, strict=True)
    )
    return replace(empty, columns=columns, source="sample" if rows else "none", sampled_rows=len(rows))


def sample_rows(tx: Tx, relation: Relation, *, size: int = SAMPLE_ROWS) -> tuple[Profile, list[Row]]:
    """Return a profile with only the table's columns and row count, and up to `size` rows as text, in stored order."""
    columns, pages = read_layout(tx, relation)
    size = _limit_rows(size, columns)
    source, total = plan_sample(tx, relation, pages, size)
    # concat() prints a value as pg_stats does, where a cast would not: a boolean is `t`.
    cell = "case when {0} is distinct from null then left(concat({0}), {1}) end"
    cells = ", ".join(cell.format(identifier(column.name), MAX_CHARACTERS) for column in columns)
    rows = tx.cursor(row_factory=tuple_row).execute(f"select {cells} from {source}").fetchall()
    if total is None and len(rows) < size:
        total = len(rows)
    return Profile(relation.schema, relation.name, columns, "none", total), rows


def summarise_sample(sample: Sequence[str | None], category: str = "S", rows: int | None = None) -> Values | None:
    """Summarise a sample of one column of a table that has `rows` rows. An empty sample gives None."""
    if not sample:
        return None
    filled = len(sample) - sample.count(None)
    if not filled:
        return _ALL_NULL
    counts: Counter[Any] = Counter(sample)
    del counts[None]
    population = filled * max(rows or 0, len(sample)) / len(sample)
    singles = list(counts.values()).count(1)
    # Haas and Stokes' estimator, which ANALYZE uses too.
    distinct = filled * len(counts) / (filled - singles + singles * filled / population)
    repeated = counts if filled == population else [text for text, count in counts.items() if count > 1]
    return summarise(counts, repeated, 1 - filled / len(sample), round(distinct), category)


def read_layout(tx: Tx, relation: Relation) -> tuple[tuple[ColumnProfile, ...], int | None]:
    """Return a table's columns and its number of pages. A view, which cannot be sampled, has None for pages."""
    row = tx.execute(RELATION, {"schema": relation.schema, "table": relation.name}).fetchone()
    if row is None:
        raise failure("checks.no_table", table=str(relation))
    return tuple(ColumnProfile(*column) for column in row.columns), row.pages


def plan_sample(tx: Tx, relation: Relation, pages: int | None, size: int) -> tuple[str, int | None]:
    """Return what to write after FROM to read up to `size` rows, and an estimate of the table's row count."""
    if pages is None:
        return f"{relation.sql} limit {size}", None
    share = min(1.0, PAGES_READ / max(pages, 1))
    source = f"{relation.sql} tablesample system ({100 * share}) repeatable (0)"
    rows_read = scalar(tx, f"select count(*) from {source}")
    if rows_read > size:
        share_kept = 1.2 * size / rows_read  # a fifth too many, so that chance rarely leaves the sample short
        source = SQL["spread"].format(source=source, below=round(share_kept * 2**31), size=size)
    return f"{source} limit {size}", round(rows_read / share)


def _limit_rows(rows: int, columns: Sequence[ColumnProfile]) -> int:
    return min(rows, MAX_CELLS // max(len(columns), 1))


def _split_row(line: str) -> Row:
    """Split a row as PostgreSQL prints it, where an empty field is NULL and `""` is an empty string."""
    if '""' in line or "\\" in line:
        fields = _FIELD.findall(line)
        return tuple(_unquote(quoted) if quoted else bare[:MAX_CHARACTERS] or None for quoted, bare in fields)
    cells = next(csv.reader([line[1:-1]])) or [""]  # several times faster, but it cannot tell those two apart
    return tuple([cell[:MAX_CHARACTERS] or None for cell in cells])


def _unquote(field: str) -> str:
    return field[1:-1].replace('""', '"').replace("\\\\", "\\")[:MAX_CHARACTERS]
