"""Translate a valid ODCS document into a contract and its checks, without reading a file or a database."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.contracts import flags, quality
from dqops.quality.contracts.classification import classified_columns
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.odcs import Element, get_custom
from dqops.quality.contracts.references import ContractNames, relationship_checks
from dqops.quality.contracts.schedules import ContractSchedule
from dqops.quality.contracts.servers import in_environment, is_postgres
from dqops.quality.contracts.sla import service_level_checks
from dqops.sql.names import Relation


@dataclass(frozen=True)
class AcceptedRule:
    """An ODCS quality rule that a person accepted for a table, or for one of its columns."""

    relation: Relation
    column: str | None
    rule: Element


def translate(
    document: Element,
    path: Path,
    *,
    environment: str | None = None,
    accepted: Sequence[AcceptedRule] = (),
    other_engine: Element | None = None,
) -> Contract:
    """Translate it for its postgres server, or for the server of an `other_engine`."""
    server = other_engine or postgres_server(document, environment) or {}
    are_files = other_engine is not None and "files" in other_engine
    names = ContractNames(server.get("schema", "public"), document.get("schema", ()), are_files)
    levels = list(service_level_checks(document, names))
    objects, by_table = [], defaultdict(list)
    for rule in accepted:
        by_table[rule.relation.folded].append(rule)
    for element in names.objects:
        own_accepted = by_table[names.relation(element).folded]
        own_levels = [check for name, check in levels if name == element["name"]]
        objects.append(_translate_object(document, element, names, own_accepted, own_levels))
    unplaced = _assign_ids("sla", [check for name, check in levels if name is None])
    identity = document["id"], path, document["version"], find_owner(document)
    database = None if other_engine else server.get("database")
    return Contract(
        *identity, server.get("server"), tuple(objects), unplaced, document, database, other_engine=other_engine
    )


def postgres_server(document: Element, environment: str | None) -> Element | None:
    """The server that gives the objects their schema. `read_contract` leaves a document only the one that is ours."""
    servers = [server for server in document.get("servers", ()) if is_postgres(server)]
    wanted = [server for server in servers if in_environment(server, environment)]
    return next(iter(wanted or servers), None)


def read_schedule(document: Element, element: Element) -> ContractSchedule | None:
    cron = get_custom(element, "schedule") or get_custom(document, "schedule")
    zone = get_custom(element, "timezone") or get_custom(document, "timezone") or "UTC"
    return ContractSchedule(str(cron), str(zone)) if cron and cron != "manual" else None


def _translate_object(
    document: Element, element: Element, names: ContractNames, accepted: Sequence[AcceptedRule], levels: Sequence[Check]
) -> ContractObject:
    properties = element.get("properties", ())
    authored = list(_quality_checks(element, names.relation(element).schema, accepted))
    primary = [prop for prop in properties if prop.get("primaryKey")]
    primary.sort(key=lambda prop: prop.get("primaryKeyPosition", 0))
    key = tuple(map(flags.column_name, primary))
    implied = [check for prop in properties for check in flags.property_checks(prop, document["apiVersion"])]
    if key and all(check.rule != rules.Duplicates(key) for check in implied):
        implied.append(flags.schema_check("primaryKey", rules.Duplicates(key)))
    # An accepted rule is not in the file, so it replaces only a flag that says the same.
    stated = {(check.rule, check.threshold, check.severity) for check in implied}
    overriding = [c for c in authored if c.origin == "authored" or (c.rule, c.threshold, c.severity) in stated]
    replaced = {subject for check in overriding for subject in _list_subjects(check.rule)}
    kept = [check for check in implied if check.kind == "format" or replaced.isdisjoint(_list_subjects(check.rule))]
    row_filter = get_custom(element, "rowFilter")
    return ContractObject(
        name=element["name"],
        relation=names.relation(element),
        checks=_assign_ids(element["name"], [*kept, *relationship_checks(element, names), *authored, *levels]),
        key=key or tuple(flags.column_name(prop) for prop in properties if prop.get("unique"))[:1],
        sensitive=classified_columns(element),
        row_filter=None if row_filter is None else str(row_filter),
        schedule=read_schedule(document, element),
        element=element,
        computed=frozenset(flags.column_name(prop) for prop in properties if flags.is_computed(prop)),
    )


def _quality_checks(element: Element, schema: str, accepted: Sequence[AcceptedRule]) -> Iterator[Check]:
    properties = element.get("properties", ())
    columns = {prop["name"]: flags.column_name(prop) for prop in properties}
    written: list[tuple[Element, str | None]] = [(rule, None) for rule in element.get("quality", ())]
    for prop in properties:
        written += [(_with_enum(rule, prop), columns[prop["name"]]) for rule in prop.get("quality", ())]
    yield from (quality.read_rule(rule, column, columns, schema=schema) for rule, column in written)
    exported = {rule["id"] for rule, _ in written if "id" in rule}
    for accepted_rule in accepted:
        if accepted_rule.rule.get("id") not in exported:
            yield quality.read_rule(accepted_rule.rule, accepted_rule.column, columns, "suggestion", schema)


def _with_enum(rule: Element, prop: Element) -> Element:
    """An `invalidValues` rule without arguments takes its values from the property's `enum`."""
    if rule.get("metric") != "invalidValues" or "arguments" in rule or "enum" not in prop:
        return rule
    return {"validValues": [entry["value"] for entry in prop["enum"]], **rule}


def _list_subjects(rule: rules.Rule) -> Iterator[tuple[str, Any]]:
    """What the rule tests. A written rule replaces the check that a flag such as `required` implies for the same."""
    if isinstance(rule, rules.Missing):
        yield "missing", rule.column
    if isinstance(rule, rules.Duplicates):
        yield "duplicates", frozenset(rule.columns)
    if isinstance(rule, rules.Invalid) and rule.values is not None:
        yield "values", rule.column
    if isinstance(rule, rules.Invalid) and rule.pattern is not None:
        yield "pattern", rule.column


def _assign_ids(object_name: str, checks: Iterable[Check]) -> tuple[Check, ...]:
    """Give each check without an id one made of its object, columns and kind, with a number if that repeats."""
    uses: Counter[str] = Counter()
    named = []
    for check in checks:
        if not check.id:
            name = ".".join(filter(None, (object_name, "+".join(rules.columns_of(check.rule)), check.kind)))
            uses[name] += 1
            check = replace(check, id=name if uses[name] == 1 else f"{name}#{uses[name]}")
        named.append(check)
    return tuple(named)


def find_owner(document: Element) -> str | None:
    team = document.get("team", {})
    members = team if isinstance(team, list) else team.get("members", ())
    current = [member for member in members if "dateOut" not in member]
    by_role = (
        member.get("username")
        for role in ("owner", "dpo", "steward")
        for member in current
        if role in member.get("role", "").lower()
    )
    team_name = None if isinstance(team, list) else team.get("name")
    owner = get_custom(document, "owner") or next(by_role, None) or team_name
    return str(owner) if owner else None
