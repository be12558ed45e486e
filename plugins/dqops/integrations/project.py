"""Find the project folder when running under Airflow."""

import os
from pathlib import Path


def project_root() -> Path:
    return Path(os.environ.get("DQOPS_PROJECT") or os.environ.get("AIRFLOW_HOME") or "~/airflow").expanduser()
