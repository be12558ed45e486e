"""Read and validate the mart files, `marts/<id>.yaml`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import NonNegativeInt, field_validator, model_validator

from dqops.marts import blocks
from dqops.marts.template import MartTemplate, TemplateError, parse_template
from dqops.messages.errors import Refusal
from dqops.settings.quarantine import QuarantineKey
from dqops.settings.yaml_file import Columns, FileError, Strict, YamlFile, yaml_files
from dqops.sql.user_sql import parse_query

MAX_ID_BYTES = 63  # PostgreSQL would cut a longer name short


class CanonicalColumn(Strict):
    name: str
    type: str | None = None
    description: str | None = None


class Refresh(Strict):
    policy: Literal["manual", "hourly", "daily", "on_upstream_change"] = "on_upstream_change"
    unique_index: Columns = ()


class Serving(Strict):
    blocked: bool = False
    blocked_reason: str | None = None

    @model_validator(mode="after")
    def _require_reason(self) -> Self:
        if self.blocked and not (self.blocked_reason or "").strip():
            raise ValueError("a blocked mart needs a blocked_reason")
        return self


class Expectations(Strict):
    min_rows: NonNegativeInt | None = None
    not_null: Columns = ()
    business_key: Columns = ()


class Definition(Strict):
    id: str
    """The mart's name, which is also its file's."""
    sql: str
    """One query, which may use macros such as `{{ live_table('portal::id') }}`."""
    version: str | int | float | None = None
    description: str | None = None
    domain: str | None = None
    sources: list[Any] | dict[str, Any] | None = None
    canonical_columns: tuple[CanonicalColumn, ...] = ()
    """The columns that it must serve. The audit compares them."""
    sample_queries: tuple[str | dict[str, str], ...] = ()
    refresh: Refresh = Refresh.model_construct()
    """When it is rebuilt, and its unique index."""
    serving: Serving = Serving.model_construct()
    """Blocks it, with a reason."""
    reader_roles: bool = True
    """`false` keeps it from the project's `reader_roles`."""
    expectations: Expectations = Expectations.model_construct()
    """Rules that each build must pass."""
    quarantine: QuarantineKey = None
    """Sets bad rows aside, instead of holding the build."""

    @field_validator("id")
    @classmethod
    def _validate_id(cls, name: str) -> str:
        if not re.fullmatch(r"[^\W_][\w-]*", name) or len(name.encode()) > MAX_ID_BYTES:
            raise ValueError(f"must be letters, digits, - and _, not start with either, and fit {MAX_ID_BYTES} bytes")
        return name


@dataclass(frozen=True)
class Mart:
    definition: Definition
    file: YamlFile
    template: MartTemplate

    @property
    def id(self) -> str:
        return self.definition.id

    def locate_problem(self, sql_line: int, cause: str) -> str:
        return _locate_sql_problem(self.file, sql_line, cause)


@dataclass(frozen=True)
class MartFiles:
    """A project's mart files. One with bad SQL is still in `definitions`, so that its block takes effect."""

    definitions: dict[str, Definition]
    marts: dict[str, Mart]
    """The marts that can be built, each after the marts that it reads."""
    problems: dict[str, list[str]]
    unreadable_blocks: dict[str, list[str]]
    """The marts that an invalid file seems to block, each with that file's problems."""


def mart_paths(root: Path) -> list[Path]:
    return yaml_files(root / "marts")


def load_marts(root: Path) -> MartFiles:
    return read_marts(mart_paths(root))


def read_marts(paths: Iterable[Path]) -> MartFiles:
    definitions: dict[str, Definition] = {}
    marts: dict[str, Mart] = {}
    problems: dict[str, list[str]] = {}
    unreadable_blocks: dict[str, list[str]] = {}
    other_ids: dict[str, list[str]] = {}
    for path in paths:
        try:
            file = YamlFile.read(path)
            definition = file.parse(Definition)
            if definition.id != path.stem:
                raise FileError(file.problem(["id"], f"must be the file's name, {path.stem}"))
            if definition.id in definitions:
                raise FileError(file.problem(["id"], "another file declares this mart too"))
            if "serving" not in file.data and blocks.has_indented_block(blocks.read_text(path)):
                raise FileError(file.problem((), "serving is indented, so it is part of the key above it"))
            definitions[path.stem] = definition
            marts[path.stem] = Mart(definition, file, parse_template(definition.sql))
        except TemplateError as error:
            problems[path.stem] = [_locate_sql_problem(file, error.line, str(error))]
        except FileError as error:
            problems[path.stem] = list(error.problems)
            marts.pop(path.stem, None)
            if blocks.asks_for_block(text := blocks.read_text(path)):
                unreadable_blocks[path.stem] = problems[path.stem]
                other_ids |= dict.fromkeys(blocks.declared_ids(text), problems[path.stem])
    # A wrong id names the mart if the file was renamed, but not if it was copied from a file that is still there.
    unreadable_blocks |= {name: errors for name, errors in other_ids.items() if name not in definitions}
    problems |= _find_unknown_refs(marts, known={*definitions, *problems})
    ordered, cycles = _sort_for_building({name: mart for name, mart in marts.items() if name not in problems})
    return MartFiles(definitions, ordered, problems | cycles, unreadable_blocks)


def lint_marts(paths: Iterable[Path]) -> dict[str, list[str]]:
    """Return the problems that can be found without a database, by mart id."""
    files = read_marts(paths)
    problems = dict(files.problems)
    for mart in files.marts.values():
        try:
            parse_query(mart.template.text)
        except Refusal as refused:
            if refused.message.code != "core.sql_function":  # a mart may use crosstab or dblink
                problems[mart.id] = [mart.locate_problem(refused.message.params.get("line", 1), str(refused))]
    return problems


def _find_unknown_refs(marts: dict[str, Mart], known: set[str]) -> dict[str, list[str]]:
    return {
        mart.id: [mart.locate_problem(macro.line, f"there is no mart {macro.argument}")]
        for mart in marts.values()
        for macro in mart.template.macros
        if macro.name == "ref" and macro.argument not in known
    }


def _sort_for_building(marts: dict[str, Mart]) -> tuple[dict[str, Mart], dict[str, list[str]]]:
    """Sort the marts so that each follows those it reads. Marts in a cycle are returned apart, as problems."""
    cycles: dict[str, list[str]] = {}
    while True:
        names = marts.keys() - cycles.keys()
        graph = {name: sorted(marts[name].template.upstream & names) for name in sorted(names)}
        try:
            return {name: marts[name] for name in TopologicalSorter(graph).static_order()}, cycles
        except CycleError as error:
            cause = f"marts read each other in a circle: {' → '.join(error.args[1])}"
            cycles |= {name: [marts[name].locate_problem(1, cause)] for name in error.args[1]}


def _locate_sql_problem(file: YamlFile, sql_line: int, cause: str) -> str:
    starts_below_key = getattr(file.node(["sql"]), "style", None) in ("|", ">")
    first_line = file.line(["sql"]) + (1 if starts_below_key else 0)
    return f"{file.path}:{first_line + sql_line - 1}: {cause}"
