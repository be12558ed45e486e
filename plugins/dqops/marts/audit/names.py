"""What a column's name says of its contents, judged word by word in Spanish and English."""

from functools import lru_cache
from typing import Literal

from dqops.core.name_matching import words
from dqops.settings.marts import AmountNames


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(word + ending for word in text.split() for ending in ("", "s", "es"))


AMOUNTS = _vocabulary(
    "credito monto importe total subtotal cantidad presupuesto gasto precio costo coste saldo salario sueldo deuda"
    " recaudacion devengado comprometido ejecutado pagado"
    " amount amt quantity qty price cost revenue budget spend spent spending expense expenditure balance salary fee"
    " profit outlay"
)
SPANISH_YEARS = frozenset({"anio", "ano", "anyo", "ejercicio"})
YEARS = SPANISH_YEARS | {"year", "yr"}
IDENTIFIERS = _vocabulary("id uuid codigo cod code cuit cuil dni expediente clave key nro ref hash")
# The noun that a name is about comes first in Spanish and last in English. These make it a label or a flag.
LABELS = _vocabulary(
    "tipo clase categoria objeto concepto descripcion desc nombre fecha estado moneda fuente centro rubro detalle"
    " finalidad etiqueta rango tramo linea partida origen motivo responsable texto periodo mes es tiene"
    " type kind class category description name label date status state currency source center centre group band"
    " bucket tier range method mode model policy code text note comment reason owner holder line item flag format"
    " formatted display url list sheet account period month quarter week is has"
)
LABELS_WHEN_LAST = _vocabulary("unit uom at")
LABELS_WHEN_FIRST = _vocabulary("unidad")
AMOUNTS_AFTER = _vocabulary("line item list account period month quarter week group")  # line_total, list_price
QUALIFIERS = frozenset({"por", "en", "by", "per", "in"})


@lru_cache(maxsize=100_000)  # thousands of tables share their column names
def meaning(name: str, extra: AmountNames) -> Literal["amount", "year"] | None:
    said = _subject_words(name)
    if not said or not IDENTIFIERS.isdisjoint(said) or not _split(extra.other_words).isdisjoint(said):
        return None
    first, last = said[0], said[-1]
    if first in (LABELS - AMOUNTS_AFTER) | LABELS_WHEN_FIRST or last in LABELS | LABELS_WHEN_LAST:
        return None
    if first in SPANISH_YEARS or last in YEARS:
        return "year"
    return None if (AMOUNTS | _split(extra.amount_words)).isdisjoint(said) else "amount"


def _subject_words(name: str) -> list[str]:
    """The name's words before any qualifier: `spend_per_year` is about `spend`."""
    said = [word for word in words(name) if word.isalpha()]
    end = next((position for position, word in enumerate(said) if position and word in QUALIFIERS), len(said))
    return said[:end]


def _split(names: tuple[str, ...]) -> set[str]:
    return {word for name in names for word in words(name)}
