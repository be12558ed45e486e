"""Input that is too large or too deeply nested gets a short refusal that names the cause, from every command.

Without its guard, each case here ends in a traceback, fills the screen, or runs for minutes to years.
"""

import json

import openpyxl
import pytest

ROWS = "a\nx\n"
YAML = {
    "large": ("#" * 6_000_000, "larger than the limit of 5 MB"),
    "deep": ("[" * 100 + "]" * 100, "past the limit of 64 levels"),
    "deeper than the parser goes": ("[" * 100_000, "maximum nesting depth"),
    "deep through aliases": (
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} {'[' * 50}*a{n}{']' * 50}\n" for n in range(99)),
        "past the limit of 64 levels",
    ),
    "doubling aliases": (
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
        "1,000,000 values",
    ),
    "a long text, repeated": (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 10_000}]", "1,000,000 values"),
    "a long number": ("a: " + "9" * 5000, "a value cannot be read"),
}
READERS = {
    "dqops.yaml": ["findings"],
    "marts/x.yaml": ["build"],
    "contracts/x.yaml": ["check", "x"],
    "sources/x.yaml": ["findings"],
    "migrations/x.yaml": ["migrate", "x"],
    "submissions/x.yaml": ["submit", "--contract", "x", "t=t.csv"],
}
SQL = {
    "long": (f"select '{'x' * 300_000}'", "longer than the limit of 200,000 characters"),
    "deep": ("select " + "(" * 5000 + "1" + ")" * 5000, "nested too deeply"),
    "backtracking calls": ("select " + "date(" * 25 + "1" + ")" * 25, "nested too deeply"),
    "backtracking joins": ("select 1 from t" + " join t" * 40, "nested too deeply"),
}
FILES = {
    "wide": ("a," * 20_000 + "a\n1\n", "20,001 columns, and the limit is 1,500"),
    "a long cell": ("a,b\n1," + "x" * 1_100_000, "more than 1,000,000 characters"),
    "an open quote": ('a,b\n1,"x\n' + "1,2\n" * 100_000, "opens a quote"),
    "nested JSON": ("[" * 100_000, "is JSON"),
    "large": (ROWS * 600_000, "limit"),
}


def each(cases):
    return pytest.mark.parametrize(("text", "cause"), cases.values(), ids=cases)


def contract(*rules):
    table = {"name": "t", "properties": [{"name": "a", "logicalType": "string"}], "quality": list(rules)}
    server = {"server": "w", "type": "postgres", "host": "h", "port": 1, "database": "w", "schema": "public"}
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "x", "version": "1", "status": "active"}
    return json.dumps(head | {"servers": [server], "schema": [table]})


@pytest.fixture
def refuses(project, caplog):
    def check(cause, *command, fails=True):
        result = project.cli(*command)
        assert cause in " ".join(result.output.split()), command
        assert len(result.output) < 10_000, command
        assert bool(result.exit_code) == fails, command
        assert not any(record.exc_info for record in caplog.records), command

    return check


@each(YAML)
def test_project_files(project, refuses, text, cause):
    for name, command in READERS.items():
        path = project.write(name, text)
        refuses(cause, "lint")
        if name.startswith("sources"):  # the other sources are still loaded, and this one is a finding
            project.json("run", "ingest")
        refuses(cause, *command, fails=not name.startswith("sources"))
        path.unlink()


def test_thousands_of_mistakes_are_counted(project, refuses):
    project.write("dqops.yaml", "".join(f"key{n}: 1\n" for n in range(5000)))
    refuses("and 4,950 more problems", "lint")


def test_a_mistake_deep_inside_a_contract(project, refuses):
    nested = {"name": "a", "logicalType": "strnig"}
    for _ in range(25):
        nested = {"name": "a", "logicalType": "object", "properties": [nested]}
    document = json.loads(contract()) | {"schema": [{"name": "t", "properties": [nested]}]}
    refuses("strnig", "lint", project.write("contracts/x.yaml", json.dumps(document)))


@each(SQL)
def test_sql(project, db, mart, refuses, text, cause):
    db.execute("create table t (a text primary key)")
    refuses(cause, "guard", text)
    refuses(cause, "register", "--query", text)
    refuses(cause, "lint", mart("x", text))

    rule = {"type": "custom", "engine": "dqops", "implementation": {"failing_rows": text}}
    path = project.write("contracts/x.yaml", contract(rule))
    refuses(cause, "check", path)
    refuses(cause, "submit", "--contract", path, f"t={project.write('t.csv', ROWS)}")

    project.write("same.py", "def record(row):\n    return row")
    migration = {"source": text, "key": ["a"], "transform": "same:record", "target": "public.t"}
    project.write("migrations/x.yaml", json.dumps(migration))
    refuses(cause, "migrate", "x")


def both_readers_refuse(project, refuses, file, cause):
    project.write("dqops.yaml", "intake: {max_file_mb: 2, max_workbook_mb: 2}")
    refuses(cause, "ingest", file, "--as", "portal::file")
    refuses(cause, "submit", "--contract", project.write("x.yaml", contract()), f"t={file}")


@each(FILES)
def test_delimited_files(project, refuses, text, cause):
    both_readers_refuse(project, refuses, project.write("t.csv", text), cause)


@each(
    {
        "it unpacks large": ([f"A{row}" for row in range(2, 102)], "the limit is 2,097,152"),
        "a far cell": (["XFD1048576"], "XFD1048576"),
    }
)
def test_workbooks(project, refuses, text, cause):
    book = openpyxl.Workbook()
    for cell in ("A1", *text):
        book.active[cell] = cell + "x" * 30_000
    book.save(project.root / "t.xlsx")
    both_readers_refuse(project, refuses, project.root / "t.xlsx", cause)
