"""What a person does on the board, in Chromium, inside a real Airflow's own navigation."""

import json
import re

import pytest
from playwright.sync_api import expect

import board_example
from board_browser import PHONE, browser, find_unreadable, follow, log_in, logged_in
from board_example import CELL, TEXT
from board_session import board_session
from dqops.integrations.local.airflow import USER, VIEWER
from dqops.llm.consent import describe_what_is_sent
from model_server import model_server
from real_airflow import airflow, airflow_home, bot, dsn, project_root, running_airflow

__all__ = ["airflow", "airflow_home", "bot", "browser", "dsn", "project_root", "running_airflow"]  # fixtures

A_RUN = 180_000  # milliseconds


@pytest.fixture
def page(browser, airflow):
    with logged_in(browser, airflow.url, USER, airflow.password) as page:
        yield page


@pytest.fixture
def board(page):
    """Open the board from Airflow's navigation, and follow links by their names."""

    def open_at(*links):
        page.get_by_role("link", name="Quality", exact=True).click()
        frame = page.frame_locator("iframe")
        for name in links:
            follow(frame, name)
        return frame

    return open_at


def press(frame, name):
    frame.get_by_role("button", name=name, exact=True).click()


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.path().read_text(encoding="utf-8-sig")


def test_triage_a_review_and_download_its_rows(page, board, project, db):
    board_example.failing_contract(project, db)
    frame = board("contract::hr")
    expect(frame.get_by_role("cell", name=CELL).first).to_be_visible()
    assert f"2,'{CELL}" in downloaded(page, frame.get_by_role("link", name="Download the rows"))

    frame.get_by_label("Note").fill(TEXT)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(frame.get_by_role("status")).to_have_text("Your decision is recorded.")
    assert db.execute("select state, note, decided_by from dqops.contract_reviews").fetchall() == [
        ("approved", TEXT, USER)
    ]


def test_approve_and_revert_a_repair(board, project, db):
    board_example.broken_source(project, db)
    live = "select table_name from dqops.live_tables"
    before = db.execute(live).fetchall()
    frame = board("city::permits")
    expect(frame.get_by_role("columnheader", name="Building permits 2027")).to_be_visible()
    expect(frame.get_by_role("columnheader", name="district")).to_be_visible()

    press(frame, "Approve")
    expect(frame.get_by_role("status")).to_contain_text("The repair is live")
    [(table,)] = db.execute(live)
    assert (table,) not in before
    assert db.execute(f'select count(district) from raw."{table}"').fetchone() == (300,)

    press(frame, "Revert")
    expect(frame.get_by_role("status")).to_contain_text("The repair is reverted")
    assert db.execute(live).fetchall() == before
    audit = db.execute("select operation, actor from dqops.parse_repair_audit order by id").fetchall()
    assert audit[-2:] == [("apply", USER), ("revert", USER)]


def test_publish_a_held_build_and_restore_the_one_before(board, project, db):
    board_example.build_stock(project, db, 100)
    board_example.build_stock(project, db, 20, exit_code=1)
    frame = board("mart::stock")
    expect(frame.get_by_role("row", name="item")).to_contain_text(re.compile(r"20\s+210\s+100\s+5,050"))

    frame.get_by_role("button", name="Publish").dblclick()
    expect(frame.locator("h1 + .badge")).to_have_text("Published", timeout=A_RUN)
    assert db.execute("select count(*) from mart.stock").fetchone() == (20,)
    assert db.execute("select decided_by from dqops.decisions where action = 'publish'").fetchall() == [(USER,)]

    frame.get_by_role("link", name="mart::stock").click()
    press(frame, "Restore")
    expect(frame.locator("h1 + .badge")).to_have_text("Held", timeout=A_RUN)
    assert db.execute("select count(*) from mart.stock").fetchone() == (100,)


def test_ask_for_suggestions_then_edit_accept_and_undo_one(board, project, db):
    project.write("dqops.yaml", "suggest: {embedding_model: null}")
    board_example.failing_contract(project, db)
    frame = board("Suggestions")
    frame.get_by_role("textbox", name="Table", exact=True).fill("hr.people")
    press(frame, "Suggest rules")
    frame.get_by_role("row", name="not null").first.get_by_role("link").click(timeout=A_RUN)

    rule = frame.get_by_role("textbox", name="Rule")
    rule.fill("metric: nonsense")
    press(frame, "Save and try it")
    expect(frame.get_by_role("alert")).to_contain_text("not valid ODCS")
    expect(rule).to_have_value("metric: nonsense")
    rule.fill("{metric: nullValues, mustBeLessThan: 5}")
    press(frame, "Save and try it")
    expect(frame.get_by_role("status")).to_contain_text("The rule is saved")
    press(frame, "Accept")
    expect(frame.get_by_role("status")).to_contain_text("Accepted")
    accepted = "select rule ->> 'mustBeLessThan', accepted_by from dqops.accepted_rules"
    assert db.execute(accepted).fetchall() == [("5", USER)]

    follow(frame, "Suggestions")
    follow(frame, "Accepted 1")
    press(frame, "Undo")
    expect(frame.get_by_role("status")).to_contain_text("back in the queue")
    assert db.execute(accepted).fetchall() == []


def test_consent_says_what_is_sent_and_can_be_revoked(board, airflow, db):
    with model_server() as model:
        connection = json.loads(model.connection())
        connection |= {"connection_id": "dqops_llm", "extra": json.dumps(connection["extra"])}
        airflow.api.post("/api/v2/connections", json=connection).raise_for_status()
        try:
            frame = board("Suggestions")
            press(frame, "Use the model…")
            expect(frame.get_by_role("dialog")).to_contain_text(describe_what_is_sent("suggest").text())
            press(frame, "I consent")
            press(frame, "Revoke the consent")
            expect(frame.get_by_role("status")).to_contain_text("revoked")
        finally:
            airflow.api.delete("/api/v2/connections/dqops_llm")
    assert db.execute("select granted_by, revoked_by from dqops.model_consents").fetchall() == [(USER, USER)]


def test_upload_a_submission_download_its_report_and_correct_it(page, board, project):
    files = board_example.submission_type(project)
    frame = board("Tables", "Submissions")
    for name in ("accounts", "lines"):
        frame.get_by_label(name).set_input_files(files / f"{name}.csv")
    press(frame, "Upload and validate")
    expect(frame.get_by_role("heading", name="Send a correction")).to_be_visible(timeout=A_RUN)
    report = downloaded(page, frame.get_by_role("link", name="lines_errors.csv")).splitlines()
    assert len(report) == 4 and report[0].startswith("Unique ID") and "2026-02-30" in "".join(report)

    frame.get_by_label("lines").set_input_files(files / "lines_corrected.csv")
    press(frame, "Upload and validate")
    expect(frame.locator("h1 + .badge")).to_have_text("Passed", timeout=A_RUN)


def test_the_browser_does_not_send_files_over_the_limit(page, board, project):
    project.write("dqops.yaml", "intake: {max_file_mb: 1}")
    files = board_example.submission_type(project)
    sent = []
    frame = board("Tables", "Submissions")
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    lines = frame.get_by_label("lines")
    lines.set_input_files(project.write("large.csv", "a,b\n" * 300_000))
    press(frame, "Upload and validate")
    assert "limit of 1 MB" in lines.evaluate("input => input.validationMessage")
    assert sent == []
    lines.set_input_files(files / "lines.csv")
    assert lines.evaluate("input => input.form.checkValidity()")


def test_the_label_fits_airflows_navigation(page):
    label = page.get_by_role("link", name="Quality", exact=True).get_by_text("Quality")
    assert label.evaluate("label => label.scrollWidth <= label.clientWidth")


def test_a_dry_run_names_what_it_would_do_and_leaves_no_trace(page, board, project, db, mart):
    project.write("sources/a.csv", "name,age\nana,1\nbob,2\n")
    project.write("sources/a.yaml", "resources: [{id: 'hr::ages', location: sources/a.csv}]")
    mart("nothing", "select 1 as n where false")
    project.json("build")
    before = board_example.traces(project, db)
    frame = board("Last night")
    press(frame, "Dry run")
    stages = frame.get_by_role("listitem")
    expect(stages.first).to_contain_text("Would load hr::ages", timeout=A_RUN)
    expect(frame.locator("pre")).to_contain_text(re.compile(r"mart::nothing.*→", re.DOTALL), timeout=3 * A_RUN)
    expect(stages.filter(has_text="Mart audit")).to_contain_text(re.compile(r"Would open \w+ mart::nothing"))
    expect(frame.locator("main[data-refresh]")).to_have_count(0, timeout=A_RUN)
    assert board_example.traces(project, db) == before

    frame.get_by_role("link", name="Mart audit").click()
    expect(page).to_have_url(re.compile(r"/dags/dqops_mart_audit/runs/asset_triggered"))
    expect(page.locator("iframe")).to_have_count(0)


def test_back_and_forward_retrace_every_step_even_after_leaving_the_board(page, board, project):
    board_example.held_load(project)
    frame = board()
    search = frame.get_by_role("navigation").get_by_role("searchbox")
    search.fill("sales")
    search.press("Enter")
    expect(frame.get_by_role("heading", level=1)).to_have_text("Tables 2")
    follow(frame, "shop::sales")
    follow(frame, "Last night")
    frame.get_by_role("link", name="Drift", exact=True).click()
    expect(page.locator("iframe")).to_have_count(0)

    titles = ["What happened", "shop::sales", "Tables 2", "What needs you"]
    for step, expected in (("back", titles), ("forward", titles[-2::-1])):
        for title in expected:
            page.evaluate(f"history.{step}()")
            expect(frame.get_by_role("heading", level=1)).to_have_text(title)

    frame.locator("main").evaluate("main => main.innerHTML = '<a href=nowhere>Nowhere</a>'")
    follow(frame, "Nowhere")
    press(frame, "Go back")
    expect(frame.get_by_role("heading", level=1)).to_have_text("What happened")


def test_the_inboxs_count_follows_what_happens_elsewhere(page, board, project, db):
    page.clock.install()
    board_example.build_stock(project, db, 100)
    frame = board("Tables")
    expect(frame.locator("#waiting")).to_be_hidden()
    board_example.build_stock(project, db, 20, exit_code=1)
    page.clock.fast_forward(30_000)
    expect(frame.locator("#waiting")).to_have_text("1")


def test_every_page_reads_on_a_phone_for_an_editor_and_a_viewer(browser, airflow, project, db):
    board_example.fill(project, db)
    for user, language in ((USER, "en"), (VIEWER, "es")):
        with board_session(airflow, user) as session:
            pages = [address for address, got in session.crawl().items() if "html" in got.headers["content-type"]]
        one_of_each = {re.sub(r"\?.*|\d+", "", address): address for address in reversed(pages)}
        assert len(one_of_each) > 20
        with logged_in(browser, airflow.url, user, airflow.read_password(user), viewport=PHONE) as page:
            page.evaluate("language => localStorage.setItem('i18nextLng', language)", language)
            page.context.add_cookies([{"name": "dqops_language", "value": language, "url": airflow.url}])
            faults = {}
            for address in one_of_each.values():
                page.goto(address)
                faults[address] = find_unreadable(page)
                assert user == USER or page.locator("form[method=post]").count() == 0
            assert {address: found for address, found in faults.items() if found} == {}


def test_an_alerts_link_opens_its_page_in_airflows_theme_and_language(page, airflow, bot, project, mart):
    mart("nothing", "select 1 as n where false")
    project.json("build")
    project.json("run", "mart_audit")
    airflow.run("dqops_alert")
    page.context.clear_cookies()
    page.goto(re.search(r"All findings: (\S+)", bot.messages[-1])[1])
    log_in(page, USER, airflow.password)
    frame = page.frame_locator("iframe")
    expect(frame.get_by_role("link", name="mart::nothing")).to_be_visible()
    expect(frame.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")

    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_class(re.compile("dark"))
    expect(frame.locator("html")).to_have_css("color-scheme", "dark")
    page.evaluate("localStorage.setItem('i18nextLng', 'es')")
    expect(frame.get_by_role("heading", level=1)).to_contain_text("Hallazgos")
