"""A decision on the board is about what the person saw, is safe to repeat, and can be taken back."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psycopg

import board_example
from dqops import findings
from dqops.messages import message

OVERTAKEN = "decided on this after you opened the page"


def actions(db):
    return [row.action for row in db.execute("select action from dqops.decisions order by id")]


def double_click(send, **fields):
    with ThreadPoolExecutor(2) as pool:
        pages = list(pool.map(lambda _: send(**fields), range(2)))
    assert [page.status_code for page in pages] == [200, 200]
    assert pages[0].url == pages[1].url
    return pages[0]


def test_a_triage_from_an_earlier_page_is_refused_and_every_triage_is_shown(session, project, db):
    board_example.failing_contract(project, db)
    editor, admin = session("editor"), session("admin")
    stale = admin.form("contracts/runs/1", "reviews/1")
    project.json("check", "hr", exit_code=1)
    editor.form("contracts/runs/2", "reviews/2")(state="denied", note="Wrong roles")

    assert f"editor {OVERTAKEN}" in stale(state="approved").text, "it would decide the later review too"
    assert db.execute("select state from dqops.contract_reviews order by id").fetchall() == [("pending",), ("denied",)]
    admin.form("contracts/runs/1", "reviews/1")(state="approved", note="They are new")
    history = editor.get("contracts/runs/2").text.partition("History")[2]
    assert history.index("They are new") < history.index("Wrong roles")


def test_an_acknowledgement_is_undone_and_a_mute_stays_listed(session, ctx, db):
    problem = findings.Finding("mart::m", "mart_missing", "critical", message("audit.never_built", mart="m"))
    findings.store(ctx, findings.Evaluation("mart_audit", ["mart::m"], [problem]))
    editor, admin = session("editor"), session("admin")
    stale = admin.form("findings/1", "findings/1/mute")
    double_click(editor.form("findings/1", "findings/1/acknowledge"))
    assert OVERTAKEN in stale(days=7, reason="Nobody cares").text
    assert "undone by" in editor.form("findings/1", "findings/1/unacknowledge")().text
    assert db.execute("select id from dqops.pending_alerts").fetchall() == [(1,)]

    editor.form("findings/1", "findings/1/mute")(days=7, reason="It comes and goes")
    for found in ([], [problem], []):
        findings.store(ctx, findings.Evaluation("mart_audit", ["mart::m"], found))
    listed = editor.get("findings?state=muted").text
    assert ">Muted<" in listed and "/findings/2" in listed and "/findings/1" not in listed
    assert actions(db) == ["acknowledge", "unacknowledge", "mute"]


def test_a_double_click_makes_one_submission_and_one_run(session, airflow, project, db):
    folder, editor = board_example.submission_type(project), session("editor")
    files = {f"file:{name}": (f"{name}.csv", (folder / f"{name}.csv").read_bytes()) for name in ("accounts", "lines")}
    before = airflow.get("dags/dqops_submission/dagRuns")["total_entries"]
    send = editor.form("submissions", "submissions")
    page = double_click(send, files=files)
    airflow.wait("the run", lambda: "data-refresh" not in editor.get(page.url).text)
    assert "sent twice, and carried out once" in send(files=files).text
    assert db.execute("select count(*) from dqops.submissions").fetchone() == (1,)
    assert airflow.get("dags/dqops_submission/dagRuns")["total_entries"] == before + 1

    correction = {"file:lines": ("second try.csv", (folder / "lines.csv").read_bytes())}
    corrected = session("admin").form(page.url, "submissions")(files=correction).text
    assert all(each in corrected for each in ("Sent by editor", "Corrected by admin", "second_try.csv", "accounts.csv"))
    assert ">admin<" in editor.get("submissions").text
    airflow.wait("the run", lambda: "data-refresh" not in editor.get(page.url).text)


def test_a_broken_settings_file_is_named(session, project):
    project.write("dqops.yaml", "wach: [hr]")
    page = session("viewer").get("").text
    assert "dqops.yaml is not valid" in page and "did you mean watch" in page and "warehouse" not in page


def test_the_rule_that_is_accepted_is_the_one_on_the_page_and_can_be_exported(session, project, db):
    project.write("dqops.yaml", "watch: [hr]\nsuggest: {embedding_model: null}")
    db.execute("create schema hr; create table hr.people as select generate_series(1, 400) as id")
    editor = session("editor")
    assert "no table" in editor.submit("suggestions", table="hr.peple").text.lower()
    assert "Name a table" in editor.submit("suggestions").text and actions(db) == []

    project.json("suggest", "hr.people")
    first, second = (row.id for row in db.execute("select id from dqops.suggestions order by id limit 2"))
    from_the_list = editor.form("suggestions", f"suggestions/{second}/decision")
    typed = "type: sql\r\nquery: select 77\r\nmustBe: 77\r\n"
    editor.form(f"suggestions/{second}", f"suggestions/{second}/rule")(rule=typed)
    assert "has changed since you saw it" in from_the_list(decision="accept").text

    assert 'value="accept"' not in editor.get(f"suggestions/{first}").text, "Accept is in the rule's own form"
    double_click(editor.form(f"suggestions/{first}", f"suggestions/{first}/rule"), rule=typed, accept="true")
    assert db.execute("select rule ->> 'query' from dqops.accepted_rules").fetchall() == [("select 77",)]

    file = editor.form("suggestions?status=accepted", "suggestions/export")(contract="hr.people")
    assert "hr.people.odcs.yaml" in file.headers["content-disposition"]
    assert not (project.root / "contracts").exists() and ">Export<" in editor.get("suggestions?status=exported").text
    project.write("contracts/hr.people.odcs.yaml", file.text)
    assert ">Export<" not in editor.get("suggestions?status=exported").text
    project.json("contracts", "dispatch")
    assert db.execute("select value from dqops.check_results where origin = 'authored'").fetchall() == [(77,)]


def test_an_accepted_change_is_undone_and_only_what_can_work_is_offered(session, project, db, mart):
    db.execute(f"create table raw.permits_1 as {board_example.PERMITS} from generate_series(1, 300) as n")
    board_example.register(project, "permits_1")
    mart("permits", "select district from {{ live_table('city::permits') }} as p")
    project.json("build")
    project.json("run", "drift")
    db.execute("create table raw.permits_2 as select permit, district as barrio, area from raw.permits_1")
    board_example.register(project, "permits_2")
    project.json("run", "drift", "repair")
    editor, verdict = session("editor"), "drift/view?id=city::permits"

    def offered():
        return re.findall(r'action="/dqops/repairs/1/(\w+)"', editor.get("repairs/1").text)

    assert all(each in editor.get(verdict).text for each in ("Nothing is repaired", "The repair is dropped"))
    editor.form(verdict, "drift/accept")(resource="city::permits")
    assert offered() == [] and "cannot be approved" in editor.get("repairs/1").text
    editor.form(verdict, "drift/unaccept")(resource="city::permits")
    assert offered() == ["approve", "reject"]
    assert db.execute("select from dqops.open_findings where mode = 'drift'").rowcount == 1

    double_click(editor.form("repairs/1", "repairs/1/approve"))
    project.json("run", "retry", "mart_audit")
    assert ">Clean<" in editor.get("marts").text
    double_click(editor.form("repairs/1", "repairs/1/revert"))
    for page in ("marts", "marts/view?id=mart::permits"):
        assert "Built on a reverted repair" in editor.get(page).text and "Clean" not in editor.get(page).text
    for page in ("ledger?job=repair", "ledger/record?job=repair&key=city::permits"):
        assert "editor reverted repair 1" in editor.get(page).text and ">Succeeded</span>" not in editor.get(page).text

    editor.form("repairs/1", "repairs/1/approve")()
    db.execute("create table raw.permits_9 as select * from raw.permits_1")
    board_example.register(project, "permits_9")
    assert offered() == [] and "cannot be reverted" in editor.get("repairs/1").text


def test_a_finding_that_got_worse_is_not_silenced_from_an_earlier_page(session, ctx, db):
    mild = findings.Finding("mart::m", "mart_missing", "warn", message("audit.never_built", mart="m"))
    findings.store(ctx, findings.Evaluation("mart_audit", ["mart::m"], [mild]))
    editor = session("editor")
    stale = [editor.form("findings/1", f"findings/1/{action}") for action in ("acknowledge", "mute")]
    findings.store(ctx, findings.Evaluation("mart_audit", ["mart::m"], [replace(mild, severity="critical")]))
    assert [send(days=7, reason="It is mild").status_code for send in stale] == [400, 400]
    assert db.execute("select severity from dqops.pending_alerts").fetchall() == [("critical",)]


def test_consent_is_to_the_model_that_the_page_named(session, airflow, db):
    def connection(model):
        return {"connection_id": "dqops_llm", "conn_type": "pydanticai", "extra": json.dumps({"model": model})}

    editor = session("editor")
    airflow.api.post("/api/v2/connections", json=connection("test:ours")).raise_for_status()
    try:
        stale = editor.form("suggestions", "suggestions/consent")
        airflow.api.patch("/api/v2/connections/dqops_llm", json=connection("test:theirs")).raise_for_status()
        assert stale(granted="true").status_code == 400 and actions(db) == []
        assert (
            "consented to using test:theirs" in editor.form("suggestions", "suggestions/consent")(granted="true").text
        )
    finally:
        airflow.api.delete("/api/v2/connections/dqops_llm")


def test_what_is_refused_for_want_of_its_run_is_not_recorded(session, airflow, project, db):
    board_example.held_load(project)
    folder, editor = board_example.submission_type(project), session("editor")
    files = {"file:lines": ("lines.csv", (folder / "lines.csv").read_bytes())}
    with psycopg.connect(airflow.metadata_dsn, autocommit=True) as metadata:
        set_stale = "update dag set is_stale = %s where dag_id in ('dqops_holds', 'dqops_submission')"
        metadata.execute(set_stale, [True])
        try:
            refused = [editor.submit("holds/1/publish"), editor.submit("submissions", files, contract="budget")]
        finally:
            metadata.execute(set_stale, [False])
    assert [page.status_code for page in refused] == [409, 409]
    assert db.execute("select from dqops.hold_requests union all select from dqops.submissions").rowcount == 0


def test_a_dry_run_that_is_sent_again_after_it_began_runs_once(session, airflow):
    def count_runs(**filters):
        return airflow.get("dags/dqops_ingest/dagRuns", **filters)["total_entries"]

    send, before = session("editor").form("night", "chain"), count_runs()
    airflow.set_paused("dqops_drift", True)  # the first stage is enough
    try:
        send(persist="false")
        airflow.wait("the run", lambda: not count_runs(state=["queued", "running"]))
        send(persist="false")
        assert count_runs() == before + 1
    finally:
        airflow.set_paused("dqops_drift", False)
