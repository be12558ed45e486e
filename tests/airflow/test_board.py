"""The board over HTTP, on a real Airflow with three users."""

import csv
import html
import io
import json
import re
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import httpx
import pytest

import board_example
from board_example import CELL, TEXT
from dqops import findings
from dqops.demo import monitors as monitors_scene
from dqops.messages import message
from dqops.stages.hold_requests import request_publication

CHAIN_ENDED = "select 1 from dqops.stage_runs where stage = 'alert'"
PART = b'--b\r\nContent-Disposition: form-data; name="file:lines"; filename="lines.csv"\r\n\r\n'


@pytest.fixture(scope="module")
def routes():
    """The application's whole route table, as (method, route)."""
    from fastapi.routing import iter_route_contexts

    from dqops.board.app import app

    return [(method, route) for route in iter_route_contexts(app.routes) for method in route.methods]


def address_of(route):
    return re.sub(r"\{.+?\}", "1", route.path.replace("{name}", "board.css")).lstrip("/")


def decisions(db):
    return db.execute("select decided_by, action, subject from dqops.decisions order by id").fetchall()


def test_every_route_needs_a_login_and_every_change_an_editor_and_a_token(session, routes, project, db):
    nobody, stale, viewer, editor, admin = session(), session(), session("viewer"), session("editor"), session("admin")
    stale.cookies["_token"] = "not.a.token"
    own, anothers = (re.search(r'name="token" value="(\w+)"', each.get("night").text)[1] for each in (editor, admin))
    before = board_example.traces(project, db)
    assert len(routes) > 30
    for method, route in routes:
        address = address_of(route)
        assert [each.request(method, address).status_code for each in (nobody, stale)] == [401, 401], address
        if method != "GET":
            refused = [
                viewer.post(address, data={"token": own}),
                editor.post(address),
                editor.post(address, data={"token": anothers}),
                editor.post(address, data={"token": own}, headers={"Sec-Fetch-Site": "cross-site"}),
            ]
            assert [each.status_code for each in refused] == [403] * 4, address
    assert board_example.traces(project, db) == before


def test_an_empty_project_says_what_to_do_next(session):
    pages = session("editor").crawl()
    assert {page.status_code for page in pages.values()} == {200}
    lists = ("findings", "marts", "contracts", "reviews", "drift", "repairs", "suggestions", "ledger")
    for section in ("", "tables", "night", *lists):
        assert re.search(r'class="empty"><strong>[^<]+</strong>\w', pages[f"/dqops/{section}"].text), section


def test_a_run_that_crashed_is_shown_with_its_cause(session, db):
    db.execute(
        """insert into dqops.stage_runs (stage, run_id, started_at, summary, error)
            values ('drift', 'run', now(), '{}', 'the <disk> is full');
        insert into dqops.suggestion_runs (target, state, run_id, started_by, error)
            values ('public.orders', 'failed', 'run', 'editor', 'the <disk> is full')"""
    )
    for page in ("night", "suggestions"):
        assert "the &lt;disk&gt; is full" in session("editor").get(page).text


def test_editors_see_values_as_text_and_viewers_see_none(session, routes, project, db):
    board_example.fill(project, db)
    editor, viewer = session("editor"), session("viewer")

    pages = editor.crawl()
    assert {address for address, page in pages.items() if page.status_code != 200} == set()
    reached = [httpx.URL(address).path.removeprefix("/dqops") for address in pages]
    unreached = [
        route.path for method, route in routes if method == "GET" and not any(map(route.path_regex.match, reached))
    ]
    assert unreached == ["/open/{page:path}", "/badge", "/dry-run", "/gaps"]
    shown = "".join(page.text for page in pages.values() if "html" in page.headers["content-type"])
    assert html.escape(CELL) in shown and "&lt;b&gt;bold&lt;/b&gt;" in shown
    assert "<img" not in shown and "<b>bold" not in shown
    assert not re.search(r'(?:src|href|action)="(?!/|#|data:)', shown), "nothing comes from outside"
    downloads = [page.text for page in pages.values() if "csv" in page.headers["content-type"]]
    cells = [cell for text in downloads for row in csv.reader(io.StringIO(text)) for cell in row]
    assert f"'{CELL}" in cells and not any(cell.startswith("=") for cell in cells)

    viewer.cookies["dqops_language"] = "es"
    with_values = [address for address, page in pages.items() if "SECRET" in page.text]
    assert {address.split("/")[2].partition("?")[0] for address in with_values} >= {
        *("findings", "marts", "contracts", "suggestions", "submissions", "ledger", "holds", "quarantine")
    }
    seen = {address: viewer.get(viewer.base_url.join(address)) for address in pages}
    assert [address for address, page in seen.items() if "SECRET" in page.text or 'method="post"' in page.text] == []
    assert {page.status_code for page in seen.values()} == {200, 403}
    assert {page.status_code for page in viewer.crawl().values()} == {200}, "no link leads a viewer to a refusal"
    assert "Qué requiere su atención" in seen["/dqops/"].text and "[oculto]" in seen["/dqops/findings"].text
    assert "Nada coincide" in viewer.get("findings", params={"q": "SECRET"}).text


def test_a_viewer_gets_no_column_name_of_a_file_from_its_suggestions(session, project, db):
    project.write("dqops.yaml", "suggest: {embedding_model: null}")
    db.execute('create table raw.people as select generate_series(1, 400) as "SECRET"')
    project.json("suggest", "raw.people")
    assert "SECRET" in session("editor").get("suggestions").text
    viewer = session("viewer")
    assert "raw.people" in viewer.get("suggestions").text and "SECRET" not in viewer.get("suggestions").text
    assert "Nothing matches" in viewer.get("suggestions?q=SECRET").text


def test_the_released_addresses_still_have_a_page(routes):
    released = """/ /open/{page:path} /contracts /contracts/view /contracts/runs/{run} /reviews /reviews/{review_id}
        /contracts/runs/{run}/rows/{position} /drift /drift/view /findings /findings/{finding_id} /ledger /ledger/record
        /marts /marts/view /repairs /repairs/{repair_id} /submissions /submissions/{submission_id} /suggestions
        /submissions/{submission_id}/report /suggestions/{suggestion_id}"""
    assert set(released.split()) <= {route.path for method, route in routes if method == "GET"}


def test_findings_are_filtered_paged_and_decided_in_the_users_name(session, project, db):
    db.execute(
        """insert into dqops.ingestion_findings
            (resource_id, mode, detector, finding_key, input_hash, episode, severity, code, params, cause, alert)
        select 'mart::m' || n, 'mart_audit', 'mart_missing', '', n::text::bytea, 1,
            case when n = 7 then 'critical' else 'warn' end::dqops.severity, 'audit.never_built',
            jsonb_build_object('mart', 'm' || n), 'x', 'chain'
        from generate_series(1, 60) as n"""
    )
    db.execute("insert into dqops.audited_resources values ('mart::m3', 900)")
    editor = session("editor")

    def listed(**filters):
        return re.findall(r'class="name" href="/dqops/findings/(\d+)"', editor.get("findings", params=filters).text)

    assert listed()[:2] == ["7", "3"]
    assert (len(listed()), len(listed(page=2))) == (50, 10)
    assert listed(severity="critical") == ["7"] and listed(q="M42") == ["42"] and listed(q="%") == []

    refused = editor.submit("findings/7/mute", days=7, reason=" ")
    assert refused.status_code == 400 and "A mute needs a reason" in refused.text
    editor.cookies["dqops_language"] = "es"
    assert "hace falta un motivo" in editor.submit("findings/7/mute", days=7, reason=" ").text
    editor.cookies["dqops_language"] = "en"
    assert "&lt;b&gt;bold" in editor.submit("findings/7/mute", days=7, reason=TEXT).text
    assert "Acknowledged by" in editor.submit("findings/3/acknowledge").text
    assert (listed(state="muted"), listed(state="acknowledged")) == (["7"], ["3"])
    assert not {"3", "7"} & set(listed(state="attention"))
    editor.submit("findings/7/unmute")
    assert decisions(db) == [
        ("editor", "mute", "finding::7"),
        ("editor", "acknowledge", "finding::3"),
        ("editor", "unmute", "finding::7"),
    ]
    bad = ["findings/999", "findings/" + "9" * 30, "findings?page=0", "findings?q=%00", "marts/view?id=x", "nowhere"]
    assert [editor.get(address).status_code for address in bad] == [404, 400, 400, 400, 404, 404]


def test_long_work_goes_to_a_run_that_leaves_a_paused_schedule_off(session, airflow, project, db, mart):
    mart("one", "select 1 as n")
    project.json("build")
    airflow.set_paused("dqops_mart_build", True)
    known = {run["dag_run_id"] for run in airflow.get("dags/dqops_mart_build/dagRuns")["dag_runs"]}
    assert "The rebuild has been started" in session("editor").submit("marts/rebuild", mart="one").text

    run = airflow.wait_for_run("dqops_mart_build", lambda run: run["dag_run_id"] not in known)
    assert (run["state"], run["triggering_user_name"], run["conf"]) == ("success", "editor", {"marts": ["one"]})
    assert db.execute("select count(*) from dqops.mart_build_history").fetchone() == (2,)
    assert decisions(db) == [("editor", "run", "mart::one")]
    airflow.wait("the DAG to pause again", lambda: airflow.get("dags/dqops_mart_build")["is_paused"], seconds=60)
    links = airflow.get(f"dags/dqops_mart_build/dagRuns/{run['dag_run_id']}/taskInstances/build/links")
    assert links["extra_links"] == {"Data quality": f"{airflow.url}/dqops/open/marts"}


def test_a_contract_is_run_now_and_its_review_is_its_owners(session, airflow, project, db):
    board_example.failing_contract(project, db)
    editor = session("editor")
    assert editor.submit("contracts/run", contract="../dqops.yaml").status_code == 400
    editor.submit("contracts/run", contract="hr")
    airflow.wait("the run", lambda: db.execute("select 1 from dqops.contract_runs where trigger = 'manual'").fetchone())
    assert db.execute("select distinct database_name from dqops.contract_runs").fetchall() == [(db.info.dbname,)]
    assert db.info.dbname in session("viewer").get("contracts/runs/2").text
    assert "hr / Run 2" in editor.get("reviews?show=mine").text
    assert "None is assigned to you" in session("admin").get("reviews?show=mine").text


def test_a_repair_is_rejected_a_level_set_and_a_change_accepted(session, project, db):
    board_example.broken_source(project, db)
    editor = session("editor")
    assert "Rejected by" in editor.submit("repairs/1/reject", reason="The title matters").text
    assert "nothing to revert" in editor.submit("repairs/1/revert").text
    unearned = editor.submit("repairs/autonomy", repair_class="title_as_columns", level="apply_known")
    assert unearned.status_code == 400 and "calibrate" in unearned.text
    editor.submit("repairs/autonomy", repair_class="title_as_columns", level="propose")

    project.write("dqops.yaml", "watch: [hr]")
    db.execute("create schema hr; create table hr.people as select 1 as id, 'a' as name")
    project.json("run", "drift")
    db.execute("alter table hr.people drop column name")
    project.json("run", "drift")
    assert "Accepted by" in editor.submit("drift/accept", resource="watch::hr.people", version="1.1").text
    assert [action for user, action, _ in decisions(db) if user == "editor"] == [
        *("reject_repair", "set_autonomy", "accept_drift")
    ]


def test_a_large_repair_is_approved_by_a_run(session, airflow, project, db):
    board_example.broken_source(project, db, rows=170_000)
    assert "A DAG run is verifying the repair" in session("editor").submit("repairs/1/approve").text
    [(run_id,)] = db.execute("select detail ->> 'run_id' from dqops.decisions where action = 'run'")
    airflow.wait("the chain to end", lambda: db.execute(CHAIN_ENDED).fetchone())
    assert run_id.startswith("dqops_repair/")
    assert db.execute("select status, decided_by from dqops.repairs").fetchall() == [("applied", "editor")]


def test_a_held_load_is_compared_and_only_the_one_seen_is_published(session, airflow, project, db):
    board_example.held_load(project)
    editor, viewer = session("editor"), session("viewer")
    [(finding,)] = db.execute("select id from dqops.open_findings where mode = 'hold'")
    for page in ("", "findings", f"findings/{finding}", "marts/view?id=mart::sales"):
        assert 'href="/dqops/holds/1"' in viewer.get(page).text, page
    project.json("run", "mart_audit")
    assert "Source held" in viewer.get("marts").text and "Clean" not in viewer.get("marts").text
    assert all(each in editor.get("holds/1").text for each in ("155.40", "7,770.00", "-98%"))
    hidden = viewer.get("holds/1").text
    assert "Its rows fell to 20" in hidden and "155.4" not in hidden and "7,770" not in hidden

    board_example.load_sales(project, 30)
    refused = editor.submit("holds/1/publish")
    assert refused.status_code == 409
    assert all(each in refused.text for each in ("Nothing was published", "Newer data has come", "/dqops/holds/2"))

    assert [editor.submit("holds/2/publish").status_code for _ in range(2)] == [200, 200]
    airflow.wait("the runs", lambda: "data-refresh" not in editor.get("holds/2").text)
    assert "editor published this data" in editor.get("holds/2").text
    assert "published already" in editor.submit("holds/2/publish").text
    assert [each for each in decisions(db) if each.action != "run"] == [("editor", "publish", "shop::sales")]
    assert db.execute("select version from dqops.live_tables").fetchall() == [(3,)]


def test_editors_see_the_rows_that_a_hold_would_change(session, project):
    board_example.held_load(project)
    project.write("sources/sales.csv", f"sale,amount,{board_example.CELL}\nS1,<b>1</b>,x\nT1,7.77,x\n")
    project.json("run", "ingest")
    editor, viewer = session("editor"), session("viewer")
    assert "/holds/2/diff" in editor.get("holds/2").text and "/holds/2/diff" not in viewer.get("holds/2").text
    assert viewer.get("holds/2/diff").status_code == 403
    assert "5 of 1,000" in editor.get("holds/2/diff").text
    by_key = editor.get("holds/2/diff?key=sale").text
    assert all(each in by_key for each in ("5 of 999", "matched by sale", "&lt;b&gt;1", "T1"))
    assert "has no column nope" in editor.get("holds/2/diff?key=nope").text
    assert "has ended" in editor.get("holds/1/diff").text


def test_a_finding_names_its_line_and_is_checked_again_from_its_page(session, airflow, project):
    text = "id: years\nsql: |\n  select '<b>' as tag,\n    '2024'{} as year\n"
    project.write("marts/years.yaml", text.format(""))
    project.json("run", "retry", "mart_audit")
    [finding] = project.json("findings")["findings"]
    editor, viewer, page = session("editor"), session("viewer"), f"findings/{finding['id']}"
    shown, hidden = editor.get(page).text, viewer.get(page).text
    assert "<code>marts/years.yaml:4</code>" in shown and "<mark>  &#39;2024&#39; as year</mark>" in shown
    assert "&lt;b&gt;" in shown
    assert "marts/years.yaml:4" in hidden and "as year" not in hidden and "Check again" not in hidden

    for cast, outcome in (("", "still open after"), ("::integer", ">Resolved<")):
        project.write("marts/years.yaml", text.format(cast))
        assert "A new check was requested" in editor.submit(f"{page}/check").text
        airflow.wait("the check", lambda: "data-refresh" not in editor.get(page).text)
        assert outcome in editor.get(page).text


def test_a_held_mart_says_so_and_a_late_refusal_is_shown(session, airflow, project, ctx, db):
    for rows, exit_code in ((90, 0), (100, 0), (20, 1)):
        board_example.build_stock(project, db, rows, exit_code)
    editor = session("editor")
    for page in ("marts", "marts/view?id=mart::stock"):
        assert ">Held<" in editor.get(page).text and "Clean" not in editor.get(page).text

    asked = request_publication(ctx, "editor", 1)
    board_example.build_stock(project, db, 10, exit_code=1)
    assert airflow.run("dqops_holds", {"request": asked})["state"] == "failed"
    assert "that was not done" in editor.get("holds/1").text

    seen = re.search(r'name="build" value="(\d+)"', editor.get("marts/view?id=mart::stock").text)[1]
    board_example.build_stock(project, db, 110)
    assert "has changed since you saw it" in editor.submit("marts/restore", mart="stock", build=seen).text
    seen = re.search(r'name="build" value="(\d+)"', editor.get("marts/view?id=mart::stock").text)[1]
    editor.submit("marts/restore", mart="stock", build=seen)
    airflow.wait("the run", lambda: "data-refresh" not in editor.get("marts/view?id=mart::stock").text)
    assert "restored already" in editor.submit("marts/restore", mart="stock", build=seen).text
    assert db.execute("select count(*) from mart.stock").fetchone() == (100,)


def test_a_closed_review_a_postponed_build_and_a_gap_are_shown(session, project, ctx, db):
    board_example.failing_contract(project, db)
    db.execute("update hr.people set role = 'clerk'")
    project.json("check", project.root / "contracts" / "hr.yaml")
    board_example.build_stock(project, db, 100)
    db.execute("update dqops.mart_definitions set postponements = 1")
    gap = findings.Unevaluated("mart::stock", message("checks.database_error", reason=CELL))
    findings.store(ctx, findings.evaluation(ctx, "expectations", ["mart::stock"], [], [gap]))
    assert "SECRET" not in session("viewer").get("findings").text
    pages = session("editor").crawl()
    assert {page.status_code for page in pages.values()} == {200}
    assert ">Not evaluated<" in pages["/dqops/findings"].text and "SECRET" in pages["/dqops/findings"].text
    assert ">Closed<" in pages["/dqops/reviews?show=all"].text
    assert "No review is waiting" in pages["/dqops/reviews"].text
    assert "is postponed" in pages["/dqops/marts/view?id=mart%3A%3Astock"].text


def test_a_resource_that_left_the_project_is_retired(session, project, db):
    board_example.held_load(project)
    editor, pages = session("editor"), ("holds/2", "findings?resource=shop::sales")
    assert ">Retire<" not in editor.get(pages[1]).text
    assert "still in sources/" in editor.submit("resources/retire", resource="shop::sales").text
    (project.root / "sources" / "shop.yaml").unlink()
    project.json("build", "sales", exit_code=1)
    assert all(">Retire<" in editor.get(page).text for page in pages)
    assert "It is retired" in editor.submit("resources/retire", resource="shop::sales", mart="mart::sales").text
    assert not any(">Retire<" in editor.get(page).text for page in pages)
    assert decisions(db) == [("editor", "retire", "shop::sales")]


def test_monitors_show_their_anomalies_and_take_a_decision(session, project, ctx, db):
    project.write("dqops.yaml", "")
    monitors_scene.prepare(ctx, ExitStack())
    db.execute("update checkout.payments set country = %s where country = 'AR'", [CELL])
    project.json("run", "expectations")
    editor, viewer, resource = session("editor"), session("viewer"), monitors_scene.PAYMENTS

    def page(user, **query):
        response = user.get("monitors", params={"id": resource, **query})
        assert response.status_code == 200
        return response.text

    shown = page(editor)
    assert "Rows where channel = app" in shown and "amount: typical size where country = JP" in shown
    assert 'class="bad"' in shown and html.escape(CELL) in shown and "<img" not in shown
    [(finding, *_), _] = db.execute("select id from dqops.ingestion_findings where detector = 'anomaly'")
    assert "/dqops/monitors?id=" in editor.get(f"findings/{finding}").text
    viewer.cookies["dqops_language"] = "es"
    for column in ("", "country", "amount", "paid_at"):
        assert not re.search(r"SECRET|\bJP\b|tamaño típico|method=", seen := page(viewer, column=column))
        assert "Qué se monitoriza" in seen and "<polyline" in seen

    contract = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "pay", "version": "1", "status": "active"}
    server = {"server": "w", "type": "postgres", "host": "h", "port": 1, "database": "w", "schema": "checkout"}
    payments = {"name": "payments", "properties": [{"name": "country", "classification": "restricted"}]}
    project.write("contracts/pay.yaml", json.dumps(contract | {"servers": [server], "schema": [payments]}))
    for column in ("", "country", "amount"):
        assert not re.search(r"SECRET|\bJP\b", page(editor, column=column))

    versions = re.findall(r'name="version" value="(\w+)"', shown)
    assert editor.submit("monitors/decision", resource=resource, version="stale", outcome="real").status_code == 400
    for version, outcome in zip(versions, ("normal", "real"), strict=True):
        after = editor.submit("monitors/decision", resource=resource, version=version, outcome=outcome).text
    assert "The anomaly is closed" in after and 'name="version"' not in after
    assert decisions(db) == [("editor", "monitor_normal", resource), ("editor", "monitor_real", resource)]
    assert "Not monitored yet" in editor.get("monitors", params={"id": "mart::absent"}).text


def test_an_incident_shows_its_cause_its_effects_and_what_they_affect(session, project, ctx, db):
    db.execute(
        """create table t (a int); create view v as select a from t;
        insert into dqops.dbt_nodes
            (unique_id, kind, name, schema_name, table_name, parents, file, owner, url, changed_at)
        values ('t', 'model', 't', 'public', 't', '{}', 'models/t.sql', null, null, now()),
            ('x', 'exposure', '<b>Sales', null, null, '{t}', '', 'finance', 'javascript:alert(1)', null)"""
    )
    empty = message("expectations.null_jump", column="a", share=1, usual=0)
    found = [findings.Finding(f"watch::public.{name}", "null_share", "warn", empty) for name in "tv"]
    findings.store(ctx, findings.Evaluation("expectations", [], found))
    viewer = session("viewer")
    assert 'href="/dqops/incidents/1">watch::public.t<' in viewer.get("incidents").text
    page = viewer.get("incidents/2").text
    for shown in ("<h1>watch::public.t<", "findings/2", "&lt;b&gt;Sales", "finance", "the code of models/t.sql"):
        assert shown in page
    assert "javascript:" not in page
    findings.store(ctx, findings.Evaluation("expectations", [each.resource_id for each in found], []))
    assert viewer.get("incidents/2").headers["location"] == "/dqops/findings/2"


def test_a_warehouse_without_the_schema_is_explained(session, db):
    db.execute("drop table dqops.alembic_version")
    page = session("viewer").get("")
    assert page.status_code == 503 and "<code>dqops db upgrade</code>" in page.text


@pytest.mark.parametrize(
    ("framing", "beginning"),
    [({"Content-Length": 10**10}, b""), ({"Transfer-Encoding": "chunked"}, b"200000\r\n" + PART + b"x" * 1_200_000)],
    ids=["with its length", "in chunks"],
)
def test_too_large_an_upload_is_refused_before_it_has_arrived(session, project, framing, beginning):
    project.write("dqops.yaml", "intake: {max_file_mb: 1}")
    editor = session("editor")
    headers = {"Cookie": f"_token={editor.cookies['_token']}", "Content-Type": "multipart/form-data; boundary=b"}
    with closing(HTTPConnection(editor.base_url.host, editor.base_url.port, timeout=30)) as connection:
        connection.request("POST", "/dqops/submissions", beginning, headers | framing)
        answer = connection.getresponse()
        assert answer.status == 413 and b"over the limit of 1 MB" in answer.read()


def test_a_link_leads_through_the_login_to_its_page_in_the_navigation(session):
    link, browser = "open/findings?mode=canary", {"Accept": "text/html"}
    login = httpx.URL(session().get(link, headers=browser).headers["location"])
    assert (login.path, login.params["next"]) == ("/api/v2/auth/login", f"/dqops/{link}")
    assert session("viewer").get(link).headers["location"] == "/plugin/dqops/dqops/findings?mode=canary"
