"""The operators in someone's own DAG, whose conf is theirs."""

from airflow.sdk import DAG

from dqops.operators import AlertOperator, BuildMartsOperator, RegisterOperator, StageOperator

with DAG("users_pipeline"):
    (
        RegisterOperator(task_id="register", table="raw.sales", identity="shop::{{ dag_run.conf.name }}")
        >> BuildMartsOperator(task_id="build", marts="sales")
        >> StageOperator(task_id="audit", stage="mart_audit", units=["mart::sales"])
        >> AlertOperator(task_id="alert")
    )
