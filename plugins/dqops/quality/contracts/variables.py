"""Fill `${NAME}` and `${NAME:-default}` in a contract from the environment.

A value can reach messages and stored queries, and the environment holds passwords. So a contract reads only the
variables that `contracts.variables` allows, and only in the parts that decide what is checked.
"""

import os
import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from typing import Any

from dqops.messages import Message, message
from dqops.quality.contracts.odcs import Element, is_custom

_REFERENCE = re.compile(r"\$\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")
_SQL_PLACEHOLDERS = ("object", "table", "model", "property", "column", "field", "schema")
_FILLED_SECTIONS = ("schema", "slaProperties", "slaDefaultElement", "customProperties")
_FILLED_CUSTOM_PROPERTIES = ("rowFilter", "schedule", "timezone", "owner")
_PROSE_KEYS = {
    *("description", "businessName", "businessImpact", "dataGranularityDescription", "authoritativeDefinitions"),
    *("transformLogic", "transformDescription", "transformSourceObjects", "examples", "synonyms", "context"),
}


class Variables:
    """Fills references. One that cannot be filled stays as written, and `unfilled` says why, by its name."""

    def __init__(self, allowed: Sequence[str]) -> None:
        self._allowed = allowed
        self.unfilled: dict[str, Message] = {}

    def fill_document(self, document: Element) -> Element:
        """Fill all but the servers. Before ODCS 3.2, `${…}` is only a placeholder in SQL."""
        if document["apiVersion"] < "v3.2":
            return document
        sections = {name: document[name] for name in _FILLED_SECTIONS if name in document}
        return {**document, **self.fill(sections, _list_placeholders(document))}

    def fill(self, part: Any, placeholders: Collection[str] = ()) -> Any:
        if isinstance(part, str):
            return _REFERENCE.sub(lambda found: found[0] if found[0][2:-1] in placeholders else self._read(found), part)
        if isinstance(part, list):
            return [self.fill(item, placeholders) for item in part]
        if isinstance(part, dict) and not _is_for_another_tool(part):
            return {key: item if key in _PROSE_KEYS else self.fill(item, placeholders) for key, item in part.items()}
        return part

    def _read(self, reference: re.Match[str]) -> str:
        name, default = reference["name"], reference["default"]
        value = os.environ.get(name)
        if not value and default is not None:
            return default
        if value and any(fnmatchcase(name, pattern) for pattern in self._allowed):
            return value
        # A variable that is set never falls back on its default, which would check something else without a word.
        code = "contracts.variable_not_allowed" if value else "contracts.variable_not_set"
        self.unfilled[name] = message(code, variable=name)
        return reference[0]


def names_variable(text: str, document: Element) -> bool:
    """Whether the text still has a variable in it, whose value is known only where the contract runs."""
    names = {found["name"] for found in _REFERENCE.finditer(text)}
    return document["apiVersion"] >= "v3.2" and not names <= _list_placeholders(document)


def _list_placeholders(document: Element) -> set[str]:
    return {*_SQL_PLACEHOLDERS, *(element["name"] for element in document.get("schema", ()))}


def _is_for_another_tool(part: Element) -> bool:
    if "engine" in part:
        return bool(part["engine"] != "dqops")
    is_custom_property = {"property", "value"} <= part.keys() and part.keys().isdisjoint({"unit", "element"})
    return is_custom_property and not any(is_custom(part, name) for name in _FILLED_CUSTOM_PROPERTIES)
