"""A build that a person asks for reaches the marts after it."""


def test_the_marts_after_it_are_built_too_unless_they_are_manual(project, db):
    db.execute("create table sales as select 1 as amount")
    project.write("marts/base.yaml", "id: base\nsql: select amount from public.sales")
    for name, policy in (("top", "daily"), ("frozen", "manual")):
        sql = "select sum(amount) as amount from {{ ref('base') }}"
        project.write(f"marts/{name}.yaml", f"id: {name}\nrefresh: {{policy: {policy}}}\nsql: {sql}")
    project.json("build")
    db.execute("insert into sales values (2)")
    assert [each["id"] for each in project.json("build", "base")["marts"]] == ["base", "top"]
    assert tuple(db.execute("select (table mart.top) as top, (table mart.frozen) as frozen").fetchone()) == (3, 1)
