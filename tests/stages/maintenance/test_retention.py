import psycopg

from dqops.core.database import TRANSACTION_DEFAULTS


def test_a_chore_that_fails_stops_no_other(project, monkeypatch):
    monkeypatch.setitem(TRANSACTION_DEFAULTS, "lock_timeout", "50ms")
    with psycopg.connect(project.dsn) as other:
        other.execute("lock dqops.stage_runs")
        done = project.json("maintain", exit_code=2)["chores"]
    assert "lock timeout" in done.pop("runs")["error"]
    assert done and not any("error" in summary for summary in done.values())


def test_an_unknown_chore_is_named_in_the_projects_language(project):
    project.write("dqops.yaml", "language: es")
    assert "No existe la tarea rnus. Las tareas son: runs, " in project.json("maintain", "rnus", exit_code=2)["error"]
