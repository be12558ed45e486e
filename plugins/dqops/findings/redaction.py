"""Hide the data values in a message, for viewers of the board and for task logs.

An error from a parser or the database can quote a cell. So only parameters known to be names or counts are shown, and
the parameters of a new message are hidden until they are listed here.
"""

from typing import Any

import psycopg

from dqops.core.database import is_lost_connection
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, describe
from dqops.settings.yaml_file import FileError

# Messages made from catalogs, counts and the project's own files alone.
WITHOUT_VALUES = (
    *(
        "audit.",
        "carrying.",
        "expectations.",
        "incidents.new_",
        "maintenance.",
        "setup.",
        "drift.retyped",
        "dbt_tests.",
        "contracts.not_found",
        "contracts.no_object",
        "contracts.in_interval",
        "contracts.checked_in",
        "contracts.other_database",
        "contracts.other_servers",
    ),
    *("migrate.no_target_id", "marts.no_file", "marts.unknown_roles", "marts.file_invalid", "marts.block_unreadable"),
    *("submissions.as_written", "submissions.not_true"),
)
NAMES = frozenset(
    {
        *("schema", "table", "column", "columns", "type", "actual", "expected"),
        *("mart", "marts", "upstream", "dependents", "macro", "argument"),
        *("contract", "version", "check", "checks", "threshold", "file", "path"),
        *("catalogue", "conn_id"),
        *("resource", "resources", "signature", "fault", "parser", "key", "keys", "files", "label", "labels"),
        *("stage", "due", "cadence", "status", "format", "encoding", "separator", "exception", "model", "purpose"),
    }
)
# Anywhere else, even a number called `value` may be a cell: a rule can ask for the highest salary.
COUNTS_AS_VALUE = frozenset({"checks.percent_failed", "checks.duplicates_failed"})
# When a file loses its header row, its column names are cells. So they are shown only in the messages that take them
# from a contract or a mart's file.
COLUMN_NAMES = ("column", "columns", "label", "labels")
DECLARED_COLUMNS = (
    "checks.",
    "contracts.",
    "submissions.",
    "marts.duplicate_key",
    "marts.none_kept",
    "marts.number_",
    "marts.index_columns_missing",
)
MONITOR_NAMES = ("column", "segment", "when", "first", "last", "since", "at")
# Logins, missing databases and tables, privileges, resources, locks and timeouts.
SQLSTATES_WITHOUT_VALUES = ("28", "3D", "3F", "42P01", "42501", "53", "55", "57")
WITHHELD = message("core.withheld")


class Redacted(str):
    """Text that was made from messages without their values, so a task may log it."""

    __slots__ = ()


def without_values(original: Message) -> Message:
    if original.code.startswith(WITHOUT_VALUES):
        return original
    return Message(
        original.code, {name: _redact(original.code, name, value) for name, value in original.params.items()}
    )


def describe_without_values(error: BaseException) -> str:
    """Say what went wrong: in full if it cannot quote the data, and otherwise by the kind of error."""
    if isinstance(error, FileError):
        return str(error)
    if isinstance(error, DqopsError):
        return without_values(error.message).text()
    if isinstance(error, psycopg.Error) and (
        is_lost_connection(error) or (error.sqlstate or "").startswith(SQLSTATES_WITHOUT_VALUES)
    ):
        return describe(error)
    return type(error).__name__


def _redact(code: str, name: str, value: Any) -> Any:
    match value:
        case Message():
            return without_values(value)
        case {"code": str(nested), "params": dict(params)}:
            return without_values(Message(nested, params))
        case [Message() | {"code": _}, *_]:
            return [_redact(code, name, item) for item in value]
        case _ if name == "value" or (code, name) == ("migrate.key_gained_twin", "key"):
            return value if code in COUNTS_AS_VALUE else WITHHELD
        case int() | float() | None | "":
            return value
    if (code, name) == ("repair.waiting", "name"):
        return value
    if code.startswith("dbt.") and name != "error":  # all else comes from the project's own files
        return value
    if code.startswith("monitors.") and name in MONITOR_NAMES:
        return value
    if name in COLUMN_NAMES and not code.startswith(DECLARED_COLUMNS):
        return WITHHELD
    return value if name in NAMES else WITHHELD
