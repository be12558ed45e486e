"""Fill templates' slots with columns, by type, name and values. No model is involved."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

from dqops.core.name_matching import words
from dqops.messages import Message
from dqops.quality.checks import rules
from dqops.quality.suggest.model import Draft, Source, few
from dqops.quality.suggest.survey import Survey, SurveyedColumn
from dqops.quality.suggest.templates import BASES, Slot, Template, built_in

GLANCE = 200
MIN_SHARE_THAT_FITS = 0.9
MAX_FILLINGS = 1000

Filling = Mapping[str, SurveyedColumn]
"""A column for each slot of a template."""


def by_name(template: Template, survey: Survey) -> Iterator[Filling]:
    named = [[each for each in survey.columns if _rest(slot, each) is not None] for slot in template.slots.values()]
    for columns in islice(product(*named), MAX_FILLINGS):
        rests = {_rest(slot, column) for slot, column in zip(template.slots.values(), columns, strict=True)}
        if len(rests) == 1 or not template.paired:
            yield dict(zip(template.slots, columns, strict=True))


def by_values(template: Template, survey: Survey) -> Iterator[Filling]:
    """Every column is a candidate for a distinctive rule: `fits` will tell."""
    if template.distinctive:
        yield from ({slot: column} for slot in template.slots for column in survey.columns if column.values)


def is_vetoed(slot: Slot, column: SurveyedColumn) -> bool:
    return any(_without(word, column) is not None for word in slot.unless)


def fits(template: Template, filling: Filling) -> bool:
    """Whether the columns are of the slots' types, and the sample gives the rule a chance. The trial decides."""
    columns = [filling[slot] for slot in template.slots]
    if len(set(columns)) < len(columns) or not all(column.values for column in columns):
        return False
    if any(filling[name].base not in BASES[slot.type] for name, slot in template.slots.items()):
        return False
    verdicts = _verdicts(_filled(template, filling)[1], columns[0])
    return sum(verdicts) >= MIN_SHARE_THAT_FITS * len(verdicts)


def draft(template: Template, filling: Filling, rationale: Message, source: Source = "template") -> Draft:
    """A template says what is possible and a profile what is usual, so their bounds and values do not compete."""
    kind, rule = _filled(template, filling)
    columns = [filling[slot] for slot in template.slots]
    stands_apart = kind in ("range", "values", "expression") or template != built_in().get(template.id)
    # One value that fits is no evidence against the others.
    is_weak = isinstance(rule, rules.Invalid) and _is_nearly_constant(columns[0])
    return Draft(
        kind,
        tuple(column.name for column in columns),
        rule,
        rationale,
        exceptions="none" if is_weak else "few",
        source=source,
        template=template.id,
        qualifier=template.id if stands_apart else None,
    )


def _is_nearly_constant(column: SurveyedColumn) -> bool:
    return len(column.values) - max(column.distinct.values()) <= few(len(column.values))


def _filled(template: Template, filling: Filling) -> tuple[str, rules.Rule]:
    first = filling[next(iter(template.slots))]
    return template.filled(first.name, {slot: filling[slot].sql for slot in template.slots})


def _verdicts(rule: rules.Rule, column: SurveyedColumn) -> Sequence[bool]:
    if isinstance(rule, rules.OutOfRange):
        low, high = float(rule.minimum or "-inf"), float(rule.maximum or "inf")
        return [low <= number <= high for number in column.ordered]
    if not isinstance(rule, rules.Invalid) or not (column.is_text or column.base in BASES["integer"]):
        return []
    values = [value.rstrip() if column.base == "bpchar" else value for value in column.values[:GLANCE]]
    if rule.values is not None:
        return [value in rule.values for value in values]
    try:
        return [bool(re.search(rule.pattern or "", value)) for value in values]
    except re.error:  # ECMA-262 has syntax that Python lacks
        return []


def _rest(slot: Slot, column: SurveyedColumn) -> tuple[str, ...] | None:
    """What remains of a column's name beside the slot's; None if it does not fit the slot."""
    if column.base not in BASES[slot.type] or is_vetoed(slot, column):
        return None
    return next((rest for name in slot.names if (rest := _without(name, column)) is not None), None)


def _without(name: str, column: SurveyedColumn) -> tuple[str, ...] | None:
    wanted, said = words(name), words(column.name)
    for start in range(len(said)):
        if wanted and said[start : start + len(wanted)] == wanted:
            return said[:start] + said[start + len(wanted) :]
    return None
