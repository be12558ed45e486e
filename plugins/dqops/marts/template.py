"""Parse the macros out of a mart's SQL, and put a placeholder where each one stood."""

import ast
import re
from dataclasses import dataclass
from typing import Any

from dqops.sql.names import identifier
from dqops.sql.user_sql import MAX_LENGTH

MACROS = ("live_table", "live_tables_by_portal", "live_tables_by_pattern", "live_tables_by_table_pattern", "ref")
OPTIONS = {
    "expected_columns": "a list of names",
    "require_columns": "a list of names",
    "require_all_columns": "True or False",
    "source_marker": "a name",
}

# Comments and quoted text are matched too, so that what they hold is left alone.
_LEXEME = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)
      | \{\{(?P<macro>.*?)\}\} | (?P<unclosed>\{[{%\#]) | (?P<semicolon>;)
      | (?<!\w)(?:mart|"mart")\s*\.\s*(?:(?P<mart>\w+)|"(?P<quoted_mart>[^"]+)")
      | (?<!\w)e'(?:[^'\\]|\\.)*' | '[^']*' | "[^"]*" | (?P<tag>\$\w*\$).*?(?P=tag)""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)


class TemplateError(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


@dataclass(frozen=True)
class Macro:
    name: str
    argument: str
    relation: str
    """The name that stands for it in the template's text."""
    line: int
    expected_columns: tuple[str, ...] = ()
    require_all_columns: bool = False
    source_marker: str | None = None
    require_columns: tuple[str, ...] = ()

    @property
    def required(self) -> set[str]:
        """The columns that a table must have to be kept."""
        return {*self.require_columns, *(self.expected_columns if self.require_all_columns else ())}


@dataclass(frozen=True)
class ToNumeric:
    argument: str
    """A column or an expression, in SQL."""
    decimal: str | None
    function: str
    """The name of the function that stands for it in the template's text."""

    @property
    def placeholder(self) -> str:
        return f"{self.function}({self.argument})"


@dataclass(frozen=True)
class MartTemplate:
    text: str
    """The query, with the author's line numbers kept so that errors can point to them."""
    macros: tuple[Macro, ...]
    upstream: frozenset[str]
    """The marts that it reads, through `ref` or by name."""
    numbers: tuple[ToNumeric, ...] = ()
    """Its calls of `to_numeric`. Equal calls are one, so that GROUP BY can repeat what SELECT says."""


def parse_template(sql: str) -> MartTemplate:
    if len(sql) > MAX_LENGTH:
        raise TemplateError(1, f"the SQL is longer than the limit of {MAX_LENGTH:,} characters")
    macros: list[Macro] = []
    numbers: dict[tuple[str, str | None], ToNumeric] = {}
    upstream: set[str] = set()

    def add_macro(source: str, line: int) -> str:
        match _parse_python(source, line):
            case ast.Call(ast.Name("to_numeric")) as call:
                key = _parse_to_numeric(call, line)
                return numbers.setdefault(key, ToNumeric(*key, f"_number_{len(numbers) + 1}")).placeholder
            case ast.Call(ast.Name(name)) as call if name in MACROS:
                macros.append(_parse_macro(name, call, f"_source_{len(macros) + 1}", line))
                return macros[-1].relation
        raise TemplateError(
            line, f"unknown macro {source.strip()[:60]}; the macros are {', '.join(MACROS)}, to_numeric"
        )

    def rewrite(lexeme: re.Match[str]) -> str:
        line = sql.count("\n", 0, lexeme.start()) + 1
        if lexeme["unclosed"]:
            raise TemplateError(line, f"{lexeme[0]} does not open a macro; only {{{{ name(...) }}}} is expanded")
        if lexeme["semicolon"]:
            rest_without_comments = _LEXEME.sub(lambda part: "" if part["comment"] else part[0], sql[lexeme.end() :])
            if rest_without_comments.strip():
                raise TemplateError(line, "a mart is one query, but more follows this semicolon")
            return ""
        if lexeme["macro"] is not None:
            return f" {add_macro(lexeme['macro'], line)} " + "\n" * lexeme[0].count("\n")
        if lexeme["mart"] or lexeme["quoted_mart"]:
            upstream.add(lexeme["quoted_mart"] or lexeme["mart"].lower())
        return lexeme[0]

    text = _LEXEME.sub(rewrite, sql)
    upstream.update(macro.argument for macro in macros if macro.name == "ref")
    return MartTemplate(text, tuple(macros), frozenset(upstream), tuple(numbers.values()))


def write_to_numeric(column: str) -> str:
    """Write the macro that reads this column, as an author would."""
    argument = column if re.fullmatch("[a-z_][a-z0-9_]*", column) else identifier(column)
    return f"{{{{ to_numeric({argument!r}) }}}}"


def _parse_python(source: str, line: int) -> ast.expr:
    try:
        return ast.parse(source.strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise TemplateError(line, "this macro cannot be read; check its quotes and brackets") from None


def _parse_to_numeric(call: ast.Call, line: int) -> tuple[str, str | None]:
    """Return its argument and its decimal mark."""
    argument = _read_string(call.args[0]).strip() if len(call.args) == 1 else ""
    if (
        not argument
        or "\n" in argument
        or any(part.lastgroup not in (None, "tag") for part in _LEXEME.finditer(argument))
    ):
        raise TemplateError(line, "to_numeric takes one quoted column or expression, on one line")
    match call.keywords:
        case []:
            return argument, None
        case [ast.keyword("decimal", ast.Constant("." | "," as mark))]:
            return argument, str(mark)
    raise TemplateError(line, "the only option of to_numeric is decimal='.' or decimal=','")


def _parse_macro(name: str, call: ast.Call, relation: str, line: int) -> Macro:
    match call.args:
        case [ast.Constant(str(argument))]:
            macro = Macro(name, argument, relation, line, **dict(_parse_option(each, line) for each in call.keywords))
        case _:
            raise TemplateError(line, f"{name} takes one quoted text, and then named options")
    if macro.expected_columns and (unknown := set(macro.require_columns) - set(macro.expected_columns)):
        raise TemplateError(line, f"require_columns names {', '.join(sorted(unknown))}, which expected_columns lacks")
    if macro.require_all_columns and not macro.expected_columns:
        raise TemplateError(line, "require_all_columns needs expected_columns")
    names = [*macro.expected_columns, macro.source_marker]
    if len(set(names)) < len(names):
        raise TemplateError(line, "a name is given twice among expected_columns and source_marker")
    return macro


def _parse_option(keyword: ast.keyword, line: int) -> tuple[str, Any]:
    match keyword.arg, keyword.value:
        case "expected_columns" | "require_columns" as key, ast.List(items) | ast.Tuple(items) if items and all(
            map(_read_string, items)
        ):
            return key, tuple(map(_read_string, items))
        case "require_all_columns", ast.Constant(bool() as flag) | ast.Name("true" | "false" as flag):
            return "require_all_columns", flag in (True, "true")
        case "source_marker", value if _read_string(value):
            return "source_marker", _read_string(value)
        case name, _ if name in OPTIONS:
            raise TemplateError(line, f"{name} must be {OPTIONS[name]}")
    raise TemplateError(line, f"unknown option {keyword.arg}; the options are {', '.join(OPTIONS)}")


def _read_string(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
