import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqops.core.paths import SHIPPED
from dqops.marts.template import parse_template


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("id: m\nsql: select 1\nserving:\n  blocked: true", "m.yaml:4: serving: a blocked mart needs a blocked_reason"),
        (
            "id: m\nsql: select 1\nrefresh:\n  polcy: daily",
            "m.yaml:4: refresh.polcy: unknown key; did you mean policy?",
        ),
        ("id: m", "m.yaml:1: sql: is required"),
        ("id: other\nsql: select 1", "m.yaml:1: id: must be the file's name"),
        (f"id: {'ñ' * 32}\nsql: select 1", "fit 63 bytes"),
        ("id: m\nsql: |\n  select *\n  from {{ live_tabel('a::b') }}", "m.yaml:4: unknown macro live_tabel"),
        ("id: m\nsql: |\n  select * from {{ live_table('a::b) }}", "m.yaml:3: this macro cannot be read"),
        ("id: m\nsql: |\n  select * from {{ live_table('a::b') }", "m.yaml:3: {{ does not open a macro"),
        ("id: m\nsql: |\n  select * from {{ live_table(a) }}", "takes one quoted text"),
        ("id: m\nsql: |\n  select * from {{ live_table('a::b', columns=['x']) }}", "unknown option columns"),
        ("id: m\nsql: |\n  select * from {{ live_table('a::b', expected_columns='x') }}", "must be a list of names"),
        ("id: m\nsql: |\n  select * from {{ ref('m', require_all_columns=True) }}", "needs expected_columns"),
        ("id: m\nsql: |\n  select * from {{ ref('absent') }}", "m.yaml:3: there is no mart absent"),
        ("id: m\nsql: |\n  select * from {{ ref('m') }}", "in a circle: m → m"),
        ("id: m\nsql: |\n  select 1;\n  drop table t", "m.yaml:3: a mart is one query"),
        ("id: m\nsql: |\n  select 1\n  from where", "m.yaml:4: The SQL cannot be parsed"),
        ("id: m\nsql: delete from t", "must be one SELECT"),
    ],
)
def test_lint_names_file_line_and_cause(project, text, problem):
    project.write("marts/m.yaml", text)
    project.dsn = "postgresql://127.0.0.1:1/unused"
    [found] = project.json("lint", exit_code=1)["problems"]
    assert problem in found


def test_one_file_is_linted_knowing_its_siblings(project, mart):
    mart("base", "select broken from")
    assert project.json("lint", mart("top", "select * from {{ ref('base') }}"))["problems"] == []


def test_the_example_project_and_a_new_one_are_valid(project):
    project.json("init")
    example = project.root / "marts/sales_by_day.yaml.example"
    example.rename(example.with_suffix(""))
    assert project.json("lint") == {"files": 2, "problems": []}
    project.root = SHIPPED
    assert project.json("lint")["problems"] == []


def test_init_keeps_the_files_that_exist(project):
    settings = project.write("dqops.yaml", "language: es")
    assert "dqops.yaml" not in project.json("init")["created"]
    assert settings.read_text() == "language: es"


def test_a_broken_file_or_a_circle_stops_only_its_own_marts(project, mart, build):
    project.write("marts/broken.yaml", "id: [")
    mart("a", "select * from {{ ref('b') }}")
    mart("b", "select * from {{ ref('a') }}")
    mart("fine", "select 1 as n")
    assert [name for name, each in build(exit_code=1).items() if each["status"] == "built"] == ["fine"]
    found = project.json("findings")["findings"]
    assert {each["resource_id"] for each in found} == {"mart::a", "mart::b", "mart::broken"}


@given(st.lists(st.sampled_from(["{{ ref('x') }}", "{{", ";", "mart.y", "--", "/*", "%s", " ", '"', "{{1,2}}"])))
def test_quoted_text_is_left_alone(pieces):
    text = "".join(pieces)
    doubled = text.replace("'", "''")
    sql = f"select '{doubled}', $q${text}$q$ -- {text}"
    template = parse_template(sql)
    assert (template.text, template.macros, template.upstream) == (sql, (), frozenset())
