"""What a person does on the board, in Chromium, inside a real Airflow's own navigation."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import board_example
from board_example import CELL, TEXT
from dqops.integrations.local.airflow import USER
from dqops.llm.consent import describe_what_is_sent
from model_server import model_server
from real_airflow import airflow, airflow_home, bot, dsn, project_root, running_airflow

__all__ = ["airflow", "airflow_home", "bot", "dsn", "project_root", "running_airflow"]  # fixtures

A_RUN = 180_000  # milliseconds


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "these tests need Chromium on the PATH"
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def log_in(page, airflow):
    page.locator("[name=username]").fill(USER)
    page.locator("[name=password]").fill(airflow.password)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Quality", exact=True).wait_for()


@pytest.fixture
def page(browser, airflow):
    """Logged in through Airflow's form. The board may make no outside request, and its script may not fail."""
    faults = []
    with browser.new_context(base_url=airflow.url, viewport={"width": 1440, "height": 900}, locale="en") as context:
        page = context.new_page()
        page.goto("/")
        log_in(page, airflow)
        page.on("pageerror", lambda error: "board.js" in (error.stack or "") and faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((airflow.url, "data:", "blob:")) or faults.append(sent.url))
        yield page
    assert faults == []


@pytest.fixture
def board(page):
    """Open the board from Airflow's navigation, at a section."""

    def open_at(section):
        page.get_by_role("link", name="Quality", exact=True).click()
        frame = page.frame_locator("iframe")
        tab = frame.get_by_role("navigation").get_by_role("link", name=section)
        tab.click()
        expect(tab).to_have_attribute("aria-current", "page")  # the overview has links of the same names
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
    frame = board("Reviews")
    frame.get_by_role("link", name="hr / Run 1").click()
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
    frame = board("Repairs")
    frame.get_by_role("link", name="city::permits").click()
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
    frame = board("Overview")
    frame.get_by_role("link", name="Open the hold").click()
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

    frame.get_by_role("link", name="Accepted 1").click()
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
    frame = board("Submissions")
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
    frame = board("Submissions")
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


def test_a_dry_run_shows_what_it_would_do_and_leaves_no_trace(page, board, project, db):
    project.write("sources/a.csv", "name,age\nana,1\nbob,2\n")
    project.write("sources/a.yaml", "resources: [{id: 'hr::ages', location: sources/a.csv}]")
    before = board_example.traces(project, db)
    frame = board("Overview")
    press(frame, "Dry run")
    stages = frame.get_by_role("listitem")
    expect(stages.first).to_contain_text(re.compile(r"Dry run\s+Loaded 1"), timeout=A_RUN)
    expect(stages.filter(has_text="Expectations")).to_contain_text("Dry run", timeout=2 * A_RUN)
    expect(frame.locator("main[data-refresh]")).to_have_count(0, timeout=A_RUN)
    assert board_example.traces(project, db) == before

    frame.get_by_role("link", name="Mart audit").click()
    expect(page).to_have_url(re.compile(r"/dags/dqops_mart_audit$"))
    expect(page.locator("iframe")).to_have_count(0)


def test_an_alerts_link_opens_its_page_in_airflows_theme_and_language(page, airflow, bot, project, mart):
    mart("nothing", "select 1 as n where false")
    project.json("build")
    project.json("run", "mart_audit")
    airflow.run("dqops_alert")
    page.context.clear_cookies()
    page.goto(re.search(r"All findings: (\S+)", bot.messages[-1])[1])
    log_in(page, airflow)
    frame = page.frame_locator("iframe")
    expect(frame.get_by_role("link", name="mart::nothing")).to_be_visible()
    expect(frame.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")

    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_class(re.compile("dark"))
    expect(frame.locator("html")).to_have_css("color-scheme", "dark")
    page.evaluate("localStorage.setItem('i18nextLng', 'es')")
    expect(frame.get_by_role("heading", level=1)).to_contain_text("Hallazgos")
