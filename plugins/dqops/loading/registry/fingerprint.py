"""Describe the code that read a file, so that a later load can tell whether that code has changed."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata, util
from pathlib import Path

from dqops.core.paths import PACKAGE
from dqops.messages.errors import failure

DIGITS = 16
_IGNORED_FIELDS = frozenset({"ctx", "kind", "type_comment", "type_ignores"})
_IMPORT = re.compile(r"^ *(from [\w.]+ import (?:\([^)]*\)|.+)|import [\w.]+(?: as \w+)?(?= *#|$))", re.MULTILINE)


@dataclass(frozen=True)
class Code:
    fingerprint: str
    libraries: Mapping[str, str]
    """The installed version of each library that the code imports."""


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(paths: Iterable[Path]) -> str:
    """Hash the syntax trees of Python files, so that comments, docstrings and layout do not count."""
    trees = "".join(_tree_as_text(_parse(path)) for path in paths)
    return hashlib.sha256(trees.encode()).hexdigest()[:DIGITS]


def describe_user_code(paths: Iterable[Path]) -> Code:
    paths = list(paths)
    return Code(fingerprint(paths), _installed_versions(module for path in paths for module in _imports(_parse(path))))


def describe_own_code(start: str, skip: tuple[str, ...]) -> Code:
    """Describe a module of dqops and all that it imports, directly or not, except the modules that begin with `skip`.

    Their bytes are hashed, which is far quicker than their trees. A changed comment only costs a re-read.
    """
    files: set[Path] = set()
    modules, waiting = {start}, [start]
    while waiting:
        path = PACKAGE.parent.joinpath(*waiting.pop().split(".")).with_suffix(".py")
        if path.is_file():
            files.add(path)
            new = {module for module in _own_imports(path) if not module.startswith(skip)} - modules
            modules |= new
            waiting += new
    source = b"".join(path.read_bytes() for path in sorted(files))
    return Code(hashlib.sha256(source).hexdigest()[:DIGITS], _installed_versions(modules))


def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise failure("registry.not_python", path=str(path), reason=str(error)) from None


def _own_imports(path: Path) -> Iterator[str]:
    """Parse only the imports of a file of dqops, whose layout is known. Whole files would slow every ingest."""
    return _imports(ast.parse("\n".join(_IMPORT.findall(path.read_text(encoding="utf-8")))))


def _imports(tree: ast.Module) -> Iterator[str]:
    """Yield the dotted names that a file imports, at its top or inside a function. `from a import b` gives both."""
    statements: list[ast.AST] = [tree]
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        statements += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]


def _installed_versions(modules: Iterable[str]) -> dict[str, str]:
    packages = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"dqops", "__main__"}
    return {name: metadata.version(name) for package in sorted(packages) for name in _distributions(package)}


def _distributions(package: str) -> list[str]:
    """Return what `pip` installed to provide a package. It is mostly of the same name, which spares a slow search."""
    if next(iter(metadata.distributions(name=package)), None):
        return [package]
    return _distributions_by_package().get(package, []) if util.find_spec(package) else []


@cache
def _distributions_by_package() -> Mapping[str, list[str]]:
    return metadata.packages_distributions()


def _tree_as_text(node: object) -> str:
    """Write a tree out the same way on every Python. `ast.dump` does not: newer versions add fields to it."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return f"f{_tree_as_text([part for part in node.values if getattr(part, 'value', None) != ''])}"
    if isinstance(node, ast.AST):
        fields = {name: _tree_as_text(getattr(node, name, None)) for name in sorted({*node._fields} - _IGNORED_FIELDS)}
        used = [f"{name}={text}" for name, text in fields.items() if text not in ("None", "[]") or name == "value"]
        return f"{type(node).__name__}({','.join(used)})"
    if isinstance(node, list):
        return f"[{','.join(_tree_as_text(item) for item in node if not _does_nothing(item))}]"
    return ascii(node)


def _does_nothing(node: object) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
