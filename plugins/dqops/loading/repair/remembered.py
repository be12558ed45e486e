"""Repair a later file with the renames that a person approved for its resource, so that it needs no approval."""

from dataclasses import asdict, replace

from dqops.loading.drift.similarity import traits_of
from dqops.loading.drift.snapshot import Snapshot
from dqops.loading.registry.renames import Renames, renames_in
from dqops.loading.repair.proposers import drop_debris
from dqops.loading.repair.recipe import BrokenTable, OutputColumn, Recipe
from dqops.loading.repair.verifier import Verification
from dqops.messages import message

BORNE_OUT = 0.5  # of similarity. Any two columns of numbers, or of words, score 0.4
_SETTLED_DOUBTS = ("may_be_new", "may_be_data", "other_values", "any_measure", "unconfirmed", "twins")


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
    renames = renames_in(asdict(recipe))
    return bool(renames) and renames.items() <= remembered.items()


def settle_doubts(verification: Verification, recipe: Recipe, reference: Snapshot) -> Verification:
    """Drop the doubts that the approval answered. A column whose values no longer resemble the reference's is one."""
    doubts = [doubt for doubt in verification.doubts if doubt.key not in _SETTLED_DOUBTS]
    expected, renamed = traits_of(reference.profile), set(renames_in(asdict(recipe)).values())
    for score in verification.scores:
        traits = expected[score.column]
        has_lasting_values = traits and (traits.values.quantiles or traits.magnitude) and not traits.moves_on
        if score.column in renamed and has_lasting_values and score.after < BORNE_OUT:
            doubts.append(message("repair.unconfirmed", column=score.column, similarity=score.after))
    return replace(verification, doubts=doubts)
