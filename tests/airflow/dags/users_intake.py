"""A file is loaded, and its rows are migrated by a function of the DAG's own."""

from airflow.sdk import DAG

from dqops.operators import IngestOperator, MigrationOperator


def person(record):
    return {"id": record.derive(int, "id"), "name": record["name"]}


with DAG("users_intake"):
    IngestOperator(task_id="ingest", location="{{ dag_run.conf.file }}", identity="hr::people") >> MigrationOperator(
        task_id="migrate",
        migration="people",
        source="select * from {{ ti.xcom_pull(task_ids='ingest')['table'] }}",
        key="id",
        transform=person,
        target="public.people",
    )
