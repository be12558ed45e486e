"""Parse the macros out of a mart's SQL, and put a placeholder table name where each one stood."""

import ast
import re
from dataclasses import dataclass
from typing import Any

from dqops.sql.user_sql import MAX_LENGTH

MACROS = ("live_table", "live_tables_by_portal", "live_tables_by_pattern", "live_tables_by_table_pattern", "ref")
OPTIONS = {"expected_columns": "a list of names", "require_all_columns": "True or False", "source_marker": "a name"}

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


@dataclass(frozen=True)
class MartTemplate:
    text: str
    """The query, with the author's line numbers kept so that errors can point to them."""
    macros: tuple[Macro, ...]
    upstream: frozenset[str]
    """The marts that it reads, through `ref` or by name."""


def parse_template(sql: str) -> MartTemplate:
    if len(sql) > MAX_LENGTH:
        raise TemplateError(1, f"the SQL is longer than the limit of {MAX_LENGTH:,} characters")
    macros: list[Macro] = []
    upstream: set[str] = set()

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
            macros.append(_parse_macro(lexeme["macro"], f"_source_{len(macros) + 1}", line))
            return f" {macros[-1].relation} " + "\n" * lexeme[0].count("\n")
        if lexeme["mart"] or lexeme["quoted_mart"]:
            upstream.add(lexeme["quoted_mart"] or lexeme["mart"].lower())
        return lexeme[0]

    text = _LEXEME.sub(rewrite, sql)
    upstream.update(macro.argument for macro in macros if macro.name == "ref")
    return MartTemplate(text, tuple(macros), frozenset(upstream))


def _parse_macro(source: str, relation: str, line: int) -> Macro:
    try:
        tree = ast.parse(source.strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise TemplateError(line, "this macro cannot be read; check its quotes and brackets") from None
    match tree:
        case ast.Call(ast.Name(name), [ast.Constant(str(argument))], keywords) if name in MACROS:
            macro = Macro(name, argument, relation, line, **dict(_parse_option(keyword, line) for keyword in keywords))
        case ast.Call(ast.Name(name)) if name in MACROS:
            raise TemplateError(line, f"{name} takes one quoted text, and then named options")
        case _:
            raise TemplateError(line, f"unknown macro {source.strip()[:60]}; the macros are {', '.join(MACROS)}")
    if macro.require_all_columns and not macro.expected_columns:
        raise TemplateError(line, "require_all_columns needs expected_columns")
    names = [*macro.expected_columns, macro.source_marker]
    if len(set(names)) < len(names):
        raise TemplateError(line, "a name is given twice among expected_columns and source_marker")
    return macro


def _parse_option(keyword: ast.keyword, line: int) -> tuple[str, Any]:
    match keyword.arg, keyword.value:
        case "expected_columns", ast.List(items) | ast.Tuple(items) if items and all(map(_read_string, items)):
            return "expected_columns", tuple(map(_read_string, items))
        case "require_all_columns", ast.Constant(bool() as flag) | ast.Name("true" | "false" as flag):
            return "require_all_columns", flag in (True, "true")
        case "source_marker", value if _read_string(value):
            return "source_marker", _read_string(value)
        case name, _ if name in OPTIONS:
            raise TemplateError(line, f"{name} must be {OPTIONS[name]}")
    raise TemplateError(line, f"unknown option {keyword.arg}; the options are {', '.join(OPTIONS)}")


def _read_string(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
