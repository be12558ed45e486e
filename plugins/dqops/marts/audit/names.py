"""Tell from a column's name, in Spanish or English, whether it holds an amount or a year."""

from functools import lru_cache
from itertools import takewhile
from typing import Literal

from dqops.core.name_matching import words
from dqops.settings.marts import AmountNames


def with_plurals(text: str) -> frozenset[str]:
    return frozenset(word + ending for word in text.split() for ending in ("", "s", "es"))


AMOUNTS = with_plurals(
    "credito monto importe total subtotal cantidad presupuesto gasto precio costo coste saldo salario sueldo deuda"
    " recaudacion devengado comprometido ejecutado pagado"
    " amount amt quantity qty price cost revenue budget spend spent spending expense expenditure balance salary fee"
    " profit outlay"
)
SPANISH_YEARS = frozenset({"anio", "ano", "anyo", "ejercicio"})
YEARS = SPANISH_YEARS | {"year", "yr"}
IDENTIFIERS = with_plurals("id uuid codigo cod code cuit cuil dni expediente clave key nro ref hash")
# A name's main noun comes first in Spanish and last in English. If it is one of these, the column is a label or a flag.
LABELS = with_plurals(
    "tipo clase categoria objeto concepto descripcion desc nombre fecha estado moneda fuente centro rubro detalle"
    " finalidad etiqueta rango tramo linea partida origen motivo responsable texto periodo mes es tiene"
    " type kind class category description name label date status state currency source center centre group band"
    " bucket tier range method mode model policy code text note comment reason owner holder line item flag format"
    " formatted display url list sheet account period month quarter week is has"
)
LABELS_WHEN_LAST = with_plurals("unit uom at")
LABELS_WHEN_FIRST = with_plurals("unidad")
AMOUNTS_AFTER = with_plurals("line item list account period month quarter week group")  # line_total, list_price
QUALIFIERS = frozenset({"por", "en", "by", "per", "in"})
PERIODS = with_plurals("mes periodo trimestre semana month period quarter week")
BEFORE_PERIOD = frozenset({"del", "al", "this", "last"})  # ejecutado_del_mes is about ejecutado


@lru_cache(maxsize=100_000)  # thousands of tables share their column names
def classify_name(name: str, extra: AmountNames) -> Literal["amount", "year"] | None:
    subject = _find_subject(name)
    if not subject or names_a_label(name, extra) or subject[-1] in PERIODS & LABELS:
        return None
    if subject[0] in SPANISH_YEARS or subject[-1] in YEARS:
        return "year"
    return None if (AMOUNTS | _split_words(extra.amount_words)).isdisjoint(subject) else "amount"


@lru_cache(maxsize=100_000)
def names_a_label(name: str, extra: AmountNames) -> bool:
    """Whether the name says that the column is an id, a code, a label or a flag, whatever its values look like."""
    subject = _find_subject(name)
    if not (IDENTIFIERS | _split_words(extra.other_words)).isdisjoint(subject):
        return True
    return bool(subject) and (
        subject[0] in (LABELS - AMOUNTS_AFTER) | LABELS_WHEN_FIRST
        or subject[-1] in (LABELS - PERIODS) | LABELS_WHEN_LAST
    )


def _find_subject(name: str) -> list[str]:
    """Return the name's words before any qualifier: `spend_per_year` is about `spend`."""
    name_words = [word for word in words(name) if word.isalpha()]
    if len(name_words) > 2 and name_words[-1] in PERIODS and name_words[-2] in BEFORE_PERIOD:
        del name_words[-2:]
    return name_words[:1] + list(takewhile(lambda word: word not in QUALIFIERS, name_words[1:]))


def _split_words(names: tuple[str, ...]) -> set[str]:
    return {word for name in names for word in words(name)}
