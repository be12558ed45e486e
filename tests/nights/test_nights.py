"""Play random nights against an oracle. DQOPS_TEST_STEPS and DQOPS_TEST_SEED choose how many, and which."""

import os

import pytest

from nights.game import Game

STEPS = int(os.environ.get("DQOPS_TEST_STEPS", "40"))
FIRST_SEED = int(os.environ.get("DQOPS_TEST_SEED", "1"))
GAME_STEPS = 100  # then the next seed starts on an empty warehouse
GAMES = {FIRST_SEED + n: min(GAME_STEPS, STEPS - start) for n, start in enumerate(range(0, STEPS, GAME_STEPS))}


@pytest.mark.parametrize("seed", GAMES)
def test_nothing_wrong_is_served_and_nothing_is_stale_in_silence(project, db, seed):
    game = Game(project, db, seed)
    try:
        game.play(GAMES[seed])
    except AssertionError as error:
        findings = [
            f"{each['resource_id']} {each['check']}: {each['message']} {each['remediation']}" for each in game.findings
        ]
        error.add_note("\n".join([f"Seed {seed}:", *game.log, "Open findings:", *findings]))
        raise
    print(f"Seed {seed} played {dict(game.played)}")
