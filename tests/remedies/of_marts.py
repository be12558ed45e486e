"""The remedies for marts: their audit, their builds, their expectations and their holds."""

import re
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import yaml

from dqops.core.paths import SHIPPED
from dqops.demo import marts as demo
from dqops.marts import locks, store
from remedies.of_files import workbook, zipped
from remedies.scenes import (
    Case,
    Quoted,
    Scene,
    declare,
    delete,
    dqops,
    gives,
    quoted_query,
    registered,
    replace,
    source,
    sql,
    write,
)

BUILD = Quoted("dqops build")
ROWS = "select n as id, 'name ' || n as name from generate_series(1, {}) as n"
TABLE = sql(f"create table t$ as {ROWS.format(100)}")
SPENDING = sql(
    "create table t$ as select n % 4 as office, 1000 as budget,"
    " case when n % 5 < 2 then 1200 else 700 end + 900 * (n % 4 = 0)::int as spent_amount"
    " from generate_series(1, 100) n"
)
FILTER = "where spent_amount <= budget"
FILTERED = (
    f"select office, sum(budget) as budget, sum(spent_amount) as spent_amount\nfrom public.t$\n{FILTER}\ngroup by 1"
)
NUMBERS = "select id,\n{{ to_numeric('price') }}\nfrom {{ live_table('p$::x') }} as s"
LIVE = "select id, name from {{ live_table('p$::x') }} as s"


def mart(query="select * from public.t$", name="$", **keys):
    return write(
        f"marts/{name}.yaml", f"id: {name}\nsql: |\n{textwrap.indent(query, '  ')}\n{yaml.dump(keys) * bool(keys)}"
    )


def edit(old, new):
    return replace("marts/$.yaml", old, new)


def has_rows(count):
    return gives("select count(*) from mart.$", count)


def people(rows=100, header="id,name"):
    return f"{header}\n" + "".join(f"{n},name {n}\n" for n in range(rows))


def use_quoted_macro(play):
    edit("price\n", re.search(r"\{\{.*\}\}", play.finding["remediation"])[0] + "\n")(play)


def drop_named_index(play):
    play.db.execute("drop index dqops_store." + re.search(r'"\w+"', play.finding["message"])[0])


def number_case(code, prices, words, follow, total, **keys):
    content = "id|price\n" + "".join(f"r{n}|{price}\n" for n, price in enumerate(prices))
    cause = [*source(content, separator="|", **keys), mart(NUMBERS)]
    then = gives("select sum(price)::text from mart.$", total)
    return Case(f"marts.number_{code}", cause, words, follow, then=then, place="to_numeric")


def shape_case(code, dependent, words, follow):
    cause = [sql(f"create view v$ as table {dependent}.$"), mart("select name, id from public.t$")]
    return Case(code, cause, words, follow, [TABLE, mart()], gives("select count(*) from v$", 100))


def expectation_case(kind, declared, spoil, words, follow, **more):
    """The rule is added after the build. A build that broke it would be held."""
    cause = [mart(expectations=declared, refresh={"policy": "manual"})]
    return Case(f"expectations.{kind}", cause, words, follow, [TABLE, sql(spoil), mart()], **more)


DOUBLE = "insert into t$ table t$"
SINGLE = sql("delete from t$ as a using t$ as b where a.id = b.id and a.ctid > b.ctid")
MANUAL = {"refresh": {"policy": "manual"}}
STACK = "select id from\n{{ live_tables_by_pattern('p$::*', require_columns=['id']) }} as s"
COUNTED = "select count(*) as n from\n{{ live_tables_by_pattern('p$::*', expected_columns=['id']) }} as s"
TWO_SOURCES = [
    *registered("a", ROWS.format(100)),
    *registered("b", ROWS.format(10)),
    mart(STACK, **MANUAL),
    dqops("build $"),
]
TYPED = [{"name": "id", "type": "text"}, {"name": "name"}]
COLUMNS = [{"name": "id"}, {"name": "name"}]

AUDIT = [
    Case(
        "audit.hidden",
        [sql("analyze dqops_store.$; update dqops.mart_definitions set last_row_count = 0 where mart_id = '$'")],
        "Run",
        [BUILD],
        [TABLE, mart(**MANUAL), dqops("build $")],
        has_rows(100),
    ),
    Case(
        "audit.stale_build",
        [mart("select idd from public.t$")],
        "see the cause",
        [Quoted("dqops build", "idd", 1), mart()],
        [TABLE, mart()],
    ),
    Case(
        "audit.matched_nothing",
        [mart(COUNTED)],
        "load its sources",
        [Quoted("dqops resource list"), *registered("a", ROWS.format(9))],
        then=gives("table mart.$", 9),
        place="live_tables",
    ),
    Case(
        "audit.view_missing",
        [sql("drop view mart.$")],
        "Run",
        [BUILD],
        [TABLE, mart(**MANUAL), dqops("build $")],
        has_rows(100),
    ),
    Case("audit.file_gone", [delete("marts/$.yaml")], "Restore marts/$.yaml", [mart()], [TABLE, mart()]),
    Case("audit.file_gone", [delete("marts/$.yaml")], "or run", [Quoted("dqops mart drop")], [TABLE, mart()]),
    Case("audit.empty", [TABLE, mart("select * from public.t$ where id < 0")], "filters", [mart()], then=has_rows(100)),
    Case(
        "audit.coverage",
        [*registered("a", ROWS.format(9)), *registered("b", "select 1 as n"), mart(STACK)],
        "Narrow",
        [edit("::*", "::a*")],
        then=has_rows(9),
        place="live_tables",
    ),
    Case(
        "audit.lost",
        [sql("drop table raw.$_b")],
        "retire",
        [Quoted("dqops resource retire", blanks={"ID": "p$::b"}), BUILD],
        TWO_SOURCES,
        has_rows(100),
    ),
    Case(
        "audit.superseded",
        [sql(f"create table raw.$_c as {ROWS.format(11)}"), dqops("register raw.$_c --as p$::b")],
        "Run",
        [BUILD],
        TWO_SOURCES,
        has_rows(111),
    ),
    Case(
        "audit.amount_filter",
        [SPENDING, mart(FILTERED)],
        "Take the comparison out of the WHERE",
        [edit(FILTER, "")],
        then=gives("select sum(budget) from mart.$", 100_000),
        place=FILTER,
    ),
    Case(
        "audit.amount_filter",
        [SPENDING, mart(FILTERED)],
        "HAVING, over the sums",
        [edit(FILTER, ""), edit("group by 1", "group by 1 having sum(spent_amount) <= sum(budget)")],
        then=gives("select sum(budget) from mart.$", 75_000),
    ),
    Case(
        "audit.mart_amount_is_text",
        [*source("id;price\na;1.234,50\nb;2,25\n"), mart("select id,\nprice\nfrom {{ live_table('p$::x') }} as s")],
        "in place of the column",
        [use_quoted_macro, BUILD],
        then=gives("select sum(price)::text from mart.$", "1236.75"),
        place="price",
    ),
    Case(
        "audit.year_is_text",
        [mart("select 1 as n,\n'2024' as year")],
        "Cast it to integer",
        [edit("'2024'", "'2024'::integer")],
        place="as year",
    ),
    Case(
        "audit.column_missing",
        [TABLE, mart("select id from public.t$", canonical_columns=COLUMNS)],
        "Add it to the SQL",
        [edit("select id", "select id, name")],
        place="name: name",
    ),
    Case(
        "audit.column_type",
        [TABLE, mart(canonical_columns=TYPED)],
        "Cast it",
        [edit("*", "id::text, name")],
        place="name: id",
    ),
    Case(
        "audit.column_undeclared",
        [TABLE, mart(canonical_columns=COLUMNS[:1])],
        "Declare it",
        [mart(canonical_columns=COLUMNS)],
    ),
    Case(
        "audit.column_undeclared",
        [TABLE, mart(canonical_columns=COLUMNS[:1])],
        "remove it from the SQL",
        [edit("*", "id")],
    ),
]

BUILDS = [
    Case(
        "marts.file_invalid",
        [TABLE, mart(refrsh={})],
        "Correct the file",
        [Quoted("dqops lint", "$.yaml:4", 1), mart()],
        place="refrsh",
    ),
    Case(
        "marts.block_unreadable",
        [mart(serving={"blocked": True})],
        "Correct the file",
        [mart(), Quoted("dqops build", exit_code=1)],
        [TABLE, mart()],
        has_rows(100),
    ),
    Case(
        "marts.sql_failed", [TABLE, mart("select idd from public.t$")], "Correct the SQL", [mart()], then=has_rows(100)
    ),
    Case(
        "marts.source_changed",
        [write("in/$", "id\n" + "".join(f"{n}\n" for n in range(100)))],
        "Load a corrected p$::x",
        [Quoted("dqops repair list"), write("in/$", people(101)), dqops("ingest in/$ --as p$::x"), BUILD],
        [*source(people()), mart(LIVE)],
        has_rows(101),
    ),
    Case(
        "marts.added_index_broken",
        [sql("create unique index i$ on dqops_store.$ (name); update t$ set name = 'name 1' where id = 2")],
        "drop that index",
        [drop_named_index, BUILD],
        [TABLE, mart()],
        gives("select count(distinct name) from mart.$", 99),
    ),
    shape_case(
        "marts.table_in_use",
        "dqops_store",
        "read mart.$ instead",
        [sql("drop view v$"), dqops("build $"), sql("create view v$ as table mart.$")],
    ),
    shape_case(
        "marts.shape_in_use",
        "mart",
        "create it again",
        [sql("drop view v$"), dqops("build $"), sql("create view v$ as table mart.$")],
    ),
    Case(
        "marts.no_match",
        [mart(LIVE)],
        "Ingest or register",
        [*registered("x", ROWS.format(5))],
        then=has_rows(5),
        place="live_table",
    ),
    Case(
        "marts.none_kept",
        [*registered("x", ROWS.format(5)), mart(STACK.replace("'id'", "'idd'"))],
        "require_columns",
        [mart(STACK)],
        then=has_rows(5),
        place="live_tables",
    ),
    Case(
        "marts.upstream_not_built",
        [mart("select idd", "$_up"), mart("select * from {{ ref('$_up') }} as up")],
        "Get $_up to build",
        [mart("select 1 as id", "$_up"), dqops("build $_up")],
        then=has_rows(1),
    ),
    Case(
        "blocks.behind_view",
        [
            mart("select 1 as id", "$_up", serving={"blocked": True, "blocked_reason": "Wrong"}),
            mart("select id from public.v$"),
        ],
        "Lift the block that $_up has",
        [mart("select 1 as id", "$_up"), Quoted("dqops build", exit_code=1)],
        [mart("select 1 as id", "$_up"), dqops("build $_up"), sql("create view v$ as table mart.$_up")],
        has_rows(1),
    ),
    Case(
        "marts.duplicate_key",
        [TABLE, sql(DOUBLE), mart(refresh={"unique_index": "id"})],
        "Remove the duplicates",
        [edit("*", "distinct *")],
        then=has_rows(100),
        place="unique_index",
    ),
    Case(
        "marts.index_columns_missing",
        [TABLE, mart(refresh={"unique_index": "idd"})],
        "Correct the names",
        [edit("idd", "id")],
        place="unique_index",
    ),
    number_case(
        "unreadable",
        ["1.5", "none yet"],
        "nullif",
        [edit("'price'", "\"nullif(price, 'none yet')\""), edit("}}\n", "}} as price\n")],
        "1.5",
    ),
    number_case("ambiguous", ["1.234"], "decimal=','", [edit("'price'", "'price', decimal=','")], "1234"),
    number_case(
        "currencies",
        ["€1.5", "£2.5"],
        "translate",
        [edit("'price'", "\"translate(price, '€£', '')\""), edit("}}\n", "}} as price, left(price, 1) as currency\n")],
        "4.0",
    ),
    number_case(
        "percentages",
        ["12%", "15"],
        "translate",
        [edit("'price'", "\"translate(price, '%', '')\""), edit("}}\n", "}} as price\n")],
        "27",
    ),
    Case(
        "marts.number_computed",
        [*source("id;price\na;1.234\nb;2,5\n"), mart(NUMBERS.replace("'price') }}", "'left(price, 9)') }} as price"))],
        "the column itself",
        [mart(NUMBERS)],
        then=gives("select sum(price)::text from mart.$", "1236.5"),
    ),
    Case(
        "marts.number_mixed",
        [
            *source(lambda: workbook(a=[("id", "price"), ("e", 4.125), ("f", "1.234")])),
            mart(NUMBERS.replace("'price'", "'price', decimal=','")),
        ],
        "as a number under types",
        [declare(types={"price": "number"}, decimal=","), dqops("ingest in/$ --as p$::x")],
        then=gives("select sum(price)::text from mart.$", "1238.125"),
    ),
    Case(
        "marts.number_against_source",
        [
            *source(zipped(a="id;price\na;35.361\n", b="id,price\nb,3.853\nc,4.9\n"), bundle="table", decimal=","),
            mart(NUMBERS),
        ],
        "move decimal",
        [declare(decimal=None), edit("'price'", "'price', decimal=','"), dqops("ingest in/$ --as p$::x")],
        then=gives("select sum(price)::text from mart.$", "35369.753"),
    ),
    Case(
        "holds.mart_held",
        [sql("delete from t$ where id > 5")],
        "correct the mart's sources",
        [sql(f"insert into t$ {ROWS.format(101)} where n > 5")],
        [TABLE, mart()],
        has_rows(101),
    ),
    Case(
        "holds.mart_held",
        [sql("delete from t$ where id > 5")],
        "If this build is right",
        [Quoted("dqops hold publish")],
        [TABLE, mart()],
        has_rows(5),
    ),
]

EXPECTATIONS = [
    expectation_case("min_rows", {"min_rows": 200}, "select", "lower min_rows", [edit("200", "90")], place="min_rows"),
    expectation_case(
        "not_null",
        {"not_null": "name"},
        "update t$ set name = null where id < 4",
        "See the rows",
        [quoted_query(3), sql("update t$ set name = 'x' where id < 4"), dqops("build $")],
        place="not_null",
    ),
    expectation_case(
        "business_key",
        {"business_key": "id"},
        DOUBLE + " limit 9",
        "loaded twice",
        [SINGLE],
        then=has_rows(100),
        place="business_key",
    ),
    expectation_case(
        "no_column", {"not_null": "nmae"}, "select", "Correct the name", [edit("nmae", "name")], place="nmae"
    ),
    Case(
        "expectations.duplicate_rows",
        [TABLE, mart("select id % 5 as team from public.t$")],
        "a column left out",
        [edit("team", "team, id")],
    ),
]


def lock_table(play):
    play.monkeypatch.setattr(store, "WRITE_LOCK_TIMEOUT", "50ms")
    play.kept["session"] = play.exits.enter_context(psycopg.connect(play.project.dsn))
    play.kept["session"].execute(play.fill("table mart.$"))


def load_during_builds(play):
    play.monkeypatch.setattr(locks, "GIVE_WAY_AFTER_SECONDS", 0.05)
    sleepers = "select from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    for _ in range(3):
        with ThreadPoolExecutor(1) as pool:
            building = pool.submit(play.project.cli, "build")
            while not (building.done() or play.db.execute(sleepers).rowcount):
                time.sleep(0.01)
            sql("truncate t$; insert into t$ values (60)")(play)


def copy_demo_mart(play):
    play.db.execute(demo.SQL["tables"].partition("end $$;")[2])  # without the 560 tables of another mart
    play.project.json("register", "raw.credito_anual", "--as", "presupuesto::credito_anual")
    write(DEMO_MART, (SHIPPED / DEMO_MART).read_bytes)(play)


DEMO_MART = "marts/presupuesto_consolidado.yaml"
DEMO_FILTER = "where credito_devengado::numeric <= credito_vigente::numeric"
DEMO = Case(
    "audit.amount_filter",
    [copy_demo_mart],
    "HAVING, over the sums",
    [
        replace(DEMO_MART, DEMO_FILTER, ""),
        replace(
            DEMO_MART, "by 1, 2", "by 1, 2 having sum(credito_devengado::numeric) <= sum(credito_vigente::numeric)"
        ),
    ],
    then=gives(
        "select sum(credito_vigente) - (select sum(credito_vigente::numeric) from raw.credito_anual)"
        " from mart.presupuesto_consolidado",
        0,
    ),
    place=DEMO_FILTER,
)
SLOW = [sql("create table t$ as select 60 as seconds"), mart("select pg_sleep(seconds)::text as slept from public.t$")]
CHAIN = "ingest drift retry mart_audit expectations"
SCENES = [
    Scene("audit", CHAIN, AUDIT),
    Scene("demo", "retry mart_audit expectations", [DEMO]),
    Scene("builds", CHAIN, BUILDS),
    Scene("expectations", CHAIN, EXPECTATIONS),
    Scene(
        "never built", "mart_audit", [Case("audit.never_built", [TABLE, mart()], "Run", [BUILD], then=has_rows(100))]
    ),
    Scene(
        "locked",
        "retry mart_audit",
        [
            Case(
                "marts.locked",
                [lock_table, edit("*", "name, id")],
                "when that session has ended",
                [lambda play: play.kept["session"].rollback(), BUILD],
                [TABLE, mart()],
            )
        ],
    ),
    Scene(
        "giving way",
        "mart_audit",
        [
            Case(
                "marts.keeps_giving_way",
                [*SLOW, load_during_builds],
                "make its query faster",
                [edit("(seconds)", "(0)")],
                then=has_rows(1),
            )
        ],
    ),
]
