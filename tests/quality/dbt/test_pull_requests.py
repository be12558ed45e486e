"""A pull request's manifest says where sensitive values go in the schema that it was built in."""

import pytest

CONTRACT = """
    apiVersion: v3.1.0
    kind: DataContract
    id: shop
    version: 1.0.0
    status: active
    servers: [{server: main, type: postgres, host: localhost, port: 5432, database: any, schema: shop}]
    schema:
    - name: shop.orders
      properties: [{name: amount, classification: restricted}]
    - name: analytics.orders
      properties: [{name: order_id, unique: true}]
"""
DIFF = ("diff", "analytics.orders", "pr.orders", "--key", "order_id")


@pytest.fixture(params=["whole", "deferred"])
def pull_request(shop, project, db, request):
    """It feeds `amount` into `customer_id`. The model's parents are built beside it, or are left to production."""
    project.write("contracts/shop.yaml", CONTRACT)
    db.execute("update shop.orders set amount = 98765; create schema pr")
    manifest = shop.read("manifest.json")
    for node in manifest["nodes"].values():
        if node["resource_type"] == "model":
            node["schema"] = "pr"
    query = "select order_id, amount::int as customer_id from analytics.stg_orders"
    manifest["nodes"]["model.shop.orders"]["compiled_code"] = query
    shop.write("manifest.json", manifest)
    db.execute(f"create table pr.orders as {query}")
    if request.param == "whole":
        db.execute("create table pr.stg_orders as table analytics.stg_orders")


def test_diff_masks_what_the_manifest_makes_from_a_sensitive_column(pull_request, project):
    shown = project.cli(*DIFF).output
    assert "***" in shown and "98765" not in shown


def test_diff_goes_on_without_a_manifest(shop, project, db):
    db.execute("create schema pr; create table pr.orders as table analytics.orders")
    (shop.target / "manifest.json").write_text("{}")
    assert project.cli(*DIFF).exit_code == 0
    (shop.target / "manifest.json").unlink()
    assert project.cli(*DIFF).exit_code == 0


def test_check_masks_it_in_another_schema(pull_request, project, db):
    db.execute("insert into pr.orders values (424242, 98765), (424242, 98765)")
    shown = project.cli("check", "shop", "--schema", "analytics=pr").output
    assert "424242" in shown and "98765" not in shown
