"""Verify a repair, whoever proposed it: write its table, profile that, and compare it with the reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from uuid import uuid4

import psycopg

from dqops.core.database import Tx
from dqops.core.name_matching import match_key
from dqops.files.reader.cells import Row, filled_positions
from dqops.loading.drift import edge_rows
from dqops.loading.drift.similarity import traits_of
from dqops.loading.drift.snapshot import Snapshot, data_columns
from dqops.loading.registry.admission import rejection_of_table
from dqops.loading.repair import comparison
from dqops.loading.repair.comparison import Score
from dqops.loading.repair.guesses import check_guesses
from dqops.loading.repair.proposers import profile_half
from dqops.loading.repair.recipe import BrokenTable, Recipe
from dqops.loading.repair.rewrite import ReferenceSpellings, rewrite
from dqops.messages import Message, message
from dqops.messages.errors import describe, refusal
from dqops.quality.profile.model import MAX_CHARACTERS, Profile
from dqops.quality.profile.sample import profile_rows, sample_rows
from dqops.sql.catalog import temporary_schema
from dqops.sql.names import Relation

PREVIEW_ROWS = 5


@dataclass(frozen=True)
class Verification:
    """The result of verifying. `before` and `after` are the mean similarity to the reference, if there is one."""

    before: float | None
    after: float | None
    scores: Sequence[Score]
    doubts: Sequence[Message]
    """A repair with any doubt is not applied until a person approves it."""
    rows: int
    rows_before: Sequence[Row]
    rows_after: Sequence[Row]


def write_and_verify(
    tx: Tx, broken: BrokenTable, recipe: Recipe, reading: ReferenceSpellings, target: Relation | None = None
) -> tuple[Verification, Profile]:
    """Write the repair to `target`, or to a temporary table, and verify it. A `Refusal` rolls the table back."""
    table = target or Relation("pg_temp", f"repair_{uuid4().hex}")
    _require_sound(broken, recipe)
    try:
        with tx.transaction():
            rows = rewrite(tx, broken, recipe, reading, table)
            return _verify(tx, broken, recipe, target or Relation(temporary_schema(tx), table.name), rows)
    except psycopg.DataError as error:  # such as the 31st of February
        raise refusal("repair.not_storable", reason=describe(error).partition(":")[0]) from None


def _require_sound(broken: BrokenTable, recipe: Recipe) -> None:
    """Refuse a recipe that copies a column, or that loses or makes up a row of data."""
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
        is_data = comparison.looks_like_data(line.cells, [by_source.get(name) for name in broken.names])
        if whole_line or (is_data and line not in headers):
            raise refusal("repair.drops_data")
    if recipe.first_row and not comparison.looks_like_data(recipe.first_row, [expected.get(n) for n in recipe.names]):
        raise refusal("repair.invents_row")
    if broken.fault == "header_as_data" and not (recipe.first_row or headers):
        raise refusal("repair.drops_data")


def _is_header(row: Row, recipe: Recipe) -> bool:
    keys = {match_key(name) for name in recipe.names}
    return sum(match_key(row[position]) in keys for position in filled_positions(row)) * 2 > len(filled_positions(row))


def _verify(tx: Tx, broken: BrokenTable, recipe: Recipe, table: Relation, rows: int) -> tuple[Verification, Profile]:
    if rejection := rejection_of_table(tx, table):
        raise refusal("repair.still_rejected", rejection=rejection)
    columns, sample = sample_rows(tx, table)
    profile, top = profile_rows(columns, sample), [line.cells for line in edge_rows.read_head(tx, columns)]
    if len(recipe.columns) > 1 and top and _is_header(top[0], recipe):
        raise refusal("repair.header_left")
    previews = _preview([line.cells for line in broken.head]), _preview(top)
    if broken.reference is None:
        return Verification(None, None, (), [message("repair.no_reference")], rows, *previews), profile

    expected = traits_of(broken.reference.profile)
    if not any(expected.values()):
        raise refusal("repair.no_values")
    before, after = profile_rows(broken.table, broken.sample), profile
    if recipe.by_values:
        before, after = profile_half(broken.table, broken.sample, 1), profile_half(columns, sample, 1)
    scores = comparison.score_columns(expected, traits_of(before), traits_of(after))
    comparison.require_improvement(recipe, scores, bool(recipe.dropped) or len(recipe.columns) < len(broken.names))
    doubts = [*comparison.check_names(recipe, expected, traits_of(after)), *check_guesses(tx, recipe, expected, table)]
    missing = [name for name in broken.expected if name not in recipe.names]
    unknown = [name for name in recipe.names if name not in broken.expected]
    if missing and unknown and not recipe.dropped and not recipe.separator:
        doubts.append(message("repair.partial", missing=missing, unknown=unknown))
    _require_types(broken.reference, recipe, profile)
    means = round(fmean(score.before for score in scores), 3), round(fmean(score.after for score in scores), 3)
    return Verification(*means, scores, doubts, rows, *previews), profile


def _require_types(reference: Snapshot, recipe: Recipe, repaired: Profile) -> None:
    """Refuse a repair that changes a column's kind of type. A number that became text would break its readers."""
    expected, now = reference.columns, data_columns(repaired)
    for column in recipe.columns:
        was = expected.get(column.name)
        if was and column.name != column.source and was.category != now[column.name].category and not was.is_empty:
            raise refusal("repair.wrong_type", column=column.name, type=was.type)


def _preview(rows: Sequence[Row]) -> list[Row]:
    return [[cell and cell[:MAX_CHARACTERS] for cell in row] for row in rows[:PREVIEW_ROWS]]
