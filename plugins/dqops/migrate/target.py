"""Insert rows into the target table, so that a row that the table refuses does not fail the others."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Any
from uuid import UUID, uuid4

import psycopg
from psycopg.rows import tuple_row

from dqops.core.database import Tx
from dqops.ledger.attempts import Failure
from dqops.messages.errors import failure
from dqops.migrate.source import SQL, qualify_columns
from dqops.sql.names import identifiers, parse_relation

# SQLSTATE classes that one row can cause: its data, a constraint, a trigger, a size limit, a generated column.
_ROW_FAULTS = ("22", "23", "27", "44", "54", "P0", "428C9")
_MARK = uuid4().hex

Written = str | Failure
"""The new row's id, or why there is none."""


class TargetTable:
    def __init__(self, tx: Tx, name: str, id_columns: Sequence[str]) -> None:
        relation = parse_relation(tx, name)
        table = tx.execute(SQL["target"], {"schema": relation.schema, "table": relation.name}).fetchone()
        if table is None:
            raise failure("migrate.no_target", name=name)
        self.name = relation.sql
        self.columns = frozenset(table.columns)
        self._id = id_columns or table.primary_key
        if not self._id or not self.columns.issuperset(self._id):
            raise failure("migrate.no_target_id", name=name)

    def write(self, tx: Tx, rows: Sequence[Mapping[str, Any]]) -> list[Written]:
        """Insert rows, with one statement for each set of fields. A field that a row lacks takes its default."""
        tx.execute("set constraints all immediate")  # a deferred one would fail the whole batch, at its commit
        groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            groups[tuple(row)].append(index)
        written: dict[int, Written] = {}
        for fields, indexes in groups.items():
            results = self._insert(tx, self._build_insert(fields), [rows[index] for index in indexes])
            written.update(zip(indexes, results, strict=True))
        return [written[index] for index in range(len(rows))]

    def _build_insert(self, fields: Sequence[str]) -> str:
        """Build an insert that takes the rows as one JSON array, which PostgreSQL reads by the columns' own types."""
        names, row_id = identifiers(fields), qualify_columns("target", self._id)
        rows = f"select {names} from json_populate_recordset(null::{self.name}, $1)"
        return f"insert into {self.name} as target ({names}) {rows} returning ({row_id})::text"

    def _insert(self, tx: Tx, statement: str, rows: Sequence[Mapping[str, Any]]) -> list[Written]:
        """Insert the rows together. If that is refused, try each half, until every refusal is down to one row."""
        try:
            with tx.transaction():
                document = _encode_rows(rows)
                ids = psycopg.RawCursor(tx, row_factory=tuple_row).execute(statement, [document]).fetchall()
                if len(ids) != len(rows):
                    raise ValueError("A trigger of the target table dropped the row.")
                return [row[0] for row in ids]
        except psycopg.Error as error:
            if not (error.sqlstate or "").startswith(_ROW_FAULTS):
                raise
            detail = " ".join(filter(None, (error.diag.message_primary, error.diag.message_detail)))
            tag = re.sub(r"(?<!^)(?=[A-Z])", "_", type(error).__name__).lower()  # UniqueViolation: unique_violation
            refused = Failure(tag, type(error).__name__, detail)
        except (TypeError, ValueError) as error:
            refused = Failure.of("not_storable", error)
        if len(rows) == 1:
            return [refused]
        middle = len(rows) // 2
        return self._insert(tx, statement, rows[:middle]) + self._insert(tx, statement, rows[middle:])


def _encode_rows(rows: Sequence[Mapping[str, Any]]) -> str:
    """Write the rows as JSON. `json` cannot write a Decimal as a number, so it is marked, and unquoted afterwards."""
    try:
        text = json.dumps(rows, default=_encode_value, allow_nan=False)
    except ValueError:  # NaN and infinity, which PostgreSQL reads only in quotes
        quoted = [{field: _quote_non_finite(value) for field, value in row.items()} for row in rows]
        text = json.dumps(quoted, default=_encode_value, allow_nan=False)
    return text.replace(f'"{_MARK}', "").replace(f'{_MARK}"', "")


def _quote_non_finite(value: object) -> object:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _encode_value(value: object) -> str:
    """Write a value as text that PostgreSQL reads back exactly. Refuse other objects, lest their `str` be stored."""
    if isinstance(value, Decimal) and value.is_finite():
        return f"{_MARK}{value:f}{_MARK}"
    if isinstance(value, Decimal | date | time | UUID | IPv4Address | IPv6Address | IPv4Network | IPv6Network):
        return str(value)
    if isinstance(value, timedelta):
        return f"{value.days} days {value.seconds}.{value.microseconds:06} seconds"
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    raise TypeError(f"A value of type {type(value).__name__} cannot be stored.")
