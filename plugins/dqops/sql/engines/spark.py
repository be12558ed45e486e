"""Spark, through Spark Connect, in a session of its own."""

import warnings
from typing import ClassVar
from urllib.parse import quote
from uuid import uuid4

from pyspark.errors import AnalysisException, PySparkException
from pyspark.errors.exceptions.connect import SparkConnectGrpcException
from pyspark.logger import PySparkLogger
from pyspark.sql.connect.client.retries import DefaultPolicy
from pyspark.sql.connect.session import SparkSession

from dqops.core.context import Address
from dqops.messages.errors import describe, failure
from dqops.sql.engines import Database, QueryFailed, regex
from dqops.sql.engines.adapter import CATALOG_SECONDS, Adapter, Fetched, Query
from dqops.sql.names import Relation

RETRIES = 3  # the client's own policy waits ten minutes for a server that is down
SETTINGS = {
    "spark.sql.ansi.enabled": "true",  # a bad cast is an error, not NULL
    "spark.sql.caseSensitive": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.runSQLOnFiles": "false",  # a query could name any path as a table
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.variable.substitute": "false",  # `${env:NAME}` in a value would read the server's environment
}

# These log each error with the value that caused it. Airflow's logging set-up would turn a disabled logger on again.
for logger_name in ("SQLQueryContextLogger", "pyspark.sql.connect.logging"):
    PySparkLogger.getLogger(logger_name).addFilter(lambda _: False)
warnings.filterwarnings("ignore", ".*escapedStringLiterals")  # it is deprecated, but a server may still turn it on


class Spark(Adapter):
    dialect = "spark"
    regex = regex.JAVA
    spellings: ClassVar = {
        "text.bytea": "hex({x})",
        "time": "try_cast('2000-01-01 ' || {x} as timestamp_ntz)",
        "keys": "json_object_keys(to_json({x}, map('ignoreNullFields', 'false')))",
        "row_key": "struct({x})",
        "timestamp_constant": "timestamp_ntz {x}",
        # Its date_trunc goes through the session's zone, and so moves a time that daylight saving skips.
        "start_of": "cast(trunc(cast({x} as date), '{unit}') as timestamp_ntz)",
        "start_of.day": "cast(cast({x} as date) as timestamp_ntz)",
        "start_of.hour": "timestampadd(hour, hour({x}), cast(cast({x} as date) as timestamp_ntz))",
    }

    def __init__(self, address: Address, catalog: str | None, zone: str) -> None:
        """As in Airflow's Spark provider, the login is the user's id, the password a token, and `use_ssl` an extra."""
        super().__init__()
        host = f"{address.host.removeprefix('sc://').rstrip('/')}:{address.port or 15002}"
        use_ssl = str(address.extra.get("use_ssl", "")).lower()
        options = {"user_id": address.user, "token": address.password, "use_ssl": use_ssl}
        written = "".join(f";{name}={quote(value, safe='')}" for name, value in options.items() if value)
        self._session = SparkSession(f"sc://{host}/{written}")
        self._session.client.set_retry_policies([DefaultPolicy(max_retries=RETRIES)])
        self._namespace, self._catalog = f"sc://{host}", catalog or address.extra.get("catalog")
        try:
            for name, value in (SETTINGS | {"spark.sql.session.timeZone": zone}).items():
                self._session.conf.set(name, value)
            if self._catalog:
                self._session.catalog.setCurrentCatalog(self._catalog)
        except Exception as error:
            self.close()
            raise failure("engines.unreachable", engine=self._namespace, reason=describe(error)) from None

    def locate(self) -> Database:
        return Database(self._namespace, self._catalog or "spark_catalog")

    def list_relations(self, schema: str) -> list[Relation]:
        if schema.lower() not in (name.strip("`") for (name,) in self.query("show schemas", CATALOG_SECONDS).rows):
            return []
        tables = self.query(f"show tables in {self.quote(schema)}", CATALOG_SECONDS).rows
        return [Relation(schema, name) for _, name, is_temporary in sorted(map(tuple, tables)) if not is_temporary]

    def prepare(self, sql: str) -> Query:
        tag = f"dqops-{uuid4().hex}"

        def fetch() -> Fetched:
            self._session.addTag(tag)  # for this thread
            frame = self._session.sql(sql)
            columns = frame.toArrow().columns  # `collect` would give timestamps in this machine's zone, without it
            rows = list(zip(*(column.to_pylist() for column in columns), strict=True))
            return [(each.name, each.dataType.simpleString()) for each in frame.schema], rows

        return Query(fetch, lambda: self._session.interruptTag(tag))

    def explain(self, error: Exception) -> Exception:
        name = (error.getCondition() if isinstance(error, PySparkException) else None) or type(error).__name__
        is_down = isinstance(error, SparkConnectGrpcException) and error.getGrpcStatusCode().name == "UNAVAILABLE"
        if is_down or name.startswith(("RETRIES_EXCEEDED", "INVALID_HANDLE")):
            return failure("engines.unreachable", engine=self._namespace, reason=describe(error))
        reason = describe(error)
        return QueryFailed("refused", reason, reason if isinstance(error, AnalysisException) else name)

    def close(self) -> None:
        self._session.stop()
