"""Write the pieces of a rule for any adapter, from standard SQL and the pieces that sqlglot translates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

from dqops.messages.errors import refusal
from dqops.quality.checks import patterns, portable_values, rules, values
from dqops.quality.checks.date_formats import CENTURY, MONTHS, DateFormat
from dqops.quality.checks.text_dates import ParsedColumn, is_written_out
from dqops.quality.checks.writer import MAX_HOURS_AHEAD, Writer
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.engines.adapter import Adapter
from dqops.sql.engines.pieces import spell
from dqops.sql.engines.type_names import is_same_type
from dqops.sql.names import any_of


@dataclass
class PortableWriter(Writer):
    engine: Adapter

    def __post_init__(self) -> None:
        self.dialect = self.engine.dialect

    def identifier(self, name: str) -> str:
        return self.engine.quote(name)

    def literal(self, text: str) -> str:
        if "\0" in text:
            raise refusal("checks.bad_value", value=repr(text), type="text")
        return self.engine.literal(text)

    def text(self, column: Column) -> str:
        if column.written or column.base in types.TEXT:
            return column.written or column.sql
        return spell(self.engine, "text", column.base, x=column.sql)

    def is_physical(self, written: str, column: Column) -> bool:
        return column.written is not None or is_same_type(written, column.declared, self.dialect)  # text has no types

    def is_null(self, column: Column) -> str:
        return f"{column.written or column.sql} is null"

    def is_nan(self, column: Column) -> str | None:
        return spell(self.engine, "is_nan", x=column.sql) if column.base in types.FLOAT else None

    def comparable(self, column: Column) -> str:
        if column.unreadable:  # a value that does not fit its type equals only the same text
            return f"coalesce({spell(self.engine, 'text', x=column.sql)}, {column.written})"
        return column.sql

    def has_parent(self, pairs: Sequence[tuple[Column, Column]], parent: str, child: str) -> str:
        for key, column in pairs:
            if (key.base in types.TEXT) != (column.base in types.TEXT):  # DuckDB would read '1.4' as the integer 1
                raise values.refuse_type(column)
        keys = {f"{child}.{column.sql}": f"_dq_parent.{key.sql}" for key, column in pairs}
        has_nan = any(column.base in types.FLOAT for _, column in pairs)
        is_read = [f"{column.sql} is not null" for _, column in pairs if column.unreadable]
        return f"({' and '.join([*is_read, self.is_in(keys, f'{parent} as _dq_parent', null_safe=has_nan)])})"

    def is_in(self, keys: Mapping[str, str], rows: str, *, null_safe: bool) -> str:
        """Whether `rows` has our key. `keys` maps our parts to theirs. `null_safe` equates NULLs, and NaNs."""
        sign = "is not distinct from" if null_safe else "="
        same = " and ".join(f"{theirs} {sign} {ours}" for ours, theirs in keys.items())
        ours, theirs = (
            ", ".join(parts) if len(keys) == 1 else f"row({', '.join(parts)})" for parts in (keys, keys.values())
        )
        return spell(self.engine, "is_in", x=ours, key=theirs, rows=rows, same=same)

    def is_among(self, column: Column, listed: Iterable[str]) -> str | None:
        texts = list(listed)
        as_text = f"{self.text(column)} in ({', '.join(map(self.literal, texts))})" if texts else None
        if column.base not in values.READ_BY_TYPE:
            return as_text
        read = [value for text in texts if (value := values.read_value(column, text)) is not None]
        has_nan = any(isinstance(value, Decimal) and value.is_nan() for value in read)
        subject = spell(self.engine, "text", x=column.sql) if column.base == "uuid" else column.sql
        constants = list(filter(None, (self._constant(column, value, "UTC") for value in read)))
        tests = [f"{subject} in ({', '.join(constants)})" if constants else None, has_nan and self.is_nan(column)]
        found = any_of(test for test in tests if test) if any(tests) else None
        if column.unreadable and as_text:  # such as `N/A` among numbers
            as_read = f"when {column.sql} is not null then {found or 'false'}"
            return f"case when {column.unreadable} then {as_text} {as_read} end"
        return found

    def compare(self, column: Column, sign: str, value: str, zone: str) -> str:
        if column.base not in types.NUMBER | types.MOMENT | types.CLOCK:
            raise values.refuse_type(column)
        bound = values.read_value(column, value)
        if isinstance(bound, Decimal):
            constant = None if bound.is_nan() else portable_values.bound_sql(column, sign, bound)
        else:
            constant = None if bound is None else self._constant(column, bound, zone)
        if constant is None:
            raise refusal("checks.bad_value", value=value, type=column.declared)
        return f"{column.sql} {sign} {constant}"

    def matches(self, column: Column, pattern: str) -> str:
        regex = patterns.write(patterns.parse(pattern, self.engine.regex), self.engine.regex)
        return spell(self.engine, "matches", x=self.text(column), pattern=self.literal(regex))

    def is_shorter(self, column: Column, length: int) -> str:
        return f"{self._length(column)} < {length:d}"

    def is_longer(self, column: Column, length: int) -> str:
        return f"{self._length(column)} > {length:d}"

    def has_remainder(self, column: Column, factor: str) -> str:
        number = Decimal(factor)
        scale = len(f"{number:f}".partition(".")[2])
        divisor = f"cast('{number:f}' as decimal({len(f'{number:f}')}, {scale}))"
        if column.base not in types.FLOAT:
            return f"{column.sql} % {divisor} <> 0"
        # A float's text is the decimal that was stored. If the factor's scale rounds it, it is no multiple.
        rounded = f"cast({self.text(column)} as decimal({portable_values.MAX_DIGITS}, {scale}))"
        again = f"cast({spell(self.engine, 'text', x=rounded)} as {'real' if column.base == 'float4' else 'double'})"
        is_not_finite = spell(self.engine, "is_nan", x=f"{column.sql} - {column.sql}")
        return f"case when {is_not_finite} then true else {again} <> {column.sql} or {rounded} % {divisor} <> 0 end"

    def parse_dates(self, column: Column, date_format: DateFormat | None) -> Column:
        if date_format is None or not is_written_out(column):
            return column
        base, iso = self._write_iso(self.text(column), date_format)
        fits = spell(self.engine, "matches", x=self.text(column), pattern=self._date_pattern(date_format))
        parsed = f"(case when {fits} then {spell(self.engine, base, x=iso)} end)"
        return ParsedColumn(column.name, base, base, column.bytewise, sql=parsed)

    def is_expired(self, rule: rules.Expired, column: Column) -> str:
        try:
            cutoff = portable_values.go_back(datetime.now(UTC), rule.age)
            if column.base == "date":  # it counts from the end of its day
                cutoff = cutoff.astimezone(portable_values.find_zone(rule.zone)) - timedelta(days=1)
        except (ValueError, ArithmeticError):
            raise refusal("contracts.not_a_duration", value=rule.age) from None
        return f"{column.sql} < {self._moment(column, cutoff, rule.zone)}"

    def age(self, rule: rules.Age, column: Column) -> str:
        """The newest value itself. The executor works out its age."""
        latest = self._moment(column, datetime.now(UTC) + timedelta(hours=MAX_HOURS_AHEAD), rule.zone)
        return f"max(case when {column.sql} <= {latest} then {column.sql} end)"

    def count_items(self, column: Column, *, distinct: bool = False) -> str:
        items = column.sql if column.base == "array" else spell(self.engine, "items", x=column.sql)
        return spell(self.engine, "distinct_size" if distinct else "size", x=items)

    def count_keys(self, column: Column) -> str:
        return spell(self.engine, "size", x=spell(self.engine, "keys", x=column.sql))

    def has_json_key(self, column: Column, key: str) -> str:
        return spell(self.engine, "contains", x=spell(self.engine, "keys", x=column.sql), item=self.literal(key))

    def when_shaped(self, column: Column, shape: str, condition: str) -> str:
        if column.base != "json":
            return f"{column.sql} is not null and ({condition})"
        text, opening = spell(self.engine, "json_text", x=column.sql), "[" if shape == "array" else "{"
        return f"case when {text} like '{opening}%' then {condition} else {text} <> 'null' end"

    def _length(self, column: Column) -> str:
        return spell(self.engine, "length", column.base, x=column.sql if column.base == "bytea" else self.text(column))

    def _constant(self, column: Column, value: values.Value, zone: str) -> str | None:
        match value:
            case bool():
                return str(value).lower()
            case Decimal():
                return portable_values.number_sql(column, value)
            case datetime():
                return self._moment(column, value, zone)
            case time() if column.base == "time":
                clock = spell(self.engine, "time", x=self.literal(value.replace(tzinfo=None).isoformat()))
                return f"cast({clock} as time_ns)" if column.declared == "TIME_NS" else clock
            case time():
                raise values.refuse_type(column)
        return self.literal(str(value))

    def _moment(self, column: Column, moment: datetime, zone: str) -> str:
        if column.base not in types.MOMENT:
            raise values.refuse_type(column)
        try:
            base, text = portable_values.write_moment(column, moment, zone)
        except OverflowError:
            raise refusal("checks.bad_value", value=moment.isoformat(), type=column.declared) from None
        return spell(self.engine, base, x=self.literal(text))

    def _date_pattern(self, date_format: DateFormat, *captured: str) -> str:
        return self.literal(self.engine.regex.start + date_format.regex(captured)[1:-1] + self.engine.regex.end)

    def _write_iso(self, text: str, date_format: DateFormat) -> tuple[str, str]:
        """Return the format's type, and the SQL that rewrites a value in ISO 8601."""
        parts = date_format.parts

        def part(name: str, default: str = "0") -> str:
            if name not in parts:
                return f"'{default}'"
            found = spell(self.engine, "first_group", x=text, pattern=self._date_pattern(date_format, name))
            return f"coalesce(nullif({found}, ''), '{default}')"

        def choose(subject: str, choices: Iterable[tuple[str, int]]) -> str:
            branches = " ".join(f"when '{key}' then '{value}'" for key, value in choices)
            return f"case {subject} {branches} end"

        def two(digits: str) -> str:
            return f"lpad({digits}, 2, '0')"

        year = part("year", str(CENTURY)) if "year" in parts else f"'{CENTURY // 100}' || {two(part('short_year'))}"
        named = choose(f"lower(substr({part('month_name', 'jan')}, 1, 3))", zip(MONTHS, range(1, 13), strict=True))
        month = named if "month_name" in parts else part("month", "1")
        day = f"{year} || '-' || {two(month)} || '-' || {two(part('day', '1'))}"
        halves = ((f"{(hour - 1) % 12 + 1:02}{'am' if hour < 12 else 'pm'}", hour) for hour in range(24))
        of_half = choose(f"{two(part('hour_of_half', '12'))} || lower({part('half', 'am')})", halves)
        hour = two(of_half if "half" in parts else part("hour"))
        seconds = f"{two(part('second'))} || '.' || substr({part('fraction')}, 1, 6)"
        clock = f"{hour} || ':' || {two(part('minute'))} || ':' || {seconds}"
        if not (date_format.has_date and date_format.has_clock):
            return ("date", f"({day})") if date_format.has_date else ("time", f"({clock})")
        if "offset" not in parts:
            return "timestamp", f"({day} || ' ' || {clock})"
        digits = f"rpad(replace(replace({part('offset', 'Z')}, 'Z', '+'), ':', ''), 5, '0')"
        return "timestamptz", f"({day} || ' ' || {clock} || substr({digits}, 1, 3) || ':' || substr({digits}, 4))"
