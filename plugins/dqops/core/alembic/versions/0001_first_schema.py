"""The first schema."""

from alembic import op

from dqops.core.schema import migration_script

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.get_bind().exec_driver_sql(migration_script(revision), execution_options={"no_parameters": True})
