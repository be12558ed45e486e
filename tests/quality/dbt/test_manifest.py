import pytest

from dqops.messages.errors import DqopsError
from dqops.quality.dbt import artifacts
from dqops.quality.dbt.manifest import read_manifest
from dqops.sql.names import Relation


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(artifacts, "PAUSES", ())


def test_nodes_have_their_relations_and_owners(shop, ctx):
    manifest = read_manifest(ctx)
    found = {node.name: (node.relation, node.owner) for node in manifest.of_kind("model", "source", "exposure")}
    assert found == {
        "webshop.orders": (Relation("shop", "orders"), "platform@example.com"),
        "webshop.buyers": (Relation("shop", "customers"), "platform@example.com"),
        "stg_orders": (Relation("analytics", "stg_orders"), None),
        "stg_customers": (Relation("analytics", "stg_customers"), None),
        "paid_orders": (None, None),
        "orders": (Relation("analytics", "orders"), "finance@example.com"),
        "daily_revenue": (Relation("analytics", "revenue"), "reporting@example.com"),
        "revenue_dashboard": (None, "sales@example.com"),
    }
    test = next(node for node in manifest.of_kind("test") if node.name == "positive_orders_amount")
    assert (test.attached_node, test.column_name) == ("model.shop.orders", "amount")
    assert {manifest.macros[name].package for name in test.macros} == {"shop", "dbt"}


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda text: text[:5000], "dbt.cut_short"),
        (lambda text: "", "dbt.cut_short"),
        (lambda text: "[]", "dbt.malformed"),
        (lambda text: text.replace('"original_file_path"', '"file"'), "dbt.malformed"),
        (lambda text: text.replace("manifest/v12", "catalog/v1"), "dbt.malformed"),
        (lambda text: text.replace("manifest/v12", "manifest/v9"), "dbt.too_old"),
        (lambda text: text.replace("manifest/v12", "manifest/v13"), "dbt.too_new"),
        (None, "dbt.no_manifest"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_says_what_to_run(shop, ctx, spoil, code):
    path = shop.target / "manifest.json"
    path.write_text(spoil(path.read_text())) if spoil else path.unlink()
    with pytest.raises(DqopsError, match="`dbt compile`") as error:
        read_manifest(ctx)
    assert error.value.message.code == code
