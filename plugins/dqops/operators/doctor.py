"""The part of `dqops doctor` that reads Airflow's own database, which only a command, and no task, may do."""

from collections.abc import Iterator

from airflow.models import DagModel, Pool
from airflow.sdk import conf
from airflow.utils.session import create_session
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from dqops.core.errors import describe
from dqops.core.paths import DAGS
from dqops.doctor import Diagnosis
from dqops.operators.connections import WAREHOUSE, optional_connection
from dqops.stages import CHAIN


def airflow() -> Iterator[Diagnosis]:
    pool = conf.get("dqops", "pool", fallback="default_pool")
    try:
        with create_session() as session:
            paused = {dag.dag_id: dag.is_paused for dag in session.scalars(select(DagModel).where(~DagModel.is_stale))}
            has_pool = session.scalar(select(Pool.id).where(Pool.pool == pool)) is not None
    except SQLAlchemyError as error:
        fix = "Run this where Airflow's scheduler runs."
        yield Diagnosis("airflow", "warn", f"Its database cannot be read: {describe(error)}", fix)
        return
    if optional_connection(WAREHOUSE) is None:
        fix = f"airflow connections add {WAREHOUSE} --conn-uri postgres://USER:PASSWORD@HOST/DATABASE"
        yield Diagnosis("connection", "fail", f"Airflow has no connection {WAREHOUSE}.", fix)
    if not has_pool:
        fix = f"airflow pools set {pool} 4 'dqops: tasks on the warehouse'"
        yield Diagnosis("pool", "fail", f"The pool {pool} does not exist, so no task will start.", fix)
    yield from _dags(paused)


def _dags(paused: dict[str, bool]) -> Iterator[Diagnosis]:
    suite = sorted(path.stem for path in DAGS.glob("dqops_*.py"))
    if missing := [dag_id for dag_id in suite if dag_id not in paused]:
        fix = "Add the DAG bundle dqops.operators.bundle.DqopsBundle, and see `airflow dags list-import-errors`."
        yield Diagnosis("dags", "fail", f"Airflow has not loaded {', '.join(missing)}.", fix)
    stopped = [dag_id for dag_id in suite if paused.get(dag_id)]
    for dag_id in stopped:
        fix = f"airflow dags unpause {dag_id}"
        if dag_id.removeprefix("dqops_") in CHAIN:
            yield Diagnosis("dags", "fail", f"{dag_id} is paused, so the chain stops there.", fix)
        else:
            yield Diagnosis("dags", "warn", f"{dag_id} is paused.", fix)
    if not missing and not stopped:
        yield Diagnosis("dags", "ok", f"All {len(suite)} are loaded and unpaused.")
