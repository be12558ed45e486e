import pytest
import yaml

from dqops.marts.build import build_marts, publish_held, summarise
from dqops.marts.due import marts_to_retry
from dqops.messages.errors import DqopsError
from dqops.quality.contracts.accepted import accept_rule
from dqops.quality.contracts.translate import AcceptedRule
from dqops.sql.names import Relation


def series(rows, amount=1):
    return f"select n, {amount} as amount from generate_series(1, {rows}) as n"


def total(db, name):
    return db.execute(f"select sum(amount) from mart.{name}").fetchone()[0]


def open_findings(project):
    return [(finding["check"], finding["severity"]) for finding in project.json("findings")["findings"]]


def write_contract(project, **keys):
    document = {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": "c",
        "version": "1",
        "status": "active",
        "servers": [{"server": "w", "type": "postgres", "host": "h", "port": 1, "database": "d", "schema": "mart"}],
        "schema": [{"name": "m", **keys}],
    }
    return project.write("contracts/c.odcs.yaml", yaml.safe_dump(document))


@pytest.mark.parametrize(
    ("sql", "expectations", "reason"),
    [
        (series(299), {"min_rows": 300}, "expects at least 300"),
        (series(366, "nullif(n, 7)"), {"not_null": ["amount"]}, "amount is NULL in 1 rows"),
        (series(366, 2), {"business_key": ["amount"]}, "is not unique"),
        (series(366, 2), {"not_null": ["absent"]}, "which it does not have"),
        (series(20), {}, "fell to 20"),
        (series(0), {}, "no rows"),
        (series(366, "null::int"), {}, "now empty: amount"),
    ],
)
def test_a_build_that_fails_a_check_is_held_until_good_data_comes(project, mart, build, db, sql, expectations, reason):
    mart("m", series(366))
    mart("after", "select * from {{ ref('m') }}")
    build()
    mart("m", sql, expectations=expectations)

    held = build(exit_code=1)["m"]
    assert (held["status"], held["rows"], total(db, "m"), total(db, "after")) == ("held", 366, 366, 366)
    assert reason in held["error"]
    assert open_findings(project) == [("mart_held", "critical")]
    assert build(exit_code=1)["m"]["hold"] == held["hold"]

    mart("m", series(366))
    build()
    assert open_findings(project) == []
    assert db.execute("select count(*) from pg_tables where schemaname = 'dqops_store'").fetchone() == (2,)


def test_a_first_build_that_fails_serves_nothing_until_a_person_publishes_it(ctx, project, mart, build, db):
    mart("m", series(20), expectations={"min_rows": 300})
    mart("after", "select * from {{ ref('m') }}")
    held = build(exit_code=1)["m"]
    assert (held["status"], held["rows"]) == ("held", None)
    assert db.execute("select to_regclass('mart.m')").fetchone() == (None,)
    project.json("run", "mart_audit")
    found = project.json("findings")["findings"]
    assert [each["check"] for each in found if each["resource_id"] == "mart::m"] == ["mart_held"]
    publish_held(ctx, "ana", held["hold"])
    assert (total(db, "m"), total(db, "after")) == (20, 20)


@pytest.mark.parametrize(
    "rule",
    [
        {"query": "select count(*) from {object} where amount > 5"},
        {"query": "select count(*) from mart.m where m.amount > 5"},
        {"query": 'select count(*) from "mart"."m" a join m as b using (n) where b.amount > 5'},
        {"query": "select count(*) from m where 10 / (amount - 9) = 0"},
    ],
)
def test_a_contract_is_checked_on_the_staged_rows_and_an_error_is_no_pass(project, mart, build, db, rule):
    write_contract(project, quality=[{"type": "sql", "id": "small", "mustBe": 0, **rule}])
    mart("m", series(30))
    build()
    mart("m", series(30, 9))
    assert "small" in build(exit_code=1)["m"]["error"]
    assert total(db, "m") == 30


def test_accepted_rules_hold_a_build_and_warnings_do_not(ctx, mart, build):
    rule = {"id": "r", "type": "sql", "query": "select count(*) from {object} where amount > 5", "mustBe": 0}
    mart("m", series(30, 9))
    for severity, status in (("error", "held"), ("warning", "built")):
        with ctx.warehouse.write() as tx:
            accept_rule(tx, AcceptedRule(Relation("mart", "m"), None, rule | {"severity": severity}), "ana")
        assert build_marts(ctx)[0].status == status


def test_a_contract_that_cannot_be_read_holds_only_the_mart_that_it_names(project, mart, build):
    write_contract(project, properties="not a list")
    mart("m", series(3))
    mart("other", series(3))
    assert {name: each["status"] for name, each in build(exit_code=1).items()} == {"m": "held", "other": "built"}


def test_publishing_serves_that_very_build_and_it_is_not_held_again(ctx, project, mart, source, build, db):
    source("p::a", "a", series(400))
    mart("m", "select * from {{ live_table('p::a') }} where n <= 400", expectations={"min_rows": 300})
    mart("after", "select * from {{ ref('m') }}")
    mart("last", "select * from mart.after")
    build()
    mart("m", "select * from {{ live_table('p::a') }} where n <= 10", expectations={"min_rows": 300})
    outdated = build(exit_code=1)["m"]["hold"]
    mart("m", "select * from {{ live_table('p::a') }} where n <= 20", expectations={"min_rows": 300})
    [held] = build_marts(ctx, ["m"])
    assert summarise([held])["held"] == 1
    with pytest.raises(DqopsError, match="out of date"):
        publish_held(ctx, "ana", outdated)

    db.execute("update raw.a set amount = 5")
    for _ in range(2):
        publish_held(ctx, "ana", held.hold)
    assert [total(db, name) for name in ("m", "after", "last")] == [20, 20, 20]
    db.execute("update raw.a set amount = 1")
    build()
    assert open_findings(project) == []

    mart("after", "select * from {{ ref('m') }} where false")  # the decision excuses no later shrink
    assert build(exit_code=1)["after"]["status"] == "held"


def test_a_held_build_is_no_baseline(ctx, mart):
    mart("m", series(400))
    build_marts(ctx)
    for rows in range(20, 25):
        mart("m", series(rows))
        assert build_marts(ctx)[0].status == "held"


@pytest.mark.parametrize("extra", ["", ", now() as at", ", '{}'::json as j"])
def test_a_restored_build_stays_until_other_data_comes(ctx, project, mart, source, build, db, extra):
    source("p::a", "a1", series(50))
    mart("m", f"select *{extra} from {{{{ live_table('p::a') }}}}")
    mart("after", "select amount from {{ ref('m') }}")
    build()
    assert "nothing to restore" in project.json("mart", "restore", "m", exit_code=2)["error"]
    source("p::a", "a2", series(50, 2))
    build()
    build()
    before = project.state()
    project.json("mart", "restore", "m", "--no-persist")
    assert project.state() == before

    for _ in range(2):
        project.json("mart", "restore", "m")
        assert (total(db, "m"), total(db, "after")) == (50, 50)
    assert db.execute("select action, subject from dqops.decisions").fetchall() == [("restore", "mart::m")]
    assert open_findings(project) == [("mart_held", "critical")]
    assert marts_to_retry(ctx) == []
    assert build(exit_code=1)["m"]["status"] == "held"

    source("p::a", "a3", series(60))
    build()
    assert (total(db, "after"), open_findings(project)) == (60, [])


def test_a_restore_can_be_undone_and_brings_back_the_columns(ctx, project, mart, build, db):
    mart("m", series(50), refresh={"unique_index": ["n"]})
    build()
    mart("m", "select 7 as amount from generate_series(1, 50)")
    build()
    project.json("mart", "restore", "m")
    assert db.execute("select max(n) from mart.m").fetchone() == (50,)
    publish_held(ctx, "ana", build(exit_code=1)["m"]["hold"])
    build()
    assert total(db, "m") == 350


def test_a_query_that_a_lost_column_breaks_gives_one_finding_until_the_source_is_corrected(
    project, mart, source, build
):
    def on_mart():
        return [each for each in project.json("findings")["findings"] if each["resource_id"] == "mart::m"]

    source("p::a", "a1", series(50))
    mart("m", "select amount from {{ live_table('p::a') }}")
    build()
    source("p::a", "a2", "select generate_series(1, 50) as n")
    assert build(exit_code=1)["m"]["status"] == "held"
    project.json("run", "mart_audit")
    [finding] = on_mart()
    assert (finding["check"], "lost amount" in finding["message"]) == ("mart_held", True)

    source("p::a", "a3", series(50))
    build("m")
    assert on_mart() == []


def test_a_shrink_that_a_person_published_at_the_source_is_not_held_again(project, mart, source, build):
    source("p::a", "a1", series(400))
    mart("m", "select * from {{ live_table('p::a') }}")
    build()
    source("p::a", "a2", series(40))
    [hold] = project.json("hold", "list")["holds"]
    project.json("hold", "publish", str(hold["id"]))
    assert build()["m"]["rows"] == 40


def test_a_column_that_empties_by_accepted_drift_is_not_held_again(project, mart, source, build):
    source("p::a", "a1", series(400))
    mart("m", "select * from {{ live_table('p::a', expected_columns=['n', 'amount']) }}")
    build()
    project.json("run", "drift")
    source("p::a", "a2", "select generate_series(1, 400) as n")
    project.json("run", "drift")
    assert build(exit_code=1)["m"]["status"] == "held"
    project.json("drift", "accept", "p::a")
    assert build()["m"]["status"] == "built"


def test_the_retry_stage_does_not_call_a_held_build_recovered(project, mart):
    mart("m", series(20), expectations={"min_rows": 300})
    summary = project.json("run", "retry")["stages"]["retry"]
    assert (summary["held"], summary["recovered"]) == (1, 0)


def test_values_that_change_rows_make_other_data(project, mart, build, db):
    mart("m", "select * from (values (1, 10), (2, 20)) as t (n, amount)")
    build()
    mart("m", "select * from (values (1, 20), (2, 10)) as t (n, amount)")
    build()
    project.json("mart", "restore", "m")
    assert db.execute("table mart.m order by n").fetchall() == [(1, 10), (2, 20)]


def test_dropping_a_held_mart_ends_its_hold(project, mart, build):
    file = mart("m", series(20), expectations={"min_rows": 300})
    build(exit_code=1)
    file.unlink()
    project.json("mart", "drop", "m")
    assert project.json("hold", "list")["holds"] == []


def test_a_failed_build_quotes_no_sensitive_value(project, mart, source, build):
    write_contract(project, properties=[{"name": "pay", "classification": "confidential"}])
    source("p::a", "a", "select '91000 gross' as pay")
    mart("m", "select {{ to_numeric('pay') }} from {{ live_table('p::a') }}")
    told = f"{build(exit_code=1)} {project.json('findings')}"
    assert ("to_numeric cannot read" in told, "91000" in told) == (True, False)
