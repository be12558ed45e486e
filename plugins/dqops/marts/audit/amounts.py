"""Tell whether a column holds an amount or a year: by its name, then by its description, then by its values."""

import re
from collections.abc import Sequence
from typing import Literal

from dqops.core.name_matching import words
from dqops.files.reader.cells import MISSING
from dqops.files.reader.notation import CURRENCY, read_numbers
from dqops.marts.audit.facts import MartColumn
from dqops.marts.audit.names import classify_name, names_a_label, with_plurals
from dqops.settings.marts import AmountNames

# These name an amount only over values that could be one: `vigente` is as often a yes or a no.
MAYBE_AMOUNTS = with_plurals("vigente inicial modificado sancionado aprobado disponible neto bruto paid net gross")
NOT_AMOUNTS = with_plurals(
    "version seccion section capitulo chapter inciso cuenta clasificador numero number num zip phone telefono"
    " lat lon latitud longitud latitude longitude"
)
ARTICLES = frozenset({"el", "la", "los", "las", "un", "una", "the", "a", "an"})
OPENING_WORDS = 3  # a description says what the column is in its first words
MIN_SHARE_OF_NUMBERS = 0.8  # the rest may be the stray words that kept the column from being cast
_IN_MONEY = re.compile(r"\b(?:en|in) (?:\w+ (?:de|of) )?(?:pesos|euros|dolares|dollars|soles|pounds|usd|eur|ars)\b")
_CENTS = re.compile(r"[0-9][.,](?:[1-9][0-9]?|0[0-9])\)?$")
_THOUSANDS = re.compile(r"[0-9][.,][0-9]{3}[.,][0-9]")
_YEAR_FLAG_OR_DATE = re.compile(r"[0-9]{1,2}|(?:19|2\.?0)[0-9]{2}(?:[01][0-9](?:[0-3][0-9])?)?")


def classify_column(column: MartColumn, extra: AmountNames) -> Literal["amount", "year"] | None:
    if kind := classify_name(column.name, extra):
        return kind
    if names_a_label(column.name, extra) or not NOT_AMOUNTS.isdisjoint(words(column.name)):
        return None
    values = [text for value in column.values or () if (text := value.strip()) and text.lower() not in MISSING]
    numbers = read_numbers([value for value in values if any(map(str.isdigit, value))])
    is_padded = any(re.match("0[0-9]", value) for value in numbers)
    if is_padded or len(numbers) < MIN_SHARE_OF_NUMBERS * len(set(values)):
        return None
    described = _classify_description(column.description or "", extra)
    if described == "other" or (numbers and all(map(_YEAR_FLAG_OR_DATE.fullmatch, numbers))):
        return None
    is_hinted = bool(numbers) and not MAYBE_AMOUNTS.isdisjoint(words(column.name))
    return "amount" if described or is_hinted or _look_like_money(list(numbers), list(numbers.values())) else None


def _classify_description(description: str, extra: AmountNames) -> Literal["amount", "other"] | None:
    clause = [word for word in words(re.split("[,.;:(]", description)[0]) if word not in ARTICLES]
    opening = " ".join(clause[:OPENING_WORDS])
    if names_a_label(opening, extra) or not NOT_AMOUNTS.isdisjoint(clause[:OPENING_WORDS]):
        return "other"
    if kind := classify_name(opening, extra):
        return "amount" if kind == "amount" else "other"
    return "amount" if _IN_MONEY.search(" ".join(words(description))) else None


def _look_like_money(texts: Sequence[str], numbers: Sequence[float]) -> bool:
    """Whether they have a currency sign, or cents or thousands marks. Codes have those too, but are all of one size."""
    if any(re.search(CURRENCY, text) or (_THOUSANDS.search(text) and _CENTS.search(text)) for text in texts):
        return True
    sizes = {len(str(int(abs(number)))) for number in numbers}
    if len(sizes) > 1 and max(sizes) > 2 and any(map(_CENTS.search, texts)):
        return True
    return len(sizes) > 2 and any(map(_THOUSANDS.search, texts))
