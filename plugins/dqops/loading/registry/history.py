"""Read the versions of a resource that were served, as the history that a new one is checked against."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from operator import attrgetter
from statistics import median_low
from typing import Any

import psycopg

from dqops.core.database import Tx, fetch, jsonb, reason_of, scalar, set_local
from dqops.core.queries import queries
from dqops.messages.errors import DqopsError
from dqops.quality.candidates.baseline import Baseline, Delivered
from dqops.quality.candidates.history_checks import HISTORY, Delivery
from dqops.quality.candidates.sibling_sizes import SiblingFile
from dqops.quality.monitors.baseline import RECENT
from dqops.quality.profile.measure import measure
from dqops.quality.profile.sample import SAMPLE_ROWS, plan_sample, read_layout
from dqops.sql.catalog import locate
from dqops.sql.names import Relation

log = logging.getLogger(__name__)

SQL = queries("loading/registry/publishing")

MEASURE_TIMEOUT = "60s"


@dataclass(frozen=True)
class Published:
    id: int
    version: int
    schema_name: str
    table_name: str
    storage: str | None
    loaded_at: datetime
    row_count: int | None
    null_shares: Mapping[str, float] | None
    outline: Mapping[str, Any] | None
    overruled: bool
    is_live: bool

    @property
    def relation(self) -> Relation:
        return Relation(self.schema_name, self.table_name)

    @property
    def delivery(self) -> Delivery | None:
        if self.row_count is None:
            return None
        first_row, ending = map((self.outline or {}).get, ("first_row", "ending"))
        return Delivery(self.loaded_at, self.row_count, self.null_shares or {}, self.overruled, first_row, ending)


def read_published(tx: Tx, identity: str, before: int, repair_of: int | None = None) -> list[Published]:
    """List the served versions below a number, oldest first. A repair is not checked against what it repairs."""
    params = {"identity": identity, "before": before, "repair_of": repair_of, "limit": HISTORY}
    return fetch(tx, Published, SQL["published"], params)


def read_baselines(tx: Tx, identity: str, before: int, published: Sequence[Published]) -> list[Baseline]:
    """List what added rows are compared with: the last served version, and the latest that drift found right.

    The last may be wrong, or not yet judged. It still counts, because it alone may have a column as it is now.
    """
    params = {"identity": identity, "before": before, "ids": [each.id for each in published], "limit": HISTORY}
    since_right = tx.execute(SQL["since_right"], params).fetchall()
    wrong_columns = {row.id: row.wrong_columns for row in since_right}
    wanted = {published[-1].id, *(row.id for row in since_right if row.is_reference)}
    return [
        Baseline(
            each.relation,
            each.row_count or 0,
            [
                (Relation(row.schema_name, row.table_name), row.row_count)
                for row in sorted(since_right, key=attrgetter("version"))
                if row.version > each.version and row.row_count
            ],
            wrong_columns.get(each.id, ()),
            _list_earlier(each, published),
            _find_usual_step(published),
        )
        for each in reversed(published)
        if each.id in wanted
    ]


def _find_usual_step(published: Sequence[Published]) -> int:
    """Return the rows that a version usually adds, or 0 unless the data mostly grows."""
    sizes = [each.row_count for each in published[-RECENT:] if each.row_count]
    steps = [after - before for before, after in pairwise(sizes) if after != before]
    return max(0, median_low(steps)) if steps else 0


def _list_earlier(version: Published, published: Sequence[Published]) -> list[Delivered]:
    return [
        (each.relation, each.row_count)
        for each in reversed(published)
        if each.version < version.version and each.row_count
    ]


def read_sibling_files(tx: Tx, identities: Sequence[str], run_id: str) -> list[SiblingFile]:
    """List what these resources serve, in the order of loading. One whose rows were never counted is left out."""
    return [
        SiblingFile(
            Delivery(row.loaded_at, row.row_count, overruled=row.overruled, ending=row.ending),
            row.first_rows,
            row.is_new,
        )
        for row in tx.execute(SQL["sibling_files"], {"identities": list(identities), "run_id": run_id})
    ]


def with_measures(tx: Tx, version: Published, *, persist: bool) -> Published:
    """Measure a version that never was, such as a resource's first registered table, if its table is still the same."""
    if version.null_shares is not None:
        return version
    table = locate(tx, [version.relation]).get(version.relation)
    if table is None or table.storage != version.storage:
        return version
    counted = count_rows_and_nulls(tx, version.relation, version.id if persist else None)
    if counted is None:
        return version
    return replace(version, row_count=version.row_count or counted[0], null_shares=counted[1])


def count_rows_and_nulls(tx: Tx, table: Relation, version_id: int | None) -> tuple[int, dict[str, float]] | None:
    """Return a table's rows and NULL shares, and store them with the version if one is given.

    A large table is sampled. The result is None if the table cannot be read.
    """
    try:
        with tx.transaction(force_rollback=True):  # gives the table's lock back
            set_local(tx, statement_timeout=MEASURE_TIMEOUT, lock_timeout="2s")
            columns, pages = read_layout(tx, table)
            source, rows = plan_sample(tx, table, pages, SAMPLE_ROWS)
            sample = measure(tx, f"(select * from {source}) as sample", {column.name: "" for column in columns})
            rows = scalar(tx, f"select count(*) from {table.sql}") if rows is None else rows
    except (psycopg.Error, DqopsError) as error:
        log.warning("%s was not measured: %s", table, reason_of(error) if isinstance(error, psycopg.Error) else error)
        return None
    if version_id:
        tx.execute(SQL["remember_measures"], {"id": version_id, "rows": rows, "null_shares": jsonb(sample.null_shares)})
    return rows, sample.null_shares
