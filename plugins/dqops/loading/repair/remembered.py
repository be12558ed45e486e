"""Remember the renames that a person approved for a resource, so that its later files need no approval.

They are read off the repairs themselves: an approval adds its renames, and a rejection or a revert takes them away.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.loading.drift.similarity import traits_of
from dqops.loading.drift.snapshot import Snapshot
from dqops.loading.repair.proposers import drop_debris
from dqops.loading.repair.recipe import BrokenTable, OutputColumn, Recipe
from dqops.loading.repair.verifier import Verification
from dqops.messages import message

SQL = queries("loading/repair/remembered")

BORNE_OUT = 0.5  # of similarity. Any two columns of numbers, or of words, score 0.4
_SETTLED_DOUBTS = ("may_be_new", "may_be_data", "other_values", "any_measure", "unconfirmed", "twins")

Renames = Mapping[str, str]
"""For each name in the file, the name that the column is given."""


def read_remembered(tx: Tx, resources: Sequence[str]) -> dict[str, Renames]:
    remembered: dict[str, dict[str, str]] = defaultdict(dict)
    for row in tx.execute(SQL["decided"], {"ids": list(resources)}):
        known = remembered[row.resource_id]
        for source, name in _renames_in(Recipe.from_json(row.recipe)).items():
            if row.status == "applied":
                known[source] = name
            elif known.get(source) == name:
                del known[source]
    return {resource: known for resource, known in remembered.items() if known}


def find_applicable(remembered: Renames, snapshot: Snapshot, reference: Snapshot | None) -> Renames:
    """Return the renames that would give this table a name of the reference's that it lacks."""
    if reference is None or snapshot.fault:
        return {}
    present, expected = snapshot.columns.keys(), reference.columns.keys()
    return {
        source: name
        for source, name in remembered.items()
        if source in present - expected and name in expected - present
    }


def recipe_for(broken: BrokenTable, renames: Renames) -> Recipe:
    columns = tuple(OutputColumn(renames.get(name, name), name, name) for name in broken.names)
    return drop_debris(broken, Recipe(columns))


def is_remembered(recipe: Recipe, remembered: Renames) -> bool:
    renames = _renames_in(recipe)
    return bool(renames) and renames.items() <= remembered.items()


def settle_doubts(verification: Verification, recipe: Recipe, reference: Snapshot) -> Verification:
    """Drop the doubts that the approval answered. A column whose values no longer resemble the reference's is one."""
    doubts = [doubt for doubt in verification.doubts if doubt.key not in _SETTLED_DOUBTS]
    expected, renamed = traits_of(reference.profile), set(_renames_in(recipe).values())
    for score in verification.scores:
        traits = expected[score.column]
        has_lasting_values = traits and traits.values.quantiles and not traits.moves_on
        if score.column in renamed and has_lasting_values and score.after < BORNE_OUT:
            doubts.append(message("repair.unconfirmed", column=score.column, similarity=score.after))
    return replace(verification, doubts=doubts)


def _renames_in(recipe: Recipe) -> Renames:
    """Return the recipe's renames; or none, if it takes any name from elsewhere than the table's own header."""
    renamed = [column for column in recipe.columns if column.name != column.source]
    if recipe.first_row or any(column.label != column.source for column in renamed):
        return {}
    return {column.source: column.name for column in renamed}
