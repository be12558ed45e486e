"""What PostgreSQL's error says is wrong with a query."""

import pytest

from dqops.findings.lineage.faults import read_faults


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ('column "paid" is of type numeric but expression is of type text', "wrong_type"),
        ("argument of WHERE must be type boolean, not type text", "wrong_type"),
        ("function sum(text) does not exist", "wrong_type"),
        ('column "paid" does not exist', "no_column"),
    ],
)
def test_an_error_is_read_as_its_fault(error, kind):
    [fault] = read_faults({"code": "dbt.failed", "params": {"error": error}}, "watch::a.b")
    assert fault.kind == kind
