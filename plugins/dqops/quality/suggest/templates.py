"""Rule templates: the built-in library, and those that users publish beside it."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.core.decisions import deciding
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.messages import Language
from dqops.messages.errors import Refusal, failure
from dqops.quality.checks import patterns, rules, sql_rules
from dqops.quality.contracts import formats
from dqops.quality.profile.measure import TEXTS
from dqops.quality.suggest.columns import NOT_FUTURE
from dqops.settings.yaml_file import Strict, YamlFile
from dqops.sql import types

SQL = queries("quality/suggest/templates")

SlotType = Literal["text", "integer", "number", "date", "boolean"]
BASES: dict[SlotType, frozenset[str]] = {
    "text": TEXTS,
    "integer": types.INTEGER,
    "number": types.NUMBER,
    "date": types.MOMENT,
    "boolean": frozenset({"bool"}),
}

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,62}$")]
Text = Annotated[str, Field(min_length=1, max_length=500, pattern=r"^[^\x00]*$")]


class Slot(Strict):
    """A place for a column in a template. A column fits if its name holds one of `names`, and none of `unless`."""

    type: SlotType
    names: Annotated[tuple[Text, ...], Field(min_length=1)]
    unless: tuple[Text, ...] = ()


class RuleForm(Strict):
    """One of: `pattern`, `format`, `values`, `minimum` and `maximum`, `not_future`, or `expect`."""

    pattern: str | None = None
    format: str | None = None
    values: Annotated[tuple[str | int, ...], Field(min_length=1)] | None = None
    minimum: Decimal | None = None
    maximum: Decimal | None = None
    not_future: Literal[True] | None = None
    expect: str | None = None


class Template(Strict):
    """A rule with slots for columns.

    A `distinctive` one is tried on columns of any name. In a `paired` one, the columns' names may differ only by their
    slots' names.
    """

    id: Name
    description: Text
    description_es: Text | None = None
    slots: Annotated[dict[Name, Slot], Field(min_length=1, max_length=4)]
    rule: RuleForm
    distinctive: bool = False
    paired: bool = False

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        given = {"range" if key.endswith("imum") else key for key in self.rule.model_dump(exclude_none=True)}
        if len(given) != 1:
            raise ValueError("rule takes one of pattern, format, values, minimum and maximum, not_future, or expect")
        [form] = given
        first, *others = self.slots.values()
        if form == "expect":
            if unused := [name for name in self.slots if f"{{{name}}}" not in str(self.rule.expect)]:
                raise ValueError(f"expect does not use the slot {unused[0]}")
        elif others:
            raise ValueError("only expect can have several slots")
        elif first.type not in {"range": ("integer", "number"), "not_future": ("date",)}.get(form, BASES):
            raise ValueError(f"{form} does not suit a slot of type {first.type}")
        if self.rule.format and self.rule.format not in formats.PATTERNS:
            raise ValueError(f"format is one of {', '.join(formats.PATTERNS)}")
        if self.distinctive and form not in ("pattern", "format", "values"):
            raise ValueError("only a pattern, a format or values can be distinctive")
        return self

    def describe(self, language: Language) -> str:
        return (language == "es" and self.description_es) or self.description

    def fill(self, column: str, written: Mapping[str, str]) -> tuple[str, rules.Rule]:
        """Return the kind and the rule. `column` fills the first slot, and `written` is each slot's column as SQL."""
        form = self.rule
        if form.expect:
            expression = re.sub(r"\{(\w+)\}", lambda slot: written.get(slot[1], slot[0]), form.expect)
            return "relation" if len(written) > 1 else "expression", rules.Expect(expression)
        if form.not_future:
            return "not_future", rules.Expect(NOT_FUTURE.format(*written.values()))
        if form.values:
            return "values", rules.Invalid(column, tuple(map(str, form.values)))
        if form.minimum is None and form.maximum is None:
            return "pattern", rules.Invalid(column, pattern=formats.PATTERNS.get(form.format or "", form.pattern))
        minimum, maximum = (None if bound is None else f"{bound:f}" for bound in (form.minimum, form.maximum))
        return "range", rules.OutOfRange(column, minimum, maximum)


class TemplateFile(Strict):
    templates: Annotated[tuple[Template, ...], Field(min_length=1, max_length=1000)]


def read_templates(path: Path) -> tuple[Template, ...]:
    return YamlFile.read(path).parse(TemplateFile).templates


@cache
def built_in() -> dict[str, Template]:
    return {template.id: template for template in read_templates(Path(__file__).with_name("library.yaml"))}


def read_published(tx: Tx) -> dict[str, Template]:
    return {row.id: Template.model_validate(row.definition) for row in tx.execute(SQL["published"])}


def library(ctx: Context) -> dict[str, Template]:
    """Return all templates. Users' come first, and replace built-in ones with the same id."""
    with ctx.warehouse.read() as tx:
        own = read_published(tx)
    return own | {name: template for name, template in built_in().items() if name not in own}


def publish(ctx: Context, templates: Sequence[Template], user: str) -> None:
    """Store all the templates, or none. The caller refreshes the vectors, or else the next run does."""
    ids = [template.id for template in templates]
    for position, template in enumerate(templates):
        if template.id in ids[:position]:
            raise failure("suggest.template_twice", id=template.id)
        vet(template)
    with deciding(ctx, user) as decision:
        for template in templates:
            decision.record("publish_template", resource_id("template", template.id))
            definition = template.model_dump_json(exclude_defaults=True)
            decision.tx.execute(SQL["publish"], {"id": template.id, "definition": definition, "user": user})


def withdraw(ctx: Context, template_id: str, user: str) -> None:
    """Remove a published template. Rules that came from it stay as they are."""
    with deciding(ctx, user) as decision:
        if template_id not in read_published(decision.tx):
            raise failure("suggest.not_published", id=template_id)
        decision.record("withdraw_template", resource_id("template", template_id))
        decision.tx.execute(SQL["withdraw"], {"id": template_id})


def vet(template: Template) -> None:
    """Refuse a rule that could run on no table."""
    _, rule = template.fill("column", {name: f'"{name}"' for name in template.slots})
    try:
        if isinstance(rule, rules.Expect):
            sql_rules.validate_rule(rule, ())
        elif isinstance(rule, rules.Invalid) and rule.pattern is not None:
            patterns.parse(rule.pattern)
    except Refusal as refused:
        raise failure("suggest.bad_template", id=template.id, reason=refused.message) from None
