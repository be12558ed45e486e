from decimal import Decimal

import pytest

from dqops.migrate.record import Record, RecordError, describe_failure


def plain(record):
    return {"name": record["name"], "amount": Decimal(record["amount"])}


def refuse(text):
    raise RecordError("no_amount", "in my own words")


@pytest.mark.parametrize(
    ("transform", "detail"),
    [
        (lambda record: record.derive(Decimal, "amount"), "Decimal failed on amount = '$1,200': "),
        (plain, "plain failed after reading amount = '$1,200': "),
        (lambda record: record.each("lines", plain), "plain failed after reading lines[0].amount = 'n/a': "),
        (lambda record: record.derive(refuse, "amount"), "in my own words"),
    ],
)
def test_a_failure_names_the_field_and_its_value(transform, detail):
    record = Record({"name": "Ana", "amount": "$1,200", "lines": [{"name": "a", "amount": "n/a"}]})
    with pytest.raises((ArithmeticError, RecordError)) as raised:
        record.apply(transform)
    assert describe_failure(raised.value).startswith(detail)
