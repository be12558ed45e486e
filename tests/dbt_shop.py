"""The dbt project in `quality/dbt/shop`: built by real dbt, or from the artifacts that real dbt left.

To record the artifacts again: PYTHONPATH=tests python -m dbt_shop path/to/dbt postgresql://postgres@localhost/postgres
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

SHOP = Path(__file__).parent / "quality" / "dbt" / "shop"
RECORDED = SHOP.with_name("recorded")
DATABASE = "dbt_shop_recording"


def run_dbt(program, folder, dsn, *arguments):
    """Run real dbt in a copy of the project, and return the finished process."""
    names = {"host": "PGHOST", "port": "PGPORT", "user": "PGUSER", "password": "PGPASSWORD", "dbname": "PGDATABASE"}
    login = {names[key]: str(value) for key, value in conninfo_to_dict(dsn).items() if key in names}
    env = os.environ | {"PGPORT": "5432", "DO_NOT_TRACK": "1", "PYTHONPATH": ""} | login
    return subprocess.run([program, *arguments], cwd=folder, env=env, capture_output=True, text=True)


@dataclass
class Shop:
    """Stands where dbt would: it makes the relations, and leaves the recorded artifacts in `shop/target`."""

    folder: Path
    db: psycopg.Connection

    @property
    def target(self):
        return self.folder / "target"

    def read(self, file):
        return json.loads((self.target / file).read_text())

    def write(self, file, document):
        self.target.mkdir(exist_ok=True)
        (self.target / file).write_text(json.dumps(document))

    def leave(self, recording, file, at=None):
        """Write a recorded artifact as a new invocation on this test's database would, now or at that time."""
        document = json.loads((RECORDED / f"{recording}.json").read_text().replace(DATABASE, self.db.info.dbname))
        document["metadata"] |= {"generated_at": (at or datetime.now(UTC)).isoformat(), "invocation_id": str(uuid4())}
        self.write(file, document)
        return document

    def make_relations(self):
        """Replace every model and snapshot from the manifest's compiled SQL."""
        nodes = self.read("manifest.json")["nodes"]
        parents = {name: node["depends_on"].get("nodes", ()) for name, node in nodes.items()}
        for name in TopologicalSorter(parents).static_order():
            node = nodes.get(name, {})
            if node.get("resource_type") in ("model", "snapshot") and node["relation_name"]:
                kind = "view" if node["config"]["materialized"] == "view" else "table"
                self.db.execute(f"drop {kind} if exists {node['relation_name']} cascade")
                self.db.execute(f"create {kind} {node['relation_name']} as {node['compiled_code']}")


def make_shop(project, db):
    """Leave the project and its warehouse as a clean `dbt build` does, with `dbt:` set in dqops.yaml."""
    shop = Shop(shutil.copytree(SHOP, project.root / "shop"), db)
    db.execute((SHOP / "sources.sql").read_text())
    db.execute(
        "create schema analytics; create schema history; create table analytics.countries (code text, name text)"
    )
    db.execute("insert into analytics.countries values ('ES', 'Spain'), ('FR', 'France')")
    shop.leave("manifest", "manifest.json")
    shop.leave("build", "run_results.json")
    shop.make_relations()
    project.write("dqops.yaml", "dbt: {target: shop/target}")
    return shop


def trim(document):
    """Drop the macros that no node calls, and the long parts that dqops does not read."""
    if macros := document.get("macros"):
        wanted = [name for node in document["nodes"].values() for name in node["depends_on"]["macros"]]
        for name in wanted:
            wanted += set(macros[name]["depends_on"]["macros"]) - set(wanted)
        document |= {"macros": {name: macros[name] for name in sorted(wanted)}, "docs": {}}
    if "args" in document:
        document["args"] = {
            key: document["args"][key] for key in ("which", "select", "empty") if key in document["args"]
        }
    return document


def record(program, server):
    dsn = make_conninfo(server, dbname=DATABASE)
    with TemporaryDirectory() as scratch, psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"create database {DATABASE}")
        folder, db = shutil.copytree(SHOP, Path(scratch, "shop")), psycopg.connect(dsn, autocommit=True)

        def keep(command, **files):
            print(run_dbt(program, folder, dsn, *command.split()).stdout.strip().splitlines()[-1])
            for recording, file in files.items():
                document = json.loads((folder / "target" / file).read_text().replace(scratch, ""))
                (RECORDED / f"{recording}.json").write_text(json.dumps(trim(document), separators=(",", ":")) + "\n")

        try:
            db.execute((SHOP / "sources.sql").read_text())
            keep("build", manifest="manifest.json", build="run_results.json")
            keep("source freshness", fresh="sources.json")
            keep("run -s stg_customers", run_one="run_results.json")
            keep("docs generate", docs="run_results.json")
            db.execute("update shop.orders set status = 'lost' where id = 4")
            db.execute("update shop.orders set amount = -1 where id in (8, 9)")
            keep("build", build_with_failed_tests="run_results.json")
            db.execute("update shop.orders set synced_at = synced_at - interval '3 days'")
            keep("source freshness", stale="sources.json")
            db.execute("alter table shop.orders drop column amount cascade")
            keep("build", build_with_failed_model="run_results.json")
            db.execute("alter table shop.orders drop column synced_at")
            keep("source freshness", freshness_error="sources.json")
        finally:
            db.close()
            admin.execute(f"drop database {DATABASE} with (force)")


if __name__ == "__main__":
    record(*sys.argv[1:])
