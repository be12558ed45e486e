import ast
import hashlib

import pytest

from dqops.core.paths import PACKAGE
from dqops.loading.registry.fingerprint import _imports, _own_imports, fingerprint

CODE = 'def parse(path, n=None):\n    return [f"{path!r:>{n}} é", 1_000, b"x", ...]\n'


@pytest.fixture
def of(tmp_path):
    def of(code):
        (tmp_path / "code.py").write_text(code, encoding="utf-8")
        return fingerprint([tmp_path / "code.py"])

    return of


def test_a_fingerprint_follows_behaviour_alone(of):
    commented = '"""Module."""\n# why\n' + CODE.replace(":\n", ':\n    """Docstring."""\n').replace("1_000", "(1000)")
    assert of(commented) == of(CODE)
    edits = [("1_000", "1_001"), ("1_000", "1000.0"), ("é", "e"), ("None", "()"), ("!r", ""), ('b"x"', '"x"')]
    assert len({of(CODE), *(of(CODE.replace(*edit)) for edit in edits)}) == len(edits) + 1


def test_a_fingerprint_is_the_same_on_every_python(of):
    assert of(CODE) == "46342dca44cb9998"


def test_register_records_what_it_is_given_and_nothing_else(project, db, of):
    db.execute("create table one as select 'Ana' as name; create table two as table one")
    parser, source = project.write("parser.py", CODE), project.write("in.csv", "name\nAna\n")
    project.json("register", "public.one", "--as", "p::a")
    project.json("register", "public.two", "--as", "p::a", "--parser", parser, "--source", source)
    query = (
        "select source_file_hash, parser_version, normalization_version from dqops.raw_table_versions order by version"
    )
    digest = hashlib.sha256(source.read_bytes()).hexdigest()
    assert db.execute(query).fetchall() == [(None, None, None), (digest, of(CODE), None)]
    assert project.json("evidence", "get", "p::a")["sha256"] == digest


def test_register_goes_through_the_gate(project, db):
    db.execute("create table good as select 'Ana' as name, 1 as n")
    db.execute("""create table bad as select 'name' as "Report", 'n' as "Unnamed: 1" """)
    project.json("register", "public.good", "--as", "p::a")
    result = project.json("register", "public.bad", "--as", "p::a")
    assert (result["version"], result["status"], "title" in result["rejection"]) == (2, "rejected", True)
    assert db.execute("select table_name from dqops.live_tables").fetchall() == [("good",)]
    assert db.execute("select detector from dqops.ingestion_findings").fetchall() == [("load_rejected",)]


def test_the_quick_look_at_our_own_imports_misses_none():
    for path in [*(PACKAGE / "files").rglob("*.py"), *(PACKAGE / "loading").rglob("*.py")]:
        assert set(_own_imports(path)) == set(_imports(ast.parse(path.read_bytes()))), path
