"""Record which rows of a submission's files have errors, for the SQL functions `valid_rows` and `invalid_rows`."""

from collections import defaultdict
from collections.abc import Mapping

import polars as pl

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.quality.candidates.row_faults import RowFaults
from dqops.submissions.jobs import Count, Job

SQL = queries("submissions/invalid_rows")


class InvalidRows:
    """The errors that one job finds on rows, by file."""

    def __init__(self) -> None:
        self._faults: dict[str, RowFaults] = defaultdict(RowFaults)

    def add(self, file: str, rule: Count, findings: pl.DataFrame) -> None:
        """Note a rule's findings, which have a `row`. Those of a row that is not staged also have its `cells`."""
        if rule.severity == "error":
            reason = f"type:{rule.field}" if rule.label == "type" else rule.label
            faults = findings.select(pl.col("^cells$"), row_number="row", reason=pl.lit(reason))
            self._faults[file].add(faults.drop_nulls("row_number"))

    def store(self, tx: Tx, job: Job, tables: Mapping[str, str]) -> None:
        """Store them under the files' staging tables, with which they are deleted."""
        for file, faults in self._faults.items():
            params = {"table": tables[file], "batch": f"{job.id}.{job.revision}"}
            tx.execute(SQL["store"].format(faults=faults.copy_to_table(tx).sql), params)


def forget_rows(tx: Tx, staging_table: str) -> None:
    tx.execute(SQL["forget"], {"table": staging_table})
