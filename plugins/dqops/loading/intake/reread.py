"""Read a stored version's file again with today's code, and compare the table that it gives with the stored one.

A changed fingerprint only says that code is different. This shows whether the difference matters to this file.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from dqops.core.context import Context
from dqops.core.database import Tx, scalar
from dqops.files.reader.names import ROW
from dqops.loading.intake.combined import load_file
from dqops.loading.intake.load import Loaded, Target
from dqops.loading.intake.masking import mask_sensitive
from dqops.loading.intake.parsers import Parser, limits_of
from dqops.loading.intake.sources import Source
from dqops.loading.registry.provenance import Provenance
from dqops.loading.registry.versions import Version
from dqops.messages import Message, message
from dqops.sql.catalog import describe, temporary_schema
from dqops.sql.names import Relation

TABLE = "dqops_reread"


@dataclass(frozen=True)
class Reread:
    loaded: Loaded
    table: Relation
    """A temporary table, which lasts as long as the `reread` block."""
    differences: Sequence[Message]


def source_of(identity: str, provenance: Provenance) -> Source:
    """Rebuild a source as it was declared when a version was loaded."""
    return Source(id=identity, location="", **provenance.parse_settings or {})


@contextmanager
def reread(ctx: Context, tx: Tx, version: Version, file: Path, source: Source, parser: Parser) -> Iterator[Reread]:
    """`file` holds the version's bytes. `tx` must be able to make temporary tables, and is left as it was."""
    with tx.transaction(force_rollback=True):
        target = Target(tx, Relation("pg_temp", TABLE), version.renames)
        loaded = load_file(file, source, parser, limits_of(ctx.settings), target)
        loaded = mask_sensitive(ctx, source, loaded, version.renames)
        table = Relation(temporary_schema(tx), TABLE)
        if not source.quarantine or loaded.rejection:
            yield Reread(loaded, table, list(_differences(tx, version, loaded, table)))
            return
        from dqops.loading.registry.set_aside import has_same_rows, move_same_rows  # slow to import

        aside = move_same_rows(ctx, tx, version, table, loaded.mistyped)
        loaded = replace(loaded, rows=scalar(tx, f"select count(*) from {table.sql}"))
        others = [] if has_same_rows(tx, version, aside) else [message("quarantine.read_differently")]
        yield Reread(loaded, table, [*_differences(tx, version, loaded, table), *others])


def _differences(tx: Tx, version: Version, loaded: Loaded, table: Relation) -> Iterator[Message]:
    rejected_before = version.rejection_message
    if loaded.rejection and (rejected_before is None or rejected_before.code != loaded.rejection.code):
        yield message("intake.now_rejected", reason=loaded.rejection)
        return
    if rejected_before and not loaded.rejection:
        yield message("intake.now_admitted")
    before, after = _checksums(tx, version.relation), _checksums(tx, table)
    if lost := [name for name in before if name not in after]:
        yield message("intake.columns_lost", columns=lost)
    if gained := [name for name in after if name not in before]:
        yield message("intake.columns_gained", columns=gained)
    if loaded.rows != version.row_count:
        yield message("intake.rows_differ", before=version.row_count, after=loaded.rows)
    elif changed := [name for name in before if name in after and before[name] != after[name]]:
        yield message("intake.values_differ", columns=changed)


def _checksums(tx: Tx, relation: Relation) -> dict[str, tuple[int, str, str]]:
    """Return each column's position, its type, and a sum of its values, each hashed with its row number."""
    table = describe(tx, [relation]).get(relation)
    if table is None:
        return {}
    columns = table.columns.values()
    sums = ", ".join(f"sum(hashtextextended({column.sql}::text, {ROW}))::text" for column in columns)
    totals = scalar(tx, f"select array[{sums}] from {relation.sql}")
    return {
        column.name: (position, column.declared, total)
        for position, (column, total) in enumerate(zip(columns, totals, strict=True))
    }
