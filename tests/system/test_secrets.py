"""Every service fails, and repeats the secret that it was sent. No secret may reach anything that people read."""

import base64
import json
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

import bot_api
import model_server
from board_session import board_session
from dqops.core.paths import SHIPPED
from dqops.integrations.local.airflow import local_airflow
from dqops.integrations.local.connection import warehouse_variable
from dqops.stages import CHAIN
from local_aws import aws_connection

SECRETS = {
    "warehouse password": "made-up-warehouse-password",
    "Telegram token": bot_api.TOKEN.partition(":")[2],
    "S3 secret key": "made-up-s3-secret-key",
    "model key": model_server.KEY,
    "webhook": "made-up-webhook-path",
    "password in a URL": "made-up-url-password",
    "password in a URL, as sent": base64.b64encode(b"reader:made-up-url-password").decode(),
    "token in a URL": "made-up-url-token",
    "token in a redirect": "made-up-redirect-token",
}
PUBLIC = "refusing::file"
"""No secret. It must be found in each place, which shows that the search sees what is there."""
SETTINGS = """
    checks: {load_failed: {after: 1}, unreachable: {after: 1}}
    suggest: {embedding_model: null}
    submissions: {reports: "s3://dqops/reports"}
    watch: [public]
    alerts:
      max_per_run: 100
      channels:
        slack:
          notifier: airflow.providers.slack.notifications.slack_webhook.SlackWebhookNotifier
          arguments: {slack_webhook_conn_id: slack}
"""
FILES = {"accounts": "accounts.csv", "lines": "lines.csv"}


class Tattler(BaseHTTPRequestHandler):
    """A portal, S3 and a webhook in one. It refuses most requests, and quotes them in its answer."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        heard = f"{self.path} {self.headers['Authorization']}"
        self.server.heard.append(heard)
        if self.path.startswith("/garbled"):
            self.wfile.write(f"{heard}\r\n\r\n".encode())
            return
        status, body = {
            "/good.csv": (200, "id,name\n1,Ana\n"),
            "/login.csv": (200, "<!DOCTYPE html><title>Sign in</title>"),
            "/moved.csv": (302, ""),
        }.get(self.path.partition("?")[0], (403, heard))
        self.send_response(status)
        self.send_header("Location", f"/refusing.csv?signature={SECRETS['token in a redirect']}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def tattler():
    with ThreadingHTTPServer(("127.0.0.1", 0), Tattler) as server:
        server.heard = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def login(dsn, db):
    """The warehouse, as a role that has a password."""
    role = f"login_{uuid4().hex[:8]}"
    db.execute(f"create role {role} superuser login password '{SECRETS['warehouse password']}'")
    yield role
    db.execute(f"drop owned by {role} cascade; drop role {role}")


def address(port, name):
    return f"http://reader:{SECRETS['password in a URL']}@127.0.0.1:{port}/{name}.csv?key={SECRETS['token in a URL']}"


def write_project(project, port, closed_port):
    shutil.copytree(SHIPPED / "submissions", project.root / "submissions")
    shutil.copytree(SHIPPED / "submissions" / "budget", project.root / ".dqops" / "inbox")
    project.write("dqops.yaml", SETTINGS)
    locations = {name: address(port, name) for name in ("good", "refusing", "login", "moved", "garbled")}
    locations |= {"closed": address(closed_port, "closed"), "s3": "s3://dqops/file.csv"}
    locations["slash"] = address(port, "slash").replace("@", "/@")  # a password that should have been escaped
    resources = [{"id": f"{name}::file", "location": location} for name, location in locations.items()]
    project.write("sources/all.yaml", json.dumps({"resources": resources}))
    keyed = f"s3://ID:{SECRETS['S3 secret key']}@dqops/file.csv"
    project.write("sources/keyed.yaml", f"resources: [{{id: 'keyed::file', location: '{keyed}'}}]")
    project.write("sources/wrong.yaml", f"resources: [{{id: 'wrong::file', locaton: '{address(port, 'wrong')}'}}]")


def tables(dsn, schema, only="%"):
    with psycopg.connect(dsn) as db:
        query = (
            "select format('%%I.%%I', schemaname, tablename) from pg_tables where schemaname = %s and tablename like %s"
        )
        names = [name for (name,) in db.execute(query, [schema, only])]
        return "\n".join(f"{name} {row}" for name in names for (row,) in db.execute(f"select t::text from {name} t"))


def files(folder, pattern):
    return "\n".join(path.read_text(errors="replace") for path in folder.rglob(pattern))


def leaks(places):
    """Each secret that is in a place, with the text before it."""
    return {
        (place, name): text[max(0, text.index(secret) - 300) : text.index(secret)]
        for place, text in places.items()
        for name, secret in SECRETS.items()
        if secret in text
    }


def test_no_secret_reaches_a_log_an_xcom_a_table_an_alert_or_a_page(project, db, login, new_database, tmp_path):
    with ExitStack() as stack:
        server, metadata = stack.enter_context(tattler()), stack.enter_context(new_database())
        bot, model = stack.enter_context(bot_api.bot_api()), stack.enter_context(model_server.model_server())
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        write_project(project, server.server_port, closed.getsockname()[1])
        db.execute("create table people as select n as id, n || '@example.com' as email from generate_series(1, 50) n")

        dsn = make_conninfo(project.dsn, user=login, password=SECRETS["warehouse password"])
        host = f"127.0.0.1:{server.server_port}"
        webhook = {"conn_type": "slackwebhook", "schema": "http", "host": host, "password": SECRETS["webhook"]}
        environment = warehouse_variable(dsn) | {
            "DQOPS_PROJECT": str(project.root),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": metadata.replace("postgresql:", "postgresql+psycopg:"),
            "AIRFLOW_CONN_DQOPS_TELEGRAM": bot.connection(),
            "AIRFLOW_CONN_DQOPS_LLM": model.connection(),
            "AIRFLOW_CONN_DQOPS_AWS": aws_connection(f"http://{host}", login="ID", password=SECRETS["S3 secret key"]),
            "AIRFLOW_CONN_SLACK": json.dumps(webhook),
        }
        airflow = stack.enter_context(local_airflow(tmp_path / "airflow", environment, port=0))
        printed = []

        def command(*arguments):
            line = [sys.executable, "-m", "dqops", "--verbose", *arguments]
            done = subprocess.run(line, env=airflow.environment, capture_output=True, text=True)
            printed.append(done.stdout + done.stderr)
            return done.returncode

        assert command("consent", "grant", "suggest", "--yes") == 0
        bot.faults = ["revoked"] * 100
        airflow.wait_until_ready()
        suggest = airflow.trigger("dqops_suggest", {"tables": ["public.people"]})
        airflow.trigger("dqops_submission", {"contract": "budget", "files": FILES})
        assert {run["state"] for run in airflow.run_chain(CHAIN)} == {"success"}
        airflow.wait_for_run("dqops_suggest", lambda run: run["dag_run_id"] == suggest)
        assert model.requests and bot.requests

        bot.faults.clear()
        assert command("run", "ingest", "canary", "alert") == 0
        assert command("suggest", "public.people") == 0
        assert command("lint") == 1
        command("doctor")
        with board_session(airflow, "admin") as admin:
            pages = list(admin.crawl().values())
            db.execute(f"alter role {login} nologin")
            db.execute("select pg_terminate_backend(pid) from pg_stat_activity where usename = %s", [login])
            pages.append(admin.get(""))
        assert airflow.run("dqops_alert")["state"] == "failed"  # it tells the channels why
        assert command("findings") == command("--dsn", f"{dsn} '", "findings") == 2

        places = {
            "task logs": files(airflow.home / "logs", "*.log"),
            "commands": "\n".join(printed),
            "XComs": tables(metadata, "public", "xcom%"),
            "asset events": tables(metadata, "public", "asset_event"),
            "the warehouse": tables(project.dsn, "dqops"),
            "alerts": "\n".join(bot.messages),
            "pages": "\n".join(page.text for page in pages),
        }
        elsewhere = {"Airflow's own logs": files(airflow.home, "*.log"), "its database": tables(metadata, "public")}

    assert [place for place, text in places.items() if PUBLIC not in text] == []
    sent = {name for _, name in leaks({"requests": "\n".join(server.heard)})}
    assert sent == {"webhook", "password in a URL, as sent", "token in a URL", "token in a redirect"}
    assert any(request.startswith("/dqops/reports/") for request in server.heard)
    found = leaks(places | elsewhere)
    assert not found, "\n".join(f"{name} in {place}, after: {text}" for (place, name), text in found.items())
