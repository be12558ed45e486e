"""Messages as a viewer reads them, on the board or in a task's log.

A parser's or the database's complaint can quote a cell, so only what is known to be a name or a count is let through:
a new message is safe until someone lists its parameters here.
"""

from typing import Any

from dqops.messages import Message, message

# Messages made from catalogs, counts and the project's own files alone.
WITHOUT_VALUES = ("audit.", "drift.retyped", "expectations.", "submissions.as_written", "submissions.not_true")
NAMES = frozenset(
    {
        *("schema", "table", "column", "columns", "type", "actual", "expected"),
        *("mart", "marts", "upstream", "dependents", "macro", "argument"),
        *("contract", "check", "checks", "threshold", "file", "path"),
        *("resource", "resources", "signature", "fault", "parser", "key", "keys", "files", "label", "labels"),
        *("stage", "due", "cadence", "status", "format", "encoding", "separator", "exception", "model", "purpose"),
    }
)
# Anywhere else, even a number called `value` may be a cell: a rule can ask for the highest salary.
COUNTS_AS_VALUE = frozenset({"checks.percent_failed", "checks.duplicates_failed"})
# When a file loses its header row, its column names are cells. These messages can be about such a table.
BROKEN_HEADERS = ("drift.added", "repair.")
WITHHELD = message("core.withheld")


def without_values(said: Message) -> Message:
    if said.code.startswith(WITHOUT_VALUES):
        return said
    return Message(said.code, {name: _shown(said.code, name, value) for name, value in said.params.items()})


def _shown(code: str, name: str, value: Any) -> Any:
    match value:
        case Message():
            return without_values(value)
        case {"code": str(nested), "params": dict(params)}:
            return without_values(Message(nested, params))
        case [Message() | {"code": _}, *_]:
            return [_shown(code, name, each) for each in value]
        case _ if name == "value":
            return value if code in COUNTS_AS_VALUE else WITHHELD
        case int() | float() | None | "":
            return value
    if code.startswith(BROKEN_HEADERS):
        return value if (code, name) == ("repair.waiting", "name") else WITHHELD
    return value if name in NAMES else WITHHELD
