"""What a CI job uses: reports, another schema, exit codes and filters."""

from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dqops.quality.checks.reports import Section, junit_xml, markdown_summary

MIXED = """
    schema:
      - name: orders
        quality:
          - {id: passes, metric: rowCount, mustBe: 2}
          - {id: fails, type: custom, engine: dqops, implementation: {expect: "id < 2"}}
          - {id: warns, metric: rowCount, mustBe: 3, severity: warning}
          - {id: breaks, type: sql, query: "select max(nope) from {object}", mustBe: 0}
          - {id: prose, type: text, description: Looks right.}
"""


def verdicts(path):
    return {case.get("name"): [each.tag for each in case] for case in ElementTree.parse(path).iter("testcase")}


def test_reports_count_only_a_pass_as_a_pass(project, db, contract, tmp_path):
    db.execute("create table orders as select generate_series(1, 2) as id, 'a private note' as note")
    contract(MIXED)
    junit, markdown = tmp_path / "new/junit.xml", tmp_path / "summary.md"
    assert project.cli("check", "shop", "missing", "--junit", junit, "--markdown", markdown).exit_code == 2
    assert verdicts(junit) == {
        "passes": [],
        "fails": ["failure"],
        "warns": ["failure"],
        "breaks": ["error"],
        "prose": ["skipped"],
        "problem 1": ["error"],
    }
    totals = ElementTree.parse(junit).getroot().attrib
    assert totals == {"name": "dqops", "tests": "6", "failures": "2", "errors": "2", "skipped": "1"}
    assert markdown.read_text().startswith("## dqops: 1 failed, 2 not evaluated, 1 warned, 1 skipped, 1 passed\n")
    assert "private" not in junit.read_text() + markdown.read_text()


def test_a_command_that_cannot_work_replaces_the_earlier_report(project, tmp_path):
    junit = tmp_path / "junit.xml"
    junit.write_text("<testsuites><testcase name='old'/></testsuites>")
    project.dsn += "_gone"
    assert project.cli("check", "shop", "--junit", junit).exit_code == 2
    assert verdicts(junit) == {"problem 1": ["error"]}
    assert "_gone" in junit.read_text()


PIECES = ["`", "``", "<b>", "]]>", "&", "\n\n# ", "[a](b)", "|", "\\", "\x00", "\x1b", "\ud800", " ", "*a*", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_text_stays_text(text):
    check = {"id": text, "table": text, "status": "fail", "severity": "error", "message": text, "query": text}
    sections = [Section(text, [check], [text])]
    root = ElementTree.fromstring(junit_xml(sections).encode())
    assert [each.tag for each in root.iter()] == ["testsuites", "testsuite", "testcase", "failure", "system-out"]
    blocks = MarkdownIt().enable("table").parse(markdown_summary(sections))
    assert [block.tag for block in blocks if block.nesting == 1] == ["h2", "h3", "p", "ul", "li", "p"]
    inline = [token for block in blocks for token in block.children or ()]
    plain = "".join(token.content for token in inline if token.type != "code_inline")
    assert plain == "dqops: 1 failed, 0 passed: 1 failed, 0 passedFailed " + (": " if text else "")


@pytest.mark.parametrize("language", ["en", "es"])
def test_a_long_summary_fits_a_comment_and_keeps_the_failures(language):
    skipped = [{"id": f"c{n}", "status": "skipped", "severity": "error", "message": "x" * 999} for n in range(999)]
    failed = [{"id": "the_failure", "status": "fail", "severity": "error"}]
    text = markdown_summary([Section("a", skipped), Section("b", failed)], language)
    assert len(text) < 65_536
    assert "the_failure" in text
    assert "--junit" in text
