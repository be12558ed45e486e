"""Compare column and table names that different people, files and loaders spelt in different ways."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

IDENTIFIERS = frozenset({"id", "key", "uuid", "guid", "pk", "fk", "ref", "code", "codigo", "cod", "clave", "nro", "no"})
_INVISIBLE = re.compile("[\x00\u200b\ufeff]")
# These signs stay in a key, because `price ($)` is not `price (€)`, and `share %` is not `share #`.
_PUNCTUATION = re.compile(r"[^\w%$€£¥#<>+]|_")
_CAMEL_CASE_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def find_name(name: str, names: Collection[str]) -> str | None:
    """The name itself if it is among `names`; otherwise the only one of them that differs just by case."""
    if name in names:
        return name
    alike = [other for other in names if other.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else None


def tidy(cell: str | None) -> str:
    """The name as typed, without padding, line breaks or invisible characters."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", cell or "")).split())


def header_key(name: str | None) -> str:
    """A strict key: `Paid On` and `paid_on` share it, but `paidon` has another. Use it where a guess is not allowed."""
    return re.sub(r"[\s_-]+", "_", tidy(name).casefold())


def match_key(name: str | None) -> str:
    """A loose key, which also ignores word breaks, accents and punctuation: `Año fiscal` and `anoFiscal` share it."""
    strict = header_key(name)
    return _PUNCTUATION.sub("", without_accents(strict).casefold()) or strict.strip("_")


@lru_cache(maxsize=100_000)  # thousands of tables share their column names
def words(name: str) -> tuple[str, ...]:
    """Split a name into lower-case words: `fechaEnvío`, `FECHA_ENVIO` and `Fecha envío` all give `fecha`, `envio`."""
    spaced = _CAMEL_CASE_BREAK.sub(" ", without_accents(name))
    return tuple(re.findall(r"[^\W\d_]+|\d+|%", spaced.lower()))


@lru_cache(maxsize=8192)
def is_identifier(name: str) -> bool:
    """Whether the name is of an id or a code, in English or Spanish."""
    name_words = words(name)
    return bool(name_words) and (name_words[-1] in IDENTIFIERS | {"number"} or name_words[0] in IDENTIFIERS - {"no"})


def without_accents(text: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
