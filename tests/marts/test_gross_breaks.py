import pytest

from dqops.marts.build import publish_held

DAYS = """
    select ago * 1000 + n as sale_id, current_date - ago + n * interval '20 minutes' as sold_at,
        (array['JP', 'US', 'DE'])[1 + n % 3] as country, 20.0 + abs(hashtext(ago || '-' || n)) % 40 as amount
    from generate_series({last}, {first}) as ago, generate_series(1, 60) as n
"""


@pytest.fixture
def load(project, mart, build, db):
    """A monitored mart whose rows end five days ago. Add a day to its table."""
    db.execute(f"create table sales as {DAYS.format(first=30, last=5)}")
    mart("m", "select * from sales")
    build()
    project.json("run", "expectations")

    def add(ago, amount="amount", rest=""):
        day = DAYS.format(first=ago, last=ago)
        db.execute(f"insert into sales select sale_id, sold_at, country, {amount} from ({day}) as day {rest}")

    return add


@pytest.mark.parametrize(
    ("amount", "rest", "reason"),
    [
        ("case country when 'JP' then amount * 100 else amount end", "", "only where country = 'JP'"),
        ("null", "", "amount is NULL in 100%"),
        ("amount", ", generate_series(1, 2)", "50% of the rows"),
    ],
)
def test_a_gross_break_is_held_until_it_is_fixed(load, project, build, db, amount, rest, reason):
    load(4, amount, rest)
    assert reason in build(exit_code=1)["m"]["error"]
    for ago in (3, 2, 1):
        load(ago)
    project.json("run", "expectations")
    assert reason in build(exit_code=1)["m"]["error"], "good days after it do not let it through"

    db.execute("delete from sales where sold_at::date = current_date - 4")
    load(4)
    assert build()["m"]["status"] == "built"


def test_what_is_only_unusual_is_served(load, project, mart, build):
    load(4, "amount * 3")
    load(3, "amount / 20", "where country <> 'JP'")
    load(1, "amount * 100", "limit 2")
    load(0, "null")
    assert build()["m"]["status"] == "built"

    load(2, "amount * 100")
    project.write("dqops.yaml", "monitors: {mart.m: {enabled: false}}")
    assert build()["m"]["status"] == "built"
    project.write("dqops.yaml", "")
    mart("m", "select sale_id, sold_at, country, amount::text from sales")
    assert build()["m"]["status"] == "built"


def test_a_published_break_is_not_held_again_but_another_is(load, ctx, project, mart, build):
    mart("after", "select * from {{ ref('m') }}")
    build()
    project.json("run", "expectations")
    load(4, "amount * 100")
    assert [each.status for each in publish_held(ctx, "ana", build(exit_code=1)["m"]["hold"])] == ["built"]
    load(3, "amount * 100")
    build()
    project.json("run", "expectations")
    load(2, "amount * 100")
    build()

    load(1, "amount * 10000")
    assert build(exit_code=1)["m"]["status"] == "held"


def test_the_monitors_do_not_ask_about_what_a_person_published(load, ctx, project, mart, build, db):
    def anomalies():
        project.json("run", "expectations")
        found = [each for each in project.json("findings")["findings"] if each["check"] == "anomaly"]
        return [each["message"] for each in found if "amount" in each["message"]]

    mart("after", "select * from {{ ref('m') }}")
    for ago in 4, 3, 2, 1:
        load(ago)
    build()
    before = anomalies()
    db.execute("update sales set amount = amount * 100 where sold_at::date = current_date - 1")
    publish_held(ctx, "ana", build(exit_code=1)["m"]["hold"])
    assert before == anomalies() == []
