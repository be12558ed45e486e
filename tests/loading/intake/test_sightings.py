"""Checks that wait for a problem to be seen twice in a row count runs, not the tries of one run."""

from dataclasses import replace

import pytest

from dqops.stages import load_stage
from dqops.stages.runner import run_stage


@pytest.fixture
def night(project, portal):
    portal.files = {"a": 404}
    project.write("sources/all.yaml", f"resources: [{{id: a::1, location: '{portal.url}/a'}}]")

    def run(run_id):
        for stage in ("ingest", "canary"):
            run_stage(load_stage(stage), replace(project.context(), run_id=run_id))

    return run


def test_a_retry_is_no_second_sighting(night, db, open_findings):
    night("monday")
    night("monday")
    db.execute("update dqops.source_states set outcome = 'running'")  # as a killed try leaves it
    night("monday")
    assert open_findings() == [("a::1", "load_failed", "info")]

    for _ in range(2):
        night("tuesday")
        assert open_findings() == [("a::1", "load_failed", "warn"), ("a::1", "unreachable", "critical")]
