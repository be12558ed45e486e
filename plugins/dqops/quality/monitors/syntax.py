"""How the monitors write SQL for one relation. It is stored with the monitor, so a finding's query needs no engine."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dqops.sql import names

POSTGRES = {
    "text": "{x}::text",
    "exact_text": '{x}::text collate "C"',
    "first_characters": "left({x}, {n})",
    "first_code": "ascii({x})",
    "bytes": "octet_length({x})",
    "matches": "{x} ~ {pattern}",
    "float": "{x}::float8",
    "rounded": "round({x}::numeric, 9)::float8",
    "one_if_filled": "nullif(num_nonnulls({x}), 0)",
    "row_key": "hash_record_extended(row({x}), 0)",
    "list": "array[{x}]",
    "materialized": "materialized ({x})",
    "random": "random()",
    "local": "{x}::timestamp",
    "is_in_history": "{x} between '0100-01-01' and '9000-01-01'",
    "start_of": "date_trunc('{unit}', {x})",
    "timestamp_constant": "{x}",
    "timestamptz_constant": "{x}",
}
"""The pieces that the monitors use, as PostgreSQL spells them. `sql.engines.pieces` says what each means."""
ITEMS_PER_LIST = 200  # Trino takes at most 254


@dataclass(frozen=True)
class Syntax:
    """PostgreSQL's, by default."""

    dialect: str = "postgres"
    pieces: Mapping[str, str] = field(default_factory=dict)
    bases: Mapping[str, str] = field(default_factory=dict)
    """The base type of each column."""
    set_up: str = ""
    """What a person must run before a query, such as the view that makes files a table."""
    rows: str = ""
    """What to select from, where the relation's own name would fail on text that does not fit its type."""

    def quote(self, *parts: str) -> str:
        if self.dialect == "postgres":
            return ".".join(map(names.identifier, parts))
        from sqlglot import exp  # slow to import

        return ".".join(exp.to_identifier(part, quoted=True).sql(self.dialect) for part in parts)

    def quote_each(self, columns: Iterable[str]) -> str:
        return ", ".join(map(self.quote, columns))

    def literal(self, text: str) -> str:
        if self.dialect == "postgres":
            return names.literal(text)
        from sqlglot import exp

        return exp.Literal.string(text).sql(self.dialect)

    def spell(self, piece: str, x: str = "", variant: str = "", **operands: object) -> str:
        """Write a piece around `x`, which is SQL that needs no brackets."""
        pieces = self.pieces or POSTGRES
        return pieces.get(f"{piece}.{variant}", pieces[piece]).format(x=x, **operands)

    def on(self, piece: str, column: str) -> str:
        """Write a piece around a column, in the way that suits its type."""
        return self.spell(piece, self.quote(column), self.bases.get(column, ""))

    def list_floats(self, numbers: Sequence[str]) -> str:
        items = [self.spell("float", each) for each in numbers]
        chunks = (items[start : start + ITEMS_PER_LIST] for start in range(0, len(items), ITEMS_PER_LIST))
        return " || ".join(self.spell("list", ", ".join(chunk)) for chunk in chunks)

    def between(self, column: str, start: datetime, end: datetime) -> str:
        """A time without a zone is local. A column without one is compared with the local time."""

        def write(moment: datetime) -> str:
            if moment.tzinfo and self.bases.get(column, "timestamptz") == "timestamptz":
                return self.spell("timestamptz_constant", f"'{moment}'")
            return self.spell("timestamp_constant", f"'{moment.replace(tzinfo=None)}'")

        return f"{self.quote(column)} >= {write(start)} and {self.quote(column)} < {write(end)}"

    def bucket_of(self, column: str, grain: str) -> str:
        return self.spell("start_of", self.on("local", column), grain, unit=grain)
