"""The remedies for a dbt project. `run_quoted_dbt` stands in for dbt, with the artifacts that real dbt left."""

import re
import shlex
from datetime import UTC, datetime, timedelta

from dbt_shop import make_shop
from remedies.scenes import Case, Quoted, Scene, dqops, replace, sql

MODEL, TEST = "model.shop.stg_orders", "test.shop.revenue_is_not_negative"
HOOK, UNIT_TEST = "operation.shop.shop-on-run-end-0", "unit_test.shop.orders.sums"


def start(play):
    play.kept["shop"] = make_shop(play.project, play.db)


def leave(recording, file="run_results.json", days_ago=0):
    return lambda play: play.kept["shop"].leave(recording, file, datetime.now(UTC) - timedelta(days_ago))


def ends(unique_id, status):
    """Leave a build in which this node ended so."""

    def step(play):
        shop = play.kept["shop"]
        build = shop.leave("build", "run_results.json")
        others = [each for each in build["results"] if each["unique_id"] != unique_id]
        ended = others[0] | {"unique_id": unique_id, "status": status, "message": "It went wrong"}
        shop.write("run_results.json", build | {"results": [*others, ended]})

    return step


def with_node(unique_id, section="nodes", like=MODEL, **fields):
    def step(play):
        manifest = play.kept["shop"].read("manifest.json")
        manifest[section][unique_id] = manifest["nodes"][like] | {"unique_id": unique_id, **fields}
        play.kept["shop"].write("manifest.json", manifest)

    return step


def select(nodes, selector):
    """The nodes that dbt's `--select` takes for `name`, `name+` or `+name+`, with their tests."""
    chosen = [key for key, node in nodes.items() if node["name"] == selector.strip("+")]
    assert chosen, f"dbt has no {selector}"
    parents = {key: node["depends_on"].get("nodes", ()) for key, node in nodes.items()}
    for key in chosen:
        chosen += [each for each in parents if key in parents[each] and each not in chosen and selector.endswith("+")]
    return chosen


def run_quoted_dbt(start):
    """Leave a pass for the nodes that the remedy's command selects, and for no others."""

    def step(play):
        shop = play.kept["shop"]
        command = next(
            each for each in re.findall("`(dbt [^`]+)`", play.finding["remediation"]) if each.startswith(start)
        )
        _, verb, *words = shlex.split(command)
        manifest = shop.read("manifest.json")
        nodes = manifest["nodes"] | manifest["unit_tests"]
        if verb == "source":
            names = {f"source:{each['source_name']}.{each['name']}" for each in manifest["sources"].values()}
            assert set(words[2:]) <= names
            shop.leave("fresh", "sources.json")
            return
        build = shop.leave("build", "run_results.json")
        wanted = select(nodes, words[1]) if words else [key for key in nodes if "paid_orders" not in key]
        passed = [
            build["results"][0] | {"unique_id": key, "status": "pass" if "test." in key else "success"}
            for key in wanted
        ]
        shop.write("run_results.json", build | {"results": passed})
        if verb == "build":
            if not words:
                shop.leave("manifest", "manifest.json")
            shop.make_relations()

    return step


def fail_freshness(play):
    checks = play.kept["shop"].leave("stale", "sources.json")
    checks["results"][0] |= {"status": "runtime error", "error": "It went wrong"}
    play.kept["shop"].write("sources.json", checks)


def lose_country(play):
    manifest = play.kept["shop"].read("manifest.json")
    node = manifest["nodes"]["model.shop.orders"]
    node["compiled_code"] = node["compiled_code"].replace("n.name as country, ", "")
    node["checksum"]["checksum"] = "edited"
    play.kept["shop"].write("manifest.json", manifest)
    play.kept["shop"].make_relations()


FRESH = leave("fresh", "sources.json")
BUILD, BUILD_IT, TEST_IT = run_quoted_dbt("dbt build"), run_quoted_dbt("dbt build --select"), run_quoted_dbt("dbt test")
FRESHNESS = run_quoted_dbt("dbt source freshness")
SEEN = [dqops("run drift mart_audit")]
UNCOMPILED = with_node(
    "model.shop.daily_revenue",
    like="model.shop.daily_revenue",
    compiled_code=None,
    checksum={"name": "sha256", "checksum": "edited"},
)

OWN_TEST = dqops("dbt test --select not_null_orders_order_id")

CASES = [
    Case(
        "dbt.own_test_failed",
        [sql("insert into analytics.orders (amount) values (4321)"), OWN_TEST],
        "correct the data",
        [
            Quoted("dqops dbt test", "4321", 1),
            sql("delete from analytics.orders where order_id is null"),
            Quoted("dqops dbt test"),
        ],
    ),
    Case(
        "dbt.own_test_error",
        [sql("alter table analytics.orders rename order_id to id"), OWN_TEST],
        "Correct the cause",
        [sql("alter table analytics.orders rename id to order_id"), Quoted("dqops dbt test")],
    ),
    Case("dbt.no_results", [leave("docs")], "Run `dbt build`", [BUILD, Quoted("dqops dbt read"), leave("docs")]),
    Case("dbt.old_results", [leave("build", days_ago=3)], "Run `dbt build`", [BUILD, Quoted("dqops dbt read")]),
    Case("dbt.stale", [replace("shop/models/marts/orders.sql", "o.amount", "o.amount * 1")], "Run", [BUILD]),
    Case("dbt.uncompiled", [UNCOMPILED, leave("run_one")], "without `--select`", [BUILD]),
    Case("dbt.freshness_unchecked", [leave("fresh", "sources.json", 3)], "before each", [FRESHNESS]),
    Case("dbt.failed", [leave("build_with_failed_model")], "Correct the model", [BUILD_IT]),
    Case("dbt.skipped", [leave("build_with_failed_model")], "what failed before it", [BUILD]),
    Case(
        "dbt.hook_failed",
        [with_node(HOOK, resource_type="operation", config={}, relation_name=None), ends(HOOK, "error")],
        "Correct it",
        [BUILD],
    ),
    Case("dbt.test_failed", [ends(TEST, "fail")], "Correct the data", [TEST_IT]),
    Case("dbt.test_error", [ends(TEST, "error")], "Correct the test", [TEST_IT]),
    Case(
        "dbt.unit_test_failed",
        [with_node(UNIT_TEST, "unit_tests", TEST, resource_type="unit_test", name="sums"), ends(UNIT_TEST, "fail")],
        "Correct the model",
        [TEST_IT],
    ),
    Case("dbt.source_stale", [leave("stale", "sources.json")], "what loads it", [FRESHNESS]),
    Case("dbt.freshness_error", [fail_freshness], "Correct the table", [FRESHNESS]),
    Case("dbt.missing", [sql("drop view analytics.stg_orders")], "Run", [BUILD_IT]),
    Case(
        "dbt.source_missing",
        [sql("alter table shop.customers rename to clients")],
        "Load the table",
        [sql("alter table shop.clients rename to customers")],
    ),
    Case("dbt.model_drifted", [*SEEN, lose_country, *SEEN], "If the change is meant", [Quoted("dqops drift accept")]),
]
SCENES = [Scene(case.code, "mart_audit", [case], setup=[start, FRESH]) for case in CASES]
