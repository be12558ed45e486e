"""Write rows to the target table, so that one that the table refuses fails alone."""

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
from psycopg import sql
from psycopg.rows import tuple_row

from dqops.core.database import Tx
from dqops.ledger.attempts import Failure
from dqops.messages.errors import failure
from dqops.migrate.source import SQL, as_text
from dqops.sql.names import parse_relation

# SQLSTATE classes that one row can cause: its data, a constraint, a trigger, a size limit, a generated column.
_ROW_FAULTS = ("22", "23", "27", "44", "54", "P0", "428C9")
_MARK = uuid4().hex

Written = str | Failure
"""The new row's id, or why there is none."""


class TargetTable:
    def __init__(self, tx: Tx, name: str, id_columns: Sequence[str]) -> None:
        relation = parse_relation(tx, name)
        schema, table = relation.schema, relation.name
        found = tx.execute(SQL["target"], {"schema": schema, "table": table}).fetchone()
        if found is None:
            raise failure("migrate.no_target", name=name)
        self.name = relation.sql
        self.columns = frozenset(found.columns)
        self._table = sql.Identifier(schema, table)
        self._id = id_columns or found.primary_key
        if not self._id or not self.columns.issuperset(self._id):
            raise failure("migrate.no_target_id", name=name)

    def write(self, tx: Tx, rows: Sequence[Mapping[str, Any]]) -> list[Written]:
        """Rows with the same fields go in together. A field that a row lacks takes its column's default."""
        tx.execute("set constraints all immediate")  # a deferred one would fail the whole batch, at its commit
        groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            groups[tuple(row)].append(index)
        written: dict[int, Written] = {}
        for fields, indexes in groups.items():
            results = self._insert(tx, self._statement(fields), [rows[index] for index in indexes])
            written.update(zip(indexes, results, strict=True))
        return [written[index] for index in range(len(rows))]

    def _statement(self, fields: Sequence[str]) -> sql.Composed:
        """The rows come as one JSON array, whose values PostgreSQL reads by their columns' own types."""
        names = sql.SQL(", ").join(map(sql.Identifier, fields))
        return sql.SQL(
            "insert into {table} as target ({names}) select {names} from json_populate_recordset(null::{table}, $1)"
            " returning {id}"
        ).format(table=self._table, names=names, id=as_text("target", self._id))

    def _insert(self, tx: Tx, statement: sql.Composed, rows: Sequence[Mapping[str, Any]]) -> list[Written]:
        """Halves the rows until each refusal has its one row."""
        try:
            with tx.transaction():
                document = _document(rows)
                ids = psycopg.RawCursor(tx, row_factory=tuple_row).execute(statement, [document]).fetchall()
                if len(ids) != len(rows):
                    raise ValueError("A trigger of the target table dropped the row.")
                return [row[0] for row in ids]
        except psycopg.Error as error:
            if not (error.sqlstate or "").startswith(_ROW_FAULTS):
                raise
            detail = " ".join(filter(None, (error.diag.message_primary, error.diag.message_detail)))
            refused = Failure(
                re.sub(r"(?<!^)(?=[A-Z])", "_", type(error).__name__).lower(), type(error).__name__, detail
            )
        except (TypeError, ValueError) as error:
            refused = Failure.of("not_storable", error)
        if len(rows) == 1:
            return [refused]
        middle = len(rows) // 2
        return self._insert(tx, statement, rows[:middle]) + self._insert(tx, statement, rows[middle:])


def _document(rows: Sequence[Mapping[str, Any]]) -> str:
    """`json` cannot write a Decimal as a number, so each is written as marked text, and the marks are taken off."""
    try:
        text = json.dumps(rows, default=_as_json, allow_nan=False)
    except ValueError:  # NaN and infinity, which PostgreSQL reads only in quotes
        quoted = [
            {field: str(value) if _is_not_finite(value) else value for field, value in row.items()} for row in rows
        ]
        text = json.dumps(quoted, default=_as_json, allow_nan=False)
    return text.replace(f'"{_MARK}', "").replace(f'{_MARK}"', "")


def _is_not_finite(value: object) -> bool:
    return isinstance(value, float) and not math.isfinite(value)


def _as_json(value: object) -> str:
    """Only what PostgreSQL reads back as the same value. The text of any other object would be stored by mistake."""
    if isinstance(value, Decimal) and value.is_finite():
        return f"{_MARK}{value:f}{_MARK}"
    if isinstance(value, Decimal | date | time | UUID | IPv4Address | IPv6Address | IPv4Network | IPv6Network):
        return str(value)
    if isinstance(value, timedelta):
        return f"{value.days} days {value.seconds}.{value.microseconds:06} seconds"
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    raise TypeError(f"A value of type {type(value).__name__} cannot be stored.")
