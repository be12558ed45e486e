import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqops.board import lineage_layout
from dqops.board.charts import chart, chart_any_scale
from dqops.board.formatting import WORDS, Wording
from dqops.core.paths import PACKAGE
from dqops.findings.redaction import without_values
from dqops.messages import Message, message

CELL = "Ana Pérez"


@given(st.lists(st.integers(0, 10**12), min_size=1, max_size=30))
def test_a_chart_holds_every_value_on_a_scale_of_whole_numbers(values):
    drawn = chart([("", value) for value in values])
    assert all(0 < dot.x < 100 and 0 <= dot.y <= 100 for dot in drawn.dots)
    assert all(value == int(value) for _, value in drawn.ticks)
    assert max(values) <= drawn.ticks[-1][1] <= max(2, 2 * max(values))


@pytest.mark.parametrize("values", [[0.002, 0.003], [-40, 15], [5e9, 7e9]])
def test_tiny_and_negative_values_are_told_apart_beside_a_vast_band(values):
    low, high = chart_any_scale([("", value) for value in values], [None, (0, 1e200)]).dots
    assert 0 <= high.y < low.y - 5 <= 95


def test_only_a_value_outside_its_band_stands_out():
    drawn = chart([("", 5), ("", 100), ("", 10), ("", 900)], [None, (50, 300), (50, 300), (50, 300)])
    assert [dot.is_unusual for dot in drawn.dots] == [False, False, True, True]


@given(st.sets(st.tuples(st.integers(0, 8), st.integers(0, 8)).filter(lambda edge: edge[0] < edge[1])))
def test_lineage_reads_from_left_to_right_and_no_boxes_overlap(edges):
    picture = lineage_layout.draw([str(node) for node in range(9)], [(str(a), str(b)) for a, b in sorted(edges)])
    assert all(picture.boxes[str(a)][0] < picture.boxes[str(b)][0] for a, b in edges)
    corners = sorted(picture.boxes.values())
    for (x, y), (next_x, next_y) in pairwise(corners):
        assert next_x >= x + lineage_layout.WIDTH or next_y >= y + lineage_layout.HEIGHT
    assert all(
        x + lineage_layout.WIDTH <= picture.width and y + lineage_layout.HEIGHT <= picture.height for x, y in corners
    )


def test_lineage_with_a_cycle_is_still_drawn():
    assert len(lineage_layout.draw(["a", "b"], [("a", "b"), ("b", "a")]).curves) == 2


@pytest.mark.parametrize(
    "said",
    [
        message("intake.wrong_type", row=3, column="age", value=CELL, type="integer"),
        message("marts.sql_failed", error=f'invalid input syntax for type integer: "{CELL}"'),
        message("registry.header_as_data", names=[CELL, "34"]),
        message("drift.verdict", version=1, changes=[message("drift.added", columns=[CELL])], why=""),
        message("repair.column_not_empty", column=CELL),
        message(
            "contracts.check_failed",
            check="ages",
            table="hr.people",
            contract="hr",
            reason={"code": "checks.database_error", "params": {"reason": CELL}},
        ),
    ],
    ids=lambda said: said.code,
)
def test_a_viewer_reads_a_message_without_its_cells(said):
    assert CELL in said.text()
    assert CELL not in without_values(said).text() + without_values(said).remedy()
    assert "[hidden]" in without_values(said).text()


def test_a_viewer_keeps_names_and_counts_but_no_measured_value():
    counted = message("checks.duplicates_failed", value=2, rows=5, threshold="= 0")
    assert without_values(counted) == counted
    measured = message("checks.value_failed", value=98_500, threshold="< 90000")
    assert without_values(measured).text() == "The value is [hidden]; must be < 90,000."


@given(st.text("<>&`'\"a "))
def test_text_in_a_message_stays_text(text):
    html = str(Wording("en", sees_values=True).message_html(Message("core.plain", {"text": text})))
    assert not re.search(r"""[<>"']""", re.sub("</?code>", "", html))


def test_every_word_that_a_template_asks_for_exists():
    templates = "".join(path.read_text() for path in (PACKAGE / "board" / "templates").iterdir())
    asked = set(re.findall(r"""\b(?:t|empty)\(["'](\w+)["']""", templates))
    assert len(asked) > 100
    assert asked - WORDS.keys() == set()
