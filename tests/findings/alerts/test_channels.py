import email
import json
import sys
import threading
from email.policy import default
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from aiosmtpd.controller import Controller
from airflow.sdk import BaseNotifier

from dqops import findings
from dqops.cli import _clients
from dqops.findings import Finding
from dqops.findings.alerts.outage import announce_outage
from dqops.findings.triage import open_findings
from dqops.integrations.local.ports import free_port
from dqops.messages import message
from dqops.settings.alerts import Destination
from dqops.stages.alert import STAGE, TIMER
from dqops.stages.runner import run_stage

HOSTILE = "{{ 7 * 7 }} <!channel> <b>&"
SETTINGS = """
    alerts:
      channels:
        telegram: {min_severity: critical}
        finance_mail:
          notifier: airflow.providers.smtp.notifications.smtp.SmtpNotifier
          arguments: {to: finance@example.com, from_email: dqops@example.com}
          owners: [finance]
        slack:
          notifier: airflow.providers.slack.notifications.slack_webhook.SlackWebhookNotifier
          arguments: {slack_webhook_conn_id: slack}
"""


@pytest.fixture
def mailbox(monkeypatch):
    received = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            received.append(email.message_from_bytes(envelope.content, policy=default))
            return "250 OK"

    server = Controller(Handler(), hostname="127.0.0.1", port=free_port())
    server.start()
    connection = {"conn_type": "smtp", "host": "127.0.0.1", "port": server.port}
    extra = {"disable_tls": True, "disable_ssl": True}
    monkeypatch.setenv("AIRFLOW_CONN_SMTP_DEFAULT", json.dumps(connection | {"extra": extra}))
    yield received
    server.stop()


@pytest.fixture
def slack(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
            server.messages += [text] if server.status == 200 else []
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        connection = {"conn_type": "slackwebhook", "schema": "http", "host": f"127.0.0.1:{server.server_port}"}
        monkeypatch.setenv("AIRFLOW_CONN_SLACK", json.dumps(connection | {"password": "T0/B0/SECRET"}))
        yield server
        server.shutdown()


@pytest.fixture
def problems(ctx):
    said = message("marts.sql_failed", error=HOSTILE)
    found = [Finding("mart::worst", "c", "critical", said), Finding("mart::owned", "c", "warn", said, owner="finance")]
    with ctx.warehouse.write() as tx:
        findings.record(tx, findings.Evaluation("test", [], found))


@pytest.mark.usefixtures("problems")
def test_findings_are_routed_by_severity_and_owner_and_stay_text(project, mailbox, slack):
    project.write("dqops.yaml", SETTINGS)
    for _ in range(2):
        run_stage(STAGE, project.context())

    [telegram], [mail], [chat] = project.clients.inbox.messages, mailbox, slack.messages
    body = mail.get_body().get_content()
    assert [("worst" in text, "owned" in text) for text in (telegram, body, chat)] == [
        (True, False),
        (False, True),
        (True, True),
    ]
    assert mail["To"] == "finance@example.com"
    assert HOSTILE in telegram
    assert all("{{ 7 * 7 }} &lt;!channel&gt; &lt;b&gt;&amp;" in text for text in (body, chat))


@pytest.mark.usefixtures("problems")
def test_findings_are_routed_by_resource(project):
    project.write("dqops.yaml", "alerts: {channels: {telegram: {resources: ['mart::wor*']}}}")
    run_stage(STAGE, project.context())
    assert [("worst" in text, "owned" in text) for text in project.clients.inbox.messages] == [(True, False)]


@pytest.mark.parametrize(("settings", "in_slack"), [(SETTINGS, 1), (f"{SETTINGS}    wach: [x]", 1), ("alerts: [", 0)])
def test_an_outage_reaches_the_general_channels_that_are_known(project, mailbox, slack, settings, in_slack):
    project.write("dqops.yaml", settings)
    assert announce_outage(project.root, project.clients, OSError("connection refused"))
    assert ["connection refused" in text for text in project.clients.inbox.messages] == [True]
    assert (len(slack.messages), mailbox) == (in_slack, [])


def test_an_outage_reaches_a_filtered_channel_if_there_is_no_other(project):
    project.write("dqops.yaml", "alerts: {channels: {telegram: {owners: [finance]}}}")
    assert announce_outage(project.root, project.clients, OSError("connection refused"))
    assert len(project.clients.inbox.messages) == 1


@pytest.mark.usefixtures("problems")
def test_a_channel_that_is_down_catches_up_and_the_others_hear_once(project, mailbox, slack):
    project.write("dqops.yaml", SETTINGS)
    ctx = project.context()
    slack.status = 500
    run_stage(STAGE, ctx)
    [undelivered] = [finding for finding in open_findings(ctx) if finding.check == "alert_delivery_failed"]
    assert undelivered.key == "slack"
    assert "SECRET" not in undelivered.message

    slack.status = 200
    run_stage(TIMER, ctx)
    assert [len(received) for received in (project.clients.inbox.messages, mailbox, slack.messages)] == [1, 1, 1]


@pytest.mark.usefixtures("problems")
def test_a_run_without_connections_costs_the_real_channel_no_alert(project, ctx):
    assert [project.json("run", "alert")["stages"]["alert"]["sent"] for _ in range(2)] == [2, 0]  # to the log
    assert run_stage(STAGE, ctx)["sent"] == 2


@pytest.mark.usefixtures("problems")
@pytest.mark.parametrize(
    ("path", "cause"), [("absent.Notifier", "cannot be imported"), ("os.getcwd", "not an Airflow")]
)
def test_a_notifier_that_cannot_be_set_up_stops_no_other_channel(project, path, cause):
    project.write("dqops.yaml", f"alerts: {{channels: {{wrong: {{notifier: {path}}}}}}}")
    assert cause in run_stage(STAGE, project.context())["delivery_error"]
    assert len(project.clients.inbox.messages) == 1


class ShortNotifier(BaseNotifier):
    """Refuses a long message, as Discord's provider does."""

    tried = None

    def __init__(self, text):
        super().__init__()
        self.text = text

    def notify(self, context):
        self.tried.append(self.text)
        if len(self.text) > 2000:
            raise ValueError("Discord message length must be 2000 or fewer characters.")


DiscordNotifier = ShortNotifier


@pytest.mark.parametrize(
    ("notifier", "is_limit_known"),
    [("DiscordNotifier", True), ("ShortNotifier, max_length: 2000", True), ("ShortNotifier", False)],
)
def test_a_long_alert_reaches_a_channel_that_takes_short_messages(project, monkeypatch, notifier, is_limit_known):
    monkeypatch.setattr(ShortNotifier, "tried", [])
    monkeypatch.setitem(sys.modules, "notifiers", sys.modules[__name__])
    project.write("dqops.yaml", f"alerts: {{channels: {{chat: {{notifier: notifiers.{notifier}}}}}}}")
    ctx = project.context()
    said = message("marts.sql_failed", error="@everyone " + "¤" * 2500)
    findings.store(ctx, findings.Evaluation("test", [], [Finding(f"mart::{n}", "c", "critical", said) for n in "ab"]))
    assert "delivery_error" not in run_stage(STAGE, ctx)
    accepted = [text for text in ShortNotifier.tried if len(text) <= 2000]
    assert ("".join(accepted).count("¤"), accepted == ShortNotifier.tried) == (5000, is_limit_known)
    assert ("@everyone" in "".join(accepted)) == (notifier != "DiscordNotifier")


def test_the_command_line_uses_a_notifier_although_airflow_is_not_set_up(monkeypatch):
    monkeypatch.setattr(_clients, "airflow_is_set_up", lambda: False)
    assert _clients.CommandClients().channel(Destination(notifier=f"{__name__}.ShortNotifier"))
    assert _clients.CommandClients().channel(Destination()) is None
