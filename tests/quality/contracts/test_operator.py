"""The contract operators, executed with a task context of the test's own."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import psycopg
import pytest

from dqops.messages.errors import DqopsError

DAY = datetime(2026, 3, 10, tzinfo=UTC)


@pytest.fixture
def task(project, db, contract, monkeypatch):
    """Make an operator, and a function that executes it. `task.xcom` holds what it pushed."""
    monkeypatch.setenv("AIRFLOW_CONN_DQOPS_WAREHOUSE", project.dsn)
    from airflow.sdk import DAG

    from dqops.operators.contracts import ContractOperator

    db.execute("create table t as select null::int as n, timestamptz '2026-03-10 12:00Z' as at")
    contract("schema: [{name: t, properties: [{name: n, required: true}]}]")

    def task(schedule=None, **options):
        operator = ContractOperator(
            task_id="gate",
            dag=DAG("pipeline", schedule=schedule),
            project=str(project.root),
            **{"contract": "shop", **options},
        )
        context = {"params": {}, "run_id": "test", "dag_run": SimpleNamespace(conf={})}
        context["ti"] = SimpleNamespace(xcom_push=task.xcom.__setitem__)
        return operator, lambda **more: operator.execute(context | more)

    task.xcom = {}
    return task


def test_bad_data_fails_without_a_retry_and_is_reported(task, dsn):
    from airflow.sdk.exceptions import AirflowFailException

    operator, execute = task()
    with pytest.raises(AirflowFailException, match=r"t\.n\.required"):
        execute()
    assert (task.xcom["return_value"]["failed"], task.xcom["return_value"]["review"]) == (1, 1)
    [dataset] = operator.get_openlineage_facets_on_complete(None).inputs
    assert dataset.name == f"{dsn.rpartition('/')[2]}.public.t"
    assertions = dataset.inputFacets["dataQualityAssertions"].assertions
    assert [(each.assertion, each.column, each.success) for each in assertions] == [
        ("present", "n", True),
        ("required", "n", False),
    ]


def test_good_data_or_an_open_gate_returns_the_summary(task, db):
    assert task(gate=False)[1]()["failed"] == 1
    db.execute("update t set n = 1")
    assert task()[1]()["score"] == 100


def test_a_lock_or_a_lost_connection_can_be_retried(task, db, dsn, contract, monkeypatch):
    monkeypatch.setattr("dqops.core.giving_way.RETRY_SECONDS", 0)
    with psycopg.connect(dsn) as holder, pytest.raises(DqopsError):
        holder.execute("lock t")
        task()[1]()
    db.execute("create function quit() returns bool language sql as 'select pg_terminate_backend(pg_backend_pid())'")
    contract("schema: [{name: t, quality: [{type: sql, query: select quit(), mustBe: 1}]}]")
    with pytest.raises(psycopg.OperationalError):
        task()[1]()


def test_the_runs_interval_fills_the_filter_and_an_empty_one_never_passes(task, contract):
    contract("""
        schema:
          - name: t
            properties: [{name: n, required: true}]
            customProperties:
              - {property: rowFilter, value: "at >= {{ data_interval_start }} and at < {{ data_interval_end }}"}
    """)
    _, execute = task(gate=False)
    assert execute(data_interval_start=DAY, data_interval_end=DAY.replace(day=11))["failed"] == 1
    assert execute(data_interval_start=DAY.replace(day=9), data_interval_end=DAY)["without_rows"] == ["t"]
    assert execute(data_interval_start=DAY, data_interval_end=DAY)["needs_review"]


@pytest.mark.parametrize(("own", "of_dag"), [("'@daily'", None), ("manual", "@daily"), ("manual", timedelta(days=1))])
def test_an_empty_interval_becomes_the_window_that_ends_at_the_logical_date(task, contract, own, of_dag):
    window = "at >= {{ data_interval_start }} and at < {{ data_interval_end }}"
    contract(f"""
        schema:
          - name: t
            properties: [{{name: n, required: true}}]
            customProperties: [{{property: rowFilter, value: "{window}"}}, {{property: schedule, value: {own}}}]
    """)
    _, execute = task(of_dag, gate=False)
    for day, failed in ((11, 1), (12, 0)):
        dates = dict.fromkeys(("logical_date", "data_interval_start", "data_interval_end"), DAY.replace(day=day))
        assert execute(**dates)["failed"] == failed


def test_a_contract_on_files_gates_and_names_its_dataset(task, project, contract):
    from airflow.sdk.exceptions import AirflowFailException

    project.write("t.csv", "n,v\n,1\n")
    contract("""
        servers: [{server: here, type: local, path: "{model}.csv", format: csv}]
        schema: [{name: t, properties: [{name: n, required: true}]}]
    """)
    operator, execute = task()
    with pytest.raises(AirflowFailException, match=r"t\.n\.required"):
        execute()
    [dataset] = operator.get_openlineage_facets_on_complete(None).inputs
    assert (dataset.namespace, dataset.name) == ("file", "t.csv")
