"""Look for a block in the text of a mart file that is not valid, so that a slip never leaves the mart readable."""

import re
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

SIMILAR = 0.8  # `bloked` and `block` count as `blocked`, and `service` does not count as `serving`
FALSE = ("false", "no", "off", "0")

_COMMENT = re.compile(r"(?:^|\s)#.*")
# A key that starts a line, or follows `{` or `,`. In SQL, `::` is a cast and a quoted key belongs to a JSON literal.
_KEY = re.compile(r"""(?:^[ \t]*["']?|[{,][ \t]*)([\w-]+)["']?[ \t]*:(?!:)[ \t]*["']?(\w*)""", re.MULTILINE)
_SECTION = re.compile(r"""^["']?(\w+)["']?[ \t]*:?(.*(?:\n(?:[ \t].*)?)*)""", re.MULTILINE)
_INDENTED_BLOCK = re.compile(r"^[ \t]+serving:[\s{]*blocked(_reason)?:", re.MULTILINE)


def read_text(path: Path) -> str:
    """Return what can be read of the file, in any encoding, without its comments."""
    with suppress(OSError):
        return _COMMENT.sub("", path.read_bytes().replace(b"\0", b"").decode("ascii", "ignore").replace("\r", ""))
    return ""


def asks_for_block(text: str) -> bool:
    """Whether something like `blocked` is anything but false or, without one, there is a reason or a `serving`."""
    pairs = _KEY.findall(text)
    if values := [value.lower() for key, value in pairs if _resembles(key, "blocked")]:
        return any(value not in FALSE for value in values)
    sections = [body for key, body in _SECTION.findall(text) if _resembles(key, "serving")]
    words = {word.lower() for body in sections for word in re.findall(r"\w+", body)} - {"null"}
    return any(_resembles(key, "blocked_reason") for key, _ in pairs) or (bool(words) and "false" not in words)


def has_indented_block(text: str) -> bool:
    """Whether `serving` is indented, which makes it part of the SQL or the description above it."""
    return bool(_INDENTED_BLOCK.search(text))


def declared_ids(text: str) -> list[str]:
    return re.findall(r"""^id[ \t]*:[ \t]*["']?([\w-]+)""", text, re.MULTILINE)


def _resembles(key: str, word: str) -> bool:
    return SequenceMatcher(None, key.lower(), word).ratio() >= SIMILAR
