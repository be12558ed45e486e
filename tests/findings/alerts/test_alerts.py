import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot_api import TOKEN, bot_api
from dqops import findings
from dqops.findings import Finding
from dqops.findings.alerts.digest import digest
from dqops.findings.alerts.parts import pack
from dqops.findings.triage import OpenFinding, open_findings
from dqops.messages import message
from dqops.stages.alert import STAGE, TIMER
from dqops.stages.runner import run_stage


def problem(name, severity="critical", detail="it broke", **options):
    return Finding(f"mart::{name}", "some_check", severity, message("marts.sql_failed", error=detail), **options)


@pytest.fixture
def see(ctx):
    """Make these the open findings."""

    def sweep(*found):
        with ctx.warehouse.write() as tx:
            findings.record(tx, findings.Evaluation("test", findings.resources_with_findings(tx, "test"), found))

    return sweep


@pytest.fixture
def inbox(project):
    return project.clients.inbox.messages


@pytest.fixture
def telegram(project):
    """The real channel, on a local Bot API."""
    from airflow.sdk import Connection

    from dqops.integrations.telegram import TelegramChannel

    with bot_api() as api:
        project.clients.inbox = TelegramChannel(Connection.from_json(api.connection(timeout=0.3), "dqops_telegram"))
        yield api


def test_no_findings_no_message(ctx, see, inbox):
    see(problem("a", "info"), problem("b", alert="never"))
    assert run_stage(STAGE, ctx)["sent"] == 0
    assert inbox == []


def test_one_alert_for_each_episode(ctx, see, inbox):
    for found in ([problem("a", detail="3 rows")], [problem("a", detail="4 rows")], [], [problem("a")]):
        see(*found)
        run_stage(STAGE, ctx)
        run_stage(STAGE, ctx)  # a task retry
    assert len(inbox) == 2


def test_turning_critical_is_news_and_easing_is_not(ctx, see, inbox):
    for severity in ("warn", "critical", "warn", "critical"):
        see(problem("a", severity))
        run_stage(STAGE, ctx)
    assert ["🔴" in text for text in inbox] == [False, True]


def test_worst_and_most_used_first_one_item_for_each_cause_with_its_remedy(ctx, see, inbox, db):
    db.execute("insert into dqops.audited_resources values ('mart::busy', 67), ('mart::mild', 900)")
    see(problem("mild", "warn"), problem("x", cause="p::src"), problem("y", cause="p::src"), problem("busy"))
    run_stage(STAGE, ctx)
    [text] = inbox
    titles = [line for line in text.splitlines() if line[:1] in ("🔴", "🟡")]
    assert titles == ["🔴 mart::busy · 67 queries in 30 days", "🔴 p::src", "🟡 mart::mild · 900 queries in 30 days"]
    assert text.count("→ Correct the SQL") == 4


def test_over_the_cap_the_critical_wait_for_the_next_chain_and_the_rest_are_counted(ctx, see, inbox):
    see(*(problem(f"c{n}") for n in range(7)), *(problem(f"w{n}", "warn") for n in range(3)))
    assert run_stage(STAGE, ctx)["withheld"] == 5
    assert "5 more, of which 2 critical" in inbox[0]
    run_stage(TIMER, ctx)
    assert len(inbox) == 1
    run_stage(STAGE, ctx)
    run_stage(STAGE, ctx)
    assert [(text.count("🔴"), text.count("🟡")) for text in inbox] == [(5, 0), (2, 0)]


def test_new_comes_before_old_and_every_new_critical_is_named_at_once(ctx, see, inbox):
    old = [problem(f"old{n}") for n in range(100)]
    see(*old)
    run_stage(STAGE, ctx)
    assert all(f"mart::old{n} " in "".join(inbox).replace("\n", " ") for n in range(100))
    inbox.clear()
    see(*old, problem("mild", "warn"), problem("emptied"))
    run_stage(STAGE, ctx)
    titles = [line[2:] for line in "\n".join(inbox).splitlines() if line[:1] in ("🔴", "🟡")]
    assert titles == [f"mart::{name}" for name in ("emptied", "mild", "old5", "old6", "old7")]
    assert "old99" not in "".join(inbox)


def test_a_failed_send_does_not_make_old_findings_new(ctx, see, telegram):
    old = [problem(f"old{n}") for n in range(12)]
    see(*old)
    run_stage(STAGE, ctx)
    see(*old, problem("emptied"))
    telegram.faults = ["down"]
    run_stage(STAGE, ctx)
    run_stage(TIMER, ctx)
    assert ("emptied" in telegram.messages[-1], "old" in telegram.messages[-1]) == (True, False)


def test_every_critical_of_one_cause_is_named(ctx, see, inbox):
    see(*(problem(f"m{n}", cause="p::src") for n in range(9)))
    run_stage(STAGE, ctx)
    assert all(f"mart::m{n}" in inbox[0] for n in range(9))


@pytest.mark.parametrize("decision", [["acknowledge", 1], ["mute", 1, "--reason", "mild"]])
def test_a_silenced_warning_that_turns_critical_is_sent(project, ctx, see, decision):
    see(problem("a", "warn"))
    project.json("finding", *decision)
    see(problem("a", "warn"))
    assert run_stage(STAGE, ctx)["sent"] == 0
    see(problem("a"))
    assert run_stage(STAGE, ctx)["sent"] == 1


def test_a_short_retry_after_is_waited_out(ctx, see, telegram):
    see(problem("a"))
    telegram.faults, started = ["hurried"], time.monotonic()
    assert (run_stage(STAGE, ctx)["sent"], len(telegram.messages)) == (1, 1)
    assert time.monotonic() - started >= 1


def test_nothing_is_sent_until_a_long_retry_after_is_over(ctx, see, telegram, db):
    see(problem("a"))
    telegram.faults = ["flood"]
    assert "3,600 seconds" in run_stage(STAGE, ctx)["delivery_error"]
    assert "no messages until" in run_stage(TIMER, ctx)["delivery_error"]
    assert telegram.requests == 1
    db.execute("update dqops.alert_pauses set until = until - interval '1 hour'")
    assert run_stage(TIMER, ctx)["sent"] == 1


def test_a_text_that_is_refused_holds_nothing_up(ctx, see, telegram):
    see(problem("a", detail="first"), problem("b", detail="poison"), problem("c", detail="last"))
    telegram.refused_text = "poison"
    assert [run_stage(STAGE, ctx)["sent"] for _ in range(2)] == [3, 0]
    text = "".join(telegram.messages)
    assert [text.count(each) for each in ("first", "mart::b: the channel refused", "last")] == [1, 1, 1]


def test_a_topic_is_written_to():
    from airflow.sdk import Connection

    from dqops.integrations.telegram import TelegramChannel

    with bot_api() as api:
        for extra in ({"message_thread_id": 42}, {}):
            TelegramChannel(Connection.from_json(api.connection(**extra), "dqops_telegram")).send("hello")
    assert api.topics == ["42", None]


def test_muted_and_acknowledged_findings_are_not_alerted_until_the_mute_ends(project, ctx, see, inbox):
    see(problem("a"), problem("b"))
    project.json("finding", "mute", 1, "--reason", "known")
    project.json("finding", "acknowledge", 2)
    assert run_stage(STAGE, ctx)["sent"] == 0
    project.json("finding", "unmute", 1)
    assert run_stage(STAGE, ctx)["sent"] == 1


def test_workers_at_once_send_once(ctx, see, telegram):
    see(problem("a"))
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda stage: run_stage(stage, ctx)["sent"], [STAGE, TIMER, STAGE, STAGE])) == 1
    assert len(telegram.messages) == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("down", "Internal Server"),
        ("slow", "Timed out"),
        ("moved", "-1009"),
        ("revoked", "Token"),
    ],
)
def test_a_failed_send_is_tried_once_names_its_cause_and_is_left_to_the_timer(ctx, see, telegram, caplog, fault, cause):
    caplog.set_level(logging.DEBUG)
    see(problem("a"))
    telegram.faults = [fault]
    summary = run_stage(STAGE, ctx)
    assert cause in summary["delivery_error"]
    assert (telegram.requests, telegram.messages) == (1, [])
    stored = open_findings(ctx)
    assert "alert_delivery_failed" in [finding.check for finding in stored]

    assert run_stage(TIMER, ctx)["sent"] == 1
    assert [finding.check for finding in open_findings(ctx)] == ["some_check"]
    assert TOKEN not in caplog.text + json.dumps(summary) + repr(stored)


def test_long_text_arrives_whole_as_text_and_a_failure_half_way_repeats_no_finding(ctx, see, telegram):
    see(problem("a", detail="<b>&😀" * 1200), problem("b", detail="x" * 3000))
    telegram.faults = [None, None, "down"]
    assert run_stage(STAGE, ctx)["sent"] == 0
    telegram.messages.clear()
    telegram.faults = [None, None, None, "down"]
    assert [run_stage(STAGE, ctx)["sent"] for _ in range(3)] == [1, 1, 0]
    assert "".join(telegram.messages).count("<b>&😀") == 1200


def test_the_timer_sends_only_what_cannot_wait(ctx, see, inbox):
    see(problem("waits"), problem("review", alert="now", owner="data-team"))
    run_stage(TIMER, ctx)
    [text] = inbox
    assert "mart::review · for data-team" in text
    assert "waits" not in text


def test_a_chain_gone_silent_is_told_once_and_resolved_when_it_runs(ctx, inbox, db):
    run_stage(STAGE, ctx)
    run_stage(TIMER, ctx)
    assert inbox == []
    db.execute("update dqops.stage_runs set finished_at = now() - interval '29 hours'")
    run_stage(TIMER, ctx)
    run_stage(TIMER, ctx)
    assert ["chain_silent" in text for text in inbox] == [True]
    run_stage(STAGE, ctx)
    assert open_findings(ctx) == []


def test_the_log_gets_what_no_channel_takes_without_the_values_that_it_quotes(project, see, caplog):
    see(problem("m", detail='invalid input syntax: "Ana"'))
    project.clients.inbox = None
    run_stage(STAGE, project.context())
    assert ("mart::m" in caplog.text, "[hidden]" in caplog.text, "Ana" in caplog.text) == (True, True, False)


def test_a_dry_run_sends_nothing_and_spanish_is_spoken(project, see, inbox):
    see(problem("a"))
    project.write("dqops.yaml", "language: es")
    before = project.state()
    assert run_stage(STAGE, project.context(persist=False))["pending"] == 1
    assert (project.state(), inbox) == (before, [])
    run_stage(STAGE, project.context())
    assert "La construcción falló" in inbox[0]


@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.sampled_from(["x", "😀", "\n"]), st.integers(0, 9000))))
def test_every_finding_is_settled_by_exactly_one_message_that_fits(specs):
    blank = dict.fromkeys(field.name for field in fields(OpenFinding)) | {"severity": "warn", "hits_30d": 0}
    pending = [
        OpenFinding(**blank | {"id": n, "cause": cause, "message": character * length, "remediation": "fix"})
        for n, (cause, character, length) in enumerate(specs)
    ]
    parts = pack(digest(pending, 5, "en", None), 4096)
    assert all(part.text.strip() and len(part.text.encode("utf-16-le")) <= 2 * 4096 for part in parts)
    assert sorted(each.id for part in parts for each in part.reported + part.withheld) == list(range(len(specs)))
