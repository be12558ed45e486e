"""Check and upgrade the version of the `dqops` schema."""

from dqops.core.database import Warehouse, scalar
from dqops.core.paths import PACKAGE, SQL
from dqops.messages.errors import failure

VERSIONS = SQL / "schema"
SCHEMAS = ("dqops", "dqops_staging", "dqops_store", "mart", "raw")


def latest_version() -> str:
    return max(folder.name for folder in VERSIONS.iterdir() if folder.name.isdigit())


def require_current(warehouse: Warehouse) -> None:
    installed = _installed_version(warehouse)
    if installed is None:
        raise failure("setup.no_schema")
    if installed < latest_version():
        raise failure("setup.schema_behind", installed=installed, latest=latest_version())


def upgrade(warehouse: Warehouse) -> str | None:
    """Bring the schema to the latest version in one transaction, and return the version it had."""
    # Half a second of imports that no other command needs.
    import sqlalchemy
    from alembic import command, config

    before = _installed_version(warehouse)
    if before == latest_version() or not warehouse.writable:
        return before
    engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=warehouse.connect, poolclass=sqlalchemy.NullPool)
    settings = config.Config()
    settings.set_main_option("script_location", str(PACKAGE / "core" / "alembic").replace("%", "%%"))
    try:
        with engine.begin() as connection:
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")
    except sqlalchemy.exc.DBAPIError as error:
        raise error.orig or error from None
    return before


def migration_script(version: str) -> str:
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted((VERSIONS / version).glob("*.sql")))


def _installed_version(warehouse: Warehouse) -> str | None:
    """Return the installed version, or raise if a newer dqops installed it."""
    with warehouse.read() as tx:
        if scalar(tx, "select pg_catalog.to_regclass('dqops.alembic_version')") is None:
            return None
        installed: str = scalar(tx, "select version_num from dqops.alembic_version")
    if installed > latest_version():
        raise failure("setup.schema_ahead", installed=installed, latest=latest_version())
    return installed
