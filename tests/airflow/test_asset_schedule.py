"""`schedule.assets`, under a real scheduler."""


def test_one_run_for_a_tasks_several_outlets_and_no_update_is_lost(airflow):
    def consumed_events():
        runs = airflow.get("dags/after_outlets/dagRuns", order_by="id")["dag_runs"]
        paths = [f"dags/after_outlets/dagRuns/{run['dag_run_id']}/upstreamAssetEvents" for run in runs]
        counts = [len(airflow.get(path)["asset_events"]) for path in paths]
        return counts if sum(counts) == 6 and all(run["state"] == "success" for run in runs) else None

    airflow.set_paused("several_outlets", False)
    for _ in range(2):
        assert airflow.run("several_outlets")["state"] == "success"
    assert airflow.wait("all six updates", consumed_events) == [3, 3]
