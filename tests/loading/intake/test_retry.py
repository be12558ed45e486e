import subprocess
import sys

GOOD = "id,name\n1,Ana\n2,Bo\n"
NAIVE = "import csv, os\n\ndef parse(path):\n    with open(path) as file:\n        yield from csv.reader(file)\n"


def test_a_lost_connection_is_retried_and_a_refusal_is_not(project, run, portal, live, open_findings):
    portal.files = {"cut": lambda request: request.send(b"id,name\n1,An", length=99), "no": 403, "html": "<html>"}
    resources = [f"{{id: a::{name}, location: '{portal.url}/{name}'}}" for name in portal.files]
    project.write("sources/a.yaml", f"resources: [{', '.join(resources)}]")
    project.write("marts/people.yaml", "id: people\nsql: select name from {{ live_table('a::cut') }} as t")
    run("ingest")
    assert live("a::cut") == []

    portal.files["cut"] = GOOD
    before = project.state()
    assert (run("retry", persist=False)["loaded"], project.state()) == (1, before)
    portal.asked.clear()
    summary = run("retry")
    assert (summary["loaded"], summary["recovered"], portal.asked) == (1, 1, {"cut": 1})
    assert "a::cut" not in {resource for resource, *_ in open_findings()}
    assert [run("retry")[key] for key in ("sources", "marts")] == [0, 0]


def test_our_own_failures_are_not_retried_for_ever(project, run, portal):
    portal.files = {"cut": lambda request: request.send(b"id", length=99)}
    project.write("sources/a.yaml", f"resources: [{{id: a::1, location: '{portal.url}/cut'}}]")
    run("ingest")
    assert [run("retry")["sources"] for _ in range(6)] == [1, 1, 1, 1, 0, 0]


def test_a_changed_parser_reloads_and_a_comment_does_not(project, run, live):
    project.write("in.csv", "Title\n" + GOOD)
    project.write("parsers/lines.py", "SKIP = 0")
    project.write(
        "parsers/city.py",
        "from parsers.lines import SKIP\n" + NAIVE.replace("csv.reader(file)", "list(csv.reader(file))[SKIP:]"),
    )
    project.write("sources/a.yaml", "resources: [{id: a::1, location: in.csv, parser: 'parsers.city:parse'}]")
    assert run("ingest")["rejected"] == 1
    project.write("parsers/lines.py", "SKIP = 0  # no title")
    assert run("retry")["sources"] == 0
    project.write("parsers/lines.py", "SKIP = 1")
    assert run("retry")["loaded"] == 1
    assert len(live("a::1")) == 2


def test_a_run_killed_during_its_copy_leaves_nothing_and_is_retried(project, run, db, live, monkeypatch):
    project.write("in.csv", GOOD + "3,Cy\n" * 300)
    dying = "        for n, row in enumerate(csv.reader(file)):\n            yield row\n"
    dying += "            if n > 250 and os.environ.get('DIE'): os.kill(os.getpid(), 9)\n"
    project.write("parsers.py", NAIVE.replace("        yield from csv.reader(file)\n", dying))
    project.write("sources/a.yaml", "resources: [{id: a::1, location: in.csv, parser: 'parsers:parse'}]")
    with monkeypatch.context() as patch:
        patch.setenv("DIE", "1")
        command = [sys.executable, "-m", "dqops", "--project", project.root, "--dsn", project.dsn, "run", "ingest"]
        assert subprocess.run(command, check=False).returncode == -9
    assert db.execute("select from pg_tables where schemaname = 'raw'").rowcount == 0

    assert run("retry")["loaded"] == 1
    assert len(live("a::1")) == 302
    attempts = project.json("ledger", "history", "ingest", "a::1")["attempts"]
    assert [[error["tag"] for error in attempt["errors"]] for attempt in attempts] == [["interrupted"], []]


def test_a_rebuild_to_zero_rows_is_no_recovery(project, run):
    project.write("marts/nothing.yaml", "id: nothing\nsql: select 1 as n where false")
    summary = run("retry")
    assert (summary["marts"], summary["recovered"]) == (1, 0)
    assert run("retry")["marts"] == 0  # it backs off


def test_a_busy_host_is_retried_once_its_wait_is_over(project, run, db, portal):
    portal.files = dict.fromkeys("ab", lambda request: request.answer(429, {"Retry-After": "600"}))
    resources = [f"{{id: a::{name}, location: '{portal.url}/{name}'}}" for name in portal.files]
    project.write("sources/a.yaml", f"resources: [{', '.join(resources)}]")
    assert run("ingest")["failed"] == 2
    assert all("retry stage" in each["remediation"] for each in project.json("findings")["findings"])
    portal.files = dict.fromkeys("ab", GOOD)
    assert run("retry")["sources"] == 0
    db.execute(
        """update dqops.source_states set problem = jsonb_set(problem, '{params,until}', '"2020-01-01 00:00Z"')"""
    )
    assert run("retry")["loaded"] == 2


def test_the_summary_counts_the_findings_of_held_loads(project, run):
    project.write("sources/a.yaml", "resources: [{id: a::1, location: in.csv}]")
    seen = []
    for total in ("Total,310\n", "Total,310\n", ""):
        project.write("in.csv", f"region,amount\nNorth,100\nSouth,200\n{total}")
        summary = run("ingest")
        seen.append([summary[key] for key in ("held", "findings", "opened", "resolved")])
    assert seen == [[1, 1, 1, 0], [1, 1, 0, 0], [0, 0, 0, 1]]
