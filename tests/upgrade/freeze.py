"""Have a release fill a warehouse, and keep the result under releases/ for every later version to open.

    git worktree add ../release COMMIT
    PYTHONPATH=tests .venv/bin/python -m upgrade.freeze ../release postgresql://postgres@localhost

The server, and the `pg_dump` on the path, must be the oldest PostgreSQL that dqops supports. The project begins as a
copy of start/. All of its data is invented.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from string import Formatter

import psycopg

from bot_api import bot_api

HERE = Path(__file__).parent
# What stands in the dump for the project's folder, and for the role that reads the marts.
ROOT, READER = "/frozen_project", "frozen_reader"
LINES = ("Harbour", "Airport", "Valley", "Circle")

# An upgrade leaves each table in its place, but a restore gives it a new oid and file, as if it had been replaced.
SAME_STORAGE = """
update dqops.raw_table_versions set storage = c.oid || '/' || c.relfilenode
from pg_class as c where c.oid = to_regclass(format('%I.%I', schema_name, table_name));
update dqops.schema_snapshots set storage = v.storage from dqops.raw_table_versions as v where v.id = version_id;
update dqops.schema_snapshots set storage = c.oid || '/' || c.relfilenode
from pg_class as c where c.oid = to_regclass(substring(resource_id from '^watch::(.*)'));
"""


def write_files(folder, days, title, line_column):
    """The portals' files, after so many days."""
    trips, fares = Random(1), Random(2)
    files = {
        "trips.csv": f"{title}day,line,passengers\n"
        + "".join(f"2025-02-{n + 1:02},{line},{trips.randint(9000, 90000)}\n" for n in range(days) for line in LINES),
        "fares.csv": f"ticket,{line_column},fare\n"
        + "".join(f"T-{n},{fares.choice(LINES)},{fares.uniform(2, 9):.2f}\n" for n in range(days * 4)),
        "permits.csv": "Permisos\n\nPermiso;Barrio;Superficie\n0041;Núñez;120,5\n0042; Agronomía;86\n0043;Centro\n",
        "beds.csv": "hospital,beds\nNorth,120\nSouth,85\n",
    }
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode("cp1252"))


def fill(dqops, db, root):
    db.execute((root / "tables.sql").read_text())
    dqops("db upgrade")

    # The first night.
    write_files(root / "files", days=10, title="", line_column="line")
    dqops("register legacy.stations --as transit::stations")
    dqops("run")
    db.execute("create view public.busy_lines as select line, days from mart.passengers where passengers > 0")
    db.execute(f"grant select on public.busy_lines to {READER}; grant select (days) on mart.network to public")
    dqops("guard --record", "select * from mart.passengers")

    # The second night: a title above a header, a renamed column, a login page, and a watched table loses a column.
    write_files(root / "files", days=11, title="Passengers by line\n\n", line_column="railway")
    (root / "files/beds.csv").write_text("<!DOCTYPE html>\n<html><body>Please sign in.</body></html>\n")
    db.execute("alter table shop.orders drop column channel")
    dqops("repair autonomy renamed_columns propose")
    dqops("run")
    repairs = {each["resource"]: each["id"] for each in dqops("repair list")["repairs"]}
    dqops("repair approve", repairs["transit::trips"])
    dqops("repair calibrate title_as_columns --planted 4")

    dqops("template publish templates.yaml")
    dqops("suggest depot.parcels")
    rejected, _waiting, *accepted = (each["id"] for each in dqops("suggestion list")["suggestions"])
    dqops("suggestion reject --note", "Ids will be renumbered.", rejected)
    dqops("suggestion accept", *accepted)
    dqops("contracts dispatch")
    dqops("review triage 1 acknowledged --note", "Order 7 is a refund.")
    dqops("check shop", exit_code=1)

    files = "accounts=submissions/budget/accounts.csv lines=submissions/budget/lines.csv"
    dqops(f"submit --contract budget {files}", exit_code=1)
    second = dqops(f"submit --contract budget {files}", exit_code=1)["job_id"]
    dqops("submit lines=submissions/budget/lines_corrected.csv --correct", second)
    dqops("migrate payees")

    # The third night brings nothing new. What is acknowledged or muted before its alert is never sent.
    (root / "marts/empty.yaml").write_text(
        "id: empty\nsql: select 1 as n\nexpectations: {min_rows: 2, not_null: [m]}\n"
    )
    dqops("run ingest drift lane_routing repair rescue retry mart_audit canary expectations")
    first, second = (each["id"] for each in dqops("findings")["findings"] if each["resource_id"] == "mart::empty")
    dqops("finding acknowledge", first)
    dqops("finding mute", second, "--reason", "It is being filled.")
    while dqops("run alert")["stages"]["alert"]["sent"]:
        pass


def dump(dsn, root):
    options = ["--no-owner", "--no-toast-compression", "--column-inserts", "--rows-per-insert=1000"]
    text = subprocess.check_output(["pg_dump", *options, dsn], text=True, env=os.environ | {"PGTZ": "UTC"})
    text = re.sub(r"^--\n(--.*\n|\n)*?--\n|^\\(un)?restrict .*\n", "", text, flags=re.MULTILINE)  # headings, psql's own
    return re.sub(r"\n{3,}", "\n\n", text).replace(str(root), ROOT).lstrip() + SAME_STORAGE.lstrip()


def message_parameters(release):
    """Each code, with the parameters that its texts use. The board's own words are never stored."""
    found = {}
    for path in sorted(release.glob("plugins/dqops/*/*.toml")):
        prefix = path.parent.name if path.stem == "messages" else path.stem  # 0.1.0 had a catalog in each package
        if prefix != "board":
            for key, entry in tomllib.loads(path.read_text(encoding="utf-8")).items():
                texts = " ".join([entry["en"], entry["es"], *entry.get("remedy", {}).values()])
                found[f"{prefix}.{key}"] = sorted({name for _, name, _, _ in Formatter().parse(texts) if name})
    return found


def checksums(folder):
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(folder.iterdir())}


def freeze(release, dsn, root, telegram):
    environment = {
        "PYTHONPATH": str(release / "plugins"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "HOME": str(root.parent),
        "USER": "steward",
        "AIRFLOW_CONN_DQOPS_TELEGRAM": telegram.connection(),
    }

    def dqops(words, *more, exit_code=0):
        command = [sys.executable, "-m", "dqops", "--dsn", dsn, *words.split(), *map(str, more), "--json"]
        done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == exit_code, f"{words}: {done.stdout} {done.stderr}"
        return json.loads(done.stdout)

    shutil.copytree(HERE / "start", root)
    shutil.copytree(release / "submissions", root / "submissions")
    with psycopg.connect(dsn, autocommit=True) as db:
        fill(dqops, db, root)

    out = HERE / "releases" / tomllib.loads((release / "pyproject.toml").read_text())["project"]["version"]
    shutil.copytree(root, out / "project", ignore=shutil.ignore_patterns("tables.sql", "templates.yaml"))
    (out / "warehouse.sql").write_text(dump(dsn, root), encoding="utf-8")
    codes = message_parameters(release)
    (out / "messages.txt").write_text("".join(" ".join([code, *names]) + "\n" for code, names in codes.items()))
    migrations = {folder.name: checksums(folder) for folder in sorted(release.glob("include/sql/*/[0-9]*"))}
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=release, text=True).strip()
    facts = {"commit": commit, "frozen_at": datetime.now(UTC).isoformat(), "migrations": migrations}
    (out / "release.json").write_text(json.dumps(facts, indent=2) + "\n")


if __name__ == "__main__":
    release, server = sys.argv[1:]
    with psycopg.connect(server, autocommit=True) as admin, tempfile.TemporaryDirectory() as home, bot_api() as bot:
        admin.execute("create database frozen template template0")
        admin.execute(f"create role {READER}")
        try:
            freeze(Path(release).resolve(), f"{server}/frozen", Path(home).resolve() / "project", bot)
        finally:
            admin.execute("drop database frozen with (force)")
            admin.execute(f"drop role {READER}")
