"""The second schema."""

from alembic import op

from dqops.core.schema import migration_script

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.get_bind().exec_driver_sql(migration_script(revision), execution_options={"no_parameters": True})
