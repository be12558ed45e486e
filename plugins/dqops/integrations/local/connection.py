"""Turn a DSN into the environment variable that defines Airflow's warehouse connection."""

import json

from psycopg.conninfo import conninfo_to_dict

FIELDS = {"host": "host", "port": "port", "user": "login", "password": "password", "dbname": "schema"}


def warehouse_variable(dsn: str) -> dict[str, str]:
    extra = conninfo_to_dict(dsn)
    connection = {field: extra.pop(key) for key, field in FIELDS.items() if key in extra}
    return {"AIRFLOW_CONN_DQOPS_WAREHOUSE": json.dumps({"conn_type": "postgres", **connection, "extra": extra})}
