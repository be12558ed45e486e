"""Messages are stored as a code with parameters, and rendered in the reader's language.

The code `audit.hidden` is the table `[hidden]` of `audit.toml`, in this folder. Warehouses store these codes, so a
released code keeps its name and its parameters, wherever the module that uses it moves.

Templates are `str.format` strings, in which `{rows:n}` groups digits, a list is joined with commas (or spaces,
as `{reasons:sentences}`), and a nested message is rendered in place (or its remedy, as `{reason:remedy}`).
A value inside a command in backticks is quoted for the shell. In a remedy, RESOURCE stands for the finding's resource.
"""

import re
import shlex
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any, Literal

Language = Literal["en", "es"]
CATALOGS = Path(__file__).parent
MAX_LISTED = 8  # items of a list; the rest are only counted
_COMMAND = re.compile(r"`(?:dqops|dbt) [^`]*`")
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")


@dataclass(frozen=True)
class Message:
    code: str
    params: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        """The English text, which is also what an error made from this message prints."""
        return self.text()

    @property
    def key(self) -> str:
        """The code without its catalog: `html` for `reader.html`."""
        return self.code.partition(".")[2]

    def text(self, language: Language = "en") -> str:
        return _Renderer(language).vformat(_entry(self.code)[language], (), self.params)

    def remedy(self, language: Language = "en", resource: str = "RESOURCE") -> str:
        template = _entry(self.code).get("remedy", {}).get(language, "").replace("RESOURCE", "{this}")
        return _Renderer(language, resource).vformat(template, (), {**self.params, "this": resource})


def message(code: str, /, **params: object) -> Message:
    return Message(code, params)


@cache
def catalog(name: str) -> dict[str, Any]:
    return tomllib.loads((CATALOGS / f"{name}.toml").read_text(encoding="utf-8"))


def _entry(code: str) -> dict[str, Any]:
    name, key = code.split(".", 1)
    entry: dict[str, Any] = catalog(name)[key]
    return entry


class _Renderer(Formatter):
    def __init__(self, language: Language, resource: str = "RESOURCE") -> None:
        self.language: Language = language
        self.resource = resource

    def parse(self, format_string: str) -> Iterable[tuple[str, str | None, str | None, str | None]]:
        return super().parse(_COMMAND.sub(lambda command: command[0].replace("}", ":shell}"), format_string))

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec == "shell":
            return shlex.quote(str(value))
        match value:
            case Message() if format_spec == "remedy":
                return value.remedy(self.language, self.resource)
            case Message():
                return value.text(self.language)
            case {"code": str(code), "params": dict(params)}:  # a nested message, read back from JSON
                return self.format_field(Message(code, params), format_spec)
            case list() | tuple():
                separator = " " if format_spec == "sentences" else ", "
                shown = separator.join(self.format_field(item, format_spec) for item in value[:MAX_LISTED])
                return shown if len(value) <= MAX_LISTED else f"{shown} (+{len(value) - MAX_LISTED})"
            case int() | float() if format_spec:
                return self._punctuate(format(value, "," if format_spec == "n" else format_spec))
            case str() if format_spec == "n":  # an exact number, or a threshold such as `< 1000`
                return _NUMBER.sub(lambda found: self._punctuate(f"{Decimal(found[0]):,f}"), value)
        return str(value)

    def _punctuate(self, number: str) -> str:
        return number.translate(str.maketrans(",.", ".,")) if self.language == "es" else number
