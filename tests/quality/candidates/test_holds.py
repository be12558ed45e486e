from decimal import Decimal

import pytest

from dqops.core.decisions import deciding
from dqops.messages import message
from dqops.messages.errors import DqopsError
from dqops.quality.candidates import holds
from dqops.quality.profile.measure import ColumnMeasures, Measures

SERVED = Measures(1000, {"amount": ColumnMeasures(1000, sum=Decimal(5482761)), "region": ColumnMeasures(1000)})
CUT = Measures(10, {"amount": ColumnMeasures(10, sum=Decimal("58465.5"))})
REASONS = [message("holds.collapsed", rows=10, fewest=1000), message("holds.emptied", columns=["region"])]


@pytest.fixture
def hold(ctx):
    def hold(**options):
        with ctx.warehouse.write() as tx:
            return holds.hold_candidate(tx, "p::a", 1, REASONS, SERVED, CUT, **options)

    return hold


@pytest.fixture
def publish(project):
    def publish(hold_id, persist=True):
        with deciding(project.context(persist), "steward") as decision:
            return holds.record_publication(decision, hold_id)

    return publish


def test_a_hold_is_one_critical_finding_that_shows_the_candidate_against_what_is_served(project, hold):
    hold()
    second = hold()
    [finding] = project.json("findings")["findings"]
    assert (finding["check"], finding["severity"], finding["episode"]) == ("load_held", "critical", 1)
    assert "at least 1,000. These columns are now empty: region. It has 10 rows against 1,000" in finding["message"]
    assert "no column region, a total amount of 58,465.5 against 5,482,761" in finding["message"]
    assert f"dqops hold publish {second}" in finding["remediation"]


def test_no_total_of_a_sensitive_column_is_stored(hold, db):
    hold(sensitive=["Amount"])
    stored = db.execute("select h::text, f::text from dqops.holds as h, dqops.ingestion_findings as f").fetchone()
    assert "5482761" not in str(stored).replace(",", "")


def test_only_the_candidate_that_was_seen_is_published_and_repeating_that_is_safe(project, ctx, hold, publish):
    first, second = hold(), hold()
    with pytest.raises(DqopsError, match="out of date"):
        publish(first)
    state = project.state()
    publish(second, persist=False)
    assert project.state() == state
    assert publish(second).candidate == CUT
    assert publish(second) is None
    assert project.json("findings")["findings"] == []


def test_good_data_ends_a_hold(project, ctx, hold, publish):
    held = hold()
    with ctx.warehouse.write() as tx:
        holds.clear_hold(tx, "p::a")
    assert project.json("findings")["findings"] == []
    with pytest.raises(DqopsError, match="good data"):
        publish(held)
