import logging
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqops import findings
from dqops.findings import Finding, Unevaluated
from dqops.findings.triage import open_findings
from dqops.messages import message


def finding(resource="r::1", key="", check="c", error="x", severity="warn"):
    return Finding(resource, check, severity, message("core.stage_failed", stage="s", error=error), key=key)


def sweep(ctx, found, resources=("r::1",), unevaluated=(), mode="m"):
    return findings.store(ctx, findings.evaluation(ctx, mode, resources, found, unevaluated))


def open_keys(ctx):
    return sorted(each.key for each in open_findings(ctx))


def test_a_second_sighting_updates_the_first(ctx, db):
    assert sweep(ctx, [finding(error="one")])["opened"] == 1
    assert sweep(ctx, [finding(error="two")])["opened"] == 0
    assert db.execute("select count(*) from dqops.ingestion_findings").fetchone() == (1,)
    assert open_findings(ctx)[0].message.endswith("two")


def test_a_problem_that_comes_back_is_a_new_episode(ctx):
    sweep(ctx, [finding()])
    assert sweep(ctx, [])["resolved"] == 1
    sweep(ctx, [finding()])
    assert [each.episode for each in open_findings(ctx)] == [2]


def test_resolution_stays_within_its_mode_and_resources(ctx):
    sweep(ctx, [finding(key="other mode")], mode="ingest")
    sweep(ctx, [finding("r::2", key="other resource")], resources=["r::2"])
    sweep(ctx, [])
    assert open_keys(ctx) == ["other mode", "other resource"]


@pytest.mark.parametrize(
    ("gap", "still_open"),
    [({}, ["a", "b", "c"]), ({"check": "one"}, ["a", "b"]), ({"check": "one", "key": "b"}, ["b"])],
)
def test_what_was_not_evaluated_is_not_resolved(ctx, gap, still_open):
    sweep(ctx, [finding(check="one", key="a"), finding(check="one", key="b"), finding(check="two", key="c")])
    assert sweep(ctx, [], unevaluated=[Unevaluated("r::1", "busy", **gap)])["not_evaluated"] == 1
    assert open_keys(ctx) == still_open


def test_of_colliding_findings_the_first_is_kept_and_counted(ctx, caplog):
    summary = sweep(ctx, [finding(error="first"), finding(error="second")])
    assert summary["findings"] == 1
    assert open_findings(ctx)[0].message.endswith("first")
    assert [record.levelno for record in caplog.records if "Check c " in record.message] == [logging.ERROR]


def test_sweeps_at_once_open_a_finding_once(ctx):
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: sweep(ctx, [finding()])["opened"], range(8))) == 1


def test_any_text_can_be_stored(ctx):
    sweep(ctx, [finding(key="ñ" * 9000, error="a\x00b \\u0000 {x} %s")])
    assert open_findings(ctx)[0].message.endswith("a\ufffdb \\u0000 {x} %s")


@given(st.lists(st.sets(st.sampled_from("abcd")), min_size=1, max_size=4))
def test_the_open_findings_are_those_of_the_last_sweep(ctx, sweeps):
    for keys in sweeps:
        sweep(ctx, [finding(key=key) for key in keys])
    assert open_keys(ctx) == sorted(sweeps[-1])


def test_a_mute_hides_a_problem_across_episodes_until_it_expires(project, ctx, db):
    sweep(ctx, [finding()])
    [shown] = project.json("findings")["findings"]
    project.json("finding", "mute", shown["id"], "--reason", "known", "--days", "3")
    sweep(ctx, [])
    sweep(ctx, [finding()])
    assert project.json("findings")["findings"] == []
    assert "known" in project.cli("findings", "--muted").stdout
    assert db.execute("select action from dqops.decisions").fetchall() == [("mute",)]

    db.execute("update dqops.mutes set until = now()")
    assert len(project.json("findings")["findings"]) == 1


def test_a_decision_needs_its_finding_and_is_not_made_in_a_dry_run(project, ctx):
    sweep(ctx, [finding()])
    before = project.state()
    assert "no finding 99" in project.json("finding", "acknowledge", 99, exit_code=2)["error"]
    assert "reason" in project.json("finding", "mute", 1, "--reason", " ", exit_code=2)["error"]
    project.json("finding", "mute", 1, "--reason", "later", "--no-persist")
    assert project.state() == before


def test_findings_are_rendered_in_the_projects_language(project, ctx):
    sweep(ctx, [finding()])
    project.write("dqops.yaml", "language: es")
    [shown] = project.json("findings")["findings"]
    assert shown["message"].startswith("La etapa s falló")
    assert shown["remediation"].startswith("Lea el log")
