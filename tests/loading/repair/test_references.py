"""What is wrong stays wrong until good data comes, or a person accepts the very version that they saw."""

import shlex

import pytest

from dqops.core.queries import queries

TOTALS = "select count(provincia) as n, sum(monto::numeric) as total from {{ live_table('p::gastos') }}"
RENAMED = ["id", "jurisdiccion", "año", "fecha", "monto"]
DRIFT = ("p::gastos", "semantic_drift")


@pytest.fixture
def served(portal, mart, db):
    """Load a healthy file, and return a function that reads how many rows the mart counts."""
    mart("totals", TOTALS)
    portal.healthy()
    return lambda: db.execute("select n from mart.totals").fetchone().n


def send(portal, count, factor=1, names=None, night=True):
    rows = [[*row[:-1], f"{float(row[-1]) * factor:.2f}"] for row in portal.rows(count)]
    portal.publish([names or portal.names, *rows])
    return (
        portal.night()
        if night
        else portal.project.json("ingest", portal.project.root / "gastos.csv", "--as", "p::gastos")
    )


def follow(project, text):
    """Run the `dqops drift accept` that a text asks for."""
    [command] = [part for part in text.split("`") if part.startswith("dqops drift accept")]
    return project.json(*shlex.split(command)[1:])


def remedy(project, check):
    return next(each["remediation"] for each in project.json("findings")["findings"] if each["check"] == check)


def test_a_fault_is_one_episode_until_the_earlier_bytes_return(portal, project, served, db):
    send(portal, 210, 1000)
    alerts = len(project.clients.inbox.messages)
    send(portal, 220, 1000)
    assert len(project.clients.inbox.messages) == alerts
    portal.titled()
    portal.night()
    assert DRIFT in portal.findings() and served() == 200
    assert db.execute("select from dqops.open_changes where version = 3").rowcount == 1
    portal.healthy()
    assert portal.findings() == set()


def test_the_remedy_accepts_the_version_that_it_names_and_no_later_one(portal, project, served, db):
    send(portal, 210, 1000)
    stale = remedy(project, "semantic_drift")
    send(portal, 220, 1000)
    assert "--version 2" in stale
    assert (
        "given way to version 3" in project.json("drift", "accept", "p::gastos", "--version", 2, exit_code=2)["error"]
    )
    current = remedy(project, "semantic_drift")
    for _ in range(2):
        follow(project, current)
    assert db.execute("select from dqops.decisions where action = 'accept_drift'").rowcount == 1
    send(portal, 230, 1000)
    assert (served(), portal.findings()) == (230, set())


def test_accept_without_a_version_takes_only_what_was_reported(portal, project, served):
    send(portal, 210, 1000)
    send(portal, 220, 100_000, night=False)
    state = project.state()
    project.json("drift", "accept", "p::gastos", "--no-persist", exit_code=2)
    assert project.state() == state
    for _ in range(2):
        assert "--version 3" in project.json("drift", "accept", "p::gastos", exit_code=2)["error"]
    send(portal, 230, 1000, night=False)
    assert project.json("drift", "accept", "p::gastos")["version"] == "4"


def test_a_mart_that_was_first_built_on_wrong_data_takes_the_good(portal, mart, db):
    portal.healthy()
    mart("totals", TOTALS)
    send(portal, 210, 1000)
    send(portal, 220)
    assert (db.execute("select n from mart.totals").fetchone().n, portal.findings()) == (220, set())


@pytest.mark.parametrize(
    "edit", ["([row[0], *row[2:]] for row in csv.reader(file))", "csv.reader(file, delimiter=';')"]
)
def test_undoing_a_parser_edit_clears_its_regression(portal, project, served, edit):
    parser = (project.root / "naive.py").read_text()
    project.write("naive.py", parser.replace("csv.reader(file)", edit))
    portal.night()
    send(portal, 200)
    assert ("p::gastos", "parser_regression") in portal.findings()
    project.write("naive.py", parser)
    portal.night()
    assert portal.findings() == set()


def test_a_rename_is_approved_once_and_a_revert_forgets_it(portal, project, served, db):
    send(portal, 210, names=RENAMED)
    for _ in range(2):
        project.json("repair", "approve", 1)
    portal.night()
    alerts = len(project.clients.inbox.messages)
    send(portal, 220, names=RENAMED)
    assert (served(), portal.findings(), len(project.clients.inbox.messages)) == (220, set(), alerts)

    send(portal, 230, names=RENAMED, night=False)
    project.json("build")
    assert served() == 230

    live = portal.repairs()[0]["id"]
    portal.titled()
    portal.night()
    for _ in range(2):
        assert project.json("repair", "revert", live)["live_version"] == 6
    assert db.execute("select from dqops.decisions where action = 'revert_repair'").rowcount == 1
    send(portal, 240, names=RENAMED)
    assert (portal.repairs()[0]["status"], served()) == ("reported", 230)


@pytest.mark.parametrize("factor", [4, 100])
def test_a_remembered_rename_that_the_values_do_not_bear_out_is_not_applied(portal, project, served, factor):
    names = [*portal.names[:-1], "importe"]
    send(portal, 210, names=names)
    project.json("repair", "approve", 1)
    portal.night()
    portal.publish([names, *([*row[:-1], f"{20_000 * factor + int(row[0])}.25"] for row in portal.rows(220))])
    portal.night()
    assert served() == 210 and ("p::gastos", "schema_drift") in portal.findings()


def test_approving_a_rename_does_not_bless_another_change_in_its_file(portal, project, served):
    portal.use_encoding("utf-8-sig")  # our own edit, which explains nothing
    send(portal, 210, 100, RENAMED)
    project.json("repair", "approve", 1)
    send(portal, 220, 100, RENAMED)
    assert served() == 200 and DRIFT in portal.findings()
    send(portal, 230, names=RENAMED)
    assert (served(), portal.findings()) == (230, set())


def test_a_decision_on_a_repair_is_refused_once_newer_data_has_come(portal, project, served):
    send(portal, 210, names=RENAMED)
    send(portal, 220, 100, RENAMED, night=False)
    for action in ("approve", "reject"):
        assert "no longer" in project.json("repair", action, 1, exit_code=2)["error"]


def test_text_that_lost_its_header_is_never_counted_or_the_reference(portal, mart, db):
    mart("totals", "select count(*) as n from {{ live_table('p::gastos') }}")
    words = ["".join(chr(97 + number * step % 26) for step in (1, 3, 7)) + "x" * (number // 26) for number in range(99)]
    rows = [[word.title(), word[::-1]] for word in words]
    portal.publish([["nombre", "clave"], *rows[:90]])
    portal.night()
    for first in (93, 94):
        portal.publish([rows[first], *rows[:92]])
        portal.night()
        assert db.execute("select n from mart.totals").fetchone().n == 90
    portal.publish([["nombre", "clave"], *rows])
    portal.night()
    assert (db.execute("select n from mart.totals").fetchone().n, portal.findings()) == (99, set())


def test_the_board_offers_the_open_change_although_a_later_file_was_rejected(portal, served, db):
    send(portal, 210, 1000)
    portal.titled()
    portal.night()
    [shown] = db.execute(queries("board/drift")["one"], {"resource": "p::gastos"})
    assert (shown.version, shown.signature, shown.may_accept) == (2, "semantic:unit", True)


def test_a_table_that_is_registered_again_and_again_keeps_its_fault(portal, project, db):
    for factor, expected in ((1, set()), (1000, {DRIFT}), (1000, {DRIFT}), (1, set())):
        db.execute(
            f"drop table if exists t; create table t as select i * 1.5 * {factor} as a from generate_series(9, 99) as i"
        )
        project.json("register", "public.t", "--as", "p::gastos")
        assert portal.findings() == expected


def test_text_that_lost_its_header_is_held_and_so_is_its_rename(portal, project):
    words = ["".join(chr(97 + number * step % 26) for step in (1, 3, 7)) + "x" * (number // 26) for number in range(99)]
    rows = [[word.title(), word[::-1]] for word in words]
    portal.publish([["nombre", "clave"], *rows[:90]])
    portal.night()
    portal.publish([rows[93], *rows[:90]])
    portal.night()
    assert ("p::gastos", "load_held") in portal.findings()
    [repair] = portal.repairs()
    hold = project.json("repair", "approve", repair["id"])["hold"]
    assert hold and portal.live() == [["nombre", "clave"], *rows[:90]]

    project.json("hold", "publish", hold)  # they are names after all, which is remembered
    portal.publish([rows[93], *rows[:92]])
    portal.night()
    assert (portal.live(), portal.findings()) == ([["nombre", "clave"], *rows[:92]], set())


BROKEN = {
    "zeros": lambda n, amount: "0.00",
    "emptied": lambda n, amount: "",
    "constant": lambda n, amount: "7.50",
    "words": lambda n, amount: "pendiente",
    "mostly zeros": lambda n, amount: amount if n % 5 < 2 else "0.00",
    "negated": lambda n, amount: f"-{amount}",
    "partly rescaled": lambda n, amount: amount if n % 3 else f"{float(amount) * 100:.2f}",
}


@pytest.mark.parametrize("faults", [*([name] for name in BROKEN), ["partly rescaled", "zeros", "zeros", "negated"]])
def test_a_broken_column_is_not_what_the_next_version_is_judged_by(portal, project, mart, db, faults):
    mart("totals", TOTALS.replace("monto::numeric", "{{ to_numeric('monto') }}"))
    portal.healthy()
    for count, fault in enumerate(faults, 201):
        rows = [[*row[:-1], BROKEN[fault](n, row[-1])] for n, row in enumerate(portal.rows(count))]
        portal.publish([portal.names, *rows])
        portal.night()
        for hold in db.execute("select id from dqops.holds where status = 'held' and resource_id = 'p::gastos'"):
            project.json("hold", "publish", hold.id)
    send(portal, 210, 10)
    assert {DRIFT, ("p::gastos", "load_held")} & portal.findings()
    assert db.execute("select n from mart.totals").fetchone().n < 210
    assert portal.verdict()["signature"] == "semantic:unit"
    send(portal, 220)
    assert (db.execute("select n from mart.totals").fetchone().n, portal.findings()) == (220, set())


def test_a_unit_that_was_accepted_outlasts_a_broken_version(portal, project, served):
    send(portal, 205, 0)
    send(portal, 210, 100)
    project.json("drift", "accept", "p::gastos")
    send(portal, 215, 0)
    send(portal, 220, 100)
    assert (served(), portal.findings()) == (220, set())


@pytest.mark.parametrize("sql", [TOTALS, "select * from {{ live_table('p::gastos') }}"])
def test_a_held_mart_names_the_repair_that_waits(portal, project, mart, db, sql):
    def said():
        return next(str(each) for each in project.json("findings")["findings"] if each["check"] == "mart_held")

    mart("totals", sql)
    portal.healthy()
    send(portal, 210, names=RENAMED)
    assert "repair approve 1" in said()
    send(portal, 60, names=RENAMED)
    assert ("p::gastos", "load_held") in portal.findings()
    assert "repair approve 2" in said() and "repair approve 1" not in said()
    assert "Repair 2 waits" in project.json("repair", "approve", 1, exit_code=2)["error"]
    attempts = db.execute("select from dqops.mart_build_history").rowcount
    portal.night()
    assert db.execute("select from dqops.mart_build_history").rowcount == attempts
    project.json("repair", "reject", 2)
    portal.night()
    assert "repair approve" not in said()


def test_a_version_without_a_column_is_not_what_the_next_is_judged_by(portal, served):
    portal.publish([row[:-1] for row in (portal.names, *portal.rows(205))])
    portal.night()
    send(portal, 210, 100)
    assert DRIFT in portal.findings() and served() == 200
    send(portal, 220)
    assert (served(), portal.findings()) == (220, set())
