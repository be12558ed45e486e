"""The remedies for watched tables, contracts, migrations, and the chain itself."""

from bot_api import bot_api
from dqops.stages.alert import TIMER
from dqops.stages.runner import run_stage
from remedies.of_marts import FILTER, FILTERED, ROWS, SPENDING, TABLE, mart
from remedies.scenes import Case, Quoted, Scene, dqops, gives, quoted_query, replace, sql, write

SCHEMA = sql("create schema if not exists shop")
WATCHED = [SCHEMA, sql(f"create table shop.$ as {ROWS.format(100)}; analyze shop.$")]
PRICES = [
    SCHEMA,
    sql(
        "create table shop.$ as select (n * 1.25)::text as price, (2000 + n % 20)::text as year"
        " from generate_series(1, 100) as n; analyze shop.$"
    ),
    mart("select count(*) as n, max(price::numeric) as price from shop.$", "$_reader"),
]
CAST = sql(
    "alter table shop.$ alter price type numeric using price::numeric, alter year type integer using year::integer"
)
ORDERS = """
    create table shop.$ as
    select day + n * interval '5 minutes' as ordered_at, 20 + abs(hashtext(day || 'a' || n)) % 4000 / 100.0 as amount
    from generate_series(current_date - 35, current_date - 1, '1 day') as day, generate_series(1, 60) as n
"""
ON_ONE_DAY = "where ordered_at::date = current_date - 2"
IN_CENTS = [SCHEMA, sql(ORDERS), sql(f"update shop.$ set amount = amount * 100 {ON_ONE_DAY}")]
CONTRACT = """
apiVersion: v3.1.0
kind: DataContract
id: $
version: 1.0.0
status: active
schema:
  - name: t$
    properties:
      - name: id
      - name: name
        required: true
    quality:
      - id: few
        type: sql
        query: select count(*) from t$
        mustBeLessThan: 1000
"""
FILE = "contracts/$.yaml"
CONTRACTED = [TABLE, write(FILE, CONTRACT)]
NAMELESS = [*CONTRACTED, sql("update t$ set name = null where id = 77")]
NAME_IT = sql("update t$ set name = 'Ana' where id = 77")
CHECK = dqops("check $")
MIGRATION = [
    TABLE,
    sql("create table new$ (id integer primary key)"),
    write("steps_$.py", "def transform(record):\n    return {'id': record['id'] % 99}\n"),
    write("migrations/$.yaml", "source: table t$\nkey: id\ntransform: steps_$:transform\ntarget: public.new$\n"),
    dqops("migrate $"),
]


def watch(*schemas):
    return lambda play: play.edit("dqops.yaml", lambda file: file.update(watch=play.fill(list(schemas))))


def reload(rows, name="'name ' || n"):
    return sql(
        f"truncate shop.$; insert into shop.$ select n, {name} from generate_series(1, {rows}) as n; analyze shop.$"
    )


def follow_refresh(play):
    play.db.execute(play.finding["remediation"].removeprefix("Run ").removesuffix(".").replace("`", ""))


def bot(*faults):
    def step(play):
        api = play.exits.enter_context(bot_api())
        api.faults += faults
        play.kept["api"] = api
        play.monkeypatch.setenv("AIRFLOW_CONN_DQOPS_TELEGRAM", api.connection())

    return step


def was_told(play):
    assert play.name in "".join(play.kept["api"].messages)


def let_days_pass(play):
    play.db.execute("update dqops.stage_runs set finished_at = finished_at - interval '3 days'")
    run_stage(TIMER, play.project.context())


def crash(play):
    play.db.execute("alter table dqops.canary_probes rename to gone")


WATCHING = [
    Case(
        "audit.unpopulated",
        [SCHEMA, sql('create materialized view shop."$ Sales" as select 1 as n with no data')],
        "REFRESH",
        [follow_refresh],
        then=gives('table shop."$ Sales"', 1),
    ),
    Case(
        "audit.watched_empty",
        [SCHEMA, sql("create table shop.$ (id integer, name text); analyze shop.$")],
        "the job that builds it",
        [reload(5)],
    ),
    Case(
        "audit.amount_is_text", [], "Cast it to numeric", [CAST], PRICES, gives("select price from mart.$_reader", 125)
    ),
    Case("audit.year_is_text", [], "Cast it to integer", [CAST], PRICES),
    Case(
        "audit.amount_filter",
        [SCHEMA, SPENDING, sql(f"create view shop.$ as {FILTERED}")],
        "Take the comparison out",
        [sql(f"create or replace view shop.$ as {FILTERED.replace(FILTER, '')}")],
    ),
    Case(
        "drift.changed_unattributably",
        [sql('alter table shop."$\'s" drop name')],
        "If the change is meant",
        [Quoted("dqops drift accept")],
        [SCHEMA, sql(f'create table shop."$\'s" as {ROWS.format(50)}')],
    ),
    Case(
        "core.not_evaluated",
        [SCHEMA, sql("create view shop.$ as select 1 / (n - 1) as n from generate_series(1, 20) as n")],
        "correct the view",
        [sql("create or replace view shop.$ as select generate_series(1, 20) as n")],
    ),
]

HISTORY = [
    Case("expectations.collapse", [reload(10)], "arrived short", [reload(100)], WATCHED),
    Case("expectations.explosion", [reload(1000)], "loaded twice", [reload(100)], WATCHED),
    Case("expectations.null_jump", [reload(100, "null")], "renamed", [reload(100)], WATCHED),
]

MONITORS = [
    Case(
        "monitors.anomaly",
        IN_CENTS,
        "when the data is fixed",
        [quoted_query(60), sql(f"update shop.$ set amount = amount / 100 {ON_ONE_DAY}")],
    ),
    Case("monitors.anomaly", IN_CENTS, "If the data is right", [Quoted("dqops monitor real")]),
    Case(
        "monitors.anomaly",
        [*IN_CENTS[:2], sql("update shop.$ set amount = amount * 100 where ordered_at >= current_date - 2")],
        "if it will stay so",
        [Quoted("dqops monitor normal")],
    ),
]

CONTRACTS = [
    Case(
        "contracts.check_failed",
        [*NAMELESS, CHECK],
        "fix the data",
        [Quoted("dqops check", "77", 1), NAME_IT],
        place="- name: name",
    ),
    Case(
        "contracts.check_failed",
        [*CONTRACTED, replace(FILE, "1000", "10"), CHECK],
        "or the rule",
        [replace(FILE, "Than: 10", "Than: 1000"), CHECK],
        place="id: few",
    ),
    Case("contracts.review", [*NAMELESS, CHECK], "fix the data", [Quoted("dqops review show", "77"), NAME_IT]),
    Case(
        "contracts.not_evaluated",
        [*CONTRACTED, replace(FILE, "count(*)", "count(idd)"), CHECK],
        "the reason for each",
        [Quoted("dqops check", "idd", 1), replace(FILE, "idd", "id")],
    ),
    Case(
        "contracts.not_run",
        [*CONTRACTED, replace(FILE, "required", "requird")],
        "fix what it reports",
        [Quoted("dqops check", "requird", 2), replace(FILE, "requird", "required")],
    ),
    Case(
        "migrate.records_failed",
        MIGRATION,
        "Correct the transform",
        [Quoted("dqops ledger failures", "unique_violation"), replace("steps_$.py", " % 99", "")],
        then=gives("select count(*) from new$", 100),
        place="transform",
    ),
]

SHOP = {"watch": ["shop"]}
SCENES = [
    Scene("watching", "drift retry mart_audit expectations", WATCHING, SHOP),
    Scene("history", "expectations", HISTORY, SHOP, healthy_runs=3),
    Scene("monitors", "expectations", MONITORS, SHOP),
    Scene("contracts", "contracts", CONTRACTS),
    Scene(
        "schema",
        "mart_audit",
        [Case("audit.schema_missing", [SCHEMA, watch("Shop")], "under watch:", [watch("shop")], place="Shop")],
    ),
    Scene(
        "crash",
        "canary",
        [Case("core.stage_failed", [crash], "fix the cause", [sql("alter table dqops.gone rename to canary_probes")])],
    ),
    Scene(
        "silence",
        "canary",
        [Case("alerts.chain_silent", [dqops("run alert"), let_days_pass], "paused or stuck", [dqops("run")])],
    ),
    Scene(
        "channel",
        "mart_audit alert",
        [
            Case(
                "alerts.undelivered",
                [bot(*["revoked"] * 9), mart("select 1 as n")],
                "connection",
                [bot(), dqops("run alert")],
                then=was_told,
                leaves=["audit.never_built"],
            )
        ],
    ),
]
