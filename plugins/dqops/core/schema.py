"""The version of schema `dqops`, and its upgrade."""

from dqops.core.database import Tx, Warehouse, scalar
from dqops.core.paths import PACKAGE, SQL
from dqops.messages.errors import DqopsError

VERSIONS = SQL / "schema"
SCHEMAS = ("dqops", "dqops_staging", "dqops_store", "mart", "raw")


def latest_version() -> str:
    return max(folder.name for folder in VERSIONS.iterdir() if folder.name.isdigit())


def installed_version(tx: Tx) -> str | None:
    if scalar(tx, "select pg_catalog.to_regclass('dqops.alembic_version')") is None:
        return None
    version: str | None = scalar(tx, "select version_num from dqops.alembic_version")
    return version


def require_current(warehouse: Warehouse) -> None:
    with warehouse.read() as tx:
        installed = _not_ahead(installed_version(tx))
    if installed is None:
        raise DqopsError("This database has no dqops schema yet. Run `dqops db upgrade`.")
    if installed < latest_version():
        raise DqopsError(
            f"The dqops schema is at version {installed}, and this code needs {latest_version()}. "
            "Run `dqops db upgrade`."
        )


def upgrade(warehouse: Warehouse) -> str | None:
    """Bring the schema to the latest version in one transaction, and return the version it had."""
    # Half a second of imports that no other command needs.
    import sqlalchemy
    from alembic import command, config

    with warehouse.read() as tx:
        before = _not_ahead(installed_version(tx))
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


def _not_ahead(installed: str | None) -> str | None:
    if installed and installed > latest_version():
        raise DqopsError(
            f"The dqops schema is at version {installed}, but this code knows only up to {latest_version()}. "
            "Install the newer dqops that upgraded it."
        )
    return installed
