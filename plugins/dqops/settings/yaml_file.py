"""A project's YAML files, read within limits, with errors that name the file, the line and the cause."""

import difflib
import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, describe

# Limits that stop a small file from expanding, through its aliases, until it fills the memory.
MAX_BYTES = 5_000_000
MAX_DEPTH = 64
MAX_NODES = 1_000_000
CHARACTERS_PER_NODE = 20
MAX_PROBLEMS = 50

Model = TypeVar("Model", bound=BaseModel)
Place = Sequence[str | int]
Columns = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value, str | list[str])
]
"""A list of column names, or one name alone."""


class Strict(BaseModel):
    """The base class of each section of a project file. Unknown keys are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class FileError(DqopsError):
    """A project file is wrong. Each problem reads `path:line: cause`."""

    def __init__(self, *problems: str | Message) -> None:
        self.problems = tuple(map(str, problems))
        super().__init__(problems[0] if len(problems) == 1 else "\n".join(self.problems))


@dataclass(frozen=True)
class YamlFile:
    path: Path
    data: Any
    root: yaml.Node | None

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise FileError(message("setup.file_too_large", path=str(path), megabytes=MAX_BYTES // 1_000_000))
            content = path.read_bytes()
            _check_limits(content)
            loader = _Loader(content)
            root = loader.get_single_node()
            return cls(path, loader.construct_document(root) if root else None, root)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise FileError(f"{path}:{line}: {error.problem}") from None
        except yaml.YAMLError as error:
            raise FileError(message("setup.file_not_utf8", path=str(path), error=describe(error))) from None
        except ValueError as error:  # a number of thousands of digits, or a tagged value that is not of its type
            cause = describe(error).partition(";")[0]
            raise FileError(message("setup.file_bad_value", path=str(path), error=cause)) from None
        except OSError as error:
            raise FileError(f"{path}: {error.strerror}") from None

    def parse(self, model: type[Model]) -> Model:
        try:
            return model.model_validate({} if self.data is None else self.data)
        except ValidationError as error:
            problems = [self.problem(each["loc"], _explain(each, model)) for each in error.errors()[:MAX_PROBLEMS]]
            if (more := error.error_count() - MAX_PROBLEMS) > 0:
                problems.append(f"{self.path}: and {more:,} more problems")
            raise FileError(*problems) from None

    def node(self, place: Place) -> yaml.Node | None:
        """The node at a path of keys and indexes, or the nearest one above it."""
        node = self.root
        for step in place:
            if isinstance(node, yaml.MappingNode):
                node = next((value for key, value in node.value if key.value == step), node)
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
        return node

    def line(self, place: Place) -> int:
        node = self.node(place)
        return node.start_mark.line + 1 if node else 1

    def first_line_of_text(self, place: Place) -> int | None:
        """The line on which a `|` block starts. Text in any other style does not keep the file's lines."""
        return self.line(place) + 1 if getattr(self.node(place), "style", None) == "|" else None

    def problem(self, place: Place, cause: str) -> str:
        where = ".".join(map(str, place))
        return f"{self.path}:{self.line(place)}: " + (f"{where}: {cause}" if where else cause)


def yaml_files(folder: Path) -> list[Path]:
    return sorted(path for pattern in ("[!.]*.yaml", "[!.]*.yml") for path in folder.rglob(pattern))


def _explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    if error["type"] == "missing":
        return "is required"
    if error["type"] == "model_type":
        return "must be a mapping of keys to values"
    if error["type"] != "extra_forbidden":
        return error["msg"].removeprefix("Value error, ")
    key = str(error["loc"][-1])
    similar = difflib.get_close_matches(key, _known_keys(model) - {key}, n=1)
    return f"unknown key; did you mean {similar[0]}?" if similar else "unknown key"


@cache
def _known_keys(model: type[BaseModel]) -> set[str]:
    schema = model.model_json_schema()
    return {key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", ())}


def _check_limits(content: bytes) -> None:
    """Refuse what is too large or too deep once its aliases are expanded. A long text counts as many values."""
    nodes = deepest = 0
    anchored: dict[str | None, tuple[int, int]] = {}  # nodes, and levels
    open_collections: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(content, Loader=_Loader):
        if isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // CHARACTERS_PER_NODE
            anchored[event.anchor] = (size, 0)
            nodes += size
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, nodes, deepest))
            anchored[event.anchor] = (MAX_NODES, 0)  # an alias inside its own anchor never ends
            nodes, deepest = nodes + 1, len(open_collections)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, nodes_before, deepest_before = open_collections.pop()
            anchored[anchor] = (nodes - nodes_before, deepest - len(open_collections))
            deepest = max(deepest, deepest_before)
        elif isinstance(event, yaml.AliasEvent):
            size, levels = anchored.get(event.anchor, (1, 0))
            nodes, deepest = nodes + size, max(deepest, len(open_collections) + levels)
        if deepest > MAX_DEPTH or nodes > MAX_NODES:
            raise yaml.MarkedYAMLError(problem=f"past the limit of {MAX_DEPTH} levels or {MAX_NODES:,} values")


class _Loader(yaml.CSafeLoader):
    """Reads plain scalars as JSON would, so `no`, `01` and `2024-01-01` stay the text that was typed."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = set()
        for key, _ in node.value:
            if str(key.value) in keys:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            keys.add(str(key.value))
        mapping = super().construct_mapping(node, deep)
        node.value = list({str(key.value): (key, value) for key, value in node.value}.values())  # after `<<` merges
        return mapping


_Loader.yaml_implicit_resolvers = {}
for _tag, _pattern, _first in (
    ("null", "~|null|Null|NULL|", ["~", "n", "N", ""]),
    ("bool", "true|True|TRUE|false|False|FALSE", list("tTfF")),
    ("int", "-?(0|[1-9][0-9]*)", list("-0123456789")),
    ("float", r"-?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?", list("-.0123456789")),
    ("merge", "<<", ["<"]),
):
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), _first)
