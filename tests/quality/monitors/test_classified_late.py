"""A column that is classified while its anomaly is open."""

import pytest

from dqops.stages.alert import STAGE
from dqops.stages.runner import run_stage

CONTRACT = """
    {apiVersion: v3.1.0, kind: DataContract, id: shop, version: 1.0.0, status: active,
     schema: [{name: orders, physicalName: shop.orders, properties: [{name: %s, tags: [pii]}]}]}
"""


def stored(db):
    tables = db.execute("select tablename from pg_tables where schemaname = 'dqops'").fetchall()
    return str([db.execute(f"table dqops.{table}").fetchall() for (table,) in tables])


@pytest.mark.parametrize(("column", "marker"), [("country", "s3cret"), ("amount", "['level', 'amount'")])
def test_the_anomaly_is_cleared_before_it_is_sent_and_stays_one_finding(shop, column, marker):
    shop.create("order_id, ordered_at, replace(country, 'US', 's3cret') as country, amount")
    shop.change("update shop.orders set amount = amount * 100 where {day} and country = 's3cret'")
    [before] = shop.look()
    assert marker in stored(shop.db)

    shop.project.write("contracts/shop.yaml", CONTRACT % column)
    run_stage(STAGE, shop.ctx)
    [sent] = shop.project.clients.inbox.messages
    assert marker not in stored(shop.db) + sent

    [after] = shop.look()
    assert (after.id, "times its usual size" in after.message) == (before.id, True)
    run_stage(STAGE, shop.ctx)
    assert shop.project.clients.inbox.messages == [sent]
    assert ("s3cret" in stored(shop.db)) == (column == "amount")


@pytest.mark.parametrize("is_late", [False, True])
def test_a_metric_of_a_column_with_a_space_in_its_name_is_hidden(shop, is_late):
    shop.configure("""monitors: {shop.orders: {metrics: {top: 'max("Net Pay")'}}}""")
    shop.create('order_id, ordered_at, amount as "Net Pay"')
    shop.change('update shop.orders set "Net Pay" = 198.76 where {day} and order_id % 1000 = 7')
    if is_late:
        shop.look()
    shop.project.write("contracts/shop.yaml", CONTRACT % "Net Pay")
    if not is_late:
        shop.look()
    run_stage(STAGE, shop.ctx)
    [sent] = shop.project.clients.inbox.messages
    assert "top is outside its usual range" in sent and "198.76" not in sent
