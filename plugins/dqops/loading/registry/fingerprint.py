"""Fingerprints of code and hashes of files. A fingerprint changes when what the code does can have changed."""

import ast
import hashlib
from collections.abc import Iterable
from pathlib import Path

from dqops.messages.errors import failure

_SPELLING_ONLY = frozenset({"ctx", "kind", "type_comment", "type_ignores"})


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(paths: Iterable[Path]) -> str:
    """Of the syntax trees, so that comments, docstrings and layout do not count."""
    digest = hashlib.sha256()
    for path in paths:
        try:
            digest.update(_canonical(ast.parse(path.read_bytes())).encode())
        except (SyntaxError, ValueError) as error:
            raise failure("registry.not_python", path=str(path), reason=str(error)) from None
    return digest.hexdigest()[:16]


def _canonical(node: object) -> str:
    """Not `ast.dump`, whose text differs between Python versions: new ones add fields, which are empty in old code."""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return f"f{_canonical([part for part in node.values if getattr(part, 'value', None) != ''])}"
    if isinstance(node, ast.AST):
        fields = ((name, _canonical(getattr(node, name, None))) for name in sorted(set(node._fields) - _SPELLING_ONLY))
        said = ",".join(f"{name}={text}" for name, text in fields if text not in ("None", "[]") or name == "value")
        return f"{type(node).__name__}({said})"
    if isinstance(node, list):
        return f"[{','.join(_canonical(item) for item in node if not _does_nothing(item))}]"
    return ascii(node)


def _does_nothing(node: object) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
