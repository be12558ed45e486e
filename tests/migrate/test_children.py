import pytest

from test_docs import example


@pytest.fixture
def reports(project, db):
    """The manual's example. Report n has n - 1 awards."""
    db.execute(
        "create schema legacy; create schema modern;"
        "create table legacy.reports as select n as id, 'report ' || n as title from generate_series(1, 6) as n;"
        "create table legacy.awards as select id as report, line, 'p' || id || line as program, 10.10 as amount"
        " from legacy.reports, generate_series(1, id - 1) as line;"
        "create table modern.reports (id bigint generated always as identity (start 100) primary key, title text);"
        "create table modern.awards (report_id bigint not null references modern.reports, program text,"
        " amount numeric check (amount > 0))"
    )
    project.write("migrations/reports.py", example("ledger", "python", "def award"))
    return project.write("migrations/reports.yaml", example("ledger", "yaml", "children:"))


def programs(db):
    query = "select title, count(program), min(program) from modern.reports left join modern.awards on id = report_id"
    return {int(title[-1]): tuple(rest) for title, *rest in db.execute(f"{query} group by 1")}


def test_a_record_is_written_to_every_table_or_to_none(reports, project, db):
    db.execute("update legacy.awards set amount = -1 where (report, line) = (4, 3)")
    assert project.json("migrate", "reports")["failures_by_tag"] == {"check_violation": 1}
    whole = {1: (0, None), **{n: (n - 1, f"P{n}1") for n in range(2, 7)}}
    assert programs(db) == {n: rows for n, rows in whole.items() if n != 4}
    db.execute("update legacy.awards set amount = 1 where amount < 0")
    assert project.json("migrate", "reports")["attempted"] == 1
    assert programs(db) == whole


def test_a_childs_change_names_its_own_source_and_the_reports_id(reports, project, db):
    project.json("migrate", "reports")
    changes = db.execute(
        "select field, value, sources, functions from dqops.ledger_changes"
        " join modern.reports on id::text = target_id where title = 'report 3' order by 1"
    ).fetchall()
    source = {"table": None, "column": "awards[1].program", "value": "p32"}
    assert changes[1:] == [("awards[1].program", "P32", [source], ["upper"])]


def test_a_constraint_may_span_the_tables(reports, project, db):
    db.execute(
        "create function has_award() returns trigger language plpgsql as $$ begin"
        " if not exists (select from modern.awards where report_id = new.id) then raise 'no award'; end if;"
        " return null; end $$;"
        "create constraint trigger has_award after insert on modern.reports deferrable"
        " for each row execute function has_award()"
    )
    assert project.json("migrate", "reports")["failures_by_tag"] == {"raise_exception": 1}
    assert sorted(programs(db)) == [2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("awards", "tag"),
    [
        ("{'program': 'one'}", None),
        ("[{'program': 'one'}, {'amount': 2}]", None),
        ("[{'porgram': 'one'}]", "unknown_column"),
        ("[{'report_id': 1}]", "bad_result"),
        ("'one'", "bad_result"),
        ("record.each('title', dict)", "not_an_array"),
    ],
)
def test_what_a_transform_may_return_for_a_child(reports, project, db, awards, tag):
    project.write("migrations/reports.py", f"report = lambda record: dict(title=record['title'], awards={awards})")
    assert project.json("migrate", "reports")["failures_by_tag"] == ({tag: 6} if tag else {})
    assert programs(db) == ({} if tag else dict.fromkeys(range(1, 7), (1, "one")))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [("parent: report_id", "parent: report", "must name a column"), ("  awards: {", "  title: {", "another name")],
)
def test_a_wrong_child_names_the_cause(reports, project, old, new, said):
    reports.write_text(reports.read_text().replace(old, new))
    assert said in project.json("migrate", "reports", exit_code=2)["error"]
