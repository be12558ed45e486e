"""What a person is told of a failing contract, and what becomes of their triage."""

from datetime import UTC, datetime, timedelta

import pytest

from dqops.core.queries import queries
from dqops.findings.triage import open_findings
from dqops.quality.contracts import reviews
from dqops.quality.contracts.dispatch import dispatch, run_now
from dqops.stages.alert import TIMER
from dqops.stages.runner import run_stage

NOON = datetime(2026, 3, 10, 12, 10, tzinfo=UTC)
SHOP = """
    customProperties: [{property: schedule, value: 0 6 * * *}]
    schema:
      - name: orders
        properties:
          - {name: id, quality: [{id: once, metric: duplicateValues, mustBe: 0}]}
          - {name: email, quality: [{id: filled, metric: nullValues, mustBe: 0}]}
      - name: stock
        customProperties: [{property: schedule, value: 0 * * * *}]
        quality: [{id: many, metric: rowCount, mustBeGreaterThan: 50}]
"""
DUPLICATE = "insert into orders select id, 'e' from orders"


@pytest.fixture(autouse=True)
def shop(db, contract):
    """One old NULL e-mail."""
    db.execute(
        "create table orders as select i as id, nullif(i, 1)::text as email from generate_series(1, 100) as i;"
        "create table stock as table orders"
    )
    return contract(SHOP)


@pytest.fixture
def night(project, ctx, db):
    """Change the data, run the contract, and return what is sent."""

    def run(change="select"):
        db.execute(change)
        run_now(ctx, ["shop"])
        project.clients.inbox.messages.clear()
        run_stage(TIMER, ctx)
        return "".join(project.clients.inbox.messages)

    return run


def states(ctx, **options):
    return [(each.state, each.note) for each in reviews.list_reviews(ctx, **options)]


def test_a_check_that_newly_fails_is_news_with_its_counts(night):
    first = night()
    assert (first.count("🔴"), "dqops review show 1" in first, "Failing rows: 1;" in first) == (1, True, True)
    assert night() == ""
    news = night(DUPLICATE)
    assert ("Repeated keys: 100, in 200 rows" in news, "filled" in news) == (True, False)
    assert night() == ""


def test_a_check_that_gets_much_worse_is_news_however_slowly(night):
    night()
    sent = [night(f"update orders set email = null where id <= {rows}") for rows in (2, 4, 5, 20)]
    assert ["Failing rows: 5;" in text if text else None for text in sent] == [None, None, True, None]


def test_a_short_table_that_is_emptied_is_news(night):
    assert "The value is 40;" in night("delete from stock where id > 40")
    assert night("delete from stock where id > 30") == ""
    assert "The value is 0;" in night("delete from stock")


def test_another_check_that_cannot_be_evaluated_is_news(night):
    assert "filled" in night("alter table orders drop email")
    assert night() == ""
    assert "once" in night("alter table orders drop id")


@pytest.mark.parametrize("decision", [["acknowledge"], ["mute", "--reason", "known"]])
def test_a_decision_on_the_notice_is_about_the_checks_that_failed_then(project, ctx, night, decision):
    run_now(ctx, ["shop"])
    [notice] = [each for each in open_findings(ctx) if each.check == "contract_review"]
    project.json("finding", decision[0], notice.id, *decision[1:])
    assert night() == ""
    assert "Repeated keys" in night(DUPLICATE)
    assert "Failing rows: 200" in night("update orders set email = null")


def test_a_triage_lasts_until_something_new_fails_and_a_pass_closes_the_review(ctx, night):
    night()
    night()
    reviews.triage(ctx, 1, "needs_review", "ana", "an old order")  # the review that the alert named
    assert states(ctx) == [("needs_review", "an old order")]
    reviews.triage(ctx, 2, "acknowledged", "ana")
    night()
    assert (states(ctx), states(ctx, everything=True)[0]) == ([], ("acknowledged", "an old order"))
    assert reviews.get_review(ctx, 3).decided_by == "ana"

    night(DUPLICATE)
    night()
    assert states(ctx) == [("pending", "an old order")]
    night("delete from orders where email = 'e'")
    assert (states(ctx), states(ctx, everything=True)[0]) == ([], ("acknowledged", "an old order"))
    night("update orders set email = null")
    assert states(ctx) == [("pending", "an old order")]

    night("update orders set email = 'e'")
    assert (states(ctx), states(ctx, everything=True)[0]) == ([], ("closed", "an old order"))
    night("update orders set email = null where id = 1")
    assert states(ctx) == [("pending", None)]


def test_a_run_with_no_rows_to_check_closes_no_review(ctx, contract, night):
    rule = "{metric: nullValues, mustBe: 0, unit: percent}"
    contract(f"schema: [{{name: orders, properties: [{{name: email, quality: [{rule}]}}]}}]")
    night()
    night("delete from orders")
    assert states(ctx) == [("pending", None)]
    night("insert into orders values (1, 'e')")
    assert (states(ctx), open_findings(ctx)) == ([], [])


def test_a_healthy_object_that_ran_last_hides_no_failure(project, ctx, db):
    dispatch(ctx, NOON)
    assert dispatch(ctx, NOON + timedelta(hours=1))["failed"] == 0
    [row] = db.execute(queries("board/contracts")["list"], {"declared": ["shop"], "limit": 9, "offset": 0})
    first, *_ = reversed(project.json("contracts", "history")["runs"])
    assert (row.run, row.failed, row.passed, row.score) == (1, 1, first["passed"], first["score"])
    assert row.score < 100
    assert states(ctx) == [("pending", None)]


def test_a_deleted_contract_without_a_schedule_leaves_nothing_open(ctx, contract):
    path = contract("schema: [{name: orders, properties: [{name: email, required: true}]}]")
    run_now(ctx, ["shop"])
    assert states(ctx) == [("pending", None)]
    path.unlink()
    dispatch(ctx, NOON)
    assert (open_findings(ctx), states(ctx, everything=True)) == ([], [("closed", None)])


def test_dqops_run_runs_what_is_due_before_the_alert(project):
    before = project.state()
    assert project.json("run", "--no-persist")["contracts"]["failed"] == 1
    assert project.state() == before
    first, second = project.json("run"), project.json("run")
    assert (first["contracts"]["runs"], first["stages"]["alert"]["sent"], second["contracts"]["runs"]) == (1, 2, 0)
