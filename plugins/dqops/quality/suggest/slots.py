"""Fill templates' slots with columns, by type, name and values. No LLM is involved."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

from dqops.core.name_matching import words
from dqops.messages import Message
from dqops.quality.checks import rules
from dqops.quality.suggest.model import Draft, Source, max_exceptions
from dqops.quality.suggest.survey import Survey, SurveyedColumn
from dqops.quality.suggest.templates import BASES, Slot, Template, built_in

TESTED_VALUES = 200
MIN_SHARE_THAT_FITS = 0.9
MAX_FILLINGS = 1000

Filling = Mapping[str, SurveyedColumn]
"""A column for each slot of a template."""


def fill_by_name(template: Template, survey: Survey) -> Iterator[Filling]:
    slots = template.slots.values()
    named = [[column for column in survey.columns if _rest_of_name(slot, column) is not None] for slot in slots]
    for columns in islice(product(*named), MAX_FILLINGS):
        rests = {_rest_of_name(slot, column) for slot, column in zip(slots, columns, strict=True)}
        if len(rests) == 1 or not template.paired:
            yield dict(zip(template.slots, columns, strict=True))


def fill_by_values(template: Template, survey: Survey) -> Iterator[Filling]:
    """Offer every column to a distinctive template, for `fits` to test."""
    if template.distinctive:
        yield from ({slot: column} for slot in template.slots for column in survey.columns if column.values)


def is_vetoed(slot: Slot, column: SurveyedColumn) -> bool:
    return any(_remove_words(word, column) is not None for word in slot.unless)


def fits(template: Template, filling: Filling) -> bool:
    """Whether the columns are of the slots' types, and the sample gives the rule a chance. The trial decides."""
    columns = [filling[slot] for slot in template.slots]
    if len(set(columns)) < len(columns) or not all(column.values for column in columns):
        return False
    if any(filling[name].base not in BASES[slot.type] for name, slot in template.slots.items()):
        return False
    passes = _test_sample(_fill(template, filling)[1], columns[0])
    return sum(passes) >= MIN_SHARE_THAT_FITS * len(passes)


def make_draft(template: Template, filling: Filling, rationale: Message, source: Source = "template") -> Draft:
    """Draft a filled template. Its range or values get a topic of their own, to stand beside the profile's."""
    kind, rule = _fill(template, filling)
    columns = [filling[slot] for slot in template.slots]
    stands_apart = kind in ("range", "values", "expression") or template != built_in().get(template.id)
    # If nearly all rows hold one value, that it fits is no evidence against the others.
    other_rows = len(columns[0].values) - max(columns[0].distinct.values(), default=0)
    is_weak = isinstance(rule, rules.Invalid) and other_rows <= max_exceptions(len(columns[0].values))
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


def _fill(template: Template, filling: Filling) -> tuple[str, rules.Rule]:
    first = filling[next(iter(template.slots))]
    return template.fill(first.name, {slot: filling[slot].sql for slot in template.slots})


def _test_sample(rule: rules.Rule, column: SurveyedColumn) -> Sequence[bool]:
    """Tell which sampled values pass the rule. The list is empty for a rule that only SQL can test."""
    if isinstance(rule, rules.OutOfRange):
        low, high = float(rule.minimum or "-inf"), float(rule.maximum or "inf")
        return [low <= number <= high for number in column.ordered]
    if not isinstance(rule, rules.Invalid) or not (column.is_text or column.base in BASES["integer"]):
        return []
    values = [value.rstrip() if column.base == "bpchar" else value for value in column.values[:TESTED_VALUES]]
    if rule.values is not None:
        return [value in rule.values for value in values]
    try:
        return [bool(re.search(rule.pattern or "", value)) for value in values]
    except re.error:  # ECMA-262 has syntax that Python lacks
        return []


def _rest_of_name(slot: Slot, column: SurveyedColumn) -> tuple[str, ...] | None:
    """Return the words of a column's name other than the slot's; None if the column does not fit the slot."""
    if column.base not in BASES[slot.type] or is_vetoed(slot, column):
        return None
    return next((rest for name in slot.names if (rest := _remove_words(name, column)) is not None), None)


def _remove_words(name: str, column: SurveyedColumn) -> tuple[str, ...] | None:
    wanted, name_words = words(name), words(column.name)
    for start in range(len(name_words)):
        if wanted and name_words[start : start + len(wanted)] == wanted:
            return name_words[:start] + name_words[start + len(wanted) :]
    return None
