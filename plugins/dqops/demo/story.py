"""Set up and run the demo's scenes, on a copy of the example project."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NoReturn

from dqops.core import schema
from dqops.core.context import Context, open_context
from dqops.core.database import Warehouse
from dqops.core.paths import SHIPPED
from dqops.demo import contracts, holds, intake, marts, monitors, portal, repair, submissions, suggest
from dqops.integrations.local.airflow import LocalAirflow
from dqops.messages.errors import failure
from dqops.settings.alerts import Destination

SCENES = (
    holds.SCENE,
    repair.SCENE,
    marts.SCENE,
    monitors.SCENE,
    contracts.SCENE,
    suggest.SCENE,
    intake.SCENE,
    portal.SCENE,
    submissions.SCENE,
)
EXAMPLE_FOLDERS = ("marts", "contracts", "sources", "migrations", "submissions")


class NoClients:
    """The demo uses none of this machine's connections."""

    def database(self, conn_id: str) -> NoReturn:
        raise failure("local.demo_no_connection", conn_id=conn_id)

    def address(self, conn_id: str) -> NoReturn:
        raise failure("local.demo_no_connection", conn_id=conn_id)

    def login(self, conn_id: str) -> NoReturn:
        raise failure("local.demo_no_connection", conn_id=conn_id)

    def aws(self, service: str) -> NoReturn:
        raise failure("local.demo_no_aws")

    def channel(self, destination: Destination) -> None:
        return None

    def model(self) -> None:
        return None

    def link(self, page: str) -> None:
        return None


@contextmanager
def demo_context(dsn: str, root: Path) -> Iterator[Context]:
    for folder in EXAMPLE_FOLDERS:
        shutil.copytree(SHIPPED / folder, root / folder)
    shutil.copy(SHIPPED / "dqops.yaml", root)
    with open_context(Warehouse.from_dsn(dsn), root, NoClients(), needs_schema=False) as ctx:
        yield ctx


def prepare(ctx: Context, stack: ExitStack) -> None:
    schema.upgrade(ctx.warehouse)
    for scene in SCENES:
        scene.prepare(ctx, stack)


def run_scene_dags(ctx: Context, airflow: LocalAirflow) -> None:
    for scene in SCENES:
        if scene.dag_runs:
            scene.dag_runs(ctx, airflow.run)
