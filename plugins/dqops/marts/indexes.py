"""Give a mart's new table its unique index, and the indexes that people added to the table that it replaces."""

from collections.abc import Sequence
from contextlib import suppress
from uuid import uuid4

import psycopg

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.messages.errors import describe, refusal
from dqops.sql.names import Relation, identifier, identifiers

SQL = queries("marts/indexes")
OWN_PREFIX = "_next_"  # tells our indexes from those that people added


def add_unique_index(tx: Tx, table: Relation, columns: Sequence[str]) -> None:
    if columns:
        tx.execute(f"create unique index {OWN_PREFIX}{uuid4().hex} on {table.sql} ({identifiers(columns)})")


def copy_added_indexes(tx: Tx, served: Relation, new: Relation) -> list[str]:
    """Build the added indexes on the new table. Return the statements that move their names to it, which are quick."""
    statements = []
    for index in tx.execute(SQL["added"], {"table": served.sql, "own": OWN_PREFIX}).fetchall():
        name, copy = identifier(index.name), f"{OWN_PREFIX}{uuid4().hex}"
        if index.constraint:
            create = f"alter table {new.sql} add constraint {copy} {index.constraint}"
            statements.append(f"alter table {served.sql} drop constraint {name}")
        else:
            create = f"create {'unique' if index.is_unique else ''} index {copy} on {new.sql} {index.definition}"
            statements.append(f"drop index {Relation(served.schema, index.name).sql}")
        # Its column may be gone, or have a type that it cannot take.
        with suppress(psycopg.ProgrammingError), tx.transaction():
            try:
                tx.execute(create)
            except psycopg.IntegrityError as error:  # it names the copy, which nobody could drop
                cause = describe(error).replace(copy, index.name)
                raise refusal("marts.added_index_broken", mart=served.name, error=cause) from None
            statements.append(f"alter index {Relation(new.schema, copy).sql} rename to {name}")
    return statements
