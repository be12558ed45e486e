"""Turn the values that a person typed into constants that every adapter reads alike.

Zones, calendars and rounding are worked out here, in Python, because each engine does them in its own way.
"""

import calendar
from datetime import UTC, date, datetime, time, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from zoneinfo import ZoneInfo

from dqops.messages.errors import refusal
from dqops.sql import types
from dqops.sql.catalog import Column

MAX_DIGITS = 38
MONTHS_IN = {"year": 12, "month": 1}
DAYS_IN_MONTH = 30  # of the fraction in `1.5 months`, as in PostgreSQL

_EXACT = Context(prec=3000)


def number_sql(column: Column, number: Decimal) -> str | None:
    """The number in the column's own type. None if the type has no such value."""
    if column.base in types.FLOAT:
        return f"cast('{number}' as {'real' if column.base == 'float4' else 'double'})"
    digits, scale = _read_size(column)
    if not number.is_finite() or (number.adjusted() >= digits - scale and number) or number != _round(number, scale):
        return None
    if column.base in types.INTEGER and abs(number) < 2**63:
        return str(int(number))
    return f"cast('{_round(number, scale):f}' as decimal({digits}, {scale}))"


def bound_sql(column: Column, sign: str, number: Decimal) -> str:
    """A bound, rounded to the column's scale in the direction that leaves every comparison as it was."""
    if column.base not in types.FLOAT and number.is_finite():
        number = _round(number, _read_size(column)[1], ROUND_CEILING if sign in ("<", ">=") else ROUND_FLOOR)
    return number_sql(column, number) or f"cast('{'-' if number.is_signed() else ''}Infinity' as double)"


def write_moment(column: Column, moment: datetime, zone: str) -> tuple[str, str]:
    """Return the type and the text of a moment, to compare the column with. `zone` is that of whichever has none."""
    if column.base == "timestamptz":
        aware = moment if moment.tzinfo else moment.replace(tzinfo=find_zone(zone))
        whole_minutes = not (aware.utcoffset() or timedelta()).seconds % 60
        return "timestamptz", (aware if whole_minutes else aware.astimezone(UTC)).isoformat(" ")
    local = moment.astimezone(find_zone(zone)).replace(tzinfo=None) if moment.tzinfo else moment
    return "timestamp", local.isoformat(" ")


def seconds_since(newest: date, zone: str) -> Decimal:
    """The age of a timestamp, or of the end of a date's day, and 0 for one that is still to come."""
    moment = newest if isinstance(newest, datetime) else datetime.combine(newest, time()) + timedelta(days=1)
    age = datetime.now(UTC) - (moment if moment.tzinfo else moment.replace(tzinfo=find_zone(zone)))
    return Decimal(f"{max(age.total_seconds(), 0):f}")


def go_back(now: datetime, age: str) -> datetime:
    """Subtract an age such as `3 years`. From the 31st, a shorter month gives its last day."""
    written, unit = age.split()
    amount, unit = Decimal(written), unit.removesuffix("s")
    if unit not in MONTHS_IN:
        return now - timedelta(**{f"{unit}s": float(amount)})
    months = Decimal(round(amount * MONTHS_IN[unit])) if unit == "year" else amount
    year, month = divmod(now.year * 12 + now.month - 1 - int(months), 12)
    day = min(now.day, calendar.monthrange(year, month + 1)[1])
    return now.replace(year, month + 1, day) - timedelta(days=float(months % 1 * DAYS_IN_MONTH))


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise refusal("contracts.unknown_zone", zone=name) from None


def _read_size(column: Column) -> tuple[int, int]:
    digits, scale = map(int, types.list_modifiers(column.stored)) if column.base == "numeric" else (MAX_DIGITS, 0)
    return digits, scale


def _round(number: Decimal, scale: int, rounding: str = ROUND_FLOOR) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-scale), rounding, _EXACT)
