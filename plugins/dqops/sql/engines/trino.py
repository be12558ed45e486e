"""Trino, through its Python client."""

from typing import Any, ClassVar

import trino
from trino.exceptions import HttpError, OperationalError, TrinoQueryError

from dqops.core.context import Address
from dqops.messages.errors import describe, failure
from dqops.sql.engines import Database, QueryFailed, regex
from dqops.sql.engines.adapter import Adapter, Fetched, Query

ERRORS_WITHOUT_DATA = ("_NOT_FOUND", "SYNTAX_ERROR", "TYPE_MISMATCH", "PERMISSION_DENIED", "_LIMIT")
TIMEOUTS = ("EXCEEDED_TIME_LIMIT", "USER_CANCELED", "ADMINISTRATIVELY_KILLED")
SERVER_IS_DOWN = ("SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN", "NO_NODES_AVAILABLE", "QUERY_QUEUE_FULL")


class Trino(Adapter):
    dialect = "trino"
    regex = regex.JAVA
    spellings: ClassVar = {
        **dict.fromkeys(["text.array", "text.record"], "json_format(cast({x} as json))"),
        **dict.fromkeys(["text.float4", "text.float8"], "if({x} is not null, format('%s', {x}))"),
        **dict.fromkeys(["text.json", "json_text"], "json_format({x})"),
        "text.bpchar": "rtrim(cast({x} as varchar), ' ')",
        "text.bytea": "to_hex({x})",
        "time": "try_cast({x} as time(6))",
        "timestamp": "try_cast({x} as timestamp(6))",
        "timestamptz": "try_cast({x} as timestamp(6) with time zone)",
        "items": "try_cast({x} as array(json))",
        "keys": "map_keys(try_cast(cast({x} as json) as map(varchar, json)))",
        "exact_text.bpchar": "rtrim(cast({x} as varchar), ' ')",
        "first_code": "if({x} = '', 0, codepoint(cast(substr({x}, 1, 1) as varchar(1))))",
        "bytes": "length(to_utf8({x}))",
        "local": "cast({x} as timestamp(6))",
        "local.timestamptz": "cast(at_timezone({x}, current_timezone()) as timestamp(6))",  # each value has a zone
    }

    def __init__(self, address: Address, catalog: str | None, zone: str) -> None:
        """The extras are those of Airflow's Trino provider: `catalog`, `protocol`, `verify`, `auth`, `jwt__token`."""
        super().__init__()
        scheme = address.extra.get("protocol", "https" if address.password else "http")
        port, catalog = address.port or (443 if scheme == "https" else 8080), catalog or address.extra.get("catalog")
        self._place = Database(f"trino://{address.host}:{port}", catalog or "hive")
        verify = address.extra.get("verify", True)
        self._options = {
            "host": address.host,
            "port": port,
            "user": address.user or "dqops",
            "auth": _choose_auth(address),
            "http_scheme": scheme,
            "verify": {"true": True, "false": False}.get(str(verify).lower(), verify),
            "catalog": self._place.name,
            "timezone": zone,
            "source": "dqops",
        }

    def locate(self) -> Database:
        return self._place

    def prepare(self, sql: str) -> Query:
        connection = trino.dbapi.connect(**self._options)  # it holds one HTTP session, which threads cannot share
        cursor = connection.cursor()

        def fetch() -> Fetched:
            with connection:
                rows = cursor.execute(sql).fetchall()
                return [(column.name, column.type_code) for column in cursor.description or ()], rows

        return Query(fetch, cursor.cancel)

    def explain(self, error: Exception) -> Exception:
        if isinstance(error, TrinoQueryError) and (name := error.error_name or "") not in SERVER_IS_DOWN:
            reason = describe(Exception(error.message))
            without_data = reason if name.endswith(ERRORS_WITHOUT_DATA) else name
            return QueryFailed("timeout" if name in TIMEOUTS else "refused", reason, without_data)
        if isinstance(error, TrinoQueryError | HttpError | OperationalError | OSError):
            return failure("engines.unreachable", engine=self._place.namespace, reason=describe(error))
        return QueryFailed("refused", describe(error), type(error).__name__)

    def close(self) -> None:
        """Each query closes its own connection."""


def _choose_auth(address: Address) -> Any:
    match address.extra.get("auth"):
        case None:
            return trino.auth.BasicAuthentication(address.user, address.password) if address.password else None
        case "jwt" if "jwt__token" in address.extra:
            return trino.auth.JWTAuthentication(address.extra["jwt__token"])
    raise failure("engines.other_auth", auth=address.extra["auth"])
