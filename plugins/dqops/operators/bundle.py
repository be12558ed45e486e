"""The suite's DAGs, for an Airflow that has dqops installed as a package."""

from typing import Any

from airflow.dag_processing.bundles.local import LocalDagBundle

from dqops.core.paths import DAGS


class DqopsBundle(LocalDagBundle):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(path=str(DAGS), **kwargs)
