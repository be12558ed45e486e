"""A dbt project of odd tests on seeded random data, to compare `dqops dbt test` with `dbt test`.

To record dbt's answers again: PYTHONPATH=tests python -m dbt_cases path/to/dbt postgresql://postgres@localhost/postgres
"""

import json
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
from psycopg.conninfo import make_conninfo

from dbt_shop import DATABASE, RECORDED, SHOP, run_dbt

RECORDING = RECORDED / "odd_cases.json"
# Each column's type, and the values that it draws from besides NULL.
COLUMNS = {
    "n": ("int", range(-3, 40)),
    "amount": ("numeric", ["1", "1.0", "1.00", "2.5", "-7", "NaN", "1000"]),
    "ratio": ("real", ["0.1", "0", "-0", "NaN", "Infinity"]),
    "word": ("text", ["a", "A", "b", "a ", "", " ", "it's", "é", "a\n", "{table}", "C-12", "C-123", "c-12", "C-1٢"]),
    "code": ("char(3)", ["a", "a ", "b", "abc"]),
    "short": ("varchar(3)", ["a", "a ", "abc", "x.y"]),
    "flag": ("boolean", ["true", "false"]),
    "at": ("timestamptz", ["2026-01-01 02:00Z", "2026-01-01 23:00Z", "2026-01-02 03:00Z"]),
    "span": ("interval", ["1 day", "24 hours", "1 hour"]),
    "list": ("numeric[]", ["{1}", "{1.0}", "{}", "{NULL}"]),
    "doc": ("json", ["{}", "null"]),
    "pair": ("raw.pair", ["(,)", "(1,)", "(1,2)"]),
    '"Mixed Case"': ("text", ["x", "y", "z"]),
    '"user"': ("text", ["x", "y"]),
}
EVENTS = "{{ source('raw', 'events') }}"
FILES = {
    "dbt_project.yml": "name: odd\nprofile: shop\nflags: {send_anonymous_usage_stats: false}",
    "models/as_view.sql": f"select * from {EVENTS}",
    "models/as_table.sql": f"{{{{ config(materialized='table', alias='Aliased') }}}} select * from {EVENTS}",
    "models/fleeting.sql": f"{{{{ config(materialized='ephemeral') }}}} select * from {EVENTS} where n > 5 -- end",
    "models/nothing.sql": f"select * from {EVENTS} where false",
    "seeds/letters.csv": "letter,n\na,1\nb,\nb,3\n",
    "snapshots/history.sql": "{% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols=['n']) }}"
    f"select id, n from {EVENTS}{{% endsnapshot %}}",
    "macros/above.sql": "{% test above(model, column_name, least) %}"
    "select {{ column_name }} from {{ model }} where {{ column_name }} <= {{ least }}{% endtest %}",
}
OVERRIDES = {
    "macros/overrides.sql": """
        {% test not_null(model, column_name) %}
        select * from {{ model }} where {{ column_name }} is null or {{ column_name }}::text = '' {% endtest %}
        {% macro postgres__test_unique(model, column_name) %}
        select {{ column_name }} as unique_field, count(*) as n_records from {{ model }}
        group by {{ column_name }} having count(*) > 2 {% endmacro %}
        {% macro default__get_where_subquery(relation) %}
        {% do return('(select * from ' ~ relation ~ ' limit 30) dbt_subquery' if config.get('where') else relation) %}
        {% endmacro %}"""
}
SINGULAR = [
    f"select * from {EVENTS} where n > 30",
    f"SELECT id, N AS number FROM {EVENTS}\nWHERE n > 30 OR word = 'A' -- it's a comment",
    f"select * from {EVENTS} where n > 30;",
    f"select * from {EVENTS} where /* a /* nested */ n < 0 and */ n > 30",
    f"select distinct word from {EVENTS} where n > 3",
    f"select count(*) from {EVENTS} where n > 1000",
    f"select absent from {EVENTS} where n > 1000",
    f"select * from {EVENTS} where n > 3 order by id limit 2",
    f"select word from {EVENTS} where n > 3 group by word",
    f"select id from {EVENTS} where n > 30 union all select 1",
    f"select 1 / (n - n) as broken from {EVENTS} where n > 30",
    f"select * from {EVENTS} where 1 / n > 0",
    f"select * from {EVENTS} where word = '{{table}}'",
    f"select * from {EVENTS} where word = $$it's$$ or word = E'a\\n'",
    f"select * from {EVENTS} where word like 'C-%' and word <> '-- x'",
    f"select * from {EVENTS} where at::date = '2026-01-01'",
    f"select * from {EVENTS} as e where e.n in (select n from on_search_path)",
    f"select * from {EVENTS} where word !~ '^C-[0-9]{{2}}$'",
    f"select * from {EVENTS} where not (word ~ '^[a-z]$')",
    f"select * from {EVENTS} where word !~ '^\\w$'",
    f"select * from {EVENTS} where code !~ '^a$'",
    f"select * from {EVENTS} where length(word) > 1",
    f"select * from {EVENTS} where word operator(pg_catalog.~) 'a' and n between symmetric 9 and 1",
    "select * from {{ ref('fleeting') }} where n > 30",
    "select * from raw.events where n > 30",
    "select 1 as one where false",
    f"{{{{ config(severity='warn', limit=3) }}}} select * from {EVENTS} where n > 3",
    f"{{{{ config(enabled=false) }}}} select * from {EVENTS}",
    f"with gone as (delete from {EVENTS} returning *) select * from gone",
]
CONFIGS = [
    {"where": "n > 20"},
    {"where": "n > 20 or flag"},
    {"where": "n in (select 1 union select 2)"},
    {"where": "false"},
    {"where": "absent = 1"},
    {"severity": "warn"},
    {"severity": "WARN", "warn_if": "> 1000", "error_if": "> 0"},
    {"error_if": ">1000", "warn_if": ">= 2"},
    {"error_if": "= 0", "warn_if": "<> 0"},
    {"error_if": "between 100 and 900", "warn_if": "in (1, 2, 3) or count(*) > 4"},
    {"error_if": "> (select count(*) * 0.01 from raw.events)"},
    {"limit": 2},
    {"limit": 0},
    {"limit": 2, "error_if": "> 2"},
    {"fail_calc": "coalesce(sum(n_records), 0)"},
    {"fail_calc": "sum(n_records)", "where": "false"},
    {"fail_calc": "-count(*) * 3"},
    {"fail_calc": "count(*) + 0.5"},
    {"fail_calc": "count(*) * 2.0"},
    {"store_failures": True},
    {"enabled": False},
]


def accepted(*values, **more):
    return "accepted_values", {"values": list(values), **more}


def refers(to, field):
    return "relationships", {"to": to, "field": field}


NOT_NULL, UNIQUE = ("not_null", {}), ("unique", {})
ANY_COLUMN = ["id", "N", "user", "absent", "lower(word)", "n + id", "n || '-' || word", *COLUMNS]
BUILT_IN = [("n", NOT_NULL), ("n", UNIQUE), ("word", accepted("a", "b")), ("n", refers("ref('letters')", "n"))]
ODD = [
    ("word", accepted("a", "A", "b", "a ", "", " ", "it''s", "é")),
    ("word", accepted("it's")),
    ("word", accepted("'a'", "null", quote=False)),
    ("word", accepted()),
    ("upper(word)", accepted("A", "B")),
    ("code", accepted("a ", "b")),
    ("short", accepted("a", "abcd", "x.y")),
    ("n", accepted(1, 2, 3, quote=False)),
    ("n", accepted("one")),
    ("amount", accepted(2.5, "NaN")),
    ("ratio", accepted(0.1, 0, quote=False)),
    ("flag", accepted(True)),
    ("flag or n > 1", accepted(True)),
    ("doc", accepted("{}")),
    ("n", refers("source('raw', 'events')", "id")),
    ("amount", refers("ref('as_view')", "n")),
    ("code", refers("ref('as_table')", "word")),
    ("word", refers("ref('letters')", "upper(letter)")),
    ("word", refers("ref('letters')", "n")),
    ("n", refers("ref('fleeting')", "n")),
    ("n", refers("ref('nothing')", "n")),
    ("n", ("above", {"least": 0})),
]
UTILS = [
    ("n", ("dbt_utils.accepted_range", {"min_value": 0, "max_value": 30})),
    ("amount", ("dbt_utils.accepted_range", {"min_value": 1, "inclusive": False})),
    ("n", ("dbt_utils.expression_is_true", {"expression": "< id"})),
    (None, ("dbt_utils.expression_is_true", {"expression": "word in ('a', 'b')"})),
    (None, ("dbt_utils.expression_is_true", {"expression": "length(word) <= 2"})),
    ("word", ("dbt_utils.not_empty_string", {})),
    ("word", ("dbt_utils.not_empty_string", {"trim_whitespace": False})),
    ("word", ("dbt_utils.not_accepted_values", {"values": ["a", "b", "zz"]})),
    (None, ("dbt_utils.unique_combination_of_columns", {"combination_of_columns": ["n", "word"]})),
    (None, ("dbt_utils.unique_combination_of_columns", {"combination_of_columns": ["flag", "code"]})),
    (None, ("dbt_utils.unique_combination_of_columns", {"combination_of_columns": ["id", "amount"]})),
    ("n", ("dbt_utils.not_null_proportion", {"at_least": 0.95})),
    ("flag", ("dbt_utils.not_constant", {"group_by_columns": ["n"]})),
    (None, ("dbt_utils.equal_rowcount", {"compare_model": "ref('letters')"})),
]


def load_data(db, seed, rows):
    """The server's zone is not UTC, and a table is found through its search path, as dbt's tests may expect."""
    draw = random.Random(seed)
    db.execute(f"alter database {db.info.dbname} set timezone = 'America/Lima'")
    db.execute(f"alter database {db.info.dbname} set search_path = lookups, public")
    db.execute("create schema if not exists raw; create type raw.pair as (a int, b int)")
    db.execute("create schema lookups; create table lookups.on_search_path as select 7 as n")
    columns = ", ".join(f"{name} {kind}" for name, (kind, _) in COLUMNS.items())
    db.execute(f"create table raw.events (id int primary key, {columns})")
    with db.cursor().copy("copy raw.events from stdin") as copy:
        for number in range(rows):
            copy.write_row(
                [number, *(None if draw.random() < 0.2 else draw.choice(each) for _, each in COLUMNS.values())]
            )
    db.execute("analyze raw.events")


def list_odd_cases():
    """Each generic test as its node, column, test and config."""
    return [
        *(("events", column, test, {}) for column in ANY_COLUMN for test in (NOT_NULL, UNIQUE)),
        *(("events", column, test, {}) for column, test in ODD),
        *(("as_table", *BUILT_IN[index % 4], config) for index, config in enumerate(CONFIGS)),
        *(("as_table", *BUILT_IN[(index + 3) % 4], config) for index, config in enumerate(CONFIGS)),
        *((node, *case, {}) for node in ("as_view", "fleeting", "nothing") for case in BUILT_IN),
        *((node, "n", test, {}) for node in ("letters", "history", "dropped") for test in (NOT_NULL, UNIQUE)),
    ]


def draw_cases(seed, count, tests):
    draw = random.Random(seed)
    nodes = ["events", "as_table", "as_view", "fleeting"]
    return [
        (draw.choice(nodes), *draw.choice(tests), draw.choice(CONFIGS) | draw.choice(CONFIGS)) for _ in range(count)
    ]


def write_project(folder, cases, files=None):
    tests = {
        node: [] for node in ("events", "dropped", "as_view", "as_table", "fleeting", "nothing", "letters", "history")
    }
    for number, (node, column, (test, arguments), config) in enumerate(cases):
        arguments = arguments | ({"column_name": column} if column else {})
        tests[node].append({test: {"name": f"case_{number}", "arguments": arguments, "config": config}})
    nodes = [{"name": name, "data_tests": each} for name, each in tests.items()]
    declared = {"sources": [{"name": "raw", "tables": nodes[:2]}], "models": nodes[2:6]}
    declared |= {"seeds": nodes[6:7], "snapshots": nodes[7:]}
    declared["unit_tests"] = [
        {
            "name": "not_a_data_test",
            "model": "nothing",
            "given": [{"input": "source('raw', 'events')", "format": "sql", "rows": "select 1 as n"}],
            "expect": {"rows": []},
        }
    ]
    singular = {f"tests/singular_{number}.sql": sql for number, sql in enumerate(SINGULAR)}
    own = {"models/tests.yml": json.dumps(declared), "profiles.yml": (SHOP / "profiles.yml").read_text()}
    for name, text in (FILES | singular | own | (files or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def ask_dbt(program, folder, dsn):
    """Build the project and test it. Return each test's status and failures."""
    built = run_dbt(program, folder, dsn, "build", "--exclude-resource-types", "test", "unit_test")
    assert built.returncode == 0, built.stdout
    run_dbt(program, folder, dsn, "test", "--exclude-resource-type", "unit_test", "--threads", "2")
    results = json.loads((folder / "target/run_results.json").read_text())["results"]
    return {each["unique_id"]: [each["status"], each["failures"]] for each in results}


def in_dbt_terms(document):
    """The same, from the JSON of `dqops dbt test`."""
    statuses = {("fail", "warning"): "warn"}
    return {
        check["id"]: [statuses.get((check["status"], check["severity"]), check["status"]), check["value"]]
        for check in document["checks"]
    }


def record(program, server):
    """Keep dbt's answers, and the parts of the manifest that say what to build and to run."""
    kept = {"unique_id", "resource_type", "name", "package_name", "original_file_path", "depends_on", "database"}
    kept |= {"schema", "alias", "identifier", "source_name", "compiled_code", "relation_name", "attached_node"}
    settings = ("materialized", "severity", "fail_calc", "warn_if", "error_if", "limit")

    def trim(node):
        config = {key: node["config"][key] for key in settings if key in node["config"]}
        return {key: value for key, value in node.items() if key in kept} | {"config": config}

    dsn = make_conninfo(server, dbname=DATABASE)
    with TemporaryDirectory() as scratch, psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"create database {DATABASE}")
        try:
            with psycopg.connect(dsn, autocommit=True) as db:
                load_data(db, seed=0, rows=120)
            write_project(Path(scratch), list_odd_cases())
            answers = ask_dbt(program, Path(scratch), dsn)
        finally:
            admin.execute(f"drop database {DATABASE} with (force)")
        whole = json.loads(Path(scratch, "target/manifest.json").read_text())
    manifest = {part: {name: trim(node) for name, node in whole[part].items()} for part in ("nodes", "sources")}
    about = ("dbt_schema_version", "dbt_version", "generated_at", "project_name")
    manifest |= {"metadata": {key: whole["metadata"][key] for key in about}, "exposures": {}, "macros": {}}
    RECORDING.write_text(json.dumps({"answers": answers, "manifest": manifest}, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    record(*sys.argv[1:])
