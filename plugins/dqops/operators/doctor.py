"""The checks of `dqops doctor` on Airflow. They read Airflow's database, which a command may do but a task may not."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from airflow.configuration import conf
from airflow.models import DagModel, Pool
from airflow.models.asset import AssetModel
from airflow.models.errors import ParseImportError
from airflow.utils.session import create_session
from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from dqops.core.paths import DAGS
from dqops.integrations.connections import WAREHOUSE, optional_connection
from dqops.integrations.links import base_url
from dqops.messages.errors import describe
from dqops.operators.dags import STARTS_THE_CHAIN
from dqops.stages import CHAIN
from dqops.stages.doctor import Diagnosis

BUNDLE = "dqops.operators.bundle.DqopsBundle"
SUITE = sorted(path.stem for path in DAGS.glob("dqops_*.py"))


def check_airflow(root: Path, assets: Sequence[str]) -> Iterator[Diagnosis]:
    """Check that Airflow can run the project at `root`. `assets` are those that should start its chain."""
    try:
        with create_session() as session:
            dags = {dag.dag_id: dag for dag in session.scalars(select(DagModel).where(~DagModel.is_stale))}
            yield from _check_loaded(session, dags)
            yield from _check_unpaused(dags)
            yield from _check_same_project(dags, root)
            yield from _check_pool(session)
            yield from _check_assets(session, assets)
    except SQLAlchemyError as error:
        fix = "Run this where Airflow's scheduler runs."
        yield Diagnosis("airflow", "warn", f"Its database cannot be read: {describe(error)}", fix)
        return
    if optional_connection(WAREHOUSE) is None:
        fix = f"airflow connections add {WAREHOUSE} --conn-uri postgres://USER:PASSWORD@HOST/DATABASE"
        yield Diagnosis("connection", "fail", f"Airflow has no connection {WAREHOUSE}.", fix)
    if not base_url().startswith("http"):
        fix = "Set [api] base_url to Airflow's full address."
        yield Diagnosis("links", "warn", "Alerts cannot link to the board.", fix)


def _check_loaded(session: Session, dags: Mapping[str, DagModel]) -> Iterator[Diagnosis]:
    broken = {
        Path(error.filename or "").stem: (error.stacktrace or "").strip().rpartition("\n")[2]
        for error in session.scalars(select(ParseImportError))
    }
    for dag_id in sorted(broken.keys() & SUITE):
        fix = "See `airflow dags list-import-errors`."
        yield Diagnosis("dags", "fail", f"{dag_id} does not load: {broken[dag_id]}", fix)
    missing = [dag_id for dag_id in SUITE if dag_id not in dags and dag_id not in broken]
    if missing:
        named = "any DAG of dqops" if missing == SUITE else ", ".join(missing)
        fix = "Restart Airflow's DAG processor, and give it a minute."
        if missing == SUITE and BUNDLE not in conf.get("dag_processor", "dag_bundle_config_list"):
            fix = f"Add {BUNDLE} to [dag_processor] dag_bundle_config_list, and restart Airflow."
        yield Diagnosis("dags", "fail", f"Airflow has not loaded {named}.", fix)
    elif not broken.keys() & SUITE:
        yield Diagnosis("dags", "ok", f"All {len(SUITE)} are loaded.")


def _check_unpaused(dags: Mapping[str, DagModel]) -> Iterator[Diagnosis]:
    paused = [dag_id for dag_id in SUITE if dag_id in dags and dags[dag_id].is_paused]
    in_chain = [dag_id for dag_id in paused if dag_id.removeprefix("dqops_") in CHAIN]
    for dag_id in in_chain:
        fix = f"airflow dags unpause {dag_id}"
        yield Diagnosis("dags", "fail", f"{dag_id} is paused, so the chain stops there.", fix)
    if others := [dag_id for dag_id in paused if dag_id not in in_chain]:
        fix = "`airflow dags unpause` those that you use."
        yield Diagnosis("dags", "warn", f"These are paused: {', '.join(others)}.", fix)


def _check_same_project(dags: Mapping[str, DagModel], root: Path) -> Iterator[Diagnosis]:
    if first := dags.get(f"dqops_{CHAIN[0]}"):
        airflow_root = (first.description or "").removeprefix(STARTS_THE_CHAIN)
        if airflow_root != str(root.resolve()):
            fix = "Give DQOPS_PROJECT one value, here and in every Airflow process, and restart them."
            yield Diagnosis(
                "project", "fail", f"Airflow runs the project {airflow_root}, and not {root.resolve()}.", fix
            )


def _check_pool(session: Session) -> Iterator[Diagnosis]:
    pool = conf.get("dqops", "pool", fallback="default_pool")
    if session.scalar(select(Pool.id).where(Pool.pool == pool)) is None:
        fix = f"airflow pools set {pool} 4 'dqops: tasks on the warehouse'"
        yield Diagnosis("pool", "fail", f"The pool {pool} does not exist, so no task will start.", fix)


def _check_assets(session: Session, assets: Sequence[str]) -> Iterator[Diagnosis]:
    for name in assets:
        named = (AssetModel.uri if "://" in name else AssetModel.name) == name
        if session.scalar(select(AssetModel.id).where(named, AssetModel.active.has())) is None:
            fix = "Give a task that asset as an outlet, or correct schedule.assets in dqops.yaml."
            yield Diagnosis("schedule", "fail", f"Airflow has no asset {name}, so it will never start the chain.", fix)
