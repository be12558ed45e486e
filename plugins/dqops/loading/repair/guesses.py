"""Check the names that a repair guessed, by looking for the reference's exact values in the whole repaired table.

A name is a guess when the file does not state it. Another column may have a similar distribution, but not those values.
"""

from collections.abc import Iterator, Mapping, Sequence

from dqops.core.database import Tx, scalar
from dqops.core.name_matching import match_key
from dqops.loading.drift.similarity import Traits
from dqops.loading.repair.comparison import Columns, is_stated
from dqops.loading.repair.recipe import OutputColumn, Recipe
from dqops.messages import Message, message
from dqops.messages.errors import refusal
from dqops.quality.profile.model import MAX_CHARACTERS
from dqops.sql.names import Relation, identifier, literal_array

# Shares of the reference's values that a column still holds.
NEARLY_ALL = 0.9  # enough when other columns show that the rows are the same ones
MOST = 0.6  # enough for a labelled column when the rows may be new
FEW_LEFT = 0.4  # below this, the same rows have other values, so it is another column
MAX_GAP = 3  # numbers this few steps apart, on average, fill their range
FEW = 12  # so few numbers, such as months or years, are more a list of categories than a measure


def check_guesses(tx: Tx, recipe: Recipe, reference: Columns, table: Relation) -> Iterator[Message]:
    """Yield the doubts about guessed names. Refuse if the rows are the reference's but a column's values are not."""
    expected = {name: traits for name, traits in reference.items() if traits and name in recipe.names}
    renamed = [column for column in recipe.columns if column.name != column.source]
    guessed = [column for column in renamed if column.name in expected and not is_stated(column)]
    if not guessed:
        return
    if all(column.label and not is_stated(column) for column in recipe.columns) and not recipe.dropped:
        yield message("repair.may_be_data")
    identifying = {name: traits for name, traits in expected.items() if _identifies_rows(traits)}
    shares = _measure_shares_kept(tx, table, identifying | {column.name: expected[column.name] for column in guessed})
    witnesses = [traits for name, traits in identifying.items() if shares[name] == 1]
    for column in guessed:
        traits, share = expected[column.name], shares[column.name]
        is_measure = bool(traits.numbers) and not traits.moves_on
        if share < FEW_LEFT and traits.values.quantiles and _should_have_stayed(column, witnesses):
            raise refusal("repair.values_gone", column=column.name)
        if column.label and (_is_commonplace(traits) or share < (NEARLY_ALL if witnesses else MOST)):
            yield message("repair.may_be_new", column=column.name, label=column.label)
        elif share < NEARLY_ALL and (witnesses or is_measure):
            yield message("repair.other_values", column=column.name)
        elif is_measure and traits.values.distinct > FEW and _is_commonplace(traits):
            yield message("repair.any_measure", column=column.name)


def _should_have_stayed(column: OutputColumn, witnesses: Sequence[Traits]) -> bool:
    """Whether the column should have kept its values, given the `witnesses`: the columns that kept all of theirs.

    A counter proves nothing, since each file may count from 1. The same rows can come with new balances, so a person
    judges a label that resembles the name, and a column with no label unless another measure is unchanged.
    """
    proofs = [traits for traits in witnesses if traits.unique and not traits.counter]
    if column.label is None:
        return any(traits.numbers for traits in proofs)
    name, label = match_key(column.name), match_key(column.label)
    return bool(proofs) and name not in label and label not in name


def _identifies_rows(traits: Traits) -> bool:
    """Whether finding this column's values again shows that the rows are the same ones."""
    return not traits.recurring and traits.values.distinct > FEW and (traits.counter or not _is_commonplace(traits))


def _is_commonplace(traits: Traits) -> bool:
    """Whether many other columns could hold the same values, as with flags and numbers that fill their range."""
    if traits.values.distinct <= 2 or not traits.numbers:
        return traits.values.distinct <= 2
    decimals = max((len(text.partition(".")[2]) for text in traits.values.quantiles), default=0)
    steps_in_range: float = (traits.numbers[-2] - traits.numbers[1]) * 10**decimals
    return steps_in_range <= MAX_GAP * traits.values.distinct


def _measure_shares_kept(tx: Tx, table: Relation, columns: Mapping[str, Traits]) -> dict[str, float]:
    """Return, for each column, the share of the reference's known values that the whole table holds."""
    known = {name: {*traits.values.quantiles, *dict(traits.values.common)} for name, traits in columns.items()}
    counts = []
    for name, values in known.items():
        cell = f"left(concat({identifier(name)}), {MAX_CHARACTERS})"
        counts.append(f"count(distinct {cell}) filter (where {cell} = any({literal_array(values)}))")
    kept = scalar(tx, f"select array[{', '.join(counts)}] from {table.sql}")
    return {name: count / max(len(known[name]), 1) for name, count in zip(known, kept, strict=True)}
