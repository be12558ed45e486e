"""Apply a recipe to a broken table, writing the result into a new table. The broken table is only read.

Whatever the recipe assumes is checked on every row first, because its proposer saw only some of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import psycopg

from dqops.core.database import Tx, scalar, set_local, to_json
from dqops.files.reader.names import ROW
from dqops.loading.drift import edge_rows
from dqops.loading.drift.edge_rows import stored_column, stored_table
from dqops.loading.drift.snapshot import data_columns
from dqops.loading.repair.casts import Cast, casts_to
from dqops.loading.repair.mojibake import ungarble
from dqops.loading.repair.recipe import BrokenTable, OutputColumn, Recipe
from dqops.messages.errors import refusal
from dqops.sql.names import Relation, identifier, literal
from dqops.sql.types import CHARACTER, INTEGER, base_name

MAX_GARBLED_VALUES = 200_000
_UNQUOTE = """nullif(case
    when {field} not like '%"%' then btrim({field})
    when btrim({field}) like '"%"' then btrim(replace(left(substr(btrim({field}), 2), -1), '""', '"'))
    else btrim({field})
end, '')"""


@dataclass(frozen=True)
class ReferenceSpellings:
    """How the reference's file wrote its typed columns. It is known only if our own loader made the reference."""

    spellings: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None


def rewrite(tx: Tx, broken: BrokenTable, recipe: Recipe, reading: ReferenceSpellings, target: Relation) -> int:
    """Create the repaired table, and return its row count."""
    set_local(tx, synchronize_seqscans="off", max_parallel_workers_per_gather="0")  # both would shuffle the rows
    _check_assumptions(tx, broken, recipe)
    rows, candidates = _repaired_rows(tx, broken, recipe), _candidate_casts(broken, recipe, reading)

    def create(casts: Mapping[str, Cast]) -> int:
        columns = [ROW] if edge_rows.has_row_numbers(broken.table) else []
        for position, name in enumerate(recipe.names):
            columns.append(f"{casts[name].value if name in casts else _alias(position)} as {identifier(name)}")
        with tx.transaction():
            return tx.execute(f"create table {target.sql} as select {', '.join(columns)} from {rows}").rowcount

    zone = scalar(tx, "show timezone")
    set_local(tx, timezone=reading.timezone or zone)
    try:  # nearly always every value fits, and then the table is read only once
        written = create({name: casts[0] for name, casts in candidates.items()})
    except psycopg.DataError:
        written = create(_choose_casts(tx, candidates, rows))
    set_local(tx, timezone=zone)  # profiles are compared as text
    return written


def _check_assumptions(tx: Tx, broken: BrokenTable, recipe: Recipe) -> None:
    def has_row(condition: str) -> bool:
        return bool(scalar(tx, f"select exists (select from {_kept_rows(broken, recipe)} and {condition})"))

    used = {column.source for column in recipe.columns}
    if not used <= set(broken.names):
        raise refusal("repair.table_changed")
    if recipe.dropped:
        lines = edge_rows.read_lines(tx, broken.table, _is_dropped(broken, recipe), len(recipe.dropped) + 1)
        if set(lines) != set(recipe.dropped):
            raise refusal("repair.table_changed")
    for name in broken.names:
        if name not in used and has_row(f"btrim({stored_column(name)}::text) <> ''"):
            raise refusal("repair.lines_cut" if recipe.separator else "repair.column_not_empty", column=name)
    if recipe.separator and has_row(f"cardinality({_split_line(broken, recipe.separator)}) <> {len(recipe.columns)}"):
        raise refusal("repair.uneven_lines", fields=len(recipe.columns))


def _is_dropped(broken: BrokenTable, recipe: Recipe) -> str:
    places = [line.place for line in recipe.dropped]
    return edge_rows.is_at_places(broken.table, places) if places else "false"


def _kept_rows(broken: BrokenTable, recipe: Recipe) -> str:
    """The FROM and WHERE of the rows that the recipe keeps."""
    return f"{stored_table(broken.table)} where ({_is_dropped(broken, recipe)}) is not true"


def _repaired_rows(tx: Tx, broken: BrokenTable, recipe: Recipe) -> str:
    """The repaired rows before any cast, as a relation with the columns `c0`, `c1` and so on."""
    is_numbered = edge_rows.has_row_numbers(broken.table)
    row_number = f"{ROW}, " if is_numbered else ""
    cells = ", ".join(_cell_sql(tx, broken, recipe, column) for column in recipe.columns)
    source = _kept_rows(broken, recipe)
    if recipe.separator:
        # `offset 0` makes each line be split once, and each field be unquoted once, however often they are named.
        fields = _split_line(broken, recipe.separator)
        source = f"(select {row_number}{fields} as fields from {source} offset 0) as stored offset 0"
    query = f"select {row_number}{cells} from {source}"
    if recipe.first_row:
        first_number = broken.head[0].place - 1 if broken.head else 1
        restored = [str(first_number)] if is_numbered else []
        restored += [f"{'null' if cell is None else literal(cell)}::text" for cell in recipe.first_row]
        query = f"select {', '.join(restored)} union all {query}"
    return f"({query}) as repaired ({row_number}{', '.join(map(_alias, range(len(recipe.columns))))})"


def _cell_sql(tx: Tx, broken: BrokenTable, recipe: Recipe, column: OutputColumn) -> str:
    if column.field:
        return _UNQUOTE.format(field=f"stored.fields[{column.field:d}]")
    if recipe.first_row or _was_text(broken, column):
        return f"{stored_column(column.source)}::text"
    if recipe.recode and data_columns(broken.table)[column.source].category == "S":
        return _recode_sql(tx, broken, recipe, column.source)
    return stored_column(column.source)


def _was_text(broken: BrokenTable, column: OutputColumn) -> bool:
    """Whether a column that gets its name back was text under that name, and has been given another type."""
    expected = broken.reference.columns.get(column.name) if broken.reference else None
    if expected is None or column.name == column.source:
        return False
    stored = data_columns(broken.table)[column.source]
    return base_name(expected.type) in CHARACTER and base_name(stored.type) not in CHARACTER


def _split_line(broken: BrokenTable, separator: str) -> str:
    """The first column split into an array. A separator before an odd number of quotes is inside a quoted field."""
    line = stored_column(broken.names[0])
    outside_quotes = rf'\u{ord(separator):04x}(?=(?:[^"]*"[^"]*")*[^"]*$)'
    return (
        f"""case when strpos({line}, '"') = 0 then string_to_array({line}, {literal(separator)}) """
        f"else regexp_split_to_array({line}, {literal(outside_quotes)}) end"
    )


def _recode_sql(tx: Tx, broken: BrokenTable, recipe: Recipe, name: str) -> str:
    """The column with its garbled accents mended. Python mends each distinct value, and the SQL looks them up."""
    column = stored_column(name)
    not_ascii = f"{_kept_rows(broken, recipe)} and octet_length({column}) > length({column})"
    texts = tx.execute(f"select distinct {column} from {not_ascii} limit {MAX_GARBLED_VALUES + 1}").fetchall()
    if len(texts) > MAX_GARBLED_VALUES:
        raise refusal("repair.too_much_garbled", column=name, limit=MAX_GARBLED_VALUES)
    mended = {text: ungarble(text) for (text,) in texts}
    if None in mended.values():
        raise refusal("repair.characters_lost", column=name)
    lookup = literal.__wrapped__(to_json(mended))  # too large to keep in the cache of literals
    return f"coalesce({lookup}::jsonb ->> {column}, {column})"


def _candidate_casts(broken: BrokenTable, recipe: Recipe, reading: ReferenceSpellings) -> dict[str, Sequence[Cast]]:
    """For each column that may have lost its type to the fault, the casts that give it back, the closest first."""
    expected = broken.reference.columns if broken.reference else {}
    stored = data_columns(broken.table)
    candidates: dict[str, Sequence[Cast]] = {}
    for position, column in enumerate(recipe.columns):
        is_untouched = column.name == column.source and not recipe.dropped
        if column.name not in expected or is_untouched:
            continue
        source, wanted = stored[column.source], base_name(expected[column.name].type)
        current = "text" if recipe.first_row or column.field else base_name(source.type)
        if wanted == current:
            continue
        spelling = reading.spellings.get(column.name) if source.category == "S" else None
        casts = casts_to(wanted, _alias(position), spelling, ours=reading.timezone is not None)
        # Of values that have a type already, only whole numbers can change it and stay the same.
        if casts := [cast for cast in casts if current in CHARACTER or cast.type in INTEGER]:
            candidates[column.name] = casts
    return candidates


def _choose_casts(tx: Tx, candidates: Mapping[str, Sequence[Cast]], rows: str) -> dict[str, Cast]:
    """The first of each column's casts that every value fits. A column with none stays as it is."""
    pairs = [(name, cast) for name, casts in candidates.items() for cast in casts]
    if not pairs:
        return {}
    results = scalar(tx, f"select array[{', '.join(cast.fits for _, cast in pairs)}] from {rows}")
    chosen: dict[str, Cast] = {}
    for (name, cast), fits in zip(pairs, results, strict=True):
        if fits:
            chosen.setdefault(name, cast)
    return chosen


def _alias(position: int) -> str:
    return f"c{position}"
