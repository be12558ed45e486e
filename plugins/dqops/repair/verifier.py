"""The one gate that every repair passes, whoever proposed it: write it, profile it, compare it with the reference."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from uuid import uuid4

import psycopg
from psycopg import sql

from dqops.core.database import Tx, scalar
from dqops.core.errors import describe, refusal
from dqops.core.messages import Message, message
from dqops.drift import lines
from dqops.drift.changes import is_empty
from dqops.drift.similarity import Traits, traits_of
from dqops.drift.snapshot import Snapshot, data_columns
from dqops.profile.model import MAX_CHARACTERS, Profile
from dqops.profile.sample import of_rows, sample_rows
from dqops.reader.cells import Row, filled
from dqops.registry.gate import gate_table
from dqops.repair import evidence
from dqops.repair.evidence import Score
from dqops.repair.proposers import half
from dqops.repair.recipe import Broken, Recipe
from dqops.repair.rewrite import Reading, rewrite
from dqops.repair.spelling import name_key

PREVIEW_ROWS = 5
SAME_ROWS = 0.9
FEW = 12  # so few numbers, such as months or years, are more a list of categories than a measure


@dataclass(frozen=True)
class Verification:
    """`before` and `after` are the mean similarity to the reference's columns, and None if there is no reference."""

    before: float | None
    after: float | None
    scores: Sequence[Score]
    doubts: Sequence[Message]
    """With any, it is not applied until a person approves it."""
    rows: int
    rows_before: Sequence[Row]
    rows_after: Sequence[Row]


@dataclass(frozen=True)
class Verified:
    verification: Verification
    profile: Profile


def write_verified(
    tx: Tx, broken: Broken, recipe: Recipe, reading: Reading, target: tuple[str, str] | None = None
) -> Verified:
    """Write the repair to `target`, or to a temporary table. On a `Refusal` nothing of it remains."""
    schema, table = target or ("pg_temp", f"repair_{uuid4().hex}")
    _require_sound(broken, recipe)
    try:
        with tx.transaction():
            rows = rewrite(tx, broken, recipe, reading, sql.Identifier(schema, table))
            return _verified(tx, broken, recipe, (schema if target else temporary_schema(tx), table), rows)
    except psycopg.DataError as error:  # such as the 31st of February
        raise refusal("repair.not_storable", reason=describe(error).partition(":")[0]) from None


def temporary_schema(tx: Tx) -> str:
    return str(scalar(tx, "select nspname from pg_catalog.pg_namespace where oid = pg_my_temp_schema()"))


def _require_sound(broken: Broken, recipe: Recipe) -> None:
    """No column is copied, and no row of data is lost or made up."""
    sources = [(column.source, column.field) for column in recipe.columns]
    if not sources or len(set(sources)) < len(sources) or len(set(recipe.names)) < len(sources):
        raise refusal("repair.not_one_to_one")
    if broken.reference is None:
        return
    expected = traits_of(broken.reference.profile)
    by_source = {column.source: expected.get(column.name) for column in recipe.columns}
    headers = [line for line in recipe.dropped if _is_header(line.cells, recipe)][:1]
    for line in recipe.dropped:
        whole_line = recipe.separator and recipe.separator in (line.cells[0] or "")
        is_data = evidence.looks_like_data(line.cells, [by_source.get(name) for name in broken.names])
        if whole_line or (is_data and line not in headers):
            raise refusal("repair.drops_data")
    if recipe.first_row and not evidence.looks_like_data(recipe.first_row, [expected.get(n) for n in recipe.names]):
        raise refusal("repair.invents_row")
    if broken.fault == "header_as_data" and not (recipe.first_row or headers):
        raise refusal("repair.drops_data")


def _is_header(row: Row, recipe: Recipe) -> bool:
    keys = {name_key(name) for name in recipe.names}
    return sum(name_key(row[position]) in keys for position in filled(row)) * 2 > len(filled(row))


def _verified(tx: Tx, broken: Broken, recipe: Recipe, table: tuple[str, str], rows: int) -> Verified:
    if rejection := gate_table(tx, *table):
        raise refusal("repair.still_rejected", rejection=rejection)
    columns, sample = sample_rows(tx, *table)
    profile, top = of_rows(columns, sample), [line.cells for line in lines.head(tx, columns)]
    if len(recipe.columns) > 1 and top and _is_header(top[0], recipe):
        raise refusal("repair.header_left")
    previews = _preview([line.cells for line in broken.head]), _preview(top)
    if broken.reference is None:
        return Verified(Verification(None, None, (), [message("repair.no_reference")], rows, *previews), profile)

    expected = traits_of(broken.reference.profile)
    if not any(expected.values()):
        raise refusal("repair.no_values")
    before, after = of_rows(broken.table, broken.sample), profile
    if recipe.by_values:
        before, after = half(broken.table, broken.sample, 1), half(columns, sample, 1)
    scored = evidence.scores(expected, traits_of(before), traits_of(after))
    evidence.require_improvement(recipe, scored, bool(recipe.dropped) or len(recipe.columns) < len(broken.names))
    doubts = [
        *evidence.weigh_names(recipe, expected, traits_of(after)),
        *_doubts_of_guesses(tx, broken, recipe, table),
        *_doubts_of_leftovers(broken, recipe),
    ]
    _require_types(broken.reference, recipe, profile)
    means = round(fmean(score.before for score in scored), 3), round(fmean(score.after for score in scored), 3)
    return Verified(Verification(*means, scored, doubts, rows, *previews), profile)


def _require_types(reference: Snapshot, recipe: Recipe, repaired: Profile) -> None:
    """A number that has become text would break what reads it."""
    expected, now = reference.columns, data_columns(repaired)
    for column in recipe.columns:
        was = expected.get(column.name)
        if was and column.name != column.source and was.category != now[column.name].category and not is_empty(was):
            raise refusal("repair.wrong_type", column=column.name, type=was.type)


def _doubts_of_guesses(tx: Tx, broken: Broken, recipe: Recipe, table: tuple[str, str]) -> Iterator[Message]:
    """Another column can have a like distribution. It would not have the very values that the reference held."""
    assert broken.reference
    expected = {name: held for name, held in traits_of(broken.reference.profile).items() if held}
    guessed = [c for c in recipe.columns if c.name in expected and c.name != c.source and not evidence.is_stated(c)]
    if not guessed:
        return
    if all(column.label and not evidence.is_stated(column) for column in recipe.columns) and not recipe.dropped:
        yield message("repair.may_be_data")
    shares = _shares_still_there(tx, table, {name: held for name, held in expected.items() if name in recipe.names})
    same_rows = any(share == 1 and _is_telling(expected[name]) for name, share in shares.items())
    for column in guessed:
        held, share = expected[column.name], shares[column.name]
        is_measure = bool(held.numbers) and not held.moves_on
        if column.label and (_is_commonplace(held) or share < (SAME_ROWS if same_rows else 0.6)):
            yield message("repair.may_be_new", column=column.name, label=column.label)
        elif share < SAME_ROWS and (same_rows or is_measure):
            yield message("repair.other_values", column=column.name)
        elif is_measure and held.values.distinct > FEW and _is_commonplace(held):
            yield message("repair.any_measure", column=column.name)


def _doubts_of_leftovers(broken: Broken, recipe: Recipe) -> Iterator[Message]:
    missing = [name for name in broken.expected if name not in recipe.names]
    unknown = [name for name in recipe.names if name not in broken.expected]
    if missing and unknown and not recipe.dropped and not recipe.separator:
        yield message("repair.partial", missing=missing, unknown=unknown)


def _is_telling(held: Traits) -> bool:
    """Whether finding its values again shows that the rows are the same ones."""
    return not held.recurring and held.values.distinct > FEW and (held.counter or not _is_commonplace(held))


def _is_commonplace(held: Traits) -> bool:
    """Flags, and numbers that fill their range, are found in many a column."""
    if held.values.distinct <= 2 or not held.numbers:
        return held.values.distinct <= 2
    decimals = max(len(text.partition(".")[2]) for text in held.values.quantiles) if held.values.quantiles else 0
    return bool((held.numbers[-2] - held.numbers[1]) * 10**decimals <= 3 * held.values.distinct)


def _shares_still_there(tx: Tx, table: tuple[str, str], columns: Mapping[str, Traits]) -> dict[str, float]:
    """For each column, the share of the reference's known values that the whole table holds."""
    known = [list({*held.values.quantiles, *dict(held.values.common)}) for held in columns.values()]
    cells = [sql.SQL("left(concat({}), {})").format(sql.Identifier(name), MAX_CHARACTERS) for name in columns]
    count = sql.SQL("count(distinct {0}) filter (where {0} = any({1}::text[]))")
    counts = sql.SQL(", ").join(count.format(cell, values) for cell, values in zip(cells, known, strict=True))
    found = scalar(tx, sql.SQL("select array[{}] from {}").format(counts, sql.Identifier(*table)))
    return {name: n / max(len(values), 1) for name, n, values in zip(columns, found, known, strict=True)}


def _preview(rows: Sequence[Row]) -> list[Row]:
    return [[cell and cell[:MAX_CHARACTERS] for cell in row] for row in rows[:PREVIEW_ROWS]]
