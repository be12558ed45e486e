"""Drift as a pure function of two snapshots."""

import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqops.loading.drift.similarity import MATCH, similarity, traits
from dqops.loading.drift.snapshot import Snapshot
from dqops.loading.drift.verdict import classify
from dqops.loading.registry.provenance import Provenance
from dqops.quality.profile.model import ColumnProfile, Profile
from dqops.quality.profile.sample import profile_rows

OURS = Provenance("a1", "n1", {}, "hash-1")
RNG = random.Random(0)
PROVINCES = RNG.choices(["Salta", "Jujuy", "Chaco", "Formosa", "Chubut"], k=300)
STATES = RNG.choices(["open", "closed", "void"], k=300)
FLAGS = RNG.choices(["yes", "no"], k=300)
AMOUNTS = [round(RNG.lognormvariate(10, 1), 2) for _ in range(300)]
DAYS = [(RNG.randint(1, 28), RNG.randint(1, 12)) for _ in range(300)]
TABLE = {"provincia": PROVINCES, "estado": STATES, "monto": AMOUNTS}


def snapshot(columns, table="t1", provenance=OURS, category="S", **fields):
    declared = tuple(ColumnProfile(name, "text" if category == "S" else "numeric", category) for name in columns)
    rows = [tuple(map(str, row)) for row in zip(*columns.values(), strict=False)]
    return Snapshot(
        "p::r", profile_rows(Profile("raw", table, declared, "none", len(rows)), rows), provenance, **fields
    )


def later(columns, provenance=replace(OURS, source_file_hash="hash-2"), **fields):  # noqa: B008
    return snapshot(columns, "t2", provenance, **fields)


def without(name, **added):
    return {key: cells for key, cells in TABLE.items() if key != name} | added


@pytest.mark.parametrize(
    ("after", "signature"),
    [
        (TABLE | {"monto": [amount * 1.9 for amount in AMOUNTS]}, None),
        (TABLE | {"nota": FLAGS}, "additive"),
        (dict(reversed(TABLE.items())), "reorder"),
        (without("estado"), "removal"),
        (without("estado", color=FLAGS), "removal"),
        (without("provincia", jurisdiccion=PROVINCES[::-1]), "renamed_columns"),
        (without("provincia", provincia_origen=PROVINCES, provincia_destino=PROVINCES[::-1]), "ambiguous_rename"),
        ({"a": FLAGS, "b": range(300)}, "reshape"),
        (TABLE | {"monto": [amount / 1000 for amount in AMOUNTS]}, "semantic:unit"),
        (TABLE | {"monto": [str(amount).replace(".", ",") for amount in AMOUNTS]}, "semantic:format"),
        (dict(zip(["Salta", "open", "12.5"], TABLE.values(), strict=True)), "header_as_data"),
    ],
)
def test_classes(after, signature):
    verdict = classify(snapshot(TABLE), later(after))
    assert (verdict.signature, verdict.verdict) == (signature, "unexplained" if signature else "no_change")
    assert verdict.reason.text() != verdict.reason.text("es")


@pytest.mark.parametrize(
    ("before", "after", "signature"),
    [
        ({"activo": FLAGS}, {"borrado": FLAGS}, "removal"),
        ({"paid on": FLAGS}, {"Paid_On": FLAGS}, "renamed_columns"),
        ({"total_2023": AMOUNTS}, {"total_2024": AMOUNTS}, "removal"),
        ({"id": range(1, 301)}, {"id": range(300_001, 300_301)}, None),
        ({"id": range(1, 21)}, {"id": range(1, 2001)}, None),
        ({"id": range(0, 20000, 20)}, {"id": range(0, 2000, 20)}, None),
        ({"amount": AMOUNTS}, {"importe": [amount * 100 for amount in AMOUNTS]}, "removal+semantic:unit"),
        ({"n": range(300)}, {"n": map(float, range(300))}, None),
        ({"d": [f"{d}/{m}/2024" for d, m in DAYS]}, {"d": [f"{m}/{d}/2024" for d, m in DAYS]}, "semantic:format"),
    ],
)
def test_look_alikes(before, after, signature):
    assert classify(snapshot({"k": STATES} | before), later({"k": STATES} | after)).signature == signature


def test_a_type_change_breaks_only_across_kinds():
    verdict = classify(snapshot({"n": range(50)}, category="N"), later({"n": range(50)}))
    assert (verdict.signature, verdict.breaking) == ("type_change:N>S", True)


@pytest.mark.parametrize(
    ("provenance", "outcome", "gate", "abstained"),
    [
        (Provenance("a1", "n1", {}, "hash-2"), "unexplained", None, ()),
        (Provenance("a2", "n1", {}, "hash-2"), "exonerated", "G1", ()),
        (Provenance("a2", "n1", {}, "hash-1"), "exonerated", "G1", ()),
        (Provenance("a1", "n2", {}, "hash-2"), "exonerated", "G1", ()),
        (Provenance("a1", "n1", {"sheet": "B"}, "hash-2"), "exonerated", "G3", ()),
        (OURS, "exonerated", "G2", ()),
        (Provenance("a1"), "unexplained", None, ("G2", "G3")),
        (Provenance(), "unattributable", None, ("G2", "G1", "G3")),
        (Provenance("legacy:unknown", None, {}, "hash-2"), "unattributable", None, ("G1",)),
    ],
)
def test_gates(provenance, outcome, gate, abstained):
    verdict = classify(snapshot(TABLE), later(without("estado"), provenance))
    assert (verdict.verdict, verdict.gate, verdict.abstained) == (outcome, gate, abstained)


def test_two_resources_are_not_a_change():
    assert classify(snapshot(TABLE), replace(later(without("estado")), resource_id="p::other")).gate == "G0"


def test_equal_types_and_null_shares_are_no_evidence():
    provinces, states, _ = (traits(column, 300) for column in snapshot(TABLE).profile.columns)
    assert similarity(provinces, states) < MATCH <= similarity(provinces, provinces)
    assert similarity(provinces, traits(ColumnProfile("provincia", "text", "S"), 300)) == 0


@given(st.lists(st.text("abcdefgh", min_size=3, max_size=9), min_size=4, max_size=4, unique=True))
def test_a_signature_does_not_depend_on_names(names):
    before = dict(zip(names, TABLE.values(), strict=False))
    after = dict(zip([names[3], *names[1:3]], TABLE.values(), strict=True))
    assert classify(snapshot(before), later(after)).signature == "renamed_columns"


CELLS = st.one_of(st.text(max_size=8), st.floats().map(str), st.integers().map(str), st.dates().map(str))


@given(st.lists(CELLS, min_size=1, max_size=30), st.lists(CELLS, min_size=1, max_size=30))
def test_any_values_compare(ours, theirs):
    a, b = snapshot({"x": ours}), later({"x": theirs})
    assert classify(a, a).verdict == "no_change"
    assert classify(a, b).verdict in ("no_change", "unexplained")
    first, second = (traits(each.profile.columns[0], each.profile.rows) for each in (a, b))
    assert 0 <= similarity(first, second) == pytest.approx(similarity(second, first))
