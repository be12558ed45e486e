import shutil
from contextlib import ExitStack

from dqops.core.paths import SHIPPED
from dqops.demo.intake import SCENE


def test_the_example_project_and_its_scene(project, ctx, run, live, open_findings):
    for folder in ("sources", "migrations"):
        shutil.copytree(SHIPPED / folder, project.root / folder)
    with ExitStack() as stack:
        SCENE.prepare(ctx, stack)
        SCENE.dag_runs(ctx, lambda dag_id, conf: project.json("migrate", conf["migration"]))
        for stage in ("ingest", "retry", "canary"):
            run(stage)
    assert SCENE.tell(ctx) == [
        "city::permits: version 1 is live with 3 rows; last load loaded, canary ok",
        "health::beds: version 1 is live with 3 rows; last load rejected, canary serving_html",
        "migration:audits, iteration 1: 464 migrated, 36 failed (InvalidOperation 26, no_state 10)",
        "migration:audits, iteration 2: 36 migrated, 0 failed",
    ]
    assert open_findings() == [("health::beds", "load_rejected", "warn"), ("health::beds", "serving_html", "critical")]
    assert list(map(str, live("example::payments")[0])) == ["4", "00417", "Alumbrado público", "2025-02-03", "12480.50"]
