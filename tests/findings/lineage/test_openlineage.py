from contextlib import suppress
from types import SimpleNamespace

import pytest


@pytest.fixture
def run(project, monkeypatch):
    """Execute an operator, and return what it reports: the names of its inputs, and its outputs' rows."""
    monkeypatch.setenv("AIRFLOW_CONN_DQOPS_WAREHOUSE", project.dsn)
    from airflow.sdk import DAG
    from airflow.sdk.exceptions import AirflowFailException

    from dqops import operators
    from dqops.messages.errors import DqopsError

    def run(name, **options):
        operator = getattr(operators, name)(task_id="task", dag=DAG("pipeline"), project=str(project.root), **options)
        with suppress(DqopsError, AirflowFailException):
            operator.execute({"params": {}, "run_id": "test", "dag_run": SimpleNamespace(conf={})})
        if not (lineage := operator.get_openlineage_facets_on_complete(None)):
            return None
        database = project.dsn.rpartition("/")[2] + "."
        assert all(
            each.namespace.startswith("postgres://") and each.name.startswith(database) for each in lineage.outputs
        )
        rows = {
            each.name.removeprefix(database): each.outputFacets["outputStatistics"].rowCount for each in lineage.outputs
        }
        return [each.name.removeprefix(database) for each in lineage.inputs], rows

    return run


def test_loads_and_builds_report_what_they_published_and_from_what(project, db, mart, run):
    file = project.write("sources/pay.csv", "id,paid\n1,3\n2,4\n")
    project.write("sources/city.yaml", "resources: [{id: 'city::pay', location: sources/pay.csv}]")
    assert run("IngestOperator", location="sources/pay.csv", identity="city::pay", persist=False) is None
    inputs, outputs = run("StageOperator", stage="ingest")
    [table] = outputs
    assert (inputs, outputs[table]) == ([str(file)], 2)
    assert run("IngestOperator", location="sources/pay.csv", identity="city::pay") == ([], {})

    db.execute("create table public.own as select 1 as id")
    assert list(run("RegisterOperator", table="public.own", identity="shop::own")[1]) == ["public.own"]

    mart("pay", "select id, paid from {{ live_table('city::pay') }}")
    mart("top", "select count(*) as n from {{ ref('pay') }}")
    mart("broken", "select nothing from public.own")
    assert run("BuildMartsOperator") == ([table, "mart.pay"], {"mart.pay": 2, "mart.top": 1})


def test_an_address_is_reported_without_its_secrets(project, db, ctx):
    from dqops.findings.lineage.written import Start
    from dqops.integrations.openlineage import publications

    db.execute(
        """insert into dqops.raw_table_versions (resource_identity, version, schema_name, table_name, source_location)
        values ('p::a', 1, 'raw', 'a', 'https://ana:secret@example.com/data/a.csv?token=secret')"""
    )
    [file] = publications(ctx.warehouse, Start(0, 0, ["register"], None), project.root).inputs
    assert (file.namespace, file.name) == ("https://example.com", "data/a.csv")
