"""A name that the file does not state is a guess, and another column can have a like distribution.

It would not have the very values that the reference held, so those are looked for in the whole repaired table.
"""

from collections.abc import Iterator, Mapping, Sequence

from psycopg import sql

from dqops.core.database import Tx, scalar
from dqops.core.name_matching import match_key
from dqops.loading.drift.similarity import Traits
from dqops.loading.repair.evidence import Columns, is_stated
from dqops.loading.repair.recipe import Output, Recipe
from dqops.messages import Message, message
from dqops.messages.errors import refusal
from dqops.quality.profile.model import MAX_CHARACTERS

NEARLY_ALL, MOST, FEW_LEFT = 0.9, 0.6, 0.4
FEW = 12  # so few numbers, such as months or years, are more a list of categories than a measure


def weigh_guesses(tx: Tx, recipe: Recipe, reference: Columns, table: tuple[str, str]) -> Iterator[Message]:
    """The doubts that remain; or a `Refusal`, if the rows are the reference's and a column's values are not."""
    expected = {name: held for name, held in reference.items() if held and name in recipe.names}
    guessed = [c for c in recipe.columns if c.name in expected and c.name != c.source and not is_stated(c)]
    if not guessed:
        return
    if all(column.label and not is_stated(column) for column in recipe.columns) and not recipe.dropped:
        yield message("repair.may_be_data")
    telling = {name: held for name, held in expected.items() if _is_telling(held)}
    shares = _shares_still_there(tx, table, telling | {column.name: expected[column.name] for column in guessed})
    witnesses = [held for name, held in telling.items() if shares[name] == 1]
    for column in guessed:
        held, share = expected[column.name], shares[column.name]
        is_measure = bool(held.numbers) and not held.moves_on
        if share < FEW_LEFT and held.values.quantiles and _should_have_stayed(column, witnesses):
            raise refusal("repair.values_gone", column=column.name)
        if column.label and (_is_commonplace(held) or share < (NEARLY_ALL if witnesses else MOST)):
            yield message("repair.may_be_new", column=column.name, label=column.label)
        elif share < NEARLY_ALL and (witnesses or is_measure):
            yield message("repair.other_values", column=column.name)
        elif is_measure and held.values.distinct > FEW and _is_commonplace(held):
            yield message("repair.any_measure", column=column.name)


def _should_have_stayed(column: Output, witnesses: Sequence[Traits]) -> bool:
    """Whether new values show it to be another column, when these columns have kept theirs.

    A counter proves nothing, since each file may count from 1. The same rows can come with new balances, so a label
    that recalls the name is left to a person, and so is a column without one unless another measure stood still.
    """
    proofs = [held for held in witnesses if held.unique and not held.counter]
    if column.label is None:
        return any(held.numbers for held in proofs)
    name, label = match_key(column.name), match_key(column.label)
    return bool(proofs) and name not in label and label not in name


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
