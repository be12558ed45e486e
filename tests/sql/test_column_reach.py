import pytest

from dqops.sql.column_reach import follow_columns
from dqops.sql.names import Relation

BOTH = "with o as (select * from shop.orders), c as (select * from shop.customers)"


def follow(query):
    return follow_columns(query, Relation("shop", "orders"), ["status"])


@pytest.mark.parametrize(
    ("query", "outputs"),
    [
        ("select id from shop.orders", ""),
        ('select upper("Status") as state, id from "db"."shop"."orders"', "state"),
        ("select status from other.orders", ""),
        ("select c.* from shop.orders o, shop.customers c", ""),
        (f"{BOTH} select c.status, o.status as state from o join c using (id)", "state"),
        (f"{BOTH} select * from (select o.* from o, c) as inner_query", "status"),
        ("with orders as (select 1 as status) select status from orders", ""),
        ("select a, b from t union all (select id, status from orders) union select 1, 2", "b"),
        ("select * from t union all select * from shop.orders", "status"),
        ("select * from (select id, status from orders) as renamed (a, b)", "b"),
        ("select (select max(status) from shop.customers) as theirs, id from orders", ""),
        ("select (select max(status) from orders) as ours from shop.customers", "ours"),
        ("select (select o.status from t) as ours from orders as o", "ours"),
        ("select status as state from orders, unnest(tags) as tag", "state"),
        ("with recursive r as (select status from orders union select status from r) select * from r", "status"),
    ],
)
def test_a_column_is_followed_into_the_outputs_made_from_it_and_no_others(query, outputs):
    assert follow(query).outputs == set(outputs.split())


@pytest.mark.parametrize(
    ("query", "is_named", "chooses_rows"),
    [
        ("select * from orders", False, False),
        ("select id from orders order by status", True, False),
        ("select id from orders where status = 'paid'", True, True),
        ("select id from orders join t using (status)", True, True),
        ("select id from t where exists (select from orders o where o.status = t.x)", True, True),
        ("select o.id from orders o join t on t.status = 'x'", False, False),
    ],
)
def test_a_query_may_use_a_column_without_returning_it(query, is_named, chooses_rows):
    use = follow(query)
    assert (bool(use.named), use.chooses_rows) == (is_named, chooses_rows)


@pytest.mark.parametrize(
    "query",
    [
        "select from where",
        "select to_jsonb(o) as row from orders as o",
        "select b from orders as o (a, b)",
        "select a, b from t union select * from orders",
        "select part from orders, unnest(string_to_array(status, ',')) as part",
    ],
)
def test_what_cannot_be_told_is_not_guessed(query):
    assert follow(query) is None
