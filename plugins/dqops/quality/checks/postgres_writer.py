"""Write the pieces of a rule for PostgreSQL, as plain text that is tuned for its planner."""

from collections.abc import Iterable

from dqops.quality.checks import rules, text_dates, values
from dqops.quality.checks.date_formats import DateFormat
from dqops.quality.checks.pattern_sql import match_sql
from dqops.quality.checks.writer import MAX_HOURS_AHEAD, Writer
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.names import identifier, literal


class PostgresWriter(Writer):
    dialect = "postgres"
    knows_sizes = True
    sorts_nan_last = True

    def identifier(self, name: str) -> str:
        return identifier(name)

    def literal(self, text: str) -> str:
        return literal(text)

    def is_physical(self, written: str, column: Column) -> bool:
        return types.is_physical(written, column.stored)

    def is_null(self, column: Column) -> str:
        # IS NULL is also true of a composite value whose fields are all NULL.
        return f"{column.sql} is not distinct from null" if column.base == "record" else f"{column.sql} is null"

    def is_nan(self, column: Column) -> str | None:
        return f"{column.sql} = 'NaN'" if column.base in types.NUMBER - types.INTEGER else None

    def comparable(self, column: Column) -> str:
        return values.comparable_sql(column)

    def is_among(self, column: Column, listed: Iterable[str]) -> str | None:
        return values.membership_sql(column, listed)

    def compare(self, column: Column, sign: str, value: str, zone: str) -> str:
        return f"{column.sql} {sign} {values.bound_sql(column, value, zone)}"

    def matches(self, column: Column, pattern: str) -> str:
        return match_sql(column, pattern)

    def is_shorter(self, column: Column, length: int) -> str:
        return f"length({_measurable(column)}) < {length:d}"

    def is_longer(self, column: Column, length: int) -> str:
        subject = _measurable(column)  # bytes are counted at once; characters only when there are too many bytes
        return f"(octet_length({subject}) > {length:d} and length({subject}) > {length:d})"

    def has_remainder(self, column: Column, factor: str) -> str:
        # A float's cast to numeric rounds to 15 digits; its text is the decimal that was stored.
        number = f"{column.sql}::text::numeric" if column.base in types.FLOAT else column.sql
        return f"mod({number}, {literal(factor)}::numeric) <> 0"

    def parse_dates(self, column: Column, date_format: DateFormat | None) -> Column:
        return text_dates.parse_column(column, date_format)

    def is_expired(self, rule: rules.Expired, column: Column) -> str:
        cutoff = f"((now() at time zone 'UTC' - interval {literal(rule.age)}) at time zone 'UTC')"
        return f"{values.instant_sql(column, column.sql, rule.zone)} < {cutoff}"

    def age(self, rule: rules.Age, column: Column) -> str:
        now = "now()" if column.base == "timestamptz" else f"(now() at time zone {literal(rule.zone)})"
        past = f"(max({column.sql}) filter (where {column.sql} <= (select {now} + interval '{MAX_HOURS_AHEAD} hours')))"
        seconds = f"extract(epoch from now()) - extract(epoch from {values.instant_sql(column, past, rule.zone)})"
        return f"case when {past} is not null then greatest({seconds}, 0) / {rule.unit_seconds:d} end"

    def count_items(self, column: Column, *, distinct: bool = False) -> str:
        if distinct:
            return f"(select count(distinct _dq_item) from jsonb_array_elements(to_jsonb({column.sql})) as _dq_item)"
        return f"jsonb_array_length(to_jsonb({column.sql}))"

    def count_keys(self, column: Column) -> str:
        return f"(select count(*) from jsonb_object_keys(to_jsonb({column.sql})))"

    def has_json_key(self, column: Column, key: str) -> str:
        return f"jsonb_exists(to_jsonb({column.sql}), {literal(key)})"

    def when_shaped(self, column: Column, shape: str, condition: str) -> str:
        kind = f"jsonb_typeof(to_jsonb({column.sql}))"
        return f"case when {kind} = '{shape}' then {condition} else {kind} <> 'null' end"


def _measurable(column: Column) -> str:
    return column.sql if column.base in types.TEXT | {"bytea"} else f"{column.sql}::text"


POSTGRES = PostgresWriter()
