"""Start DAG runs, which do the board's long work, and read their state from Airflow's database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

from airflow.api.common.trigger_dag import trigger_dag
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.models.asset import AssetEvent, AssetModel
from airflow.models.dag import DagModel
from airflow.models.dagrun import DagRun
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType
from sqlalchemy import func, select

from dqops.board.access import Denied, Visitor, is_allowed
from dqops.core.summary import Summary
from dqops.messages import message
from dqops.operators.operator import CHAIN_ASSET_PREFIX


@dataclass(frozen=True)
class StartedRun:
    """A run that a person started from the board. `state` is None once Airflow has deleted the run."""

    dag_id: str
    run_id: str
    user: str
    started_at: datetime
    state: str | None

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")

    def has_failed_since(self, last_result: datetime | None) -> bool:
        """Whether it failed without a result, and nothing has given one since."""
        return self.state == "failed" and not (last_result and last_result > self.started_at)


def read_states(dag_id: str, run_ids: Sequence[str]) -> dict[str, str]:
    if not run_ids:
        return {}
    runs = select(DagRun.run_id, DagRun.state).where(DagRun.dag_id == dag_id, DagRun.run_id.in_(run_ids))
    with create_session() as session:
        return {run.run_id: run.state for run in session.execute(runs)}


def require_runnable(visitor: Visitor, dag_id: str) -> bool:
    """Deny the request unless the user can start this DAG now. Return whether it is paused.

    Call it before storing anything for a run to carry out, or a later run would do what the person saw refused.
    """
    if not is_allowed(visitor.user, "POST", dag_id, DagAccessEntity.RUN):
        raise Denied(403, message("board.may_not_run", dag=dag_id))
    with create_session() as session:
        dag = DagModel.get_current(dag_id, session=session)
        if dag is None or dag.is_stale:
            raise Denied(409, message("board.no_dag", dag=dag_id))
        is_paused = dag.is_paused or dag.is_draining
    if is_paused and not is_allowed(visitor.user, "PUT", dag_id):
        raise Denied(409, message("board.dag_paused", dag=dag_id))
    return is_paused


def start_run(visitor: Visitor, dag_id: str, conf: Mapping[str, Any], run_id: str | None = None) -> str:
    """Start a run and return its id, unless there is one with that `run_id`, or an equal one that has not begun.

    A paused DAG runs once and pauses again, so its schedule stays off.
    """
    if run_id and read_states(dag_id, [run_id]):
        return run_id
    was_paused, origin = require_runnable(visitor, dag_id), DagRunTriggeredByType.UI
    queued = select(DagRun).where(DagRun.dag_id == dag_id, DagRun.state == "queued", DagRun.triggered_by == origin)
    with create_session() as session:
        run = next((each for each in session.scalars(queued) if each.conf == conf), None) or trigger_dag(
            dag_id,
            run_id=run_id,
            conf=dict(conf),
            triggered_by=origin,
            triggering_user_name=visitor.name,
            session=session,
        )
        assert run is not None
        if was_paused:  # only now: trigger_dag commits half-way, and the scheduler ends a drain that has no run
            DagModel.start_drain(dag_id, session=session)
        return run.run_id


def active_runs(*dag_ids: str) -> dict[str, str]:
    """The id of a queued or running run, for each of these DAGs that has one and is not paused."""
    runs = (
        select(DagRun.dag_id, DagRun.run_id)
        .join(DagModel, DagModel.dag_id == DagRun.dag_id)
        .where(DagRun.dag_id.in_(dag_ids), DagRun.state.in_(("queued", "running")), ~DagModel.is_paused)
    )
    with create_session() as session:
        return {run.dag_id: run.run_id for run in session.execute(runs)}


def paused_dags(dag_ids: Sequence[str]) -> set[str]:
    with create_session() as session:
        return set(session.scalars(select(DagModel.dag_id).where(DagModel.dag_id.in_(dag_ids), DagModel.is_paused)))


@dataclass(frozen=True)
class DryRun:
    """A stage's dry run, as its asset event tells it. It leaves no other record."""

    run_id: str
    ended_at: datetime
    failed: bool
    summary: Summary
    next_run_id: str | None
    """The run that it started of the next stage's DAG."""


def dry_runs(dag_ids: Sequence[str]) -> dict[str, DryRun]:
    """The chain's latest pass, by DAG, as far as it was dry. The DAGs are given in the chain's order."""
    assets = select(AssetModel.id).where(AssetModel.name.startswith(CHAIN_ASSET_PREFIX))
    latest = select(func.max(AssetEvent.id)).where(AssetEvent.asset_id.in_(assets)).group_by(AssetEvent.asset_id)
    latest_events = select(AssetEvent).where(AssetEvent.id.in_(latest))
    found, last_id = {}, 0
    with create_session() as session:
        events = {each.source_dag_id: each for each in session.scalars(latest_events)}
        for dag_id, next_dag_id in pairwise(dag_ids):
            event = events.get(dag_id)
            if event is None or event.id < last_id:  # this pass has not reached it
                continue
            last_id = event.id
            if event.extra.get("persist") is False:
                started = next((run.run_id for run in event.created_dagruns if run.dag_id == next_dag_id), None)
                outcome = event.extra.get("failed", False), event.extra.get("summary", {})
                found[dag_id] = DryRun(str(event.source_run_id), event.timestamp, *outcome, started)
    return found


def active_dry_runs(dag_ids: Sequence[str]) -> dict[str, str]:
    """Like `active_runs`, but only those that were asked to be dry, or that a dry run started."""
    runs = select(DagRun).where(DagRun.dag_id.in_(dag_ids), DagRun.state.in_(("queued", "running")))
    with create_session() as session:
        return {run.dag_id: run.run_id for run in session.scalars(runs) if _is_dry(run)}


def _is_dry(run: DagRun) -> bool:
    told = [run.conf or {}, *(event.extra for event in run.consumed_asset_events)]
    return any(each.get("persist") is False for each in told)
