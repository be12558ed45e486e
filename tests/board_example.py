"""A project with one of everything that the board shows. `CELL` is a value of the data, and `TEXT` a person's words."""

import shutil

import yaml

from dqops.core.paths import SHIPPED

CELL = "=SECRET<img src=x>"
TEXT = "<b>bold</b> & 'quoted'"
PERMITS = (
    "select 'P-' || n as permit, (array['Núñez', 'Palermo', 'Boedo'])[1 + n % 3] as district, (n * 7)::text as area"
)


def register(project, table):
    project.write("parser.py", "def parse(path):\n    return path\n")
    project.json("register", f"raw.{table}", "--as", "city::permits", "--parser", project.root / "parser.py")


def broken_source(project, db, rows=300):
    """A source whose second version has a title for a header, with the repair that waits for a person."""
    db.execute(f"create table raw.permits_1 as {PERMITS} from generate_series(1, {rows}) as n")
    register(project, "permits_1")
    project.write("marts/permits.yaml", mart("permits", "select * from {{ live_table('city::permits') }} as p"))
    project.json("build", "permits")
    project.json("run", "drift")
    db.execute(
        """create table raw.permits_2 as
        select 'permit' as "Building permits 2027", 'district' as "Unnamed: 1", 'area' as "Unnamed: 2"
        union all select * from raw.permits_1"""
    )
    project.cli("register", "raw.permits_2", "--as", "city::permits", "--parser", project.root / "parser.py")
    project.json("run", "drift", "lane_routing", "repair", "rescue")


def failing_contract(project, db):
    """It is assigned to the user `editor`."""
    db.execute("create schema hr")
    db.execute(
        "create table hr.people as select n as id, case when n %% 2 = 0 then %s else 'clerk' end as role"
        " from generate_series(1, 400) as n",
        [CELL],
    )
    rule = {"id": "known_role", "metric": "invalidValues", "arguments": {"validValues": ["clerk"]}, "mustBe": 0}
    contract = {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": "hr",
        "name": TEXT,
        "version": "1",
        "status": "active",
        "team": {"name": "editor"},
        "servers": [{"server": "w", "type": "postgres", "host": "h", "port": 1, "database": "w", "schema": "hr"}],
        "customProperties": [{"property": "schedule", "value": "0 6 * * *"}],
        "schema": [{"name": "people", "properties": [{"name": "id"}, {"name": "role", "quality": [rule]}]}],
    }
    project.write("contracts/hr.yaml", yaml.safe_dump(contract))
    project.json("contracts", "dispatch")


def load_sales(project, rows):
    """Ingest a file whose amounts are all 7.77. One of its column names is a cell."""
    project.write("sources/sales.csv", f"sale,amount,{CELL}\n" + "".join(f"S{n},7.77,x\n" for n in range(rows)))
    project.write("sources/shop.yaml", "resources: [{id: 'shop::sales', location: sources/sales.csv}]")
    project.json("run", "ingest")


def held_load(project):
    """A file of 1,000 rows with a mart, and then one of 20."""
    load_sales(project, 1000)
    project.write("marts/sales.yaml", mart("sales", "select sale from {{ live_table('shop::sales') }} as s"))
    project.json("build", "sales")
    load_sales(project, 20)


def rows_set_aside(project):
    """A source with one value of the wrong type, for the next ingest."""
    project.write("sources/scores.csv", f"name,score\nana,1\nbob,{CELL}\ncy,3\n")
    keys = "location: sources/scores.csv, types: {score: integer}, quarantine: {max_share: 0.5}"
    project.write("sources/school.yaml", f"resources: [{{id: 'school::scores', {keys}}}]")


def build_stock(project, db, rows, exit_code=0):
    """Build a mart that expects 50 rows."""
    db.execute(f"drop table if exists stock; create table stock as select generate_series(1, {rows}) as item")
    project.write("marts/stock.yaml", "{id: stock, sql: select * from stock, expectations: {min_rows: 50}}")
    project.json("build", "stock", exit_code=exit_code)


def submission_type(project):
    """The example project's, and the folder of its files."""
    shutil.copytree(SHIPPED / "submissions", project.root / "submissions")
    return project.root / "submissions" / "budget"


def fill(project, db):
    project.write("dqops.yaml", "watch: [hr]\nsuggest: {embedding_model: null}")
    broken_source(project, db)
    failing_contract(project, db)
    held_load(project)
    db.execute("create table hr.grades as select id, role as grade from hr.people")
    project.json("suggest", "hr.grades")
    project.write("marts/totals.yaml", mart("totals", "select count(*) from {{ ref('permits') }} as p"))
    project.write("marts/ages.yaml", mart("ages", "select role::integer from hr.people where id = 2"))
    project.json("build", "totals", "ages", exit_code=1)
    rows_set_aside(project)
    project.write("sources/ages.csv", f"name,age\nana,1\nbob,{CELL}\n")
    project.write("sources/hr.yaml", "resources: [{id: 'hr::ages', location: sources/ages.csv, types: {age: integer}}]")
    project.json("run", "ingest", "mart_audit", "expectations", "alert")
    files = submission_type(project)
    (files / "lines.csv").write_text((files / "lines.csv").read_text().replace("2026-02-30", CELL))
    sent = [f"{name}={files / name}.csv" for name in ("accounts", "lines")]
    project.json("submit", "--contract", "budget", *sent, "--out", project.root / "out", exit_code=1)


def mart(name, sql):
    return yaml.safe_dump({"id": name, "sql": sql, "description": TEXT})


def traces(project, db):
    """The warehouse's state, less the record that the alert DAG's timer may leave at any moment."""
    runs = db.execute("select id from dqops.stage_runs where stage <> 'alert_timer'").fetchall()
    return project.state() | {"dqops.stage_runs": runs}
