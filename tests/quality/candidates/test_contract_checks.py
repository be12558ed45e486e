"""A contract that is checked on a candidate reads the candidate wherever it names its own table, and nowhere else."""

import pytest
import yaml

from dqops.quality.contracts.accepted import accept_rule
from dqops.quality.contracts.translate import AcceptedRule
from dqops.sql.names import Relation

SMALL = {"type": "custom", "engine": "dqops", "implementation": {"expect": "amount <= 5"}}
UNFILLED = {
    "name": "amount",
    "quality": [{"metric": "missingValues", "arguments": {"missingValues": ["${NO_SUCH}"]}, "mustBe": 0}],
}


def write_contract(project, **keys):
    head = {"apiVersion": "v3.2.0", "kind": "DataContract", "id": "c", "version": "1", "status": "active"}
    project.write(
        "contracts/c.yaml", yaml.safe_dump(head | {"schema": [{"name": "m", "physicalName": "mart.m", **keys}]})
    )


def rows(count, amount=1):
    return f"select n, case when n = {count} then {amount} else 1 end as amount from generate_series(1, {count}) as n"


def counting(query):
    return {"quality": [{"type": "sql", "query": query, "mustBe": 0}]}


@pytest.mark.parametrize(
    "keys",
    [
        {
            "quality": [SMALL],
            "customProperties": [{"property": "rowFilter", "value": "n = (select max(n) from mart.m)"}],
        },
        counting("select count(*) -- the mart's own\nfrom mart.m where amount > 5 and 'a' = 'a'"),
        counting("select count(*) from limits, m where m.amount > limits.most"),
        counting("select count(*) from {object} as o join {schema}.limits as l on o.amount > l.most"),
        counting("select count(*) from mart.m where mart.m.amount > 5"),
        counting("with m as (select * from {schema}.m where amount > 5) select count(*) from m"),
    ],
)
def test_a_build_is_held_for_its_own_rows_only(project, db, mart, build, keys):
    mart("m", rows(30))
    build()
    db.execute("create table mart.limits as select 5 as most")
    write_contract(project, **keys)
    mart("m", rows(31))
    assert build()["m"]["status"] == "built"
    mart("m", rows(32, amount=9))
    assert "of the contract c" in build(exit_code=1)["m"]["error"]


def test_an_accepted_rule_does_not_excuse_a_variable_without_a_value(project, ctx, mart, build):
    write_contract(project, properties=[UNFILLED])
    with ctx.warehouse.write() as tx:
        accept_rule(tx, AcceptedRule(Relation("mart", "m"), None, SMALL | {"id": "small"}), "ana")
    mart("m", rows(30))
    assert "NO_SUCH" in build(exit_code=1)["m"]["error"]


def test_a_load_is_held_while_its_contract_has_a_variable_without_a_value(project):
    write_contract(project, properties=[UNFILLED])
    project.write("sources/shop.yaml", "resources: [{id: 'shop::sales', location: file.csv, contract: c}]")
    project.write("file.csv", "id,amount\n1,a\n2,b\n")
    project.json("run", "ingest")
    [hold] = project.json("hold", "list")["holds"]
    assert "NO_SUCH" in hold["reasons"][0]
