"""Read JSON without losing anything: a number keeps its digits, and an object its repeated keys.

The standard parser reads each record. This module only walks from one record to the next, so that a document is never
held in memory whole.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO

from dqops.messages.errors import Refusal, refusal

KeyPath = tuple[str, ...]
MAX_RECORD_CHARS = 64 * 2**20
ERROR_KEYS = {"error", "errors", "message"}
_READ_CHARS = 2**20
_MAX_DETAILS = 1000
_SPACE = re.compile(r"[ \t\r\n]*")


class Number(str):
    """A number, as the file wrote it."""

    __slots__ = ()


# An object is a tuple of pairs, and an array is a list.
DECODER = json.JSONDecoder(parse_float=Number, parse_int=Number, parse_constant=Number, object_pairs_hook=tuple)


def as_json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(as_json, value))}]"
    if isinstance(value, tuple):
        return "{" + ",".join(f"{as_json(key)}:{as_json(each)}" for key, each in value) + "}"
    return str(value) if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)


class JsonWalker:
    """Walks once through a text of one or more JSON documents."""

    def __init__(self, text: TextIO, first_line: int = 1, keyed: str | None = None) -> None:
        """`keyed` is a path. If an object stands there, each object in it is an item, with its key as `_key`."""
        self._keyed = keyed
        self.documents = 0
        self.details: dict[KeyPath, Any] = {}
        """The latest document's first plain values outside any array, such as a count or a link to the next page."""
        self.last_with_items = 0
        """The number of the latest document that had an item."""
        self.first_error = 0
        """The number of the first document that has an error message and no array, if there is one."""
        self._has_array = False
        self.objects: Counter[KeyPath] = Counter()
        """For objects near the top, how many of their values are objects too."""
        self._text, self._buffer, self._at, self._line = text, "", 0, first_line

    def items(self, *, whole_objects: bool = False) -> Iterator[tuple[KeyPath, Any]]:
        """Yield the items of every array that only objects lead to, each with the keys that lead there.

        With `whole_objects`, a document that is no array is an item itself.
        """
        while start := self._peek():
            self.documents += 1
            self.details, self._has_array = {}, False
            for item in [((), self._decode())] if whole_objects and start != "[" else self._walk(()):
                self.last_with_items = self.documents
                yield item
            is_error = any(keys and keys[0].lower() in ERROR_KEYS and value for keys, value in self.details.items())
            if is_error and not self._has_array and self.last_with_items < self.documents:
                self.first_error = self.first_error or self.documents

    def _walk(self, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
        if self._peek() == "[":
            self._has_array = True
            for _ in self._until("]"):
                yield path, self._decode()
        elif self._peek() == "{":
            for _ in self._until("}"):
                if self._peek() != '"':
                    raise self._invalid(self._at)
                key = self._decode()
                self._take(":")
                if self._peek() == "{" and ".".join(path) == self._keyed:
                    yield path, (("_key", key), *self._decode())
                    continue
                if self._peek() == "{" and (path in self.objects or len(self.objects) < _MAX_DETAILS):
                    self.objects[path] += 1
                yield from self._walk((*path, key))
        else:
            value = self._decode()
            if len(self.details) < _MAX_DETAILS:
                self.details[path] = value

    def _until(self, end: str) -> Iterator[None]:
        """Enter an array or an object, and yield at the start of each of its entries."""
        self._at += 1
        if self._peek() != end:
            yield
            while self._peek() == ",":
                self._at += 1
                yield
        self._take(end)

    def _take(self, mark: str) -> None:
        if self._peek() != mark:
            raise self._invalid(self._at)
        self._at += 1

    def _peek(self) -> str:
        """The next character that is not a space. Empty at the end."""
        while True:
            self._at = _SPACE.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def _decode(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                position = error.pos - self._at
                may_go_on = error.msg.startswith("Unterminated") or len(self._buffer) - error.pos < len("-Infinity")
                if not (may_go_on and self._read_more()):
                    raise self._invalid(self._at + position) from None
            else:  # a number near the end of the buffer may go on, as `1e+` does
                if len(self._buffer) - end > len("e+") or not self._read_more():
                    self._at = end
                    return value

    def _read_more(self) -> bool:
        waiting = len(self._buffer) - self._at
        if waiting > MAX_RECORD_CHARS:
            raise refusal("reader.line_too_long", limit=MAX_RECORD_CHARS)
        if more := self._text.read(max(_READ_CHARS, waiting)):
            self._line += self._buffer.count("\n", 0, self._at)
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _invalid(self, position: int) -> Refusal:
        return refusal("formats.bad_json", line=self._line + self._buffer.count("\n", 0, position))
