"""Present a dbt project's data tests as a contract, so that they have a contract's history and scores."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from dqops.messages import Message, message
from dqops.messages.errors import failure
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.dbt.data_tests.verdicts import Criteria
from dqops.quality.dbt.manifest import Manifest, Node, find_tested_node
from dqops.quality.dbt.nodes import DBT_OWN_PACKAGES
from dqops.sql.names import Relation

ORIGIN = "dbt"
_DIMENSIONS = {
    **dict.fromkeys(["not_null", "not_null_proportion", "not_empty_string", "at_least_one"], "completeness"),
    **dict.fromkeys(["unique", "unique_combination_of_columns"], "uniqueness"),
    **dict.fromkeys(["relationships", "relationships_where", "equal_rowcount", "equality"], "consistency"),
    "recency": "timeliness",
}
_DEPENDS_ON_COMMAND = re.compile(r"flags\.WHICH|invocation_args_dict")
_FIXED_WHEN_COMPILED = re.compile(r"run_started_at|modules\.datetime|run_query|get_column_values")
_WRAPPER = re.compile(r"(\w+__)?get_test_sql")


def build_contract(manifest: Manifest) -> Contract:
    """Make an object of each tested node, and a check of each of its tests."""
    tests: dict[str, list[Node]] = defaultdict(list)
    for test in manifest.of_kind("test"):
        tests[find_tested_node(manifest, test).unique_id].append(test)
    own_macros = (macro for macro in manifest.macros.values() if macro.package == manifest.project)
    wrapper = next((macro.name for macro in own_macros if _WRAPPER.fullmatch(macro.name)), None)
    objects: dict[str, ContractObject] = {}
    for unique_id in sorted(tests):
        node = manifest.nodes[unique_id]
        name = unique_id if node.name in objects else node.name
        checks = tuple(_build_check(manifest, test, wrapper) for test in tests[unique_id])
        relation = next(_list_relations(manifest, node), Relation(manifest.project, node.name))
        objects[name] = ContractObject(name, relation, checks, owner=node.owner)
    owners = {each.owner for each in objects.values()}
    owner = owners.pop() if len(owners) == 1 else None
    version = f"dbt {manifest.dbt_version}"
    return Contract(f"dbt.{manifest.project}", Path(manifest.path), version, owner, None, tuple(objects.values()))


def select_tests(manifest: Manifest, select: Sequence[str], exclude: Sequence[str]) -> set[str]:
    """The ids of the selected tests, or of all, less the excluded. A selector that picks nothing is a mistake."""
    tests = manifest.of_kind("test")
    if not tests:
        raise failure("dbt_tests.none", path=manifest.path)
    labels = {test.unique_id: list(_list_labels(manifest, test)) for test in tests} if select or exclude else {}

    def pick(selector: str) -> set[str]:
        picked = {test for test, names in labels.items() if any(fnmatchcase(name, selector) for name in names)}
        if not picked:
            raise failure("dbt_tests.none_selected", selector=selector)
        return picked

    selected = {each for selector in " ".join(select).split() for each in pick(selector)}
    excluded = {each for selector in " ".join(exclude).split() for each in pick(selector)}
    if chosen := (selected or {test.unique_id for test in tests}) - excluded:
        return chosen
    raise failure("dbt_tests.all_excluded")


def is_fixed_when_compiled(manifest: Manifest, test: Node) -> bool:
    """Whether the test's SQL holds the time, or the answer to a query, as of when dbt compiled it."""
    return any(map(_FIXED_WHEN_COMPILED.search, _list_templates(manifest, test)))


def is_for_dbt_alone(check: Check) -> bool:
    """Whether only dbt can run the test. Leaving it out then settles the finding that it was not evaluated."""
    return isinstance(check.rule, rules.Unsupported) and check.rule.reason.code == "dbt_tests.only_dbt"


def _build_check(manifest: Manifest, test: Node, wrapper: str | None) -> Check:
    generic = test.test_metadata or {"name": "singular"}
    problem = _find_problem(manifest, test, wrapper)
    column = test.column_name and test.column_name.strip('"')
    rule: rules.Rule = rules.FailingRows(test.compiled_code or "", column)
    criteria = Criteria.of(test)
    return Check(
        test.unique_id,
        ".".join(filter(None, (generic.get("namespace"), generic["name"]))),
        rules.Unsupported(problem, column, is_mistake=True) if problem else rule,
        criteria.threshold("warn"),
        severity="error" if criteria.can_fail or problem else "warning",
        dimension=_DIMENSIONS.get(generic["name"], "conformity"),
        origin=ORIGIN,
        description=test.description or None,
    )


def _find_problem(manifest: Manifest, test: Node, wrapper: str | None) -> Message | None:
    """Why the manifest does not say what `dbt test` would run."""
    if test.compiled_code is None:
        return message("dbt_tests.test_not_compiled")
    if wrapper:
        return message("dbt_tests.only_dbt", macro=wrapper)
    if test.config.get("sql_header"):
        return message("dbt_tests.only_dbt", macro="sql_header")
    found = next(filter(None, map(_DEPENDS_ON_COMMAND.search, _list_templates(manifest, test))), None)
    return message("dbt_tests.only_dbt", macro=found[0]) if found else None


def _list_templates(manifest: Manifest, test: Node) -> Iterator[str]:
    """Yield the Jinja that a test is made from, but for dbt's own macros."""
    yield from (test.raw_code, str(test.test_metadata))
    pending = list(test.macros)
    for name in pending:
        if (macro := manifest.macros.get(name)) and macro.package not in DBT_OWN_PACKAGES:
            yield macro.sql
            pending += set(macro.macros) - set(pending)


def _list_relations(manifest: Manifest, node: Node) -> Iterator[Relation]:
    """Yield the node's relation or, for an ephemeral model, those that it reads."""
    if node.relation:
        yield node.relation
        return
    for parent in filter(None, map(manifest.nodes.get, node.parents)):
        yield from _list_relations(manifest, parent)


def _list_labels(manifest: Manifest, test: Node) -> Iterator[str]:
    """Yield each selector that picks the test. As in dbt, picking a node picks every test that reads it."""
    yield test.unique_id
    yield f"test_type:{'generic' if test.test_metadata else 'singular'}"
    if test.test_metadata:
        yield f"test_name:{test.test_metadata['name']}"
    for node in filter(None, (test, *map(manifest.nodes.get, test.parents))):
        yield from (f"tag:{tag}" for tag in node.tags)
        prefix = "source:" if node.kind == "source" else ""
        yield from (prefix + node.name, prefix + node.name.partition(".")[0])
