import threading
import time

import pytest

GOOD = "id,name\n1,Ana\n"
LOGIN = "<!DOCTYPE html><title>Sign in</title>"


@pytest.fixture(autouse=True)
def loaded(project, portal, run):
    portal.files = {"a1": GOOD, "a2": GOOD, "b1": GOOD}
    resources = [
        f"{{id: {name[0]}::{name[1]}, location: '{portal.url}/{name}', cadence: daily}}" for name in portal.files
    ]
    project.write("sources/all.yaml", f"resources: [{', '.join(resources)}]")
    run("ingest")
    portal.asked.clear()


def test_one_resource_of_each_portal_is_probed(run, portal, open_findings):
    assert run("canary")["verdicts"] == {"ok": 2}
    assert (portal.asked, open_findings()) == ({"a1": 1, "b1": 1}, [])


@pytest.mark.parametrize(("answer", "check"), [(503, "unreachable"), (LOGIN, "serving_html")])
def test_one_blip_is_no_finding(run, portal, open_findings, answer, check):
    for served, expected in (
        (answer, []),
        (GOOD, []),
        (answer, []),
        (answer, [("a::1", check, "critical")]),
        (GOOD, []),
    ):
        portal.files["a1"] = served
        run("canary")
        assert open_findings() == expected


def test_a_login_page_that_ingest_met_too_is_reported_at_once(run, portal, open_findings, live):
    portal.files["a1"] = LOGIN
    run("ingest")
    run("canary")
    assert ("a::1", "serving_html", "critical") in open_findings()
    assert live("a::1") == [(2, "1", "Ana")]


def test_a_changed_header_is_seen_in_the_first_kilobytes(run, portal, open_findings):
    portal.files["a1"] = "A new title\n\nid,name\n" + "1,Señor\n" * 50_000
    assert run("canary")["verdicts"] == {"ok": 2}
    portal.files["a1"] = "id,full name\n" + "1,Señor\n" * 50_000
    run("canary")
    assert open_findings() == [("a::1", "header_changed", "warn")]
    portal.files["a1"] = 503
    run("canary")
    assert open_findings() == [("a::1", "header_changed", "warn")]


def test_a_portal_that_hangs_holds_up_nothing(project, run, portal):
    release = threading.Event()
    portal.files["a1"] = lambda request: release.wait(15)
    project.write("dqops.yaml", "intake: {canary_seconds: 2}")
    started = time.monotonic()
    assert run("canary")["verdicts"] == {"unreachable": 1, "ok": 1}
    assert time.monotonic() - started < 12
    release.set()


def test_a_source_is_late_until_it_gives_new_bytes(project, run, portal, db, open_findings):
    db.execute(
        "update dqops.raw_table_versions set loaded_at = now() - interval '25h' where resource_identity = 'a::2'"
    )
    project.json("ingest", f"{portal.url}/a2", "--as", "a::2", "--encoding", "utf-8")  # the same bytes, read again
    run("canary")
    assert open_findings() == [("a::2", "source_late", "warn")]
    portal.files["a2"] += "2,Bo\n"
    run("ingest")
    run("canary")
    assert open_findings() == []


def test_findings_of_a_source_that_is_removed_are_resolved(project, run, portal, open_findings):
    portal.files["b1"] = 404
    run("canary"), run("canary")
    project.write("sources/all.yaml", "resources: [oops]")
    run("canary")
    assert open_findings() == [("b::1", "unreachable", "critical")]
    project.write("sources/all.yaml", "")
    run("canary")
    assert open_findings() == []
