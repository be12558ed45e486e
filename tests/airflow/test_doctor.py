"""`dqops doctor`, beside a real Airflow."""

import json
import subprocess
import sys


def test_it_finds_a_stored_connection_another_project_and_an_asset_that_nothing_emits(airflow, bot, tmp_path):
    (tmp_path / "dqops.yaml").write_text("schedule: {assets: [dqops_stage_retry, misspelt]}")
    environment = dict(airflow.environment)
    stored = json.loads(environment.pop("AIRFLOW_CONN_DQOPS_TELEGRAM"))
    stored |= {"connection_id": "dqops_telegram", "extra": json.dumps(stored["extra"])}
    airflow.api.post("/api/v2/connections", json=stored).raise_for_status()
    command = [sys.executable, "-m", "dqops", "--project", tmp_path, "doctor", "--send-test", "--json"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    airflow.api.delete("/api/v2/connections/dqops_telegram").raise_for_status()

    assert len(bot.messages) == 1
    assert [each["detail"] for each in json.loads(done.stdout)["checks"] if each["status"] == "fail"] == [
        "dqops_ingest is paused, so the chain stops there.",
        f"Airflow runs the project {airflow.home / 'project'}, and not {tmp_path}.",
        "Airflow has no asset misspelt, so it will never start the chain.",
    ]
