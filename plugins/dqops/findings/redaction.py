"""Hide the data values in a message, for viewers of the board and for task logs.

An error from a parser or the database can quote a cell. So only parameters known to be names or counts are shown, and
the parameters of a new message are hidden until they are listed here.
"""

from typing import Any

from dqops.messages import Message, message

# Messages made from catalogs, counts and the project's own files alone.
WITHOUT_VALUES = ("audit.", "drift.retyped", "expectations.", "submissions.as_written", "submissions.not_true")
NAMES = frozenset(
    {
        *("schema", "table", "column", "columns", "type", "actual", "expected"),
        *("mart", "marts", "upstream", "dependents", "macro", "argument"),
        *("contract", "version", "check", "checks", "threshold", "file", "path"),
        *("resource", "resources", "signature", "fault", "parser", "key", "keys", "files", "label", "labels"),
        *("stage", "due", "cadence", "status", "format", "encoding", "separator", "exception", "model", "purpose"),
    }
)
# Anywhere else, even a number called `value` may be a cell: a rule can ask for the highest salary.
COUNTS_AS_VALUE = frozenset({"checks.percent_failed", "checks.duplicates_failed"})
# When a file loses its header row, its column names are cells. These messages can be about such a table.
BROKEN_HEADERS = ("drift.added", "repair.")
WITHHELD = message("core.withheld")


def without_values(original: Message) -> Message:
    if original.code.startswith(WITHOUT_VALUES):
        return original
    return Message(
        original.code, {name: _redact(original.code, name, value) for name, value in original.params.items()}
    )


def _redact(code: str, name: str, value: Any) -> Any:
    match value:
        case Message():
            return without_values(value)
        case {"code": str(nested), "params": dict(params)}:
            return without_values(Message(nested, params))
        case [Message() | {"code": _}, *_]:
            return [_redact(code, name, item) for item in value]
        case _ if name == "value":
            return value if code in COUNTS_AS_VALUE else WITHHELD
        case int() | float() | None | "":
            return value
    if code.startswith(BROKEN_HEADERS):
        return value if (code, name) == ("repair.waiting", "name") else WITHHELD
    return value if name in NAMES else WITHHELD
