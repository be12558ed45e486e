"""The board as many teams run it: under the FAB auth manager, with Airflow at a path."""

import re

from playwright.sync_api import expect

import board_example
from board_browser import PHONE, browser, find_unreadable, follow, logged_in
from dqops.integrations.local.airflow import USER, VIEWER, local_airflow
from dqops.integrations.local.connection import warehouse_variable
from dqops.integrations.local.ports import free_port
from fab import FAB, create_users

__all__ = ["browser"]  # a fixture

PASSWORD = "made-up-password"
PREFIX = "/team/airflow"


def test_an_alerts_link_leads_an_editor_and_a_viewer_through_the_board(browser, project, db, new_database, tmp_path):
    board_example.held_load(project)
    port = free_port(0)
    url = f"http://127.0.0.1:{port}{PREFIX}"
    with new_database() as metadata:
        environment = (
            FAB
            | warehouse_variable(project.dsn)
            | {
                "DQOPS_PROJECT": str(project.root),
                "AIRFLOW__API__BASE_URL": url,
                "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": metadata.replace("postgresql:", "postgresql+psycopg:"),
            }
        )
        with local_airflow(tmp_path / "airflow", environment, port) as airflow:
            create_users(airflow, PASSWORD, {USER: "Admin", VIEWER: "Viewer"})
            with logged_in(browser, f"{url}/dqops/open/findings", USER, PASSWORD) as page:
                decide_within_airflow(page)
            with logged_in(browser, f"{url}/dqops/open/", VIEWER, PASSWORD, PHONE) as page:
                read_on_a_phone(page)
    assert db.execute("select decided_by, action from dqops.decisions").fetchall() == [(USER, "acknowledge")]


def decide_within_airflow(page):
    frame = page.frame_locator("iframe")
    follow(frame, "shop::sales")
    frame.get_by_role("button", name="Acknowledge").click()
    expect(frame.get_by_role("status")).to_have_text("Acknowledged.")
    follow(frame, "Tables")
    follow(frame, "Last night")
    frame.get_by_role("link", name="Drift", exact=True).click()
    expect(page).to_have_url(re.compile(f"{PREFIX}/dags/dqops_drift$"))
    for title in ("What happened", "Tables 2"):
        page.evaluate("history.back()")
        expect(frame.get_by_role("heading", level=1)).to_have_text(title)


def read_on_a_phone(page):
    """FAB does not let a viewer list the plugins, so the board comes without Airflow's navigation."""
    expect(page.get_by_role("heading", level=1)).to_have_text("What needs you")
    for link in ("shop::sales", "Tables", "shop::sales", "Last night"):
        follow(page, link)
        assert f"{PREFIX}/dqops/" in page.url
        assert find_unreadable(page) == []
        assert page.locator("form[method=post]").count() == 0 and "7,770" not in page.content()
    page.go_back()
    expect(page.get_by_role("heading", name="Versions")).to_be_visible()
