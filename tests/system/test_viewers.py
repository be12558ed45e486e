"""A marker is planted in the data, and every job is made to trip over it. No viewer may come across it."""

import json
import shutil
from contextlib import ExitStack

import pytest

from board_session import board_session
from dqops.core.paths import SHIPPED
from dqops.integrations.local.airflow import USER, local_airflow
from dqops.integrations.local.connection import warehouse_variable
from dqops.stages import CHAIN
from fab import FAB, create_users

MARKER = "zqmarker"
PUBLIC = "shop::typed"
"""An id. It must be found in each place, which shows that the search sees what is there."""
PASSWORD = "made-up-password"
SIMPLE = {"AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin,viewer:viewer"}
ROWS = "".join(f"{MARKER}{n},{MARKER}-town,{n}\n" for n in range(60))
WORDS = "".join(f"{MARKER}{n},{MARKER}-town\n" for n in range(60))
FILES = {
    "dqops.yaml": """
        watch: [public]
        checks: {load_failed: {after: 1}}
        suggest: {embedding_model: null}
    """,
    "sources/shop.yaml": """
        resources:
        - {id: 'shop::typed', location: data/people.csv, types: {name: integer}}
        - {id: 'shop::parsed', location: data/people.csv, parser: 'jobs.broken:parse'}
        - {id: 'shop::people', location: data/later.csv}
        - {id: 'shop::words', location: data/words.csv}
        - {id: 'shop::bare', location: data/bare.csv}
    """,
    "data/people.csv": f"name,town,age\n{ROWS}",
    "data/later.csv": f"name,town,age\n{ROWS}1,2,3\n",
    "data/words.csv": f"name,town\n{WORDS}",
    "data/bare.csv": ROWS,
    "jobs/broken.py": """
        def parse(path):
            raise ValueError(open(path).read().splitlines()[1].split(",")[0])

        def transform(record):
            raise ValueError(record["name"])
    """,
    "marts/cast.yaml": "{id: cast, sql: 'select name::int from public.people'}",
    "marts/words.yaml": "id: words\nsql: select * from {{ live_table('shop::words') }}",
    "marts/keyed.yaml": "{id: keyed, sql: 'select town from public.people', refresh: {unique_index: town}}",
    "contracts/people.yaml": """
        {apiVersion: v3.1.0, kind: DataContract, id: people, version: '1', status: active, schema: [{
          name: people,
          properties: [{name: town, unique: true}],
          quality: [{type: sql, query: 'select max(name::int) from people', mustBe: 0}]}]}
    """,
    "migrations/audits.yaml": """
        {source: 'select name from public.broken', key: name, transform: 'jobs.broken:transform',
         target: public.moved}
    """,
    ".dqops/inbox/accounts.csv": ROWS,
    ".dqops/inbox/lines.csv": f'{MARKER}\n"{MARKER}',
}
RUNS = {
    "dqops_mart_build": {},
    "dqops_contracts": {"contracts": ["people"]},
    "dqops_suggest": {"tables": ["public.people", "public.broken"]},
    "dqops_submission": {"contract": "budget", "files": {"accounts": "accounts.csv", "lines": "lines.csv"}},
    "dqops_migration": {"migration": "audits"},
    "dqops_maintenance": {},
    "dqops_recheck": {"finding": 1},
}


def read_airflow(airflow, viewer):
    """The XComs, asset events and task logs, as the REST API gives them to the viewer."""

    def get(path, **params):
        return viewer.get(f"{airflow.url}/api/v2/{path}", params=params).raise_for_status().json()

    def get_all(path, key):
        pages = range(0, get(path)["total_entries"], 100)
        return [item for offset in pages for item in get(path, limit=100, offset=offset)[key]]

    xcoms, logs = [], []
    for task in get_all("dags/~/dagRuns/~/taskInstances", "task_instances"):
        path = f"dags/{task['dag_id']}/dagRuns/{task['dag_run_id']}/taskInstances/{task['task_id']}"
        if task["state"] in ("success", "failed"):
            index = {"map_index": task["map_index"]}
            logs.append(get(f"{path}/logs/{task['try_number']}", **index))
            keys = [entry["key"] for entry in get(f"{path}/xcomEntries", **index)["xcom_entries"]]
            xcoms += [get(f"{path}/xcomEntries/{key}", **index) for key in keys]
    places = {"XComs": xcoms, "asset events": get_all("assets/events", "asset_events"), "task logs": logs}
    return {place: json.dumps(found) for place, found in places.items()}


@pytest.mark.parametrize("auth", [SIMPLE, FAB], ids=["simple", "fab"])
def test_no_cell_reaches_a_viewer(project, db, new_database, tmp_path, auth):
    shutil.copytree(SHIPPED / "submissions", project.root / "submissions")
    for name, text in FILES.items():
        project.write(name, text)
    db.execute(f"""
        create table people as select '{MARKER}' || n as name, '{MARKER}-town' as town from generate_series(1, 200) n;
        create table moved (id serial primary key);
        create view broken as select name::int from people""")
    project.cli("run", "ingest", "drift")
    project.cli("build")
    project.write("data/later.csv", ROWS)  # both lose their header
    project.write("data/words.csv", WORDS)

    home = tmp_path / "airflow"
    home.mkdir()
    passwords = json.dumps(dict.fromkeys([USER, "viewer"], PASSWORD))
    (home / "simple_auth_manager_passwords.json.generated").write_text(passwords)
    with ExitStack() as stack:
        metadata = stack.enter_context(new_database()).replace("postgresql:", "postgresql+psycopg:")
        environment = {"DQOPS_PROJECT": str(project.root), "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": metadata}
        airflow = stack.enter_context(local_airflow(home, environment | warehouse_variable(project.dsn) | auth, port=0))
        if auth is FAB:
            create_users(airflow, PASSWORD, {USER: "Admin", "viewer": "Viewer"})
        airflow.wait_until_ready()
        for dag_id, conf in RUNS.items():
            airflow.run(dag_id, conf)
        list(airflow.run_chain(CHAIN))

        viewer, editor = (stack.enter_context(board_session(airflow, user)) for user in ("viewer", USER))
        editors_pages = editor.crawl()
        pages = viewer.crawl() | {address: viewer.get(airflow.url + address) for address in editors_pages}
        places = read_airflow(airflow, viewer) | {
            "stage_runs": str(db.execute("table dqops.stage_runs").fetchall()),
            **{f"page {address}": page.text for address, page in pages.items()},
        }

    found = {
        place: text.lower().partition(MARKER)[0][-300:] for place, text in places.items() if MARKER in text.lower()
    }
    assert not found, "\n".join(f"{place}, after: {text}" for place, text in found.items())
    assert {page.status_code for page in pages.values()} == {200, 403}
    assert sum(MARKER in page.text for page in editors_pages.values()) > 5
    for place in ("XComs", "asset events", "task logs", "stage_runs", "page /dqops/findings"):
        assert PUBLIC in places[place], place
