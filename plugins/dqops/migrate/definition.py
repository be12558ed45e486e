"""Read a migration's file, `migrations/<name>.yaml`: a source query, its key, a transform and its target tables."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from dqops.loading.intake.user_code import valid_reference
from dqops.messages.errors import failure
from dqops.settings.yaml_file import Columns, Strict, YamlFile, yaml_files


def _function_or_reference(value: Any) -> Any:
    return value if callable(value) else valid_reference(str(value))


class Child(Strict):
    """A table that takes any number of rows for each row of the target."""

    table: str
    parent: Columns = ()
    """Its columns that are filled with the target row's id."""


class Migration(Strict):
    description: str = ""
    source: str
    key: Columns = Field(min_length=1)
    transform: Annotated[Any, BeforeValidator(_function_or_reference)]
    """`module:function`. An operator may hand in the function itself."""
    target: str
    target_id: Columns = ()
    """The columns that identify a target row in the ledger. By default the table's primary key."""
    children: dict[str, Child] = Field(default_factory=dict)
    """More tables, each under the name by which the transform returns its rows."""
    connection: str | None = None
    """The Airflow connection of the source's database, if that is not the warehouse."""
    ledger_name: str | None = None
    """Its name in the ledger, where that is not its file's: a renamed migration keeps its earlier name here."""
    batch_size: int = Field(2000, ge=1, le=100_000)


def migration_files(root: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in yaml_files(root / "migrations"):
        if files.setdefault(path.stem, path) != path:
            raise failure("migrate.same_name", first=str(files[path.stem]), second=str(path))
    return files


def read_migration(root: Path, name: str) -> Migration:
    files = migration_files(root)
    if name not in files:
        raise failure("migrate.no_such_migration", name=name, names=list(files) or "-")
    return YamlFile.read(files[name]).parse(Migration)


def find_by_ledger_name(root: Path, ledger_name: str) -> str:
    """Return the name of the file whose migration has this name in the ledger."""
    if ledger_name in (files := migration_files(root)):
        return ledger_name
    return next((name for name in files if read_migration(root, name).ledger_name == ledger_name), ledger_name)
