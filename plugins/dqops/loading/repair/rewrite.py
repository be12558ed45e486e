"""Carry a recipe out, into a new table. The stored table is only read.

Whatever the recipe assumes is checked on every row first, because its proposer saw only some.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import psycopg
from psycopg import sql

from dqops.core.database import Tx, scalar, set_local, to_json
from dqops.files.reader.names import ROW
from dqops.loading.drift import edge_rows
from dqops.loading.drift.snapshot import data_columns
from dqops.loading.repair.casts import INTEGERS, Cast, casts_to, without_limits
from dqops.loading.repair.mojibake import ungarbled
from dqops.loading.repair.recipe import Broken, Output, Recipe
from dqops.messages.errors import refusal

MAX_GARBLED_VALUES = 200_000
_TEXT_TYPES = ("text", "character varying", "character")
_UNQUOTED = sql.SQL("""nullif(case
    when {field} not like '%"%' then btrim({field})
    when btrim({field}) like '"%"' then btrim(replace(left(substr(btrim({field}), 2), -1), '""', '"'))
    else btrim({field})
end, '')""")


@dataclass(frozen=True)
class Reading:
    """How the reference's file wrote its typed columns, where our own loader made it and so knows."""

    spellings: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None


def rewrite(tx: Tx, broken: Broken, recipe: Recipe, reading: Reading, target: sql.Identifier) -> int:
    """Create the table, and return its row count."""
    set_local(tx, synchronize_seqscans="off", max_parallel_workers_per_gather="0")  # both would shuffle the rows
    _check_assumptions(tx, broken, recipe)
    rows, options = _rows(tx, broken, recipe), _ways_to_cast(broken, recipe, reading)

    def create(casts: Mapping[str, Cast]) -> int:
        columns = [
            sql.SQL("{} as {}").format(casts[name].value if name in casts else _alias(position), sql.Identifier(name))
            for position, name in enumerate(recipe.names)
        ]
        numbers = [sql.Identifier(ROW)] if edge_rows.has_row_numbers(broken.table) else []
        statement = sql.SQL("create table {} as select {} from {}").format(target, _joined([*numbers, *columns]), rows)
        with tx.transaction():
            return tx.execute(statement).rowcount

    zone = scalar(tx, "show timezone")
    set_local(tx, timezone=reading.timezone or zone)
    try:  # nearly always every value fits, and then the table is read only once
        written = create({name: ways[0] for name, ways in options.items()})
    except psycopg.DataError:
        written = create(_fitting(tx, options, rows))
    set_local(tx, timezone=zone)  # profiles are compared as text
    return written


def _check_assumptions(tx: Tx, broken: Broken, recipe: Recipe) -> None:
    used = {column.source for column in recipe.columns}
    places = edge_rows.at_places(broken.table, [line.place for line in recipe.dropped])
    if not used <= set(broken.names):
        raise refusal("repair.table_changed")
    if recipe.dropped and set(edge_rows.lines(tx, broken.table, places, len(recipe.dropped) + 1)) != set(
        recipe.dropped
    ):
        raise refusal("repair.table_changed")
    for name in broken.names:
        holds_values = sql.SQL("btrim({}::text) <> ''").format(_stored(name))
        if name not in used and _any_row(tx, broken, recipe, holds_values):
            raise refusal("repair.lines_cut" if recipe.separator else "repair.column_not_empty", column=name)
    if recipe.separator:
        uneven = sql.SQL("cardinality({}) <> {}").format(_fields(broken, recipe.separator), len(recipe.columns))
        if _any_row(tx, broken, recipe, uneven):
            raise refusal("repair.uneven_lines", fields=len(recipe.columns))


def _any_row(tx: Tx, broken: Broken, recipe: Recipe, condition: sql.Composable) -> bool:
    return bool(scalar(tx, sql.SQL("select exists (select from {} and {})").format(_kept(broken, recipe), condition)))


def _kept(broken: Broken, recipe: Recipe) -> sql.Composable:
    places = [line.place for line in recipe.dropped]
    dropped = edge_rows.at_places(broken.table, places) if places else sql.SQL("false")
    table = sql.Identifier(broken.table.schema, broken.table.table)
    return sql.SQL("{} as stored where ({}) is not true").format(table, dropped)


def _rows(tx: Tx, broken: Broken, recipe: Recipe) -> sql.Composable:
    """The repaired rows before any cast, as a relation with the columns `c0`, `c1` and so on."""
    numbered = edge_rows.has_row_numbers(broken.table)
    numbers = [_stored(ROW)] if numbered else []
    source = _kept(broken, recipe)
    if recipe.separator:  # `offset 0` makes each line be split once, not once for each field
        split = sql.SQL("{} as fields").format(_fields(broken, recipe.separator))
        source = sql.SQL("(select {} from {} offset 0) as stored").format(_joined([*numbers, split]), source)
    cells = [_cell(tx, broken, recipe, column) for column in recipe.columns]
    query = sql.SQL("select {} from {}").format(_joined([*numbers, *cells]), source)
    if recipe.separator:  # and each field be unquoted once, however often its cast names it
        query += sql.SQL(" offset 0")
    if recipe.first_row:
        number = [sql.Literal(broken.head[0].place - 1 if broken.head else 1)] if numbered else []
        restored = [sql.SQL("{}::text").format(cell) for cell in recipe.first_row]
        query = sql.SQL("select {} union all {}").format(_joined([*number, *restored]), query)
    aliases = [*([sql.Identifier(ROW)] if numbered else []), *map(_alias, range(len(cells)))]
    return sql.SQL("({}) as repaired ({})").format(query, _joined(aliases))


def _cell(tx: Tx, broken: Broken, recipe: Recipe, column: Output) -> sql.Composable:
    if column.field:
        return _UNQUOTED.format(field=sql.SQL("stored.fields[{}]").format(column.field))
    if recipe.first_row or _was_text(broken, column):
        return sql.SQL("{}::text").format(_stored(column.source))
    if recipe.recode and data_columns(broken.table)[column.source].category == "S":
        return _recoded(tx, broken, recipe, column.source)
    return _stored(column.source)


def _was_text(broken: Broken, column: Output) -> bool:
    """Whether a column that gets its name back was text under that name, and has been given another type."""
    expected = broken.reference.columns.get(column.name) if broken.reference else None
    if expected is None or column.name == column.source:
        return False
    was, now = expected.type, data_columns(broken.table)[column.source].type
    return without_limits(was) in _TEXT_TYPES and without_limits(now) not in _TEXT_TYPES


def _fields(broken: Broken, separator: str) -> sql.Composable:
    """A separator with an odd number of quotes after it stands inside a quoted field."""
    outside_quotes = rf'\u{ord(separator):04x}(?=(?:[^"]*"[^"]*")*[^"]*$)'
    split = """case when strpos({0}, '"') = 0 then string_to_array({0}, {1}) else regexp_split_to_array({0}, {2}) end"""
    return sql.SQL(split).format(_stored(broken.names[0]), separator, outside_quotes)


def _recoded(tx: Tx, broken: Broken, recipe: Recipe, name: str) -> sql.Composable:
    query = sql.SQL("select distinct {0} from {1} and octet_length({0}) > length({0}) limit {2}")
    found = tx.execute(query.format(_stored(name), _kept(broken, recipe), MAX_GARBLED_VALUES + 1)).fetchall()
    if len(found) > MAX_GARBLED_VALUES:
        raise refusal("repair.too_much_garbled", column=name, limit=MAX_GARBLED_VALUES)
    mended = {text: ungarbled(text) for (text,) in found}
    if None in mended.values():
        raise refusal("repair.characters_lost", column=name)
    return sql.SQL("coalesce({0}::jsonb ->> {1}, {1})").format(to_json(mended), _stored(name))


def _ways_to_cast(broken: Broken, recipe: Recipe, reading: Reading) -> dict[str, Sequence[Cast]]:
    """For each column that the fault may have cost its type, the casts that give it back, the closest first."""
    expected, stored = broken.reference.columns if broken.reference else {}, data_columns(broken.table)
    options = {}
    for position, column in enumerate(recipe.columns):
        if column.name not in expected or not (column.name != column.source or recipe.dropped):
            continue
        source, wanted = stored[column.source], without_limits(expected[column.name].type)
        now = "text" if recipe.first_row or column.field else without_limits(source.type)
        if wanted != now and wanted not in _TEXT_TYPES:
            spelling = reading.spellings.get(column.name) if source.category == "S" else None
            ways = casts_to(wanted, _alias(position), spelling, reading.timezone is not None)
            # Of values that have a type already, only whole numbers can change it and stay the same.
            options[column.name] = [cast for cast in ways if now in _TEXT_TYPES or cast.type in INTEGERS]
    return {name: ways for name, ways in options.items() if ways}


def _fitting(tx: Tx, options: Mapping[str, Sequence[Cast]], rows: sql.Composable) -> dict[str, Cast]:
    """The first of each column's casts that every value fits. A column with none stays as it is."""
    every = [(name, cast) for name, ways in options.items() for cast in ways]
    if not every:
        return {}
    query = sql.SQL("select array[{}] from {}").format(_joined([cast.fits for _, cast in every]), rows)
    casts: dict[str, Cast] = {}
    for (name, cast), fits in zip(every, scalar(tx, query), strict=True):
        if fits:
            casts.setdefault(name, cast)
    return casts


def _stored(name: str) -> sql.Identifier:
    return sql.Identifier("stored", name)


def _alias(position: int) -> sql.Identifier:
    return sql.Identifier(f"c{position}")


def _joined(parts: Sequence[sql.Composable]) -> sql.Composable:
    return sql.SQL(", ").join(parts)
