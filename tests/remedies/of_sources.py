"""The remedies for sources: fetching, logins, catalogues, the canary, drift and repair."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

from dqops.loading.intake import load_findings
from dqops.loading.intake.catalogues.store import read_sources
from loading.intake.conftest import serve
from remedies.of_files import GOOD, PARSER, loads
from remedies.of_marts import people
from remedies.scenes import (
    Case,
    Quoted,
    Scene,
    declare,
    dqops,
    registered,
    replace,
    setting,
    source,
    sql,
    write,
)

WEB = declare(location="PORTAL/$.csv")
CATALOGUE = declare(id="p$::*", location=None, dcat="PORTAL/data.json")
PARSED = [write("parser_$.py", PARSER), declare(parser="parser_$:parse")]
WAS_PARSED = [write("in/$", people()), *PARSED]
UNDO = write("parser_$.py", PARSER)
SKIPS_TITLES = PARSER.replace("splitlines()", "splitlines()[-121:]")
REPLAY = {"MODULE:FUNCTION": "parser_$:parse"}
TITLED = write("in/$", "Staff list,\n" + people(120))
ONLY_IDS = "id\n" + "".join(f"{n}\n" for n in range(100))


def serving(answer, name="$.csv"):
    """Have the case's own local portal give this text or status, or call this function with the request."""

    def step(play):
        if "portal" not in play.kept:
            play.kept["portal"] = play.exits.enter_context(contextmanager(serve)("127.0.0.1"))
            play.kept["url"] = play.kept["portal"].url
        play.kept["portal"].files[play.fill(name)] = play.fill(answer)

    return step


def listing(*urls):
    files = [{"title": f"f{n}", "downloadURL": url, "mediaType": "text/csv"} for n, url in enumerate(urls)]
    return serving(json.dumps({"dataset": [{"identifier": "d", "title": "D", "distribution": files}]}), "data.json")


def stop_portal(play):
    portal = play.kept.pop("portal")
    portal.shutdown()
    portal.server_close()


def exclude_it(play):
    declare(exclude=[play.finding["resource_id"]])(play)


def connection(**fields):
    def step(play):
        play.monkeypatch.setenv(f"AIRFLOW_CONN_{play.name.upper()}", json.dumps({"conn_type": "http", **fields}))

    return step


def login_case(code, wrong, words):
    cause = [serving(GOOD), WEB, declare(connection="$"), *wrong]
    return Case(f"portals.{code}", cause, words, [connection(password="token")], then=loads(2))


def passing_case(code, answer, words):
    """The portal's fault passes by itself."""
    return Case(code, [serving(answer), WEB], words, [serving(GOOD)], then=loads(2))


def slowly(request):
    with suppress(ConnectionError):
        request.send(b"", len(GOOD))
        for character in GOOD:
            time.sleep(0.06)
            request.wfile.write(character.encode())


def wait_a_second(request):
    request.answer(429, {"Retry-After": "1"})


def break_parser(returns):
    return write(
        "parser_$.py",
        PARSER.replace(
            "return csv.reader(path.read_text().splitlines())",
            f"rows = list(csv.reader(path.read_text().splitlines()))\n    return {returns}",
        ),
    )


def age(table, column, days, key="resource_identity"):
    return sql(f"update dqops.{table} set {column} = {column} - interval '{days} days' where {key} = 'p$::x'")


def die_while_loading(play):
    """A parser that ends its process stands for a worker that runs out of memory."""
    write("parser_$.py", "import os\n\ndef parse(path):\n    os._exit(9)\n")(play)
    command = [
        sys.executable,
        "-m",
        "dqops",
        "--project",
        play.project.root,
        "--dsn",
        play.project.dsn,
        "run",
        "ingest",
    ]
    for _ in range(2):
        assert subprocess.run(command, check=False).returncode == 9
    ctx = play.project.context()
    load_findings.report(ctx, read_sources(ctx))


def lose_evidence(play):
    shutil.rmtree(play.project.root / ".dqops" / "evidence")


FETCHING = [
    Case(
        "intake.no_file",
        [write("in/$", GOOD), declare(location="$")],
        "`location`",
        [declare(location="in/$")],
        then=loads(2),
        place="id: p$::x",
    ),
    Case(
        "intake.invalid_file",
        source(GOOD, shet="a"),
        "Correct the file",
        [Quoted("dqops lint", "shet", 1), declare(shet=None)],
        then=loads(2),
        place="shet",
    ),
    Case(
        "intake.could_not_load",
        source(GOOD, parser="parser_$:parse"),
        "fix the cause",
        [Quoted("dqops ledger failures", "parser_unusable"), *PARSED],
        then=loads(2),
    ),
    Case(
        "intake.refused",
        [serving(GOOD, "new.csv"), WEB],
        "has moved",
        [declare(location="PORTAL/new.csv")],
        then=loads(2),
    ),
    Case("intake.unreachable", [serving(GOOD), WEB, stop_portal], "`location`", [serving(GOOD), WEB], then=loads(2)),
    passing_case("intake.connection_lost", lambda request: request.send(b"id,na", 99), "tries again"),
    passing_case("portals.busy", 503, "tries again"),
    Case(
        "portals.not_http",
        [serving(lambda request: request.redirect("file:data.csv")), serving(GOOD, "new.csv"), WEB],
        "`location`",
        [declare(location="PORTAL/new.csv")],
        then=loads(2),
    ),
    Case(
        "portals.not_listed",
        [serving(GOOD), CATALOGUE],
        "Check the catalogue",
        [listing("PORTAL/$.csv")],
        then=loads(2),
        place="id: p$::*",
    ),
    Case(
        "portals.private_address",
        [serving(GOOD), listing("PORTAL/$.csv", "http://127.0.0.2:9/a.csv"), CATALOGUE],
        "`exclude`",
        [exclude_it],
        then=loads(2),
        place="id: p$::*",
    ),
]

TWO_LISTED = [serving(GOOD), serving(people(3), "b.csv"), listing("PORTAL/$.csv", "PORTAL/b.csv"), CATALOGUE]
LOADED = [
    Case("portals.vanished", [listing("PORTAL/$.csv")], "Take it out", [Quoted("dqops resource retire")], TWO_LISTED),
    Case(
        "portals.vanished",
        [listing("PORTAL/$.csv")],
        "keep its last table",
        [Quoted("dqops resource restore")],
        TWO_LISTED,
        loads(5),
    ),
    Case(
        "holds.load_held",
        [write("in/$", people(4))],
        "get the file corrected",
        [write("in/$", people(101))],
        source(people()),
        loads(101),
    ),
    Case(
        "holds.load_held",
        [write("in/$", people(4))],
        "right after all",
        [Quoted("dqops hold publish")],
        source(people()),
        loads(4),
    ),
    Case(
        "quarantine.set_aside",
        source(people(200) + "x,Ana\n", types={"id": "integer"}, quarantine=True),
        "corrected where they come from",
        [Quoted("dqops quarantine show", "Ana"), replace("in/$", "x,", "200,")],
        then=loads(201),
    ),
    Case(
        "drift.changed",
        [write("in/$", ONLY_IDS)],
        "Good data ends this",
        [Quoted("dqops repair list"), write("in/$", people(101))],
        source(people()),
        loads(101),
    ),
    Case(
        "drift.changed",
        [write("in/$", ONLY_IDS)],
        "If the change is meant",
        [Quoted("dqops drift accept")],
        source(people()),
        loads(100),
    ),
    Case(
        "drift.changed_unattributably",
        registered("x", "select generate_series(1, 50) as id", "2"),
        "If the change is meant",
        [Quoted("dqops drift accept")],
        registered("x", "select generate_series(1, 50) as id, 'a' as team"),
    ),
    Case("drift.regressed", [break_parser("[row[:1] for row in rows]")], "Undo", [UNDO], WAS_PARSED, loads(100)),
    Case(
        "drift.regressed",
        [break_parser("[row[:1] for row in rows]")],
        "If it is meant",
        [Quoted("dqops drift accept")],
        WAS_PARSED,
        loads(100),
        leaves=["intake.read_differently"],
    ),
    Case(
        "drift.regressed_and_rejected",
        [break_parser("[['Staff list', ''], *rows]")],
        "Undo",
        [UNDO],
        WAS_PARSED,
        loads(100),
    ),
    Case(
        "intake.read_differently",
        [break_parser("[[a, b.replace('name 1', 'Name 1')] for a, b in rows]")],
        "undo that change",
        [UNDO],
        WAS_PARSED,
        loads(100),
    ),
]

CANARY = [
    Case(
        "intake.serving_html",
        [serving("<!DOCTYPE html><html></html>")],
        "have moved",
        [serving(GOOD), dqops("run ingest")],
        [serving(GOOD), WEB, dqops("run ingest")],
    ),
    Case(
        "intake.header_changed",
        [serving("id,name,town\n1,Ana,A\n2,Bo,B\n")],
        "before the next load",
        [dqops("run ingest")],
        [serving(GOOD), WEB, dqops("run ingest")],
    ),
    Case(
        "intake.header_reordered",
        [serving("name,id\nAna,1\nBo,2\n")],
        "by position",
        [dqops("run ingest")],
        [serving(GOOD), WEB, dqops("run ingest")],
    ),
    Case(
        "intake.late",
        [age("raw_table_versions", "loaded_at", 3)],
        "correct the `cadence`",
        [declare(cadence="weekly")],
        [*source(GOOD, cadence="daily"), dqops("run ingest")],
    ),
]

LOGINS = [
    login_case("no_connection", [], "with type HTTP"),
    login_case("not_http_connection", [connection(conn_type="postgres")], "of type HTTP"),
    login_case("other_host", [connection(host="127.0.0.2")], "the connection's host"),
    login_case("bad_header", [connection(password="tokén")], "password"),
]

PATIENCE = [
    Case(
        "intake.too_slow",
        [serving(slowly), WEB],
        "allow more time",
        [setting("intake", download_minutes=1)],
        then=loads(2),
    ),
    passing_case("portals.asked_to_wait", wait_a_second, "tries again"),
    Case(
        "portals.host_paused",
        [
            *(serving(wait_a_second, f"{year}.csv") for year in (2020, 2021)),
            declare(id="p$::*", location="PORTAL/{year}.csv", years="2020..2021"),
        ],
        "tries again",
        [serving(GOOD, "2020.csv"), serving(people(3), "2021.csv")],
        then=loads(5),
    ),
]

REPAIRS = [
    Case(
        "repair.waiting",
        [TITLED],
        "Then run",
        [Quoted("dqops repair show", "title_as_columns"), Quoted("dqops repair approve")],
        WAS_PARSED,
        loads(120),
    ),
    Case(
        "repair.waiting",
        [TITLED],
        "Then run",
        [Quoted("dqops repair reject")],
        WAS_PARSED,
        loads(100),
        leaves=["registry.title_as_columns", "drift.changed"],
    ),
]
CODE_LANE = Case(
    "drift.code_lane",
    [TITLED, dqops("run ingest drift repair rescue"), dqops("repair approve 1")],
    "within 30 days",
    [
        write("parser_$.py", SKIPS_TITLES),
        Quoted("dqops corpus replay", "pass", blanks=REPLAY),
        dqops("run ingest drift"),
        age("drift_verdicts", "classified_at", 31, "resource_id"),
        age("schema_snapshots", "taken_at", 31, "resource_id"),
    ],
    WAS_PARSED,
    loads(120),
    leaves=["intake.read_differently"],
)
NOT_COMPARED = Case(
    "intake.not_compared",
    [lose_evidence, break_parser("rows"), write("in/$", people(101))],
    "ends after a week",
    [age("raw_table_versions", "registered_at", 8)],
    WAS_PARSED,
    loads(101),
)

NO_RETRIES = {"intake": {"retries": 0}}
SCENES = [
    Scene("fetching", "ingest", FETCHING, NO_RETRIES),
    Scene("loaded", "ingest drift", LOADED),
    Scene("canary", "canary", CANARY, faulty_runs=2),
    Scene("logins", "ingest", LOGINS),
    Scene(
        "patience",
        "ingest",
        PATIENCE,
        {"intake": {"retries": 0, "workers": 1, "download_minutes": 0.015, "max_retry_after_seconds": 0}},
    ),
    Scene("repair", "ingest drift repair rescue", REPAIRS),
    Scene("code lane", "ingest drift lane_routing", [CODE_LANE], {"repair": {"recurrence_threshold": 1}}),
    Scene(
        "killed",
        "canary",
        [Case("intake.interrupted", [*WAS_PARSED, die_while_loading], "runs out of memory", [UNDO], then=loads(100))],
    ),
    Scene("evidence", "ingest drift", [NOT_COMPARED]),
]
