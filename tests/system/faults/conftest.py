"""The demo's warehouse before its chain has run, and what an undisturbed night makes of it.

Whatever disturbs a night, running it again must give the same, and no alert may be lost.
"""

import re
import shutil
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import UUID, uuid4

import psycopg
import pytest

import command_process
from bot_api import BotApi, bot_api
from dqops.demo.story import demo_context, prepare
from dqops.integrations.local.postgres import Server, embedded_postgres
from dqops.loading.drift.sweep import snapshot_now
from dqops.loading.intake.sweep import ingest_file
from dqops.stages import CHAIN
from model_server import ModelServer, model_server

NIGHT = [("migrate", "audits"), ("contracts", "dispatch"), *(("run", stage) for stage in CHAIN)]
SETTINGS = """
alerts: {max_per_run: 100}
repair: {use_model: true}
"""
# The first needs the model for its repair. The second fails, but only a second night may tell anyone.
SOURCES = """
resources:
  - {id: "census::people", location: people.csv}
  - {id: "lost::file", location: absent.csv}
"""
MAPPING = {"renames": [{"new": "gender", "missing": "sex"}]}
OUTCOME = {
    "findings": "select resource_id, detector, finding_key, severity from dqops.open_findings",
    "repairs": "select resource_id, repair_class, tier, status from dqops.repairs where status <> 'refused'",
    "marts": "select mart_id, last_row_count from dqops.servable_marts",
    "reviews": "select distinct contract_id from dqops.contract_reviews join dqops.contract_runs as r on r.id = run",
    "migrated": "select count(*) from modern.audits",
    "stray tables": """
        select schemaname, count(*) from pg_tables
        where schemaname in ('raw', 'dqops_store', 'dqops_staging')
            and tablename not in (select table_name from dqops.mart_copies where role = 'previous')
        group by 1""",
}


@dataclass
class World:
    server: Server
    root: Path
    bot: BotApi
    model: ModelServer
    steps = NIGHT
    run_id: UUID = field(default_factory=uuid4)
    """A step that is run again keeps it, like a task that is retried or cleared."""
    connections: dict = field(default_factory=dict)
    seconds: dict = field(default_factory=dict)
    undisturbed: dict = field(default_factory=dict)
    alerted: set = field(default_factory=set)

    @contextmanager
    def copy(self, template="evening"):
        name = f"night_{uuid4().hex[:8]}"
        with psycopg.connect(self.server.dsn(), autocommit=True) as admin:
            admin.execute(f"create database {name} template {template}")
            admin.execute("checkpoint")  # or a crash sets the clone's sequences back
        self.bot.messages.clear()
        self.model.answers = [MAPPING] * 100
        yield self.server.dsn(name)
        with psycopg.connect(self.server.dsn(), autocommit=True) as admin:
            admin.execute(f"drop database {name} with (force)")

    def another_run(self):
        return replace(self, run_id=uuid4())

    def with_settings(self, root, settings):
        shutil.copytree(self.root, root)
        with (root / "dqops.yaml").open("a") as file:
            file.write(settings)
        return replace(self, root=root)

    def start(self, dsn, step):
        environment = {
            "AIRFLOW_CONN_DQOPS_TELEGRAM": self.bot.connection(timeout=0.5),
            "AIRFLOW_CONN_DQOPS_LLM": self.model.connection(),
            **self.connections,
        }
        return command_process.start(["--project", self.root, "--dsn", dsn, *step], environment, self.run_id)

    def run(self, dsn, step):
        process = self.start(dsn, step)
        process.join(300)
        return process.exitcode

    def time(self, dsn, steps):
        for step in steps:
            started = time.monotonic()
            assert self.run(dsn, step) == 0, step
            self.seconds[step] = time.monotonic() - started

    def night(self, dsn):
        assert {step: self.run(dsn, step) for step in NIGHT} == dict.fromkeys(NIGHT, 0)

    def outcome(self, dsn):
        with psycopg.connect(dsn) as db:
            live = db.execute("""
                select resource_identity, to_regclass(format('%I.%I', schema_name, table_name))::text
                from dqops.live_tables""").fetchall()
            digest = "select md5(string_agg(to_jsonb(t)::text, '' order by to_jsonb(t)::text)) from {} as t"
            tables = {identity: table and db.execute(digest.format(table)).fetchone() for identity, table in live}
            return {"live tables": tables} | {name: sorted(db.execute(query)) for name, query in OUTCOME.items()}

    def told(self):
        """The subject of each item that reached Telegram."""
        return set(re.findall(r"^[🔴🟡] (\S+)", "\n".join(self.bot.messages), re.MULTILINE))

    def assert_undisturbed(self, dsn):
        for name, found in self.outcome(dsn).items():
            assert found == self.undisturbed[name], name
        assert self.told() >= self.alerted


def rename_a_flag(ctx):
    """Values alone never match a column that has only two, so the repair asks the model."""
    file, people = ctx.root / "people.csv", [f"{n},{20 + n % 60},{('fem', 'masc')[n % 2]}" for n in range(200)]
    file.write_text("\n".join(["id,age,sex", *people]))
    ingest_file(ctx, "census::people", str(file))
    snapshot_now(ctx, ["census::people"])
    file.write_text("\n".join(["id,age,gender,mark", *(f"{person},x" for person in people)]))


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """It has a server of its own, since one test crashes it."""
    root = tmp_path_factory.mktemp("faults") / "project"
    with ExitStack() as stack:
        server = stack.enter_context(embedded_postgres())
        evening = server.create_database("evening")
        with demo_context(evening, root) as ctx:
            prepare(ctx, stack)
            rename_a_flag(ctx)
        (root / "sources" / "more.yaml").write_text(SOURCES)
        with (root / "dqops.yaml").open("a") as settings:
            settings.write(SETTINGS)
        world = World(server, root, stack.enter_context(bot_api()), stack.enter_context(model_server()))
        assert world.run(evening, ["consent", "grant", "repair", "--yes"]) == 0
        with world.copy() as dsn:
            world.time(dsn, NIGHT)
            world.undisturbed, world.alerted = world.outcome(dsn), world.told()
        assert all(world.undisturbed.values()) and world.alerted
        assert ("lost::file", "load_failed", "", "info") in world.undisturbed["findings"]
        assert ("census::people", "renamed_columns", "model", "proposed") in world.undisturbed["repairs"]
        yield world
