"""Read what a column holds from its name, in English or Spanish."""

from dqops.core.name_matching import IDENTIFIERS, is_identifier, words

# What these hold moves with the calendar, so the values seen so far say little about the next.
CALENDAR = frozenset(
    {"year", "yr", "month", "week", "quarter", "day", "period", "date"}
    | {"ano", "anio", "mes", "semana", "trimestre", "dia", "periodo", "ejercicio", "fecha"}
)
QUANTITIES = frozenset(
    {"count", "cnt", "n", "num", "nb", "number", "total", "qty", "quantity", "amount", "sum"}
    | {"cantidad", "cant", "conteo", "numero", "monto", "suma"}
)
TABLE_PREFIXES = frozenset({"dim", "d", "ref", "tbl", "lookup"})


def is_quantity(name: str) -> bool:
    """Whether the name is of a count or an amount, as `order_count`, `num_orders` and `orders` are."""
    name_words = words(name)
    if not name_words or is_identifier(name):
        return False
    return _is_plural(name_words[-1]) or not QUANTITIES.isdisjoint(name_words)


def names_a_row(column: str, table: str) -> bool:
    """Whether a column is named for a row of the table.

    `order_id` and `last_order` are for `orders`. `order_type_id` is not, and none of them is for `order_items`.
    """
    nouns = [word for word in words(column) if word not in IDENTIFIERS | {"number"} and not word.isdigit()]
    plurals = list(filter(_is_plural, words(table)))
    return bool(nouns) and mentions_table(nouns[-1], plurals[-1] if plurals else table)


def mentions_whole_table(column: str, table: str) -> bool:
    """Whether a column has a table's whole name: `customer_id` has that of `dim_customers`, not `old_customers`."""
    return all(word in TABLE_PREFIXES or mentions_table(column, word) for word in words(table))


def is_calendar(name: str) -> bool:
    """Whether the name is of a period: true of `fiscal_year`, and not of `visits_per_day` or `day_type`."""
    name_words = set(words(name))
    return bool(name_words & CALENDAR) and not name_words & {"per", "por", "type", "kind", "tipo"}


def mentions_table(column: str, table: str) -> bool:
    """Whether a column is named after a table, as `customer_id` is after `dim_customers`."""
    nouns = {*words(column), column.lower().removesuffix("id")} - IDENTIFIERS
    return any(word in (noun, f"{noun}s", f"{noun}es", f"{noun[:-1]}ies") for noun in nouns for word in words(table))


def _is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "us", "is"))
