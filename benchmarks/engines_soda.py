"""Run W1 with Soda, for engines.py, and print the failing counts: engines_soda.py KIT duckdb|trino|spark PORT."""

import json
import os
import sys
from functools import partial

kit, engine, port = sys.argv[1:]
sys.path.append(kit)
os.environ["SODA_CORE_TELEMETRY_ENABLED"] = "false"

from soda_core.common.yaml import ContractYamlSource, DataSourceYamlSource  # noqa: E402
from soda_core.contracts.contract_verification import ContractVerificationSession  # noqa: E402
from workloads import FRESH_DAYS, W1  # noqa: E402

SCHEMA = "lake/hive/w1" if engine == "trino" else "lake/w1"


def connect():
    if engine == "trino":
        import trino

        trino.dbapi.connect = partial(trino.dbapi.connect, user="soda")  # without a password, Soda names no user
        where = {"host": "127.0.0.1", "port": int(port), "catalog": "hive", "http_scheme": "http"}
        source = json.dumps({"type": "trino", "name": "lake", "connection": where | {"auth_type": "NoAuthentication"}})
        return {"data_source_yaml_sources": [DataSourceYamlSource.from_str(source)]}
    if engine == "spark":
        from pyspark.sql import SparkSession
        from soda_sparkdf import SparkDataFrameDataSource

        session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
        return {"data_source_impls": [SparkDataFrameDataSource.from_existing_session(session, "lake")]}
    import duckdb
    from soda_duckdb import DuckDBDataSource

    db = duckdb.connect()
    db.execute("create schema w1")
    for table in ("orders", "customers"):
        db.execute(f"create view w1.{table} as from '{table}/data.parquet'")
    return {"data_source_impls": [DuckDBDataSource.from_existing_cursor(db, "lake")]}


def as_soda(check):
    """Return the check's column, if Soda puts it under one, its type and its keys."""
    match check:
        case "notnull" | "unique" as kind, column, _:
            return column, "missing" if kind == "notnull" else "duplicate", {}
        case "rowcount", _, _:
            return None, "row_count", {}
        case "fresh", column, _:
            return None, "freshness", {"column": column, "threshold": {"unit": "day", "must_be_less_than": FRESH_DAYS}}
        case "sql", _, query:
            return None, "failed_rows", {"query": query}
        case "row", _, _:
            return None, "failed_rows", {"expression": check.bad()}
        case "range", column, (str(first), str(last)):
            return (
                None,
                "failed_rows",
                {"expression": f"{column} not between date '{first[:10]}' and date '{last[:10]}'"},
            )
        case "range", column, (least, most):
            return column, "invalid", {"valid_min": least, "valid_max": most}
        case "regex", column, pattern:
            return column, "invalid", {"valid_format": {"name": column, "regex": pattern}}
        case "fk", column, parent:
            return column, "invalid", {"valid_reference_data": {"dataset": f"{SCHEMA}/{parent}", "column": column}}
    return check.col, "invalid", {"valid_values" if check.kind == "values" else "valid_max_length": check.arg}


checks = {}
for check in W1:
    column, kind, keys = as_soda(check)
    checks.setdefault(column, []).append({kind: {"name": f"orders.{check.name}", "qualifier": check.name, **keys}})
contract = {"dataset": f"{SCHEMA}/orders", "checks": checks.pop(None)}
contract["columns"] = [{"name": column, "checks": own} for column, own in checks.items()]
sources = [ContractYamlSource.from_str(json.dumps(contract))]
session = ContractVerificationSession.execute(contract_yaml_sources=sources, **connect())
if session.has_errors:
    sys.exit(session.get_errors_str())
[verified] = session.contract_verification_results
failed = [result for result in verified.check_results if result.outcome.name != "PASSED"]
print(json.dumps({result.check.name: int(result.threshold_value) for result in failed}))
