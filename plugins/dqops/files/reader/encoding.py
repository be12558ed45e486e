"""Choose the encoding of a text file: the one declared, or else the one that HTTP gave, or else chardet's."""

import codecs
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import chardet

from dqops.files.reader.options import Options
from dqops.messages.errors import refusal

_SAMPLE_BYTES = 2**18
_WORD = re.compile(rb"[A-Za-z\x80-\xff]{2,}")
# These alone are no sign of another code page, and chardet would read `Señor £5` as `Seńor Ł5`.
_WESTERN = "áéíóúñüäößçãàÁÉÍÓÚÑÜÄÖ¿¡ºª€£°²½©®«»“”‘’–—…•\xa0".encode("cp1252")
# Given a free choice, chardet takes a curly apostrophe in Windows-1252 for a rare Mac or ISO code page.
_USUAL = [
    *(f"cp{page}" for page in (*range(1250, 1258), 850, 866, 874, 932, 949)),
    *("iso8859-2", "koi8-r", "mac-roman", "gb18030", "big5", "euc-jp", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
]
# Apostrophes, dashes, dots and spaces do stand between letters.
_INSIDE_A_WORD = re.compile(r"(?<=[A-Za-z])([^\x00-\x7f\s’‘´–—…·•\xad])(?=([A-Za-z]))")


def choose_encoding(path: Path, options: Options) -> str:
    if options.encoding:
        if not (declared := _find_codec(options.encoding)):
            raise refusal("reader.unknown_encoding", encoding=options.encoding)
        return declared
    sample = _first_stretch_beyond_ascii(path)
    is_wide = sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or sample.count(0) * 5 > len(sample)
    if not is_wide:
        if _is_meant_as_utf8(sample):  # whatever HTTP says: many servers call every file Latin-1
            return "utf-8"
        if hint := _find_codec(options.encoding_hint or ""):
            return "cp1252" if hint in ("iso8859-1", "ascii") else hint  # as browsers read these two
        if sample.translate(None, _WESTERN).isascii():
            return "cp1252"
        sample = b" ".join(dict.fromkeys(_WORD.findall(sample)))  # chardet knows words; numbers only mislead it
    if not (detected := chardet.detect(sample, include_encodings=_USUAL, empty_input_encoding="cp1252")["encoding"]):
        raise refusal("reader.undecodable")
    return detected


def find_stray_symbol(path: Path, encoding: str) -> str | None:
    """A symbol or a capital inside a word, as in `C™te` and `RŽunion`, which is how a wrong code page shows."""
    inside = _INSIDE_A_WORD.findall(_first_stretch_beyond_ascii(path).decode(encoding, errors="ignore"))
    return next((char for char, after in inside if not char.isalpha() or (char.isupper() and after.islower())), None)


def _find_codec(name: str) -> str | None:
    with suppress(LookupError, ValueError):
        "".encode(name)
        return codecs.lookup(name).name
    return None


def _first_stretch_beyond_ascii(path: Path) -> bytes:
    """A large file may hold its only accent near the end."""
    with path.open("rb") as file:
        stretches = iter(partial(file.read, _SAMPLE_BYTES), b"")
        stretch = next((data for data in stretches if not data.isascii() or data.count(0) * 5 > len(data)), b"")
        return stretch if b"\0" in stretch else stretch + file.readline(_SAMPLE_BYTES)  # not ending inside a character


def _is_meant_as_utf8(sample: bytes) -> bool:
    """Whether it is UTF-8, or mostly so. A few bad bytes must be refused, not taken for a sign of another encoding."""
    good = sample.decode(errors="ignore")
    bad_bytes = len(sample) - len(good.encode())
    return bad_bytes * 2 <= len(good) - len(good.encode("ascii", errors="ignore"))
