"""The demo's warehouse before its chain has run, and what an undisturbed night makes of it."""

import re
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest

import command_process
from bot_api import BotApi, bot_api
from dqops.demo.story import demo_context, prepare
from dqops.local.postgres import Server, embedded_postgres
from dqops.stages import CHAIN

NIGHT = [("migrate", "audits"), ("contracts", "dispatch"), *(("run", stage) for stage in CHAIN)]
# A step that is killed after its commit runs twice, and these checks count how many times in a row they see a problem.
SETTINGS = """
alerts: {max_per_run: 100}
checks: {serving_html: {after: 1}, unreachable: {after: 1}, load_failed: {after: 1}}
"""
OUTCOME = {
    "findings": "select resource_id, detector, finding_key, severity from dqops.open_findings",
    "repairs": "select resource_id, repair_class from dqops.repairs where status = 'applied'",
    "marts": "select mart_id, last_row_count from dqops.servable_marts",
    "reviews": "select distinct contract_id from dqops.contract_reviews join dqops.contract_runs as r on r.id = run",
    "stray tables": """
        select schemaname, count(*) from pg_tables where schemaname in ('raw', 'dqops_store') group by 1""",
}


@dataclass
class World:
    server: Server
    root: Path
    bot: BotApi
    steps = NIGHT
    connections: dict = field(default_factory=dict)
    seconds: dict = field(default_factory=dict)
    undisturbed: dict = field(default_factory=dict)
    alerted: set = field(default_factory=set)

    @contextmanager
    def copy(self):
        name = f"night_{uuid4().hex[:8]}"
        with psycopg.connect(self.server.dsn(), autocommit=True) as admin:
            admin.execute(f"create database {name} template evening")
            admin.execute("checkpoint")  # or a crash sets the clone's sequences back
        self.bot.messages.clear()
        yield self.server.dsn(name)
        with psycopg.connect(self.server.dsn(), autocommit=True) as admin:
            admin.execute(f"drop database {name} with (force)")

    def start(self, dsn, step):
        environment = {"AIRFLOW_CONN_DQOPS_TELEGRAM": self.bot.connection(timeout=0.5), **self.connections}
        return command_process.start(["--project", self.root, "--dsn", dsn, *step], environment)

    def run(self, dsn, step):
        process = self.start(dsn, step)
        process.join(300)
        return process.exitcode

    def night(self, dsn):
        assert {step: self.run(dsn, step) for step in NIGHT} == dict.fromkeys(NIGHT, 0)

    def outcome(self, dsn):
        with psycopg.connect(dsn) as db:
            live = db.execute(
                "select resource_identity, format('%I.%I', schema_name, table_name) from dqops.live_tables"
            )
            digest = "select md5(string_agg(to_jsonb(t)::text, '' order by to_jsonb(t)::text)) from {} as t"
            tables = {identity: db.execute(digest.format(table)).fetchone() for identity, table in live.fetchall()}
            return {"live tables": tables} | {name: sorted(db.execute(query)) for name, query in OUTCOME.items()}

    def told(self):
        """The subject of each item that reached Telegram."""
        return set(re.findall(r"^[🔴🟡] (\S+)", "\n".join(self.bot.messages), re.MULTILINE))

    def assert_undisturbed(self, dsn):
        assert self.outcome(dsn) == self.undisturbed
        assert self.told() >= self.alerted


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """It has a server of its own, since one test crashes it."""
    root = tmp_path_factory.mktemp("faults") / "project"
    with ExitStack() as stack:
        server = stack.enter_context(embedded_postgres())
        with demo_context(server.create_database("evening"), root) as ctx:
            prepare(ctx, stack)
        with (root / "dqops.yaml").open("a") as settings:
            settings.write(SETTINGS)
        world = World(server, root, stack.enter_context(bot_api()))
        for _ in range(2):  # the first also starts the fork server, which would be timed
            with world.copy() as dsn:
                for step in NIGHT:
                    started = time.monotonic()
                    assert world.run(dsn, step) == 0, step
                    world.seconds[step] = time.monotonic() - started
                world.undisturbed, world.alerted = world.outcome(dsn), world.told()
        assert all(world.undisturbed.values()) and world.alerted
        yield world
