"""What a column's name says, in English or Spanish."""

from functools import lru_cache

from dqops.core.name_matching import words

IDENTIFIERS = frozenset({"id", "key", "uuid", "guid", "pk", "fk", "ref", "code", "codigo", "cod", "clave", "nro", "no"})
# What these hold moves with the calendar, so the values seen so far say little about the next.
CALENDAR = frozenset(
    {"year", "yr", "month", "week", "quarter", "day", "period", "date"}
    | {"ano", "anio", "mes", "semana", "trimestre", "dia", "periodo", "ejercicio", "fecha"}
)


@lru_cache(maxsize=8192)
def is_identifier(name: str) -> bool:
    said = words(name)
    return bool(said) and (said[-1] in IDENTIFIERS | {"number"} or said[0] in IDENTIFIERS - {"no"})


def is_calendar(name: str) -> bool:
    """True of `fiscal_year`, and not of `visits_per_day` or `day_type`."""
    said = set(words(name))
    return bool(said & CALENDAR) and not said & {"per", "por", "type", "kind", "tipo"}


def names_table(column: str, table: str) -> bool:
    """Whether `customer_id` speaks of `dim_customers`, or `id_pais` of `paises`."""
    return any(
        other in (word, f"{word}s", f"{word}es", f"{word[:-1]}ies")
        for word in {*words(column), column.lower().removesuffix("id")} - IDENTIFIERS
        for other in words(table)
    )
