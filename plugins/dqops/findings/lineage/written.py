"""List the tables that a task published, and what it made them from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.sql.names import Relation

SQL = queries("findings/written")

Work = Literal["load", "register", "build"]


@dataclass(frozen=True)
class Start:
    """The newest version and build when a task began, and what it works on. No `resources` means any."""

    version_id: int
    build_id: int
    work: Sequence[Work]
    resources: Sequence[str] | None


@dataclass
class Written:
    rows: dict[Relation, int | None] = field(default_factory=dict)
    """By table that was published."""
    tables_read: dict[Relation, None] = field(default_factory=dict)
    files_read: dict[str, None] = field(default_factory=dict)


def note_start(tx: Tx, work: Sequence[Work], resources: Sequence[str] | None) -> Start:
    [(version_id, build_id)] = tx.execute(SQL["newest"])
    return Start(version_id, build_id, work, resources)


def list_written(tx: Tx, start: Start) -> Written:
    written, params = Written(), vars(start) | {"work": list(start.work)}
    for load in tx.execute(SQL["loads"], params):
        written.rows[Relation(load.schema_name, load.table_name)] = load.row_count
        if load.source_location:
            written.files_read[load.source_location] = None
    for build in tx.execute(SQL["builds"], params) if "build" in start.work else ():
        written.rows[Relation("mart", build.mart_id)] = build.row_count
        written.tables_read.update(dict.fromkeys(Relation(*source) for source in build.sources))
    return written
