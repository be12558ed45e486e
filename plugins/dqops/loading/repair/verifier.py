"""The one gate that every repair passes, whoever proposed it: write it, profile it, compare it with the reference."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from uuid import uuid4

import psycopg
from psycopg import sql

from dqops.core.database import Tx, scalar
from dqops.core.name_matching import match_key
from dqops.files.reader.cells import Row, filled
from dqops.loading.drift import edge_rows
from dqops.loading.drift.changes import is_empty
from dqops.loading.drift.similarity import traits_of
from dqops.loading.drift.snapshot import Snapshot, data_columns
from dqops.loading.registry.admission import rejection_of_table
from dqops.loading.repair import evidence
from dqops.loading.repair.evidence import Score
from dqops.loading.repair.guesses import weigh_guesses
from dqops.loading.repair.proposers import half
from dqops.loading.repair.recipe import Broken, Recipe
from dqops.loading.repair.rewrite import Reading, rewrite
from dqops.messages import Message, message
from dqops.messages.errors import describe, refusal
from dqops.quality.profile.model import MAX_CHARACTERS, Profile
from dqops.quality.profile.sample import of_rows, sample_rows

PREVIEW_ROWS = 5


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
    keys = {match_key(name) for name in recipe.names}
    return sum(match_key(row[position]) in keys for position in filled(row)) * 2 > len(filled(row))


def _verified(tx: Tx, broken: Broken, recipe: Recipe, table: tuple[str, str], rows: int) -> Verified:
    if rejection := rejection_of_table(tx, *table):
        raise refusal("repair.still_rejected", rejection=rejection)
    columns, sample = sample_rows(tx, *table)
    profile, top = of_rows(columns, sample), [line.cells for line in edge_rows.head(tx, columns)]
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
        *weigh_guesses(tx, recipe, expected, table),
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


def _doubts_of_leftovers(broken: Broken, recipe: Recipe) -> Iterator[Message]:
    missing = [name for name in broken.expected if name not in recipe.names]
    unknown = [name for name in recipe.names if name not in broken.expected]
    if missing and unknown and not recipe.dropped and not recipe.separator:
        yield message("repair.partial", missing=missing, unknown=unknown)


def _preview(rows: Sequence[Row]) -> list[Row]:
    return [[cell and cell[:MAX_CHARACTERS] for cell in row] for row in rows[:PREVIEW_ROWS]]
