"""How an operator decides on a dry run. The params are as they come with `dag_run_conf_overrides_params` off."""

from types import SimpleNamespace

import pytest


def prepare(conf, dag=None, **options):
    from airflow.sdk import DAG

    from dqops.operators import BuildMartsOperator

    dag = dag or DAG("pipeline")
    operator = BuildMartsOperator(task_id="build", dag=dag, **options)
    context = {"params": dag.params.dump(), "dag_run": SimpleNamespace(conf=conf)}
    operator.render_template_fields(context)
    return operator, context


@pytest.mark.parametrize(
    ("conf", "persist", "expected"),
    [
        ({}, True, True),
        ({"persist": False}, True, False),
        ({"persist": True}, False, False),
        ({}, "False", False),
        ({"real": False}, "{{ dag_run.conf.real }}", False),
        ({"real": True}, "{{ dag_run.conf.real }}", True),
    ],
)
def test_any_no_makes_a_dry_run(conf, persist, expected):
    operator, context = prepare(conf, persist=persist)
    assert operator.persists(context) is expected


@pytest.mark.parametrize("unclear", ["", "no", None, 0, 1, [False]])
def test_anything_unclear_fails_the_task(unclear):
    from airflow.sdk.exceptions import AirflowFailException

    for operator, context in prepare({"persist": unclear}), prepare({}, persist=unclear):
        with pytest.raises(AirflowFailException, match="true or false"):
            operator.persists(context)


def test_the_suites_dags_follow_and_validate_their_conf():
    from airflow.sdk import Param
    from airflow.sdk.exceptions import ParamValidationError

    from dqops.operators.dags import suite_dag

    def run(conf):
        dag = suite_dag("build", doc="", params={"marts": Param([], type="array")}, render_template_as_native_obj=True)
        operator, context = prepare(conf, dag, marts="{{ params.marts }}")
        return operator.marts, operator.persists(context)

    assert run({"marts": ["sales"], "persist": False}) == (["sales"], False)
    with pytest.raises(ParamValidationError):
        run({"marts": 7})
