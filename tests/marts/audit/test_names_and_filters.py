import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqops.marts.audit.amount_filter import find_amount_filters
from dqops.marts.audit.names import classify_name
from dqops.settings.marts import AmountNames
from dqops.sql.user_sql import parse_query

NAMES = {
    "amount": "credito_devengado Crédito monto importeTotal TOTAL_GENERAL gastos unit_price line_total amount_usd"
    " total_by_type monto_por_tipo gasto_anio_anterior qty",
    "year": "anio Año ejercicio_presupuestario fiscal_year",
    None: "subtotal_id tipo_gasto presupuesto_desc codigo_gasto cuit expediente totalmente cost_center price_unit"
    " is_total fecha_gasto year_month anio_mes coffee totalID objeto_del_gasto budget_name 2020 _",
}


def filters(sql):
    return list(find_amount_filters(parse_query(sql), lambda name: classify_name(name, AmountNames()) == "amount"))


@pytest.mark.parametrize("expected", NAMES)
def test_names_are_judged_by_word(expected):
    assert [name for name in NAMES[expected].split() if classify_name(name, AmountNames()) != expected] == []


def test_a_project_can_add_words():
    extra = AmountNames(amount_words=["regalía"], other_words=["fee"])
    assert [classify_name(name, extra) for name in ("regalia_neta", "fee")] == ["amount", None]


@pytest.mark.parametrize(
    "sql",
    [
        "select k, sum(gasto) from t where gasto <= credito group by k",
        "select sum(gasto) from t where k = 1 and (t.GASTO::numeric <= cast(credito as numeric) or credito is null)",
        "select sum(gasto) from t where coalesce(gasto, 0) <= coalesce(nullif(credito, '')::numeric, 0) * 1.05",
        "select sum(gasto) from t where gasto between 0 and credito",
        "select sum(gasto) from t where not gasto > credito",
        "select sum(a) from (select gasto::numeric as a, credito::numeric as b from t) as s where s.a <= b",
        "with s (a, b) as (select gasto, credito from t), u as (select * from s) select sum(a) from u where a <= b",
        "with kept as (select * from t where gasto <= credito) select k, sum(gasto) from kept group by k",
        "select sum(x) from (select 1 as x union all select gasto from t where gasto <= credito) as u",
        "select (select sum(gasto) from t where gasto <= credito) as total",
        "select k from t where gasto <= credito group by k",
    ],
)
def test_a_filter_before_aggregation_is_found(sql):
    assert filters(sql) == [("gasto", "credito")]


@pytest.mark.parametrize(
    "sql",
    [
        "select k, sum(gasto) from t group by k having sum(gasto) <= sum(credito)",
        "select sum(gasto) filter (where gasto <= credito) from t",
        "select sum(case when gasto <= credito then 1 end) from t",
        "select sum(gasto) from t -- where gasto <= credito",
        "select sum(gasto) from t where gasto > 0 and credito between 1 and 9 and note = 'gasto <= credito'",
        "select * from t where gasto <= credito",
        "select sum(gasto) over (partition by k) from t where gasto <= credito",
        "select sum(gasto) from t where tipo_gasto = presupuesto_desc and subtotal_id < total_id",
        "select sum(gasto) from t where gasto > (select avg(credito) from t)",
        "select sum(gasto) from t, u where t.gasto = u.credito",
        "with g as (select k, sum(gasto) gasto, sum(credito) credito from t group by k)"
        " select sum(gasto) from g where gasto <= credito",
        "with unused as (select * from t where gasto <= credito) select sum(gasto) from t",
        "with recursive r as (select 1 as n union all select n + 1 from r where n < 9) select sum(n) from r",
    ],
)
def test_anything_else_is_silent(sql):
    assert filters(sql) == []


@given(st.lists(st.sampled_from(["({})::numeric", "coalesce({}, 0)", "round({}, 2)", "({} + 1)"]), max_size=4))
def test_wrapping_an_amount_changes_nothing(wrappers):
    left = "gasto"
    for wrapper in wrappers:
        left = wrapper.format(left)
    assert filters(f"select sum(gasto) from t where {left} < credito") == [("gasto", "credito")]
    assert filters(f"select sum(gasto) from t where {left} < 100") == []
