import re
import shlex
from collections import Counter
from string import Formatter

import pytest

from dqops.core.paths import PACKAGE
from dqops.messages import CATALOGS, catalog, message

JOBS = sorted(path.stem for path in CATALOGS.glob("*.toml"))


def parameters(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


@pytest.mark.parametrize("job", JOBS)
def test_both_languages_take_the_same_parameters(job):
    for key, entry in catalog(job).items():
        for texts in (entry, entry.get("remedy", entry)):
            assert parameters(texts["en"]) == parameters(texts["es"]), f"{job}.{key}"


def test_no_two_of_the_boards_catalogs_define_one_word():
    words = Counter(key for job in JOBS if job.startswith("board") for key in catalog(job))
    assert [word for word, count in words.items() if count > 1] == []


def test_every_code_in_the_source_has_its_text():
    source = "".join(path.read_text() for path in PACKAGE.rglob("*.py"))
    used = re.findall(r'\b(?:message|refusal|failure)\(\s*"(\w+)\.(\w+)"', source)
    pages = "".join(path.read_text() for path in PACKAGE.rglob("*.html"))
    used += re.findall(r'"code": "(\w+)\.(\w+)"', pages)
    assert used
    assert [f"{job}.{key}" for job, key in used if key not in catalog(job)] == []


def test_numbers_follow_the_language_and_messages_nest():
    outer = message("core.sql_unreadable", reason=message("core.sql_too_long", limit=200_000))
    assert outer.text("en").endswith("200,000 characters.")
    assert outer.text("es").endswith("200.000 caracteres.")


def test_a_command_fails_in_the_projects_language(project):
    project.write("dqops.yaml", "language: es")
    assert project.json("mart", "drop", "m", exit_code=2) == {"error": "No existe el mart m."}


def test_a_value_in_a_command_is_quoted_for_the_shell():
    text = message("inputs.departed", resource="a::O'Hara 2024").text("en")
    assert text.startswith("a::O'Hara 2024 has")
    assert shlex.split(text.split("`")[1]) == ["dqops", "resource", "retire", "a::O'Hara 2024"]


@pytest.mark.parametrize("job", JOBS)
def test_no_command_quotes_a_value_itself(job):
    assert not re.findall(r"""`(?:dqops|dbt) [^`]*['"]\{""", (CATALOGS / f"{job}.toml").read_text())
