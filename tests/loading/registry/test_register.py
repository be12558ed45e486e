def live(db):
    return db.execute("select resource_identity, table_name, version from dqops.live_tables order by 1").fetchall()


def test_registering_twice_adds_nothing_and_a_replaced_table_is_a_new_version(project, db):
    db.execute('create table raw."Año 2.0" (a text)')
    register = ("register", 'raw."Año 2.0"', "--as", "portal::year")
    assert [project.json(*register)["version"] for _ in range(2)] == [1, 1]

    db.execute('drop table raw."Año 2.0"; create table raw."Año 2.0" (a text)')
    assert project.json(*register)["version"] == 2
    assert live(db) == [("portal::year", "Año 2.0", 2)]


def test_a_query_registers_history_in_order_even_of_tables_that_are_gone(project, db):
    db.execute("create table raw.new (a text); create table raw.other (a text)")
    query = """
        select resource_identity, 'raw' as schema_name, table_name, loaded_at::date from (values
            ('p::a', 'new', '2024-02-01'), ('p::a', 'dropped', '2024-01-01'), ('p::b', 'other', '2024-01-01')
        ) as log (resource_identity, table_name, loaded_at)"""
    assert project.json("register", "--query", query) == {"tables": 3, "new_versions": 3, "rejected": 0, "held": 0}
    assert project.json("register", "--query", query) == {"tables": 3, "new_versions": 0, "rejected": 0, "held": 0}
    assert live(db) == [("p::a", "new", 2), ("p::b", "other", 1)]


def test_bad_input_names_the_cause_and_registers_nothing(project, db):
    db.execute("create table raw.t (a text)")
    before = project.state()
    for arguments, cause in [
        (("raw.absent", "--as", "p::a"), "no table raw.absent"),
        (("t", "--as", "p::a"), "not SCHEMA.TABLE"),
        (("raw.t", "--as", "plain"), "portal::id"),
        (("--query", "select 1 as n"), "must return resource_identity"),
    ]:
        assert cause in project.json("register", *arguments, exit_code=2)["error"]
    assert project.json("register", "raw.t", "--as", "p::a", "--no-persist")["version"] == 1
    assert project.state() == before


def test_a_table_that_cannot_be_read_does_not_spare_the_others_the_gate(project, db):
    db.execute("""
        create view raw.broken as select 1 / (random() * 0)::int as a;
        create table raw.headless as select 'Bo' as "Ana", '2024-01-02' as "2024-01-01", '4' as "3.5";
        create table raw.fine as select 'Bo' as name""")
    query = """
        select 'p::' || name as resource_identity, 'raw' as schema_name, name as table_name
        from unnest(array['broken', 'headless', 'headless', 'fine']) as name"""
    assert project.json("register", "--query", query) == {"tables": 4, "new_versions": 3, "rejected": 2, "held": 0}
    assert live(db) == [("p::broken", "broken", 1), ("p::fine", "fine", 1)]
