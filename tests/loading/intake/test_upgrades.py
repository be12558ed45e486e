"""When code changes, the evidence settles whether that made a new table, and whose fault a drift is."""

import shutil
import sys

import pytest

from dqops.loading.registry import fingerprint
from dqops.stages import load_stage
from dqops.stages.runner import run_stage

PARSER = """
    import csv
    import csvlib

    def parse(path):
        return map(csvlib.fix, csv.reader(path.read_text().splitlines()))
"""
SAME, SHOUTS, LOSES_AMOUNT = "row", "[row[0], row[1].replace('b', 'B'), *row[2:]]", "row[:2]"


def payments(rows=60, second="region", factor=1):
    return f"id,{second},amount\n" + "".join(f"{n},{'abcde'[n % 5]}side,{(n + 50) * factor}\n" for n in range(rows))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install a version of the library that the parser imports."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def install(version, returns):
        (site / "csvlib.dist-info").mkdir(exist_ok=True)
        (site / "csvlib.dist-info" / "METADATA").write_text(f"Name: csvlib\nVersion: {version}\n")
        (site / "csvlib.py").write_text(f"def fix(row):\n    return {returns}\n")
        sys.modules.pop("csvlib", None)

    yield install
    sys.modules.pop("csvlib", None)


@pytest.fixture
def night(project, install):
    """Run ingest and drift on a file, and return the latest verdict and the open findings. One night has passed."""
    project.write("parser.py", PARSER)
    project.write("sources/s.yaml", "resources: [{id: 'p::pay', location: pay.csv, parser: 'parser:parse'}]")

    def night(content):
        project.write("pay.csv", content)
        project.json("run", "ingest", "drift")
        verdicts = [(each["version"], each["verdict"]) for each in project.json("drift")["verdicts"]]
        return verdicts, {each["check"]: each["message"] for each in project.json("findings")["findings"]}

    install("1.0", SAME)
    assert night(payments()) == ([], {})
    return night


def test_code_that_reads_the_same_makes_no_version_and_is_tried_only_once(project, night, install, db):
    install("2.0", SAME)
    project.write("parser.py", PARSER + "\n    UNUSED = 1\n")
    state = project.state()
    assert project.json("ingest", project.root / "pay.csv", "--as", "p::pay", "--no-persist")["status"] == "unchanged"
    assert project.state() == state
    assert night(payments()) == ([], {})
    install("2.0", "1 / 0")  # it would fail if it were run again
    assert night(payments()) == ([], {})
    assert db.execute("select version, libraries ->> 'csvlib' from dqops.raw_table_versions").fetchall() == [(1, "1.0")]


def test_an_upgrade_that_changes_the_table_is_a_version_and_is_announced_for_a_week(night, install, db):
    install("2.0", SHOUTS)
    _, found = night(payments())
    assert list(found) == ["load_changed"]
    assert "csvlib 1.0 → 2.0" in found["load_changed"] and found["load_changed"].endswith("in region.")
    assert db.execute("select version from dqops.live_tables").fetchall() == [(2,)]
    assert list(night(payments(61))[1]) == ["load_changed"]
    db.execute("update dqops.raw_table_versions set registered_at = now() - interval '8 days'")
    assert night(payments(61))[1] == {}


@pytest.mark.parametrize(
    ("library", "content", "verdict", "checks"),
    [
        (SAME, payments(61, factor=1000), "unexplained", {"semantic_drift"}),
        (SAME, payments(61, second="area"), "unexplained", {"schema_drift"}),
        (SHOUTS, payments(61), "no_change", {"load_changed"}),
        (LOSES_AMOUNT, payments(), "exonerated", {"load_changed", "parser_regression"}),
        (LOSES_AMOUNT, payments(61), "exonerated", {"load_changed", "parser_regression"}),
        (SHOUTS, payments(61, factor=1000), "unexplained", {"load_changed", "semantic_drift"}),
        (LOSES_AMOUNT, payments(61, second="area"), "unattributable", {"load_changed", "schema_drift"}),
    ],
)
def test_an_upgrade_explains_only_what_the_earlier_file_shows_too(night, install, library, content, verdict, checks):
    install("2.0", library)
    verdicts, found = night(content)
    assert (verdicts, set(found)) == ([(2, verdict)], checks)


def test_an_edit_of_the_parser_or_the_settings_does_not_explain_the_sources_change(project, night):
    project.write("parser.py", PARSER + "\n    UNUSED = 1\n")
    assert night(payments(61, factor=1000))[0] == [(2, "unexplained")]
    project.write("sources/s.yaml", "resources: [{id: 'p::pay', location: pay.csv, totals: keep}]")
    assert night(payments(62, second="area"))[0] == [(3, "unexplained")]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("parser.py", PARSER + "\n    UNUSED = 1\n"),
        ("sources/s.yaml", "resources: [{id: 'p::pay', location: pay.csv, parser: 'parser:parse', totals: keep}]"),
    ],
)
def test_an_upgrade_is_announced_whatever_else_changed_that_night(project, night, install, file, text):
    install("2.0", SHOUTS)
    project.write(file, text)
    assert "csvlib 1.0 → 2.0" in night(payments())[1]["load_changed"]


def test_a_second_upgrade_is_news_and_undoing_both_is_not(project, night, install):
    def alerts_after(version, returns):
        install(version, returns)
        _, found = night(payments())
        run_stage(load_stage("alert"), project.context())
        return len(project.clients.inbox.messages), list(found)

    assert alerts_after("2.0", SHOUTS) == (1, ["load_changed"])
    assert alerts_after("3.0", SHOUTS.replace("'B'", "'v'")) == (2, ["load_changed"])
    assert alerts_after("1.0", SAME) == (2, [])


def list_notices(project):
    found = project.json("findings")["findings"]
    return sorted((each["severity"], each["message"]) for each in found if each["check"] == "load_changed")


@pytest.mark.parametrize("upgrade", [SHOUTS, "1 / 0"])
def test_an_upgrade_that_was_undone_is_not_blamed_for_a_later_edit(project, night, install, upgrade):
    for version, returns in ("2.0", upgrade), ("1.0", SAME):
        install(version, returns)
        night(payments())
    project.write("parser.py", PARSER.replace("read_text()", "read_text().replace('cside', 'C')"))
    night(payments())
    [(severity, text)] = list_notices(project)
    assert severity == "info" and "csvlib" not in text


def test_undoing_a_second_upgrade_does_not_announce_the_first_again(project, night, install):
    for version, returns in ("2.0", SHOUTS), ("3.0", "1 / 0"):
        install(version, returns)
        night(payments())
        run_stage(load_stage("alert"), project.context())
    sent = len(project.clients.inbox.messages)
    install("2.0", SHOUTS)
    night(payments())
    run_stage(load_stage("alert"), project.context())
    assert (len(list_notices(project)), len(project.clients.inbox.messages)) == (1, sent)


def test_new_settings_answer_the_notice_of_an_upgrade(project, night, install):
    install("2.0", SHOUTS)
    assert "load_changed" in night(payments())[1]
    project.write(
        "sources/s.yaml", "resources: [{id: 'p::pay', location: pay.csv, parser: 'parser:parse', totals: keep}]"
    )
    assert night(payments())[1] == {}


def test_only_what_changed_since_the_last_comparison_is_blamed(project, night, install):
    project.write("parser.py", PARSER + "\n    UNUSED = 1\n")
    night(payments())
    install("2.0", LOSES_AMOUNT)
    _, found = night(payments())
    assert "(csvlib 1.0 → 2.0)" in found["load_changed"]
    assert "csvlib went from 1.0 to 2.0" in found["parser_regression"]


@pytest.mark.parametrize("rows", [60, 61])
def test_a_fault_that_the_old_code_showed_too_stays_the_sources_and_is_repaired(project, night, install, rows):
    install("1.0", "row + [''] * (3 - len(row))")
    night("Payments\n" + payments())
    project.json("run", "rescue")
    project.json("repair", "approve", 1)
    install("2.0", "[cell.replace('bside', 'Bside') for cell in row]")
    assert night("Payments\n" + payments(rows))[0] == [(4, "unexplained")]
    project.json("run", "rescue")
    assert [each["status"] for each in project.json("repair", "list")["repairs"]].count("reported") == 1


def test_without_the_evidence_nothing_is_exonerated(project, night, install):
    shutil.rmtree(project.root / ".dqops" / "evidence")
    install("2.0", SAME)
    verdicts, found = night(payments(61, factor=1000))
    assert (verdicts, set(found)) == ([(2, "unattributable")], {"load_changed", "semantic_drift"})


def test_our_own_fingerprint_follows_imports(tmp_path, monkeypatch):
    package = tmp_path / "dqops"
    package.mkdir()
    monkeypatch.setattr(fingerprint, "PACKAGE", package)
    files = {"start": "from dqops import near, words", "near": "def f():\n    import dqops.far", "far": "import yaml"}

    def describe(**edits):
        for name, code in (files | {"words": "", "other": ""} | edits).items():
            (package / f"{name}.py").write_text(code)
        return fingerprint.describe_own_code("dqops.start", skip=("dqops.words",))

    assert [name.lower() for name in describe().libraries] == ["pyyaml"]
    assert describe(words="A = 1", other="A = 1") == describe() != describe(far="import yaml\nA = 1")
