"""Schedules, the dispatcher, scores, reviews and the one notice of an episode."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from dqops.messages.errors import DqopsError, Refusal
from dqops.quality.contracts import reviews
from dqops.quality.contracts.accepted import accept_rule, withdraw_rule
from dqops.quality.contracts.dispatch import count_dispatchers, dispatch, run_now
from dqops.quality.contracts.schedules import ContractSchedule
from dqops.quality.contracts.translate import AcceptedRule
from dqops.sql.names import Relation
from dqops.stages.recheck import check_again

NOON = datetime(2026, 3, 10, 12, 10, tzinfo=UTC)
HOUR = timedelta(hours=1)

SHOP = """
    team: {name: sales}
    customProperties: [{property: schedule, value: 0 6 * * *}]
    schema:
      - name: cold
        properties: [{name: n, quality: [{id: filled, metric: nullValues, mustBe: 0}]}]
      - name: hot
        customProperties: [{property: schedule, value: 0 * * * *}]
        quality: [{id: many, metric: rowCount, mustBeGreaterThan: 0, severity: warning}]
"""


@pytest.fixture
def shop(db, contract):
    db.execute("create table cold as select 1 as n; create table hot as select 1 as n")
    return contract(SHOP)


def rows(db, query):
    return [tuple(row) for row in db.execute(query)]


def notices(db):
    query = """
        select episode, owner, resolved_at is null from dqops.ingestion_findings
        where detector in ('contract_review', 'contract_not_run') order by id
    """
    return rows(db, query)


@pytest.mark.parametrize(
    ("ran_until", "now", "due"),
    [
        (None, "2026-03-10T10:00Z", ("2026-03-09T10:00Z", "2026-03-10T10:00Z")),
        ("2026-03-09T10:00Z", "2026-03-10T09:59Z", None),
        ("2026-03-10T10:00Z", "2026-03-10T23:00Z", None),
        ("2026-03-01T11:00Z", "2026-03-10T12:00Z", ("2026-03-01T11:00Z", "2026-03-10T10:00Z")),
        ("2026-03-07T11:00Z", "2026-03-08T10:30Z", ("2026-03-07T11:00Z", "2026-03-08T10:00Z")),
    ],
)
def test_due(ran_until, now, due):
    parse = datetime.fromisoformat
    interval = ContractSchedule("0 6 * * *", "America/New_York").due(ran_until and parse(ran_until), parse(now))
    assert (interval and (interval.start, interval.end)) == (due and tuple(map(parse, due)))


@pytest.mark.parametrize(("cron", "start"), [("30 2 * * *", "2026-03-07T12:00Z"), ("30 1 * * *", "2026-10-31T12:00Z")])
def test_a_daily_run_happens_once_on_the_day_that_clocks_change(cron, start):
    schedule, now = ContractSchedule(cron, "America/New_York"), datetime.fromisoformat(start)
    ran_until, runs = schedule.last_window(now).end, 0
    for step in range(24 * 6):
        if interval := schedule.due(ran_until, now + step * HOUR / 6):
            ran_until, runs = interval.end, runs + 1
    assert runs == 1


def test_the_next_window_ends_after_now():
    assert ContractSchedule("10 * * * *").next_end(NOON) == NOON + HOUR


def test_a_dispatcher_for_each_due_contract(ctx, shop, contract):
    contract(SHOP, name="other")
    assert count_dispatchers(ctx, NOON) == 2
    dispatch(ctx, NOON)
    assert count_dispatchers(ctx, NOON) == 1


def test_an_object_inherits_the_schedule_or_overrides_it(ctx, db, shop):
    for now in (NOON, NOON, NOON + HOUR, NOON + 100 * HOUR):
        dispatch(ctx, now)
    assert rows(db, "select objects from dqops.contract_runs order by id") == [
        (["cold", "hot"],),
        (["hot"],),
        (["cold", "hot"],),
    ]


def test_two_dispatchers_run_a_window_once(project, db, contract):
    db.execute("create table t ()")
    contract("""
        customProperties: [{property: schedule, value: '@daily'}]
        schema: [{name: t, quality: [{type: sql, query: select 0 from pg_sleep(0.3), mustBe: 0}]}]
    """)
    with ThreadPoolExecutor() as pool:
        summaries = list(pool.map(lambda ctx: dispatch(ctx, NOON), [project.context() for _ in range(3)]))
    assert sum(summary["runs"] for summary in summaries) == 1


def test_a_run_that_dies_stays_due(ctx, db, shop):
    db.execute("alter table dqops.contract_objects add constraint broken check (ran_until is null)")
    assert dispatch(ctx, NOON)["not_run"] == 1
    assert rows(db, "select id from dqops.contract_runs") == []
    db.execute("alter table dqops.contract_objects drop constraint broken")
    assert dispatch(ctx, NOON)["runs"] == 1


def test_an_object_that_meets_a_lock_is_reported_once_and_stays_due(ctx, db, dsn, shop, monkeypatch):
    monkeypatch.setattr("dqops.core.giving_way.RETRY_SECONDS", 0)
    with psycopg.connect(dsn) as loader:
        loader.execute("lock cold")
        assert [dispatch(ctx, NOON)["errors"] for _ in range(3)] == [1, 1, 1]
    assert [dispatch(ctx, NOON)["runs"] for _ in range(2)] == [1, 0]
    assert rows(db, "select objects from dqops.contract_runs order by id") == [(["cold", "hot"],), (["cold"],)]
    assert notices(db) == [(1, "sales", False)]


def test_a_dry_run_leaves_no_trace(project, db, shop):
    db.execute("update cold set n = null")
    before = project.state()
    assert dispatch(project.context(persist=False), NOON)["reviews"] == 1
    assert project.json("check", "shop", "--no-persist", exit_code=1)["runs"][0]["failing"] == ["filled"]
    assert project.state() == before


def test_a_review_for_each_failing_run_and_a_notice_for_each_episode(ctx, db, shop):
    for change in ("update cold set n = null", "insert into cold values (null)", "select", "update cold set n = 1"):
        db.execute(change)
        run_now(ctx, ["shop"])
    assert rows(db, "select count(*) from dqops.ingestion_findings where resolved_at is null") == [(0,)]
    db.execute("update cold set n = null")
    run_now(ctx, ["shop"])
    assert notices(db) == [(1, "sales", False), (2, "sales", True)]
    assert rows(db, "select run, assignee from dqops.contract_reviews order by id") == [
        (run, "sales") for run in (1, 2, 3, 5)
    ]
    assert [review.run for review in reviews.list_reviews(ctx)] == [5]


def test_another_objects_pass_does_not_end_the_episode(ctx, db, shop):
    db.execute("update cold set n = null")
    assert [dispatch(ctx, now)["reviews"] for now in (NOON, NOON + HOUR)] == [1, 0]
    assert notices(db) == [(1, "sales", True)]


def test_warnings_open_no_review_unless_the_score_is_too_low(project, db, shop):
    db.execute("delete from hot")
    [run] = project.json("check", "shop")["runs"]
    assert (run["review"], run["score"], run["dimensions"]) == (
        None,
        66.66,
        {"completeness": 100, "conformity": 100, "coverage": 0},
    )
    assert rows(db, "select severity::text, alert from dqops.ingestion_findings") == [("warn", "never")]
    project.write("dqops.yaml", "contracts: {review_below_score: 90}")
    assert project.json("check", "shop", exit_code=1)["runs"][0]["review"] == 1
    assert [run["score"] for run in project.json("contracts", "history", "shop")["runs"]] == [66.66] * 2

    project.write("dqops.yaml", "contracts: {review_severity: warning}")
    assert project.json("check", "shop", exit_code=1)["runs"][0]["review"] == 2
    assert rows(db, "select alert from dqops.open_findings where severity = 'warn'") == [("now",)]
    assert rows(db, "select object_name from dqops.contract_objects where in_review") == [("hot",)]


def test_not_evaluated_resolves_nothing(ctx, db, shop):
    db.execute("update cold set n = null")
    run_now(ctx, ["shop"])
    db.execute("drop table cold")
    assert run_now(ctx, ["shop"])["errors"] == 2
    still_open = rows(db, "select detector from dqops.ingestion_findings where resolved_at is null order by 1")
    assert still_open == [("contract_check",), ("contract_not_evaluated",), ("contract_review",)]


def test_triage(project, ctx, db, shop):
    db.execute("update cold set n = null")
    run_now(ctx, ["shop"])
    written = shop.read_text()
    assert project.json("review", "show", 1)["checks"][0]["samples"] == [{"n": None}]
    assert project.json("review", "triage", 1, "denied", "--no-persist")["review"]["state"] == "denied"
    assert "sales" in project.cli("review", "list").output
    assert project.json("review", "triage", 1, "acknowledged", "--note", "known")["review"]["note"] == "known"
    assert project.json("review", "list")["reviews"] == []
    assert rows(db, "select action, subject from dqops.decisions") == [("triage", "review::1")]
    assert shop.read_text() == written
    assert project.cli("review", "show", 9).exit_code == 2


def test_failing_rows_and_results_are_kept_for_a_set_time(ctx, db, shop):
    db.execute("update cold set n = null")
    run_now(ctx, ["shop"])
    db.execute("update dqops.check_samples set expires_at = now()")
    assert reviews.run_results(ctx, 1)[0].samples == []
    db.execute("update dqops.contract_runs set started_at = now() - interval '2 years'")
    dispatch(ctx, NOON)
    assert rows(db, "select run from dqops.check_samples union select run from dqops.check_results") == [(2,)]
    assert len(reviews.list_runs(ctx, "shop")) == 2


def test_a_broken_file_is_a_finding_and_stops_nothing(project, ctx, db, shop):
    broken = project.write("contracts/broken.yaml", "kind: [")
    summary = dispatch(ctx, NOON)
    assert (summary["runs"], summary["not_run"]) == (1, 1)
    broken.unlink()
    dispatch(ctx, NOON)
    assert notices(db) == [(1, None, False)]


def test_a_deleted_contracts_findings_resolve(ctx, db, shop):
    db.execute("update cold set n = null")
    dispatch(ctx, NOON)
    shop.unlink()
    dispatch(ctx, NOON)
    assert rows(db, "select id from dqops.ingestion_findings where resolved_at is null") == []


def test_a_run_on_demand_names_only_what_the_project_declares(ctx, shop):
    with pytest.raises(DqopsError, match="Ids: shop"):
        run_now(ctx, [str(shop)])


FILTERED = """
    schema:
      - name: events
        customProperties:
          - {property: rowFilter, value: "at >= {{ data_interval_start }} and at < '{{data_interval_end}}'"}
          - {property: schedule, value: SCHEDULE}
        quality: [{metric: rowCount, mustBeGreaterThan: 0}]
"""


def test_a_row_filter_covers_every_missed_window(project, ctx, db, contract):
    db.execute(
        "create table events as select generate_series(timestamptz '2026-03-10 00:30Z', '2026-03-11', '1h') as at"
    )
    path = contract(FILTERED.replace("SCHEDULE", "0 * * * *"))
    dispatch(ctx, NOON)
    dispatch(ctx, NOON + 3 * HOUR)
    project.json("check", path, "--interval", "2026-03-10", "2026-03-10T05:00")
    assert rows(db, "select value from dqops.check_results order by run") == [(1,), (3,), (5,)]
    [check] = project.json("check", contract(FILTERED.replace("SCHEDULE", "manual")), exit_code=1)["checks"]
    assert "needs a data interval" in check["message"]


def test_a_run_by_hand_repeats_the_interval_that_failed(project, ctx, db, contract):
    db.execute("create table events as select now() - n * interval '10 minutes' as at from generate_series(1, 50) as n")
    path = contract(FILTERED.replace("SCHEDULE", "0 * * * *"))
    project.json("check", path, "--interval", "2026-03-10", "2026-03-10T05:00", exit_code=1)
    [(finding,)] = rows(db, "select id from dqops.open_findings where detector = 'contract_check'")
    assert not check_again(ctx, finding).is_resolved
    assert "2026-03-10 00:00 to 2026-03-10 05:00" in project.cli("check", str(path)).output
    db.execute("insert into events values ('2026-03-10 01:00Z')")
    assert check_again(ctx, finding).is_resolved
    assert [check["value"] for check in project.json("check", path)["checks"]] == [6]


HOURLY = """
    slaProperties: [{property: freshness, value: 99, unit: years, element: events.at}]
    schema:
      - name: events
        customProperties:
          - {property: rowFilter, value: "at >= {{ data_interval_start }} and at < {{ data_interval_end }}"}
          - {property: schedule, value: 0 * * * *}
        properties: [{name: at}, {name: n, required: true}]
"""


@pytest.fixture
def two_bad_hours(ctx, db, contract):
    """The hours that end at noon and at one each have a bad row, and the next one has none."""
    hours = [NOON - HOUR / 2, NOON + 9 * HOUR]
    db.execute("create table events as select generate_series(%s, %s, '1h') as at, 1 as n", hours)
    db.execute("update events set n = null where at < %s", [NOON + HOUR])
    contract(HOURLY)
    for later in range(3):
        dispatch(ctx, NOON + later * HOUR)


OPEN = "select detector from dqops.open_findings order by 1"


def test_a_failed_interval_stays_open_until_its_own_rows_pass(project, ctx, db, two_bad_hours):
    assert rows(db, OPEN) == [("contract_check",), ("contract_review",)]
    assert [review.id for review in reviews.list_reviews(ctx)] == [3]
    db.execute("update events set n = 1 where at > %s", [NOON])
    dispatch(ctx, NOON + 3 * HOUR)
    assert rows(db, OPEN) == [("contract_check",), ("contract_review",)]
    [failing] = reviews.run_results(ctx, 4)
    assert [row.at for row in db.execute(failing.query)] == [NOON - HOUR / 2]
    assert "(2026-03-10 11:00 to 2026-03-10 12:00)" in str(project.json("findings"))
    db.execute("update events set n = 1")
    dispatch(ctx, NOON + 4 * HOUR)
    assert (rows(db, OPEN), reviews.list_reviews(ctx)) == ([], [])


def test_a_triaged_review_leaves_the_inbox_and_is_not_called_open(project, ctx, db, two_bad_hours):
    assert rows(db, "select kind from dqops.inbox") == [("review",)]
    reviews.triage(ctx, 2, "acknowledged", "steward")
    again = project.cli("check", "shop", "--interval", "2026-03-10T12:00", "2026-03-10T13:00")
    assert "Review 4 has no new failure, so it stays acknowledged" in again.output
    assert rows(db, "select kind from dqops.inbox") == []
    assert "superseded" in project.cli("review", "list", "--all").output


def test_the_owner_hears_that_a_contract_is_invalid(ctx, db, contract):
    contract("team: {name: sales}\nschema: [{name: t, qualty: []}]")
    dispatch(ctx, NOON)
    assert rows(db, "select detector, owner from dqops.open_findings") == [("contract_not_run", "sales")]


def test_an_approval_covers_only_the_interval_that_the_review_showed(ctx, db, two_bad_hours):
    def approve_and_go_on(hours):
        [review] = reviews.list_reviews(ctx)
        [failing] = reviews.run_results(ctx, review.run)
        reviews.triage(ctx, review.id, "approved", "steward")
        dispatch(ctx, NOON + hours * HOUR)
        return [row.at for row in db.execute(failing.query)]

    db.execute("update events set n = null where at = %s", [NOON + 2.5 * HOUR])
    assert [approve_and_go_on(hours) for hours in (3, 4, 5)] == [[NOON + n * HOUR] for n in (0.5, 2.5, -0.5)]
    assert rows(db, OPEN) == []


def test_an_approved_interval_stays_approved_when_it_is_checked_again(project, ctx, db, contract):
    db.execute("create table events as select %s as at, null::int as n", [NOON])
    contract(HOURLY)
    command = "check", "shop", "--interval", "2026-03-10", "2026-03-11"
    project.cli(*command)
    reviews.triage(ctx, 1, "approved", "steward")
    assert "stays approved" in project.cli(*command).output


def test_a_check_that_is_fixed_resolves_while_another_fails_in_its_interval(ctx, db, contract, two_bad_hours):
    contract(HOURLY.replace("{name: at}", "{name: at, required: true}, {name: m, required: true}"))
    db.execute("alter table events add m int")
    dispatch(ctx, NOON + 3 * HOUR)
    db.execute("update events set n = 1")
    dispatch(ctx, NOON + 4 * HOUR)
    failing = "select finding_key from dqops.open_findings where detector = 'contract_check'"
    assert rows(db, failing) == [("events.m.required",)]


def test_an_accepted_rule_joins_the_next_run(project, ctx, shop):
    cold = Relation("public", "cold")
    rule = {"id": "big", "type": "custom", "engine": "dqops", "implementation": {"expect": "{column} > 5"}}
    with ctx.warehouse.write() as tx:
        accept_rule(tx, AcceptedRule(cold, "n", rule), "steward")
        with pytest.raises(Refusal, match="engine"):
            accept_rule(tx, AcceptedRule(cold, None, {"id": "x", "type": "custom"}), "steward")
    [failing] = [check for check in project.json("check", "shop", exit_code=1)["checks"] if check["status"] == "fail"]
    assert (failing["id"], failing["origin"]) == ("big", "suggestion")
    with ctx.warehouse.write() as tx:
        withdraw_rule(tx, cold, "big")
    project.json("check", "shop")


def test_an_accepted_rule_does_not_replace_a_stricter_flag(project, ctx, db, contract):
    db.execute("create table t as select 'b' as letter")
    contract("schema: [{name: t, properties: [{name: letter, logicalType: string, logicalTypeOptions: {pattern: a}}]}]")
    rule = {"id": "learnt", "metric": "invalidValues", "arguments": {"pattern": "[ab]"}, "mustBe": 0}
    with ctx.warehouse.write() as tx:
        accept_rule(tx, AcceptedRule(Relation("public", "t"), "letter", rule), "steward")
    checks = project.json("check", "shop", exit_code=1)["checks"]
    assert [check["id"] for check in checks if check["status"] == "fail"] == ["t.letter.pattern"]


def test_a_server_can_be_mapped_to_another_connection(project, bare_dsn, contract):
    with psycopg.connect(bare_dsn) as other:
        other.execute("create table t as select 1 as n")
    contract("""
        servers:
          - {server: dev, type: postgres, host: unused.invalid, port: 1, database: d, schema: dev}
          - {server: erp, environment: prod, type: postgres, host: unused.invalid, port: 1, database: d, schema: public}
        schema: [{name: t, properties: [{name: n, required: true}]}]
    """)
    project.write("dqops.yaml", "contracts: {environment: prod, servers: {erp: erp_replica}}")
    project.clients.databases["erp_replica"] = bare_dsn
    assert run_now(project.context(), ["shop"])["passed"] == 2
