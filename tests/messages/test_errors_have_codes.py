import ast

import pytest

from dqops.core.paths import PACKAGE

# Calls that return text in one language only.
MAKE_TEXT = {"str", "describe", "format", "join", "strip", "text"}


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def error_classes(trees):
    """`DqopsError`, and every class that descends from it."""
    classes = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    names = {"DqopsError"}
    while added := {node.name for node in classes if names & set(map(name_of, node.bases))} - names:
        names |= added
    return names


def is_english(node):
    """Whether an expression is fixed text. An f-string that only lays out other values, as in `path:line`, is not."""
    match node:
        case ast.Constant(value=str(text)):
            return any(map(str.isalpha, text))
        case ast.JoinedStr(values=parts):
            return any(map(is_english, parts))
        case ast.BinOp(left=first, right=second) | ast.IfExp(body=first, orelse=second):
            return is_english(first) or is_english(second)
        case ast.Call(func=function):
            return name_of(function) in MAKE_TEXT
    return False


def english_errors(tree, errors):
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and name_of(node.func) in errors]
    return [call.lineno for call in calls if any(map(is_english, call.args))]


def test_no_error_is_made_from_a_bare_string():
    trees = {path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
    errors = error_classes(trees.values())
    assert {"Refusal", "FileError"} <= errors
    bare = [f"{path}:{line}" for path, tree in trees.items() for line in english_errors(tree, errors)]
    assert not bare, f"Give these a message code, with `failure`, `refusal` or `message`: {bare}"


@pytest.mark.parametrize(
    ("source", "is_bare"),
    [
        ('raise Refusal("No.")', True),
        ('raise errors.Refusal(f"No {name}.")', True),
        ('raise Refusal("No " + name)', True),
        ("raise Refusal(reason.text())", True),
        ('raise Refusal(message("core.no_finding", id=1))', False),
        ("raise Refusal(reason)", False),
        ('raise ValueError("No.")', False),
    ],
)
def test_a_bare_string_is_recognised(source, is_bare):
    assert bool(english_errors(ast.parse(source), {"Refusal"})) == is_bare
