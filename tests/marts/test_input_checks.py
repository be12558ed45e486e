import pytest

from dqops.marts.build import build_marts, publish_held
from dqops.marts.due import list_scheduled_marts, marts_to_retry
from dqops.quality.candidates.holds import list_holds

ROWS = "select n as id, n * 2 as amount, 'x' as note from generate_series(1, {}) as n"
STACK = "select count(*) as n, sum(amount::int) as total from {{ live_tables_by_portal('p') }}"
CONTRACT = """
    apiVersion: v3.0.2
    kind: DataContract
    id: orders
    version: 1.0.0
    status: active
    servers: [{{server: main, type: postgres, host: localhost, port: 5432, database: d, schema: public}}]
    schema:
      - name: t
        properties:
          - {{name: id, unique: {}}}
"""


@pytest.fixture
def held(ctx, project):
    """Build what is due, and return the reasons for which mart `m` is held."""

    def run():
        fresh = project.context()
        build_marts(fresh, marts_to_retry(fresh))
        with ctx.warehouse.read() as tx:
            return " ".join(reason.text() for hold in list_holds(tx, "mart::m") for reason in hold.reasons)

    return run


@pytest.fixture
def declare(project):
    """Make these the project's sources, each with its file's amounts, and load them."""

    def run(**amounts):
        for name, values in amounts.items():
            project.write(f"data/{name}.csv", "id,amount\n" + "".join(f"r{i},{n}\n" for i, n in enumerate(values)))
        entries = ", ".join(f"{{id: 'p::{name}', location: data/{name}.csv}}" for name in amounts)
        project.write("sources/p.yaml", f"resources: [{entries}]")
        project.json("run", "ingest")

    return run


def served(db):
    return db.execute("table mart.m").fetchone()


def statuses(project):
    return {each["id"]: each["status"] for each in project.json("resource", "list")["resources"]}


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        ("truncate t", "fell to 0"),
        ("delete from t where id > 3", "fell to 3"),
        ("update t set amount = null", "now empty: amount"),
    ],
)
def test_a_table_behind_a_view_holds_the_mart_until_its_data_is_back(ctx, db, mart, held, harm, reason):
    db.execute(f"create table t as {ROWS.format(100)}; create view v as select amount as value from t")
    mart("m", "select count(*) as n, coalesce(sum(value), 0) as total from public.v", refresh={"policy": "hourly"})
    assert held() == ""
    db.execute(f"{harm}; select pg_stat_force_next_flush()")
    assert reason in held()
    assert served(db) == (100, 10100)
    db.execute("update dqops.mart_build_history set built_at = built_at - interval '9 days'")
    assert marts_to_retry(ctx) == list_scheduled_marts(ctx) == []

    db.execute(f"delete from t; insert into t {ROWS.format(110)}; update t set note = null")
    assert (held(), served(db)) == ("", (110, 12210))


def test_a_large_table_is_judged_by_a_sample(db, mart, held, monkeypatch):
    monkeypatch.setattr("dqops.marts.looks.PAGES_READ", 40)
    db.execute(f"create table t as {ROWS.format(40_000)}")
    mart("m", "select count(*) as n from public.t")
    held()
    db.execute("delete from t where id > 38000")
    assert (held(), served(db)) == ("", (38000,))
    db.execute("delete from t where id > 50")
    assert "fell to 50" in held()


def test_a_table_that_dqops_loaded_holds_the_mart_when_someone_empties_it(ctx, db, mart, declare, held):
    declare(a=range(50), b=range(60))
    mart("m", STACK)
    assert (held(), marts_to_retry(ctx)) == ("", [])
    [(table,)] = db.execute("select table_name from dqops.live_tables where resource_identity = 'p::a'")
    db.execute(f"truncate raw.{table}")
    assert "The rows of p::a fell to 0" in held()


def test_a_contract_on_a_source_holds_the_mart_until_it_passes(project, db, mart, held, build):
    db.execute(f"create table t as {ROWS.format(20)}")
    project.write("contracts/orders.yaml", CONTRACT.format("true"))
    mart("m", "select count(*) as n from public.t")
    assert held() == ""
    db.execute("insert into t values (1, 2, 'x')")
    assert "contract orders" in held()
    assert build(exit_code=1)["m"]["status"] == "held"
    project.write("contracts/orders.yaml", CONTRACT.format("false"))
    assert (held(), served(db)) == ("", (21,))


def test_a_contract_sees_a_change_that_the_sample_of_a_large_source_misses(project, db, mart, build, monkeypatch):
    monkeypatch.setattr("dqops.marts.looks.PAGES_READ", 40)
    db.execute(f"create table t with (fillfactor = 50) as {ROWS.format(50_000)}")
    project.write("contracts/orders.yaml", CONTRACT.format("true"))
    mart("m", "select count(distinct id) as n from public.t")
    build()
    db.execute("update t set id = 1 where id = 2")
    assert "contract orders" in build(exit_code=1)["m"]["error"]


def test_a_source_that_is_gone_holds_the_mart_until_it_is_back_or_retired(project, db, mart, source, held):
    source("p::a", "a", ROWS.format(30))
    source("p::b", "b", ROWS.format(5))
    mart("m", STACK)
    held()
    db.execute("alter table raw.b rename to away")
    assert "dqops resource retire p::b" in held()
    db.execute("alter table raw.away rename to b")
    assert held() == ""
    db.execute("drop table raw.b")
    assert (bool(held()), served(db).n, statuses(project)["p::b"]) == (True, 35, "gone")
    project.json("resource", "retire", "p::b")
    assert (held(), served(db).n) == ("", 30)
    assert "no table to restore" in project.cli("resource", "restore", "p::b").output


def test_a_corrected_id_holds_the_mart_until_the_old_one_is_retired(project, db, mart, declare, held):
    declare(y2023=[1, 2], y2042=[10, 20])
    mart("m", STACK)
    held()
    declare(y2023=[1, 2], y2024=[10, 20])
    reasons = held()
    assert "p::y2042 has vanished from its portal, folder, archive or workbook, or is no longer in sources/" in reasons
    assert "same file more than once" in reasons
    assert (served(db), statuses(project)["p::y2042"]) == ((4, 33), "left_project")

    assert "still in sources/" in project.cli("resource", "retire", "p::y2024").output
    state = project.state()
    project.json("resource", "retire", "p::y2042", "--no-persist")
    assert project.state() == state
    for _ in range(2):
        assert project.json("resource", "retire", "p::y2042")["status"] == "retired"
    assert db.execute("select action from dqops.decisions").fetchall() == [("retire",)]
    assert (held(), served(db)) == ("", (4, 33))
    project.json("run")
    assert project.json("findings")["findings"] == []


def test_a_resource_that_left_can_be_kept_retired_and_declared_again(project, db, mart, declare, held):
    declare(a=[1, 2], b=[10, 20])
    mart("m", STACK)
    held()
    declare(a=[1, 2])
    assert "p::b has vanished" in held()
    for _ in range(2):
        project.json("resource", "restore", "p::b")
    assert (held(), served(db).total) == ("", 33)
    project.json("resource", "retire", "p::b")
    assert (held(), served(db).total) == ("", 3)
    declare(a=[1, 2], b=[10, 20])
    assert (held(), served(db).total, statuses(project)["p::b"]) == ("", 33, "live")
    assert db.execute("select action from dqops.decisions order by id").fetchall() == [("restore",), ("retire",)]


def test_what_was_never_declared_or_is_in_an_invalid_file_has_not_left(project, db, mart, source, declare, held):
    declare(a=[1, 2])
    project.json("ingest", project.write("hand.csv", "id,amount\nx,10\ny,20\n"), "--as", "p::hand")
    source("p::sheet1", "sheet1", "select 'z' as id, 100 as amount", source_file_hash="one workbook")
    source("p::sheet2", "sheet2", "select 'z' as id, 200 as amount", source_file_hash="one workbook")
    project.json("run", "ingest")
    project.write("sources/p.yaml", "resources: [{id: 'p::a', locaton: data/a.csv")
    mart("m", STACK)
    assert (held(), served(db).total) == ("", 333)


def test_drift_that_a_person_accepted_is_no_reason_but_a_later_collapse_is(project, db, mart, held):
    project.write("dqops.yaml", "watch: [public]")
    db.execute(f"create table t as {ROWS.format(400)}")
    mart("m", "select count(*) as n from public.t")
    project.json("run")
    db.execute("delete from t where id > 60; alter table t drop column note; select pg_stat_force_next_flush()")
    project.json("run", "drift")
    assert "fell to 60" in held()
    project.json("drift", "accept", "watch::public.t")
    assert (held(), served(db)) == ("", (60,))
    db.execute("truncate t")
    assert "fell to 0" in held()


def test_a_retired_resource_has_no_findings_until_it_is_loaded_again(project, declare):
    def checks():
        project.cli("run", "ingest", "drift")
        return {each["check"] for each in project.json("findings")["findings"]}

    declare(a=[1, 2])
    project.write("data/a.csv", "<html><body>Down</body></html>")
    assert checks() == {"load_rejected"}
    declared = (project.root / "sources/p.yaml").read_text()
    project.write("sources/p.yaml", "resources: []")
    project.json("resource", "retire", "p::a")
    assert checks() == set()
    project.write("sources/p.yaml", declared)
    assert checks() == {"load_rejected"}


TOTAL = "select count(*) as n, sum(amount::numeric) as total from {}"
AS_RELEASED = """
    delete from dqops.mart_input_history;
    update dqops.mart_attempts set inputs = inputs #- '{tables,0,look}' #- '{tables,0,storage}'
"""


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("select id, amount from t where id <= 150", "The rows of public.v fell to 150"),
        ("select id, null::integer as amount from t", "columns of public.v are now empty: amount"),
        ("select id, amount * 100 as amount from t", "about 100 times"),
    ],
)
def test_a_replaced_view_is_judged_like_a_table(db, mart, held, monkeypatch, query, reason):
    monkeypatch.setattr("dqops.marts.looks.MAX_UNSAMPLED_ROWS", 100)
    db.execute(f"create table t as {ROWS.format(1000)}; create view v as select id, amount from t")
    mart("m", TOTAL.format("v"))
    held()
    db.execute(f"create or replace view v as {query}")
    assert (reason in held(), served(db)) == (True, (1000, 1001000))
    db.execute("create or replace view v as select id, amount from t where id > 1")
    assert (held(), served(db).n) == ("", 999)


def test_a_view_that_cannot_be_measured_stops_no_build_but_a_total_that_turns_null_does(db, mart, held, monkeypatch):
    monkeypatch.setattr("dqops.marts.looks.VIEW_TIMEOUT", "50ms")
    db.execute(f"create table t as {ROWS.format(9)}")
    db.execute(
        "create function slow() returns text stable language plpgsql as 'begin perform pg_sleep(60); return 1; end'"
    )
    view = "create or replace view v as select {} as amount, slow() from t"
    db.execute(view.format("amount"))
    mart("m", TOTAL.format("v"))
    assert (held(), served(db)) == ("", (9, 90))
    db.execute(view.format("null::integer"))
    assert "now empty: total" in held()


@pytest.mark.parametrize("kind", ["numeric", "text"])
def test_a_new_unit_in_a_plain_table_is_held_and_growth_is_not(ctx, db, mart, held, kind):
    def load(rows, unit):
        amount = f"((10.5 + n % 40) * {unit})::{kind}"
        db.execute(
            f"drop table if exists t; create table t as select n as id, {amount} as amount, "
            f"n * {unit} as unused from generate_series(1, {rows}) as n"
        )
        return held()

    mart("m", "select max(id), sum(amount::numeric) as total from t")
    assert load(100, 1) == load(10_000, 1) == ""
    reasons = load(10_100, 100)
    assert reasons == "In public.t, the values of amount are about 100 times what they were, as when a unit changes."
    publish_held(ctx, "ana", db.execute("select id from dqops.holds").fetchone().id)
    assert (load(10_200, 100), served(db).max) == ("", 10_200)


def test_a_sensitive_column_of_a_plain_table_keeps_its_unit_check(project, db, mart, held):
    project.write("contracts/orders.yaml", CONTRACT.format("false}\n          - {name: amount, tags: [pii]"))

    def load(rows, unit):
        db.execute(
            f"drop table if exists t; create table t as select n as id, (1085 + n % 40) * {unit} as amount "
            f"from generate_series(1, {rows}) as n"
        )
        return held()

    mart("m", "select sum(amount) as total from t")
    assert load(100, 1) == load(300, 1) == ""
    [deciles] = db.execute("select look #> '{scales,amount,deciles}' from dqops.mart_input_history").fetchone()
    assert not any(1085 <= each < 1125 for each in deciles)
    assert "amount are about 100 times" in load(310, 100)


@pytest.mark.parametrize("known_by", ["a quiet run", "drift", "the registry"])
def test_a_mart_built_before_inputs_were_measured_is_held_too(ctx, project, db, mart, source, held, known_by):
    if known_by == "the registry":
        source("p::t", "t", ROWS.format(400))
        db.execute("update dqops.raw_table_versions set row_count = 400")
    else:
        db.execute(f"create schema if not exists raw; create table raw.t as {ROWS.format(400)}")
    db.execute("select pg_stat_force_next_flush()")
    if known_by == "drift":
        project.write("dqops.yaml", "watch: [raw]")
        project.json("run", "drift")
    mart("m", "select count(*) as n from raw.t")
    held()
    db.execute(AS_RELEASED)
    if known_by == "a quiet run":
        assert marts_to_retry(ctx) == marts_to_retry(ctx) == []
        assert db.execute("select count(*) from dqops.mart_input_history").fetchone() == (1,)
    db.execute("truncate raw.t")
    assert "fell to 0" in held()


def test_each_collapse_names_its_subject_and_a_retired_source_is_not_lost(project, db, mart, source, held):
    source("p::a", "a", ROWS.format(400))
    source("p::b", "b", ROWS.format(5))
    mart("m", "select * from {{ live_tables_by_portal('p') }}")
    held()
    db.execute("drop table raw.b; delete from raw.a where id > 100")
    project.json("resource", "retire", "p::b")
    reasons = held()
    assert "The rows of p::a fell to 100" in reasons
    assert "The rows of mart.m fell to 100" in reasons
    assert db.execute("select from dqops.mart_source_states where state = 'lost'").fetchall() == []


def test_a_hold_offers_a_waiting_repair_before_accepting_the_drift(project, db, mart, held):
    def load(column):
        rows = "".join(f"r{n},{n * 1.5},{'ab'[n % 2]}\n" for n in range(200))
        project.json("ingest", project.write("a.csv", f"id,{column},kind\n{rows}"), "--as", "p::a")

    load("amount")
    mart("m", "select sum(amount::numeric) from {{ live_tables_by_portal('p', expected_columns=['amount']) }}")
    held()
    load("importe")
    assert "repair approve" not in held()
    project.cli("run", "drift", "repair")
    reasons = held()
    assert reasons.index("dqops repair approve 1") < reasons.index("dqops drift accept")
    project.json("repair", "approve", "1")
    assert held() == ""
