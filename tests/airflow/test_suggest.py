from dqops.demo.suggest import SCENE


def test_the_dag_queues_suggestions_for_declared_tables_only(airflow, project, xcom):
    project.write("dqops.yaml", "watch: [depot]")
    SCENE.prepare(project.context(), None)
    before = project.state()
    dry = airflow.run("dqops_suggest", {"tables": ["depot.shipments"], "persist": False})
    assert project.state() == before

    run = airflow.run("dqops_suggest", {"tables": ["depot.shipments"]})
    waiting = project.json("suggestion", "list")["suggestions"]
    assert xcom(run, "suggest") == xcom(dry, "suggest")
    assert xcom(run, "suggest")["suggestions"] == len(waiting) > 10

    assert airflow.run("dqops_suggest", {"tables": ["dqops.decisions"]})["state"] == "failed"
    assert len(project.json("suggestion", "runs")["runs"]) == 1
