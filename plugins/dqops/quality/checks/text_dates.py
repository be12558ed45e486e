"""Write the SQL that reads a date or time which a column keeps as text, or as a number such as 20240131."""

from dataclasses import dataclass, field

from dqops.quality.checks.date_formats import CENTURY, MONTHS, DateFormat
from dqops.quality.checks.values import text_sql
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.names import literal


@dataclass(frozen=True)
class ParsedColumn(Column):
    """A column whose `sql` gives its values as dates or times, and NULL for those that are not in the format."""

    sql: str = field(default="")


def is_written_out(column: Column) -> bool:
    return column.base in types.CHARACTER | types.INTEGER


def parse_column(column: Column, date_format: DateFormat | None) -> Column:
    """Read the column in its format. One that has no format, or is of a date type, is returned as it is."""
    if date_format is None or not is_written_out(column):
        return column
    text = text_sql(column)

    def part(name: str, default: str = "0") -> str:
        if name not in date_format.parts:
            return literal(default)
        return f"coalesce(substring({text} from {literal(date_format.regex([name]))}), {literal(default)})"

    parts = date_format.parts
    year = f"{CENTURY} + {part('short_year')}::int" if "short_year" in parts else f"{part('year', str(CENTURY))}::int"
    named_month = f"(strpos('{' '.join(MONTHS)}', lower(left({part('month_name', 'jan')}, 3))) + 3) / 4"
    month = named_month if "month_name" in parts else f"{part('month', '1')}::int"
    day = f"{part('day', '1')}::int"
    date = f"(make_date({year}, {month}, 1) + ({day} - 1))"  # 31 April runs into May, and never raises an error
    hour_of_half = f"mod({part('hour_of_half')}::int, 12) + 12 * (lower({part('half')}) = 'pm')::int"
    hour = hour_of_half if "half" in parts else f"{part('hour')}::int"
    clock = (
        f"make_time({hour}, {part('minute')}::int, ({part('second')} || '.' || left({part('fraction')}, 6))::float8)"
    )
    if not date_format.has_date:
        base, value = "time", clock
    elif not date_format.has_clock:
        base, value = "date", date
    elif "offset" in parts:
        offset = f"make_interval(secs => extract(timezone from ('00:00' || {part('offset', 'Z')})::timetz))"
        base, value = "timestamptz", f"({date} + {clock} - {offset}) at time zone 'UTC'"
    else:
        base, value = "timestamp", f"{date} + {clock}"
    if_real_day = f"case when extract(day from {date}) = {day} then {value} end"
    parsed = f"(case when {text} ~ {literal(date_format.regex())} then {if_real_day} end)"
    return ParsedColumn(column.name, base, base, column.bytewise, sql=parsed)
