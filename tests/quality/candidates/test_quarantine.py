import json
import random
from collections import Counter

import psycopg
import pytest

from dqops.files.fetch import fetcher
from dqops.loading.intake import parsers
from dqops.loading.registry.fingerprint import Code
from dqops.loading.repair.retention import prune_versions
from dqops.stages import load_stage
from dqops.stages.runner import run_stage

HEAD = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "sales", "version": "1", "status": "active"}
RAW = "shop::sales"


def write_contract(project, minimum=0, folder="contracts", quality=(), **keys):
    properties = [
        {"name": "id", "logicalType": "integer", "unique": True},
        {"name": "amount", "logicalType": "integer", "required": True, "logicalTypeOptions": {"minimum": minimum}},
        {"name": "buyer", "logicalType": "string", "classification": "secret"},
    ]
    schema = [{"name": "sales", "properties": properties, "quality": list(quality)}]
    project.write(f"{folder}/sales.odcs.yaml", json.dumps(HEAD | {"schema": schema} | keys))


def write_source(project, quarantine="{max_share: 0.5}"):
    keys = f"contract: sales, types: {{id: integer, amount: integer}}, quarantine: {quarantine}"
    project.write("sources/shop.yaml", f"resources: [{{id: '{RAW}', location: file.csv, {keys}}}]")


def as_file(rows, header="id,amount,buyer"):
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])


def good(count):
    return [(n, 100 + n * 7 % 90, f"name{n % 5}") for n in range(1, count + 1)]


@pytest.fixture
def load(project):
    write_contract(project)
    write_source(project)

    def load(rows, *options, exit_code=0):
        path = project.write("file.csv", rows if isinstance(rows, str) else as_file(rows))
        return project.json("ingest", path, "--as", RAW, *options, exit_code=exit_code)

    return load


def aside(db, role="served"):
    query = "select row_number, reasons, cells from dqops.quarantined_rows where role = %s order by 1, cells::text"
    return db.execute(query, [role]).fetchall()


def live(db):
    [(table,)] = db.execute("select table_name from dqops.live_tables")
    return db.execute(f"table raw.{table} order by 1").fetchall()


def findings(project):
    return {each["check"]: each["message"] for each in project.json("findings")["findings"]}


def stored(db):
    return db.execute("select count(*) from dqops.quarantine_store").fetchone()[0]


def random_rows(seed):
    draw = random.Random(seed)
    rows = [
        (draw.choice([*range(1, 200), "x", "x", "x"]), draw.choice([*range(20), -1, "", "1o"]), draw.choice("ab"))
        for _ in range(60)
    ]
    return rows + draw.sample(rows, 5)


def expected_good(rows):
    """The rule, said again in Python: the positions of the rows that stay."""
    return [
        position
        for position, (key, amount, _) in enumerate(rows)
        if key != "x" and amount not in (-1, "", "1o")
        if rows.index(rows[position]) == position and len({row for row in rows if row[0] == key}) == 1
    ]


@pytest.mark.parametrize("seed", range(4))
def test_good_and_bad_rows_add_up_to_the_input(project, db, load, mart, build, seed):
    rows = random_rows(seed)
    write_source(project, "{max_share: 0.9}")
    result = load(rows)
    kept, bad = live(db), aside(db)
    assert [row[0] - 2 for row in kept] == expected_good(rows)
    assert (result["rows"], result["set_aside"]) == (len(kept), len(bad))
    whole = [(n, *map(str, cells)) for n, *cells in kept] + [(n, *(v or "" for v in c.values())) for n, _, c in bad]
    assert sorted(whole) == [(n, *map(str, row)) for n, row in enumerate(rows, 2)]

    rows = [row for row in rows if "x" not in row and "1o" not in row and -1 not in row]
    values = ", ".join(f"({key}, {'null' if amount == '' else amount}, '{buyer}')" for key, amount, buyer in rows)
    keys = {"expectations": {"not_null": ["amount"], "business_key": ["id"]}, "quarantine": {"max_share": 0.9}}
    mart("m", f"select * from (values {values}) as t (id, amount, buyer)", **keys)
    build("m")
    kept = [tuple(row) for row in db.execute("table mart.m")]
    assert Counter(kept) == Counter(rows[position] for position in expected_good(rows))
    bad = [tuple(v or "" for v in cells.values()) for number, _, cells in aside(db) if number is None]
    assert Counter(bad + [tuple(map(str, row)) for row in kept]) == Counter(tuple(map(str, row)) for row in rows)


def test_each_bad_row_is_set_aside_once_with_its_reasons_and_its_text(project, db, load):
    rows = [*good(20), (21, " 1o", "Ana"), ("x", -5, "Bo"), good(1)[0], (2, 5, "Cy")]
    assert load(rows, "--no-persist")["set_aside"] == 5
    assert (stored(db), findings(project)) == (0, {})
    load(rows)
    assert {number: [reason.removeprefix("sales.") for reason in why] for number, why, _ in aside(db)} == {
        3: ["id.unique:conflict"],
        22: ["type:amount"],
        23: ["amount.range", "type:id"],
        24: ["id.unique:copy"],
        25: ["id.unique:conflict"],
    }
    assert aside(db)[1].cells == {"id": "21", "amount": " 1o", "buyer": "Ana"}
    assert "5 of 24 rows" in (said := findings(project)["rows_set_aside"]) and "unique:conflict (2)" in said

    [listed] = project.json("quarantine", "list")["quarantines"]
    assert (listed["role"], listed["good_rows"], listed["set_aside"], listed["input_rows"]) == ("served", 19, 5, 24)
    [shown] = project.json("quarantine", "show", RAW, "--reason", "type:amount")["rows"]
    assert shown["cells"] == {"id": "21", "amount": " 1o", "buyer": "***"}
    assert "1o" in (text := project.cli("quarantine", "show", RAW).stdout) and "Ana" not in text
    project.write("contracts/sales.odcs.yaml", "{")
    assert "Ana" not in project.cli("quarantine", "show", RAW).stdout
    write_contract(project)

    load(good(25))
    assert (findings(project), aside(db), len(aside(db, "earlier"))) == ({}, [], 5)
    project.write("dqops.yaml", "keep_raw_versions: 1")
    run_stage(load_stage("drift"), project.context())
    assert (prune_versions(project.context())["tables"], stored(db)) == (1, 0)


def test_past_the_share_a_load_is_held_and_each_remedy_serves_only_good_rows(project, db, load):
    write_source(project, "true")
    assert load([*good(99), (100, -1, "a")])["status"] == "loaded"
    rows = [*good(98), (99, -1, "a"), (100, "?", "a")]
    assert load(rows, "--no-persist", exit_code=1)["status"] == "held"
    held = load(rows, exit_code=1)
    assert "serves only the 98 good rows" in held["reason"]
    assert (len(live(db)), len(aside(db, "held")), load(rows, exit_code=1)["hold"]) == (99, 2, held["hold"])
    project.json("hold", "publish", held["hold"])
    assert (len(live(db)), load(rows)["status"]) == (98, "unchanged")
    assert "2 of 100" in findings(project)["rows_set_aside"]

    rows = [*rows, (101, -2, "a")]
    version = load(rows, exit_code=1)["version"]
    write_source(project, "{max_share: 0.05}")
    assert (load(rows)["version"], len(aside(db))) == (version, 3)


def test_rules_on_the_whole_table_see_only_the_good_rows(project, load):
    write_contract(project, quality=[{"metric": "rowCount", "mustBeGreaterOrEqualTo": 20}])
    assert "of the contract sales" in load([*good(19), (20, -1, "a")], exit_code=1)["reason"]


def test_the_same_file_makes_a_new_version_only_if_other_rows_are_bad(project, db, load, monkeypatch):
    rows = [*good(20), (21, -1, "a"), (22, "?", "a"), good(1)[0]]
    load(rows)
    monkeypatch.setattr(parsers, "_reading_code", lambda: Code("0123456789abcdef", {}))
    assert load(rows)["status"] == "unchanged"
    assert db.execute("select confirmed_by from dqops.raw_table_versions").fetchone()[0]
    write_contract(project, minimum=1)
    assert load(rows)["status"] == "unchanged"
    write_contract(project, minimum=-1)
    assert [load(rows)[key] for key in ("version", "rows", "set_aside")] == [2, 21, 2]


def test_an_edited_rule_brings_rows_back_though_the_source_says_that_nothing_changed(project, db, load, monkeypatch):
    monkeypatch.setattr(fetcher, "_CLOCK_TICK_SECONDS", -1)
    project.write("file.csv", as_file([*good(20), (21, -1, "name1")]))
    stage = load_stage("ingest")
    assert [run_stage(stage, project.context())["unchanged"] for _ in range(2)] == [0, 1]
    write_contract(project, minimum=-1)
    run_stage(stage, project.context())
    assert (len(live(db)), aside(db)) == (21, [])


def test_a_repair_is_checked_too_and_keeps_what_was_set_aside(project, db, load):
    load(good(200))
    run_stage(load_stage("drift"), project.context())
    load(as_file([*good(200), ("x", 105, "name1"), (202, -1, "name2")], "id,importe,buyer"), exit_code=1)
    for stage in ("drift", "lane_routing", "repair", "rescue"):
        run_stage(load_stage(stage), project.context())
    [(repair,)] = db.execute("select id from dqops.repairs")
    project.json("repair", "approve", repair)
    assert [(row.row_number, len(row.reasons)) for row in aside(db)] == [(202, 1), (203, 1)]
    assert len(live(db)) == 200 and "2 of 202" in findings(project)["rows_set_aside"]
    project.json("repair", "revert", repair)
    assert aside(db) == [] and "rows_set_aside" not in findings(project)


def test_a_marts_rows_follow_its_builds_and_are_hidden_from_readers(project, db, mart, build, role):
    def write(bad, share=0.2):
        amount = f"case when n <= {bad} then -n else n end"
        sql = f"select n as id, {amount} as amount, 'Ana' as buyer, null::int as k from generate_series(1, 50) as n"
        mart("sales", sql, quarantine={"max_share": share}, refresh={"unique_index": ["buyer", "k"]})

    project.write("dqops.yaml", f"reader_roles: [{role}]")
    server = {"server": "w", "type": "postgres", "host": "h", "port": 1, "database": "d", "schema": "mart"}
    write_contract(project, servers=[server])
    write(2)
    build()
    assert db.execute("select count(*), min(amount) from mart.sales").fetchone() == (48, 3)
    assert {row["cells"]["buyer"] for row in project.json("quarantine", "show", "mart::sales")["rows"]} == {"***"}
    for table in ("quarantine_store", "quarantined_rows"):
        assert not db.execute(f"select has_table_privilege('{role}', 'dqops.{table}', 'select')").fetchone()[0]
    write(0)
    build()
    assert (aside(db), findings(project)) == ([], {})
    project.json("mart", "restore", "sales")
    assert len(aside(db)) == 2 and "2 of 50" in findings(project)["rows_set_aside"]
    write(11)
    build(exit_code=1)
    assert (len(aside(db)), len(aside(db, "held"))) == (2, 11)
    project.json("hold", "publish", project.json("hold", "list")["holds"][0]["id"])
    build()
    assert (db.execute("select count(*) from mart.sales").fetchone()[0], stored(db)) == (39, 13)
    (project.root / "marts/sales.yaml").unlink()
    project.json("mart", "drop", "sales")
    assert (stored(db), findings(project)) == (0, {})


def test_a_marts_unique_index_sets_repeated_keys_aside(db, mart, build):
    sql = "select * from (values (1, 'a'), (1, 'a'), (2, 'b'), (2, 'c'), (null, 'd'), (null, 'e')) as t (id, name)"
    mart("m", sql, quarantine={"max_share": 0.5}, refresh={"unique_index": ["id"]})
    assert build()["m"]["set_aside"] == 3
    assert sorted(name for _, name in db.execute("table mart.m")) == ["a", "d", "e"]


@pytest.mark.parametrize("seed", range(2))
def test_a_submissions_valid_and_invalid_rows_are_all_its_rows(project, db, seed):
    def submit(rows, *options, exit_code):
        path = project.write("sales.csv", as_file(rows))
        project.json("submit", "--contract", "sales", f"sales={path}", *options, exit_code=exit_code)

    write_contract(project, folder="submissions")
    rows = [*random_rows(seed), (900, 1), (901, 1, "a", "b"), (902, 1, "a")]
    submit(rows, "--no-persist", exit_code=1)
    assert stored(db) == 0
    submit(rows, exit_code=1)
    valid = dict(db.execute("select * from dqops.valid_rows(1, 'sales')").fetchall())
    invalid = {row.row_number: row for row in db.execute("select * from dqops.invalid_rows(1, 'sales')")}
    assert sorted([*valid, *invalid]) == list(range(2, len(rows) + 2))
    typed = [row for row in rows if len(row) == 3 and "x" not in row and "1o" not in row]
    unique = [row for row in typed if row[1] not in (-1, "") and [key for key, *_ in typed].count(row[0]) == 1]
    assert [(row["id"], row["amount"], row["buyer"]) for _, row in sorted(valid.items())] == unique
    assert invalid[len(rows)][1:] == (["row_format"], {"id": "901", "amount": "1", "buyer": "a"})

    db.execute("update dqops.submissions set updated_at = '2000-01-01'")
    project.cli("maintain")
    assert stored(db) == 0
    with pytest.raises(psycopg.Error, match="no longer kept"):
        db.execute("select * from dqops.valid_rows(1, 'sales')")


def test_a_sensitive_column_is_masked_under_another_name_in_a_build_that_was_never_served(project, db, mart, build):
    db.execute("create table public.sales as select 1 as id, null::int as amount, 'Ana' as buyer")
    server = {"server": "w", "type": "postgres", "host": "h", "port": 1, "database": "d", "schema": "public"}
    write_contract(project, servers=[server])
    sql = "select id, amount, upper(buyer) as who from public.sales"
    mart("m", sql, quarantine=True, expectations={"not_null": ["amount"]})
    build(exit_code=1)
    [row] = project.json("quarantine", "show", "mart::m")["rows"]
    assert (row["reasons"], row["cells"]) == (["not_null:amount"], {"id": "1", "amount": None, "who": "***"})
