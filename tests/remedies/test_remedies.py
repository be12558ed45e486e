"""Every remedy, followed word for word, resolves its finding and opens no other."""

import pytest

from dqops.messages import CATALOGS, catalog, message
from remedies import of_dbt, of_files, of_marts, of_sources, of_warehouse
from remedies.scenes import play_scene

SCENES = [*of_marts.SCENES, *of_files.SCENES, *of_sources.SCENES, *of_warehouse.SCENES, *of_dbt.SCENES]

NEVER_A_FINDING = {
    *("holds.would_hold", "formats.still_in_bundle"),  # the answers of a command
    "marts.gave_way",  # only `keeps_giving_way` is stored
    "intake.evidence_mismatch",  # an error of `evidence get`; a load says `not_compared`
    # Only release 0.1 made these. The first run after the upgrade replaces them.
    *("drift.broke", "drift.broke_unattributably", "drift.regression", "drift.mart_held", "drift.mart_held_on_revert"),
    "marts.would_empty",
}
NO_FINDINGS_IN = ("board", "decisions", "submissions", "suggest")


def test_every_kind_of_finding_has_a_case():
    """A finding must have a remedy, so the messages with one are the kinds of finding."""
    catalogs = [path.stem for path in CATALOGS.glob("*.toml") if not path.stem.startswith(NO_FINDINGS_IN)]
    with_remedy = {f"{name}.{key}" for name in catalogs for key, entry in catalog(name).items() if "remedy" in entry}
    assert with_remedy - NEVER_A_FINDING == {case.code for scene in SCENES for case in scene.cases}


def test_a_command_names_the_findings_resource_as_one_argument():
    remedy = message("intake.long_rows", rows=1, row=2).remedy("en", "city::a b; c")
    assert "`dqops ledger history ingest 'city::a b; c'`" in remedy


@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.name)
def test_following_the_remedy_resolves_the_finding(scene, project, db, monkeypatch):
    monkeypatch.chdir(project.root)
    problems = play_scene(scene, project, db, monkeypatch)
    assert not problems, "\n".join(f"{name}: {problem}" for name, problem in problems.items())
