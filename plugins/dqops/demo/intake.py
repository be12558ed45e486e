"""Two local portals, one of which starts to serve a login page, and a migration that takes two iterations."""

import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.demo.scene import Scene, Trigger
from dqops.ledger.reports import failures_by_tag, success_ratios
from dqops.loading.intake.sweep import ingest_file

SQL = queries("demo/intake")
MIGRATION = "audits"

PERMITS = (
    "Permisos de obra\r\n\r\nPermiso;Barrio;Superficie\r\n"
    "0041;Núñez;120,5\r\n0042;Agronomía;86\r\n0043;Constitución;1.240,75\r\n\r\nFuente: datos inventados\r\n"
)
BEDS = "hospital,beds,occupied\nNorth,120,97\nCentral,340,301\nSouth,85,42\n"
LOGIN_PAGE = "<!DOCTYPE html>\n<html><title>Sign in</title><body>Please sign in to download this file.</body></html>\n"
SOURCES = """\
defaults: {{cadence: daily}}
resources:
  - {{id: "city::permits", location: "{url}/permits.csv", types: {{Superficie: number}}}}
  - {{id: "health::beds", location: "{url}/beds.csv"}}
"""


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any, **__: Any) -> None:
        """The demo's own lines are the only output."""


def serve(folder: Path, stack: ExitStack) -> str:
    """Serve a folder on the loopback interface until the stack closes, and return its address."""
    folder.mkdir(parents=True, exist_ok=True)
    server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietFiles, directory=str(folder))))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    stack.callback(server.shutdown)
    return f"http://127.0.0.1:{server.server_port}"


def prepare(ctx: Context, stack: ExitStack) -> None:
    portal = ctx.root / "portal"
    url = serve(portal, stack)
    (ctx.root / "sources" / "portals.yaml").write_text(SOURCES.format(url=url), encoding="utf-8")
    (portal / "permits.csv").write_bytes(PERMITS.encode("cp1252"))
    (portal / "beds.csv").write_bytes(BEDS.encode())
    ingest_file(ctx, "health::beds", f"{url}/beds.csv")  # yesterday's load
    (portal / "beds.csv").write_bytes(LOGIN_PAGE.encode())
    with ctx.warehouse.write() as tx:
        tx.execute((ctx.root / "migrations" / f"{MIGRATION}.sql").read_bytes())


def migrate_twice(ctx: Context, trigger: Trigger) -> None:
    trigger("dqops_migration", {"migration": MIGRATION})
    path = ctx.root / "migrations" / f"{MIGRATION}.yaml"
    path.write_bytes(path.read_bytes().replace(b":first_iteration", b":second_iteration"))
    trigger("dqops_migration", {"migration": MIGRATION})


def tell(ctx: Context) -> list[str]:
    with ctx.warehouse.read() as tx:
        lines = [
            f"{row.resource_identity}: version {row.version} is live with {row.row_count} rows; "
            f"last load {row.outcome}, canary {row.verdict}"
            for row in tx.execute(SQL["sources"], {"portals": ["city", "health"]})
        ]
    job = f"migration:{MIGRATION}"
    for number, run in enumerate(reversed(success_ratios(ctx, job)), 1):
        tags = ", ".join(f"{each['tag']} {each['records']}" for each in failures_by_tag(ctx, job, run["run_id"]))
        outcome = f"{run['succeeded']} migrated, {run['failed']} failed"
        lines.append(f"{job}, iteration {number}: {outcome}{f' ({tags})' if tags else ''}")
    return lines


SCENE = Scene("Intake and the ledger", prepare, tell, migrate_twice)
