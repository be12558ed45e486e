"""What may be repaired, by whose leave, and what a person can undo."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import psycopg
import pytest

import board_example
from dqops.core.context import Context
from dqops.core.database import Warehouse, jsonb
from dqops.demo import repair as scene
from dqops.loading.registry.history import read_published
from dqops.loading.repair import decisions
from dqops.loading.repair.autonomy import Autonomy, wilson_lower_bound
from dqops.loading.repair.recipe import Recipe
from dqops.stages import load_stage
from dqops.stages.runner import run_stage

TOTALS = "select count(*) as n, count(provincia) as provinces from {{ live_table('p::gastos') }}"


def statuses(portal):
    return [repair["status"] for repair in portal.repairs()]


def renamed(portal, count=220):
    portal.publish([["id", "jurisdiccion", *portal.names[2:]], *portal.rows(count)])


def test_a_fault_that_is_fixed_overnight_alerts_nobody(portal, project, mart, db):
    mart("totals", TOTALS)
    portal.healthy()
    portal.trust("title_as_columns")
    portal.titled()
    night = portal.night()
    assert (night["ingest"]["rejected"], night["rescue"]["applied"], night["retry"]["built"]) == (1, 1, 1)
    assert db.execute("select n from mart.totals").fetchone().n == 220
    assert project.clients.inbox.messages == []
    assert portal.night()["ingest"]["unchanged"] == 1
    assert db.execute("select operation, ok, actor from dqops.parse_repair_audit").fetchall() == [("apply", True, None)]


def test_a_dry_run_verifies_and_leaves_no_trace(portal, project, ctx):
    portal.healthy()
    portal.trust("title_as_columns")
    portal.titled()
    project.json("run", "ingest", "drift")
    state = project.state()
    assert portal.night(persist=False)["rescue"]["applied"] == 1
    assert project.json("repair", "calibrate", "title_as_columns", "--planted", 4, "--no-persist")["repaired"] == 4
    assert project.state() == state


def test_a_dry_decision_is_validated_and_leaves_no_trace(portal, project):
    portal.healthy()
    portal.titled()
    portal.night()
    state = project.state()
    project.json("repair", "approve", 1, "--no-persist")
    project.json("repair", "reject", 1, "--no-persist")
    project.json("repair", "autonomy", "title_as_columns", "propose", "--no-persist")
    project.json("repair", "revert", 1, "--no-persist", exit_code=2)
    assert project.state() == state

    project.json("repair", "approve", 1)
    state = project.state()
    assert project.json("repair", "revert", 1, "--no-persist")["live_version"] == 1
    assert project.state() == state


def test_sc001_our_own_parser_change_is_exonerated_and_raised_as_a_regression(portal, project):
    portal.healthy()
    portal.trust("mojibake_header")
    portal.use_encoding("latin-1")
    portal.night()
    assert (portal.verdict()["verdict"], portal.verdict()["gate"]) == ("exonerated", "G1")
    assert portal.repairs() == []
    assert ("p::gastos", "parser_regression") in portal.findings()


@pytest.mark.parametrize("stamp", [None, "legacy:unknown", "2026-05-04"])
def test_sc002_changes_without_provenance_are_unattributable_and_not_repaired(portal, project, source, stamp):
    portal.trust("renamed_columns")
    for version, name in enumerate(["region", "area"]):
        query = f"select i as id, chr(97 + i % 7) as {name} from generate_series(1, 99) as i"
        source("p::old", f"old_{version}", query, parser_version=stamp)
    portal.night()
    assert portal.verdict("p::old")["verdict"] == "unattributable"
    assert portal.repairs() == []
    [finding] = project.json("findings")["findings"]
    assert (finding["resource_id"], finding["check"]) == ("p::old", "schema_drift")
    assert "repair" not in finding["remediation"]


def test_sc004_a_wrong_repair_is_refused_and_leaves_the_tables_untouched(portal, project, db):
    portal.healthy()
    portal.titled()
    portal.night()
    recipe = Recipe.from_json(db.execute("select recipe from dqops.repairs").fetchone().recipe)
    first, second, *rest = recipe.columns
    traded = replace(recipe, columns=(replace(first, name=second.name), replace(second, name=first.name), *rest))
    db.execute("update dqops.repairs set recipe = %s", [jsonb(traded)])

    def tables():
        return {name: state for name, state in project.state().items() if name.startswith(("raw.", "dqops.live"))}

    before = tables()
    assert "did not pass the verifier" in project.json("repair", "approve", 1, exit_code=2)["error"]
    assert (statuses(portal), tables()) == (["refused"], before)


def test_approval_looks_at_the_table_as_it_is_now(portal, project, db):
    portal.healthy()
    portal.titled()
    portal.night()
    [(table,)] = db.execute("select table_name from dqops.raw_table_versions where status = 'rejected'")
    db.execute(f"update raw.{table} set col_2 = 'edited' where _row = 3")
    assert "altered" in project.json("repair", "approve", 1, exit_code=2)["error"]


def test_without_a_reference_only_a_person_applies(portal, project):
    portal.trust("title_as_columns")
    portal.titled()
    portal.night()
    portal.night()
    assert statuses(portal) == ["proposed"]
    assert ("p::gastos", "repair_waiting") in portal.findings()
    assert "provincia" in project.cli("repair", "show", 1).output
    project.json("repair", "approve", 1)
    assert portal.live() == [portal.names, *portal.rows(220)]
    assert portal.findings() == set()
    assert project.json("repair", "revert", 1)["live_version"] is None
    assert portal.findings() == {("p::gastos", "load_rejected")}


def test_an_approval_can_be_left_to_the_next_run(portal, ctx):
    portal.healthy()
    portal.titled()
    portal.night()
    decisions.approve_later(ctx, "ana", 1)
    portal.night()
    assert [(each["status"], each["decided_by"]) for each in portal.repairs()] == [("applied", "ana")]


def test_a_revert_rebuilds_lowers_and_is_not_undone_by_itself(portal, project, mart, db):
    mart("totals", TOTALS, refresh={"policy": "manual"})
    mart("top", "select * from {{ ref('totals') }}", refresh={"policy": "manual"})
    portal.healthy()
    portal.trust("title_as_columns")
    portal.titled()
    portal.night()
    project.json("build")
    reverted = project.json("repair", "revert", 1, "--reason", "wrong month")
    assert (reverted["marts"], reverted["level"]) == (["top", "totals"], "propose")
    portal.trust("title_as_columns")
    portal.night()
    assert db.execute("select n from mart.top").fetchone().n == 200
    assert statuses(portal) == ["reverted"]
    assert ("p::gastos", "load_rejected") in portal.findings()

    portal.titled(count=230)
    portal.night()
    assert statuses(portal) == ["applied", "reverted"]


def test_a_file_counts_once_in_the_history_after_its_repair_is_reverted_and_approved_again(portal, project, ctx):
    portal.healthy()
    renamed(portal)
    portal.night()
    for action in ("approve", "revert", "approve"):
        project.json("repair", action, 1)
    with ctx.warehouse.read() as tx:
        assert [each.version for each in read_published(tx, "p::gastos", before=5)] == [1, 4]


def test_a_revert_refuses_once_a_newer_version_has_arrived(portal, project):
    portal.healthy()
    portal.trust("title_as_columns")
    portal.titled()
    portal.night()
    portal.publish([portal.names, *portal.rows(240)])
    portal.night()
    assert "version 4 has arrived" in project.json("repair", "revert", 1, exit_code=2)["error"]


def test_a_version_that_the_source_has_taken_back_is_not_rescued(portal, project):
    portal.healthy()
    portal.titled()
    portal.night()
    portal.trust("title_as_columns")
    portal.healthy()
    assert statuses(portal) == ["refused"]
    assert portal.live() == [portal.names, *portal.rows()]
    assert portal.findings() == set()


def test_a_rename_that_marts_wait_on_stays_repairable_across_loads(portal, project, mart, db):
    mart("totals", TOTALS)
    portal.healthy()
    for count in (210, 220):
        renamed(portal, count)
        portal.night()
    assert statuses(portal) == ["reported", "refused"]
    assert db.execute("select n from mart.totals").fetchone().n == 200
    project.json("repair", "approve", 2)
    portal.night()
    assert db.execute("table mart.totals").fetchone() == (220, 220)
    assert portal.findings() == set()


def test_a_rejected_repair_stays_rejected(portal, project):
    portal.healthy()
    renamed(portal)
    portal.night()
    project.json("repair", "reject", 1)
    portal.trust("renamed_columns")
    portal.night()
    assert statuses(portal) == ["rejected"]
    assert project.json("repair", "autonomy", "renamed_columns")["classes"][0]["overruled"] == 1


def test_a_level_is_earned_by_measurement(portal, project):
    portal.healthy()
    raise_to = ("repair", "autonomy", "title_as_columns")
    assert "calibrate" in project.json(*raise_to, "apply_known", exit_code=2)["error"]
    for _ in range(2):  # the same few trials twice are not twice the evidence
        project.json("repair", "calibrate", "title_as_columns", "--planted", 40)
    project.json(*raise_to, "apply_known", exit_code=2)
    measured = project.json("repair", "calibrate", "title_as_columns", "--planted", 80)
    assert (measured["basis"], measured["precision"], measured["wrong"]) == ("planted", 1, 0)
    project.json(*raise_to, "apply_known")
    assert "people's decisions" in project.json(*raise_to, "apply_broad", exit_code=2)["error"]


def test_the_bound():
    assert wilson_lower_bound(72, 0) < 0.95 <= wilson_lower_bound(73, 0)
    assert wilson_lower_bound(81, 182) == pytest.approx(0.2553, abs=0.0001)  # Newcombe's worked example
    assert Autonomy("title_as_columns", "apply_known", 0, 3, 80, 80, 0, None).level == "propose"


def test_two_runs_at_once_apply_a_repair_once(portal, project):
    portal.healthy()
    portal.trust("title_as_columns")
    portal.titled()
    project.json("run", "ingest", "drift")
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda ctx: run_stage(load_stage("rescue"), ctx), [project.context() for _ in range(3)]))
    assert sum(run.get("applied", 0) for run in runs) == 1
    assert statuses(portal) == ["applied"]


class Doomed(psycopg.Connection):
    """Its socket closes before a chosen statement, which is all that the server sees of a killed process."""

    statements = 0

    def execute(self, *arguments, **options):
        Doomed.statements -= 1
        if Doomed.statements < 0:
            self.pgconn.finish()
        return super().execute(*arguments, **options)


ACTIONS = {
    "rescue": ([], lambda ctx: run_stage(load_stage("rescue"), ctx), (3, 3, 2, 3, 1, "applied", "apply_known", 1)),
    "approve": (["rescue"], lambda ctx: decisions.approve(ctx, "ana", 1), (3, 3, 2, 3, 2, "applied", None, 0)),
    "revert": (
        ["rescue", "retry"],
        lambda ctx: decisions.revert(ctx, "ana", 1),
        (1, 3, 1, 2, 2, "reverted", "propose", 1),
    ),
}


@pytest.mark.parametrize("action", ACTIONS)
def test_a_kill_at_any_point_leaves_all_or_nothing(portal, project, ctx, db, action):
    stages, act, expected = ACTIONS[action]
    portal.healthy()
    if action != "approve":
        portal.trust("title_as_columns")
    portal.titled()
    project.json("run", "ingest", "drift", *stages)
    query = """
        select json_build_array(
            (select version from dqops.live_tables), (select count(*) from pg_tables where schemaname = 'raw'),
            (select count(*) from dqops.raw_table_versions where status = 'accepted'),
            (select count(*) from dqops.schema_snapshots), (select count(*) from dqops.parse_repair_audit),
            (select status from dqops.repairs), (select level from dqops.repair_autonomy),
            (select count(*) from dqops.open_findings where detector = 'load_rejected')
        )
    """
    before = db.execute(query).fetchone()[0]
    for lifetime in range(500):
        Doomed.statements = lifetime
        doomed = Context(Warehouse(lambda: Doomed.connect(project.dsn)), ctx.root, ctx.settings, ctx.clients)
        try:
            act(doomed)
        except psycopg.OperationalError:
            pass
        finally:
            doomed.warehouse.close()
        if (after := db.execute(query).fetchone()[0]) != before:
            break
    assert lifetime > 15
    assert tuple(after) == expected


def test_the_demo_scene(portal, project, ctx):
    for folder in ("marts", "sources"):
        (project.root / folder).mkdir()
    with ExitStack() as stack:
        scene.prepare(ctx, stack)
        portal.night()
    told = "\n".join(scene.tell(ctx))
    assert "transit::trips (title_as_columns) is applied" in told
    assert "transit::fares (renamed_columns) is proposed" in told
    assert "covers 28 days, up from 27. Alerts about it: 0." in told


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("repair approve 7", "No existe la reparación 7"),
        ("repair calibrate title_as_columns", "La calibración necesita"),
        ("drift accept p::none", "ninguna instantánea de p::none"),
        ("corpus replay --draft 7", "No existe el borrador 7"),
    ],
)
def test_refusals_are_in_the_projects_language(project, command, said):
    project.write("dqops.yaml", "language: es")
    assert said in project.json(*command.split(), exit_code=2)["error"]


def test_a_reverted_repair_can_be_approved_for_the_next_run(project, ctx, db):
    board_example.broken_source(project, db)
    decisions.approve(ctx, "ana", 1)
    decisions.revert(ctx, "ana", 1)
    assert decisions.list_actions(ctx, 1) == {"approve": None}
    decisions.approve_later(ctx, "bob", 1, seen="reverted")
    project.json("run", "repair", "rescue")
    assert db.execute("select status, decided_by from dqops.repairs").fetchall() == [("applied", "bob")]
    assert project.json("ledger", "failures", "repair")["failures"] == []
