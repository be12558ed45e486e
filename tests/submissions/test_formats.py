import gzip
import io

import polars as pl
import pytest

from dqops.demo.portal import write_zip

ROWS = pl.DataFrame({"id": ["1", "two"], "amount": [1.234, 2.345]})


def as_parquet():
    ROWS.write_parquet(out := io.BytesIO())
    return out.getvalue()


@pytest.mark.parametrize(
    "data",
    [gzip.compress(ROWS.write_ndjson().encode()), write_zip({"a": ROWS.write_json()}), as_parquet()],
    ids=["JSON Lines in gzip", "JSON in zip", "Parquet"],
)
def test_every_format_is_checked_row_by_row(contract, submit, data):
    contract(data=[{"name": "id", "logicalType": "integer"}, {"name": "amount", "logicalType": "number"}])
    assert submit(data=data).found("data_errors") == [(3, "type")]
