from contextlib import ExitStack

from dqops.demo.monitors import SCENE


def test_the_first_run_finds_a_lost_segment_and_a_unit_change(project, ctx):
    SCENE.prepare(ctx, ExitStack())
    project.json("run", "expectations")
    lost, unit = SCENE.tell(ctx)
    assert "no rows where channel = 'app'" in lost
    assert "times its usual size, only where country = 'JP'" in unit
    assert [finding["check"] for finding in project.json("findings")["findings"]] == ["anomaly"] * 2
