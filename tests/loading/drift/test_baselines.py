"""A column's type and format are remembered through a version that does not show them."""

import json
from dataclasses import replace

import pytest

from dqops.loading.drift.baselines import carry_forward
from dqops.loading.drift.changes import changes_between
from dqops.loading.drift.snapshot import Snapshot
from dqops.quality.profile.model import ColumnProfile, Profile
from dqops.quality.profile.sample import summarise_sample

DMY, MDY = ([form.format(day) for day in range(1, 29)] for form in ("{}/03/2024", "03/{}/2024"))
POINTS, COMMAS = ([f"{n * 7}{mark}25" for n in range(28)] for mark in ".,")


def snapshot(cells, category="S"):
    column = ColumnProfile("a", {"S": "text", "N": "numeric"}[category], category, summarise_sample(cells, category))
    return Snapshot("p::a", Profile("raw", "a", (column,), "sample", len(cells)))


@pytest.mark.parametrize(
    ("good", "broken", "changed", "code"),
    [
        (snapshot(DMY), [None], snapshot(MDY), "reformatted"),
        (snapshot(DMY), ["01/01/1900"], snapshot(MDY), "reformatted"),
        (snapshot(POINTS), ["unknown"], snapshot(COMMAS), "reformatted"),
        (snapshot(POINTS, "N"), [None], snapshot(["north", "south"]), "retyped"),
    ],
)
def test_a_change_is_seen_across_a_broken_version(good, broken, changed, code):
    between = carry_forward(snapshot(broken * 28), good)
    assert Profile.from_json(json.loads(between.profile.to_json())) == between.profile
    assert [change.code for change in changes_between(between, changed)] == [code]
    assert changes_between(between, good) == []
    assert carry_forward(good, between) == good


def hidden(cells, category="S"):
    shown = snapshot(cells, category)
    return replace(shown, profile=shown.profile.without_values({"a"}))


@pytest.mark.parametrize(
    ("before", "after", "codes"),
    [
        (DMY, MDY, ["reformatted"]),
        (DMY, DMY[3:], []),
        (POINTS, COMMAS, ["reformatted"]),
        ([f"1.08{n}" for n in range(10, 60)], [f"108.{n}" for n in range(10, 60)], ["rescaled"]),
        (range(1, 101), range(1, 10_001), []),
        (range(1, 101), range(9951, 10_051), []),
        (range(7, 700, 7), range(7, 70_000, 7), []),
    ],
)
def test_a_sensitive_column_gets_the_verdict_of_an_open_one(before, after, codes):
    before, after = list(map(str, before)), list(map(str, after))
    for old, new in ((snapshot, snapshot), (hidden, hidden), (hidden, snapshot)):
        assert [change.code for change in changes_between(old(before), new(after))] == codes
    profile = hidden(before).profile
    assert Profile.from_json(json.loads(profile.to_json())) == profile == profile.without_values({"a"})
