import json
import subprocess
import sys

import psutil

from dqops.stages import CHAIN


def test_the_demo_tells_its_story_and_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("DEMO_UNDER_TEST", str(tmp_path))
    command = [sys.executable, "-m", "dqops", "demo", "--once", "--json", "--port", "0"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    demo = json.loads(done.stdout)

    assert demo["dags"] == {f"dqops_{stage}": "success" for stage in CHAIN}
    assert {finding["check"] for finding in demo["findings"]} >= {
        "mart_amount_filter_before_aggregation",
        "mart_source_coverage",
        "mart_hidden_despite_rows",
    }
    assert "mart::presupuesto_consolidado" in "".join(demo["alerts"])
    assert all(demo["story"].values())
    held, served = demo["story"]["A bad file is held"]
    assert "100 rows against 10,000 served" in held and "serves 10,000 sales" in served
    assert [each["resource_id"] for each in demo["findings"] if each["check"].endswith("_held")] == ["retail::sales"]
    assert "retail::sales" in "".join(demo["alerts"])
    assert "covers 28 days, up from 27. Alerts about it: 0." in demo["story"]["Self-repair"][-1]
    assert len(demo["story"]["Monitors, on a table that has no rule"]) == 2
    assert "transit::trips" not in "".join(demo["alerts"])
    assert {"serving_html", "repair_waiting"} <= {finding["check"] for finding in demo["findings"]}

    assert list(tmp_path.iterdir()) == []
    others = (process.info["environ"] or {} for process in psutil.process_iter(["environ"]))
    assert [each for each in others if each.get("DEMO_UNDER_TEST") == str(tmp_path) and "AIRFLOW_HOME" in each] == []
