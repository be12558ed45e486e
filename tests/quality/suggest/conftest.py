import pytest

from dqops.quality.suggest.odcs_forms import describe_rule
from dqops.quality.suggest.run import suggest_table
from dqops.sql.names import Relation

SHOP = """
create schema shop;
create table shop.customers as select i as id, 'Customer ' || md5(i::text) as name from generate_series(1, 300) as i;
create table shop.orders as
select
    i as order_id, 'ORD-' || lpad(i::text, 6, '0') as reference, 1 + h % 300 as customer_id,
    (array['new', 'paid', 'shipped'])[1 + h / 7 % 3] as status, 'user' || h % 300 || '@example.com' as email,
    net, tax, net + tax as total, placed, placed + (1 + h / 13 % 90) * interval '1 minute' as packed
from generate_series(1, 2000) as i,
    lateral (select abs(hashint4(i)) as h) as hashed,
    lateral (select round(10 + h / 3 % 9000 / 10.0, 2) as net, round(h / 11 % 700 / 10.0, 2) as tax) as priced,
    lateral (select now() - interval '3 hours' - i * interval '10 minutes' as placed) as dated;
"""


@pytest.fixture(autouse=True)
def settings(project):
    """Rewrite dqops.yaml. These tests download no embedding model."""

    def write(text=""):
        project.write("dqops.yaml", f"suggest: {{embedding_model: null}}\n{text}")

    write()
    return write


@pytest.fixture
def shop(db):
    db.execute(SHOP)


@pytest.fixture
def suggested(project):
    """Run `dqops suggest`, and return its suggestions by their columns and kind."""

    def run(table="shop.orders", *arguments):
        document = project.json("suggest", table, *arguments)
        assert document["warnings"] == []
        return {(each["column"], each["kind"]): each for each in document["suggestions"]}

    return run


@pytest.fixture
def rules_for(project, db):
    """Make a table from a query over `i` and its hash `h`, and return each suggested rule's failing rows."""

    def run(columns, rows=2000, order="i"):
        series = f"generate_series(1, {rows}) as i, lateral (select abs(hashint4(i)) as h) as hashed order by {order}"
        db.execute(f"drop table if exists public.t; create table public.t as select {columns} from {series}; analyze t")
        outcome = suggest_table(project.context(persist=False), Relation("public", "t"), "ana")
        assert outcome.warnings == []
        return {
            f"{'+'.join(each.columns)}: {describe_rule(each.rule)}": each.failing_rows
            for each in outcome.items
            if each.kind != "row_count"
        }

    return run
