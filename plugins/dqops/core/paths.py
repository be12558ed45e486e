"""Where the files that ship with dqops are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]

# A wheel holds dags/ and include/ inside the package; in a checkout or an Airflow home they stand beside plugins/.
SHIPPED = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
DAGS = SHIPPED / "dags"
SQL = SHIPPED / "include" / "sql"
