"""Insert records into the target tables, so that one that a table refuses does not fail the others."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import Any, NamedTuple
from uuid import UUID, uuid4

import psycopg
from psycopg.rows import tuple_row

from dqops.core.database import Tx
from dqops.ledger.attempts import Failure
from dqops.messages.errors import failure
from dqops.migrate.definition import Migration
from dqops.migrate.source import SQL, qualify_columns
from dqops.sql.names import identifier, identifiers, parse_relation

# SQLSTATE classes that one row can cause: its data, a constraint, a trigger, a size limit, a generated column.
_ROW_FAULTS = ("22", "23", "27", "44", "54", "P0", "428C9")
_MARK = uuid4().hex

Written = str | Failure
"""The new row's id, or why there is none."""


Row = dict[str, Any]


class Rows(NamedTuple):
    """What one record becomes. It is written whole or not at all."""

    main: Row
    children: Mapping[str, Sequence[Row]]


class Table:
    def __init__(self, tx: Tx, name: str) -> None:
        relation = parse_relation(tx, name)
        table = tx.execute(SQL["target"], {"schema": relation.schema, "table": relation.name}).fetchone()
        if table is None:
            raise failure("migrate.no_target", name=name)
        self.name = relation.sql
        self.columns = frozenset(table.columns)
        self.primary_key: Sequence[str] = table.primary_key

    def insert(self, tx: Tx, rows: Sequence[Row], returning: str = "1") -> list[tuple[Any, ...]]:
        """Insert rows, with one statement for each set of fields. A field that a row lacks takes its default."""
        groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            groups[tuple(row)].append(index)
        returned: dict[int, tuple[Any, ...]] = {}
        for fields, indexes in groups.items():
            # The rows go as one JSON array, which PostgreSQL reads by the columns' own types.
            names, document = identifiers(fields), _encode_rows([rows[index] for index in indexes])
            values = f"select {names} from json_populate_recordset(null::{self.name}, $1)"
            statement = f"insert into {self.name} as target ({names}) {values} returning {returning}"
            results = psycopg.RawCursor(tx, row_factory=tuple_row).execute(statement, [document]).fetchall()
            if len(results) != len(indexes):
                raise ValueError(f"A trigger of {self.name} dropped the row.")
            returned.update(zip(indexes, results, strict=True))
        return [returned[index] for index in range(len(rows))]


class Target:
    """A migration's target table, and the tables of its children."""

    def __init__(self, tx: Tx, migration: Migration) -> None:
        self.table = Table(tx, migration.target)
        self._id = migration.target_id or self.table.primary_key
        if not self._id or not self.table.columns.issuperset(self._id):
            raise failure("migrate.no_target_id", name=migration.target)
        self.children = {name: Table(tx, child.table) for name, child in migration.children.items()}
        self.parent_columns = {name: child.parent for name, child in migration.children.items()}
        for name, columns in self.parent_columns.items():
            if name in self.table.columns:
                raise failure("migrate.child_is_column", name=name, table=migration.target)
            if columns and (len(columns) != len(self._id) or not self.children[name].columns.issuperset(columns)):
                raise failure("migrate.bad_parent", name=name, table=self.children[name].name, key=list(self._id))

    def write(self, tx: Tx, records: Sequence[Rows]) -> list[Written]:
        """Insert the records together. If that is refused, try each half, until every refusal is down to one."""
        try:
            with tx.transaction():
                return [*self._insert(tx, records)]
        except psycopg.Error as error:
            if not (error.sqlstate or "").startswith(_ROW_FAULTS):
                raise
            detail = " ".join(filter(None, (error.diag.message_primary, error.diag.message_detail)))
            tag = re.sub(r"(?<!^)(?=[A-Z])", "_", type(error).__name__).lower()  # UniqueViolation: unique_violation
            refused = Failure(tag, type(error).__name__, detail)
        except (TypeError, ValueError) as error:
            refused = Failure.of("not_storable", error)
        if len(records) == 1:
            return [refused]
        middle = len(records) // 2
        return self.write(tx, records[:middle]) + self.write(tx, records[middle:])

    def _insert(self, tx: Tx, records: Sequence[Rows]) -> list[str]:
        tx.execute("set constraints all deferred")  # one may span the tables
        id_parts = ", ".join(f"target.{identifier(column)}::text" for column in self._id)
        returning = f"({qualify_columns('target', self._id)})::text, {id_parts}"
        ids = self.table.insert(tx, [record.main for record in records], returning)
        for name, table in self.children.items():
            links = [dict(zip(self.parent_columns[name], parts, strict=False)) for _, *parts in ids]
            pairs = zip(records, links, strict=True)
            table.insert(tx, [row | link for record, link in pairs for row in record.children.get(name, ())])
        tx.execute("set constraints all immediate")  # at the commit, a refusal would fail the whole batch
        return [row_id for row_id, *_ in ids]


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
