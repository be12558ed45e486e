"""One transform at two moments: as first written, and after reading what the ledger said of the first run."""

from datetime import date, timedelta
from decimal import Decimal

from dqops.migrate import RecordError


def first_iteration(record):
    if record["state"] is None:
        raise RecordError("no_state", f"{record['name']} has no state")
    return audit(record, state=record.derive(str.upper, "state"), amount=record.derive(Decimal, "expended"))


def second_iteration(record):
    return audit(record, state=record.derive(state_or_unknown, "state"), amount=record.derive(dollars, "expended"))


def audit(record, *, state, amount):
    return {
        "name": record.derive(str.title, record.derive(str.strip, "name")),
        "state": state,
        "year_end": record.derive(year_end, "audit_year", "closing_month"),
        "expended": amount,
    }


def year_end(year, month):
    return date(year + month // 12, month % 12 + 1, 1) - timedelta(days=1)


def state_or_unknown(state):
    return (state or "unknown").upper()


def dollars(text):
    return Decimal(text.removeprefix("$").replace(",", ""))
