"""Build the suite's DAGs, and the tasks and assets that link them into the chain."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from airflow.sdk import DAG, Asset, AssetAny, CronTriggerTimetable, Param, conf
from airflow.sdk.definitions.timetables.assets import AssetTriggeredTimetable

from dqops.integrations.project import project_root
from dqops.operators.operator import CHAIN_ASSET_PREFIX
from dqops.operators.stage import SPLIT, PublishOperator, SplitOperator, StageOperator
from dqops.stages import CHAIN

STARTS_THE_CHAIN = "Loads the sources, and starts the chain, for the project "


def suite_dag(name: str, *, doc: str | None, params: dict[str, Param] | None = None, **options: Any) -> DAG:
    """The DAG `dqops_<name>`, with the `persist` param. Options are those of Airflow's `DAG`."""
    persist = Param(True, type="boolean", description="Off makes a dry run, which leaves no trace.")
    defaults: dict[str, Any] = {
        "description": (doc or "").partition("\n")[0],
        "doc_md": doc,
        "tags": {"dqops"},
        "catchup": False,
        "max_active_runs": 1,
        # Both bound the load on the warehouse. A pool is not the default, as tasks wait for ever if it does not exist.
        "max_active_tasks": conf.getint("dqops", "max_active_tasks", fallback=4),
        "default_args": {
            "owner": "dqops",
            "execution_timeout": timedelta(hours=6),
            "pool": conf.get("dqops", "pool", fallback="default_pool"),
        },
    }
    return DAG(f"dqops_{name}", params={"persist": persist, **(params or {})}, **(defaults | options))


def chain_dag(stage: str, *, doc: str | None) -> DAG:
    """The DAG of a stage. The stage before it starts it, and the project's schedule starts the first."""
    if stage == CHAIN[0]:
        # A process that lacks DQOPS_PROJECT finds an empty project, and all looks well. `dqops doctor` reads this.
        description = f"{STARTS_THE_CHAIN}{project_root().resolve()}"
        return suite_dag(stage, doc=doc, description=description, schedule=_project_schedule())
    # Unbatched, or one run could get a dry and a real event. Unpaused, because a paused DAG loses its events.
    after_previous = AssetTriggeredTimetable(assets=previous_asset(stage), batch_asset_events=False)
    return suite_dag(stage, doc=doc, schedule=after_previous, is_paused_upon_creation=False)


def stage_tasks(stage: str, *, fan_out: bool = False) -> None:
    """Run the stage and publish its asset. As a teardown, `publish` runs after a failure and leaves the run red."""
    publish = PublishOperator(task_id="publish", stage=stage, sharded=fan_out, outlets=[stage_asset(stage)])
    if fan_out:
        shards = SplitOperator(task_id=SPLIT, stage=stage).output
        StageOperator.partial(task_id=stage, stage=stage).expand(shard=shards) >> publish.as_teardown()
    else:
        StageOperator(task_id=stage, stage=stage) >> publish.as_teardown()


def stage_asset(stage: str) -> Asset:
    return Asset(f"{CHAIN_ASSET_PREFIX}{stage}", group="dqops")


def previous_asset(stage: str) -> Asset:
    return stage_asset(CHAIN[CHAIN.index(stage) - 1])


def after_any_of(names: Sequence[str]) -> AssetTriggeredTimetable:
    """Start one run for all the updates of these assets that wait, such as those of one task's several outlets."""
    assets = AssetAny(*(Asset.ref(uri=name) if "://" in name else Asset.ref(name=name) for name in names))
    return AssetTriggeredTimetable(assets=assets, batch_asset_events=True)


def _project_schedule() -> Any:
    from dqops.settings import load_settings  # only the first DAG pays for reading dqops.yaml

    schedule = load_settings(project_root()).schedule
    if schedule.assets:
        return after_any_of(schedule.assets)
    return CronTriggerTimetable(schedule.cron, timezone=schedule.timezone)
