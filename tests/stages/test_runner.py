import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqops import findings
from dqops.core.summary import merge
from dqops.findings.triage import open_findings
from dqops.stages.runner import Stage, count_shards, run_shard, run_stage


def stage(units, broken=False):
    def plan(ctx, batch):
        if broken:
            raise ValueError("out of ideas")
        return findings.evaluation(ctx, "test", batch, [])

    return Stage("test", lambda ctx: units, plan, findings.store, batch_size=2)


@pytest.mark.parametrize("count", [0, 1, 5])
def test_the_summaries_of_batches_are_merged(ctx, count):
    assert run_stage(stage([f"r::{n}" for n in range(count)]), ctx)["evaluated"] == count


@pytest.mark.parametrize(("units", "shards"), [(0, 1), (3, 1), (7, 3), (100, 4)])
def test_shards_are_bounded_and_cover_each_unit_once(project, units, shards):
    project.write("dqops.yaml", "scale: {units_per_task: 3, max_tasks: 4}")
    ctx, many = project.context(), stage([f"r::{n}" for n in range(units)])
    assert count_shards(many, ctx) == shards
    assert sum(run_shard(many, ctx, index, shards)["evaluated"] for index in range(shards)) == units


def test_a_crash_is_raised_and_is_a_finding_until_the_stage_runs(ctx):
    with pytest.raises(ValueError, match="out of ideas"):
        run_stage(stage(["r::1"], broken=True), ctx)
    [found] = open_findings(ctx)
    assert (found.check, found.severity) == ("stage_failed", "critical")
    assert "out of ideas" in found.message

    run_stage(stage(["r::1"]), ctx)
    assert open_findings(ctx) == []


def test_a_dry_run_leaves_no_trace_even_of_a_crash(project):
    before = project.state()
    with pytest.raises(ValueError, match="out of ideas"):
        run_stage(stage(["r::1"], broken=True), project.context(persist=False))
    assert project.state() == before


@given(st.lists(st.lists(st.text("ab", max_size=1000), max_size=30), min_size=1))
def test_a_merged_summary_keeps_its_counts_and_stays_small(batches):
    merged = merge(*({"n": len(ids), "ids": ids, "by": {"k": 1}} for ids in batches))
    assert (merged["n"], merged["by"]) == (sum(map(len, batches)), {"k": len(batches)})
    assert len(json.dumps(merged)) < 2500


def test_what_a_users_parser_prints_stays_out_of_the_json(project):
    project.write("noisy.py", "def parse(path):\n    print('parsing')\n    return [['name'], ['a']]")
    project.write("sources/s.yaml", "resources: [{id: 'p::a', location: noisy.py, parser: 'noisy:parse'}]")
    assert project.json("run", "ingest")["stages"]["ingest"]["loaded"] == 1
