"""Turn service levels into checks. Freshness and latency limit the newest row's age, and retention the oldest's."""

import re
from collections.abc import Iterator
from decimal import Decimal

from dqops.messages.errors import Refusal, refusal
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Threshold
from dqops.quality.contracts.flags import column_name, date_format_of, zone_of
from dqops.quality.contracts.mistakes import cannot_run, refuse_misspelling
from dqops.quality.contracts.odcs import Element
from dqops.quality.contracts.quality import read_number
from dqops.quality.contracts.references import ContractNames, find_element

_KINDS = {"freshness": "freshness", "latency": "latency", "ly": "latency", "retention": "retention", "re": "retention"}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800, "month": 2629800, "year": 31557600}
_SHORT_UNITS = {"s": "second", "sec": "second", "m": "minute", "min": "minute", "h": "hour", "hr": "hour", "d": "day"}
_SHORT_UNITS |= {"w": "week", "mo": "month", "y": "year", "yr": "year"}


def service_level_checks(document: Element, names: ContractNames) -> Iterator[tuple[str | None, Check]]:
    """Yield each level's check with the name of its object, or with None if the contract has no such object."""
    for level in document.get("slaProperties", ()):
        kind = _KINDS.get(level["property"].lower(), level["property"])
        for reference in (level.get("element") or document.get("slaDefaultElement") or "").split(","):
            table, _, column = reference.strip().rpartition(".")
            only_object = names.objects[0] if column and not table and len(names.objects) == 1 else None
            element = only_object or find_element(names.objects, table)
            prop = (find_element(element.get("properties", ()), column) or {"name": column}) if element else None
            try:
                rule, threshold = _build_rule(kind, level, reference, prop)
            except Refusal as refused:
                rule, threshold = cannot_run(refused.message, column_name(prop) if prop else None), Threshold()
            details = {"dimension": "timeliness", "origin": "sla", "description": level.get("description")}
            yield element["name"] if element else None, Check(level.get("id", ""), kind, rule, threshold, **details)


def _build_rule(kind: str, level: Element, reference: str, prop: Element | None) -> tuple[rules.Rule, Threshold]:
    if kind not in _KINDS.values():
        refuse_misspelling(kind, _KINDS.values())
        raise refusal("contracts.other_level", level=kind)
    if not reference:
        raise refusal("contracts.no_element", level=kind)
    if prop is None:
        raise refusal("contracts.needs_element", level=kind)
    amount, unit = _parse_duration(level, kind)
    if kind == "retention":
        return rules.Expired(column_name(prop), f"{amount:f} {unit}", zone_of(prop), date_format_of(prop)), Threshold()
    return rules.Age(column_name(prop), _SECONDS[unit], zone_of(prop), date_format_of(prop)), Threshold("<=", (amount,))


def _parse_duration(level: Element, kind: str) -> tuple[Decimal, str]:
    """Read an amount and a unit from `value` and `unit`, from `24h`, or from an ISO 8601 duration in one unit."""
    written = f"{level['value']} {level.get('unit', '')}".strip()
    if match := re.fullmatch(r"(pt?)?([0-9.]+)\s*([a-z]+)", written.lower()):
        iso, amount, unit = match.groups()
        is_ambiguous = unit == "ms" or (unit == "m" and not iso and kind == "retention")
        unit = "mo" if (iso, unit) == ("p", "m") else unit.removesuffix("s") or "s"
        unit = _SHORT_UNITS.get(unit, unit)
        if unit in _SECONDS and not is_ambiguous:
            return read_number(amount), unit
    raise refusal("contracts.not_a_duration", value=written)
