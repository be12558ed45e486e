"""Alembic's entry point. `dqops.core.schema.upgrade` hands it a connection inside a transaction."""

from alembic import context

from dqops.core.database import lock, scalar, set_local
from dqops.core.schema import SCHEMAS

connection = context.config.attributes["connection"]
tx = connection.connection.driver_connection
tx.prepare_threshold = None
set_local(tx, lock_timeout="60s", search_path="pg_catalog")
lock(tx, "upgrade")  # whoever comes second waits here, and then finds nothing to do

# `create schema if not exists` needs CREATE on the database even when an administrator has made the schema.
for schema in SCHEMAS:
    if scalar(tx, "select pg_catalog.to_regnamespace(%s)", [schema]) is None:
        tx.execute(f"create schema {schema}")

context.configure(connection=connection, version_table_schema="dqops")
context.run_migrations()
