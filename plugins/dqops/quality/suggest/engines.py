"""The three suggesters. Each drafts rules for a surveyed table, and all feed one queue."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from dqops.core.context import Context
from dqops.llm.port import why_unavailable
from dqops.messages import Message, message
from dqops.messages.errors import Refusal
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.suggest import columns, keys, llm_slots, references, relations, slots
from dqops.quality.suggest.existing_rules import kind_of
from dqops.quality.suggest.model import Draft
from dqops.quality.suggest.references import SchemaKeys
from dqops.quality.suggest.retrieval import RuleRetriever, SlotMatch
from dqops.quality.suggest.survey import Survey
from dqops.quality.suggest.templates import BASES, Template

MIN_ROWS = 10
SLOTS_PER_COLUMN = 3
MAX_JUDGED = 40  # templates shown to the LLM
MIN_COSINE = 0.75  # a name this alike fills a slot without asking the LLM


def suggest_from_profile(engine: PostgresExecutor, parents: SchemaKeys, survey: Survey) -> Iterator[Draft | Message]:
    if survey.sampled_rows < MIN_ROWS or not survey.columns:
        yield message("suggest.too_few_rows", rows=survey.rows, least=MIN_ROWS)
        return
    for column in survey.columns:
        yield from columns.suggest_for_column(survey, column)
    yield from keys.suggest_keys(survey)
    yield from relations.suggest_relations(survey)
    yield from columns.suggest_freshness(survey)
    yield columns.suggest_row_count(survey)
    yield from references.suggest_foreign_keys(engine, parents, survey)


def suggest_from_flags(flags: Sequence[Check], survey: Survey) -> Iterator[Draft]:
    """Draft a contract's own flags. Its author stated them, so they are queued however many rows fail."""
    for check in flags:
        own_columns = [survey.table.find(name) for name in rules.columns_of(check.rule)]
        if all(own_columns) and not isinstance(check.rule, rules.Unsupported):
            named = tuple(column.name for column in own_columns if column)
            kind, why = kind_of(check.rule) or check.kind, message("suggest.flag", flag=check.kind)
            qualifier = "format" if check.kind == "format" else None
            yield Draft(kind, named, check.rule, why, exceptions="any", source="schema", qualifier=qualifier)


@dataclass(frozen=True)
class FromTemplates:
    """Fills templates by columns' names and values, and then by the LLM's choice or else by meaning."""

    ctx: Context
    templates: Mapping[str, Template]
    retriever: RuleRetriever | None

    def __call__(self, survey: Survey) -> Iterator[Draft | Message]:
        exact = list(self._match_exactly(survey))
        yield from exact
        taken = {(draft.template, column) for draft in exact for column in draft.columns}
        try:
            retrieved = self.retriever.retrieve(survey.columns, SLOTS_PER_COLUMN) if self.retriever else []
        except Refusal as refused:
            retrieved = []
            yield refused.message
        ranked = sorted(retrieved, key=lambda match: -match.score)
        matches = [match for match in ranked if (match.template, match.column) not in taken]
        unavailable = why_unavailable(self.ctx, "suggest")
        if unavailable is None:
            yield from llm_slots.ask_llm(self.ctx, survey, self._choose_for_llm(survey, matches if retrieved else None))
            return
        yield from self._match_by_meaning(survey, matches, {column for _, column in taken})
        if unavailable.code not in ("model.no_connection", "model.dry_run"):
            yield unavailable

    def _match_exactly(self, survey: Survey) -> Iterator[Draft]:
        for template in self.templates.values():
            description = template.describe(self.ctx.settings.language)
            named = list(slots.fill_by_name(template, survey))
            unnamed = [each for each in slots.fill_by_values(template, survey) if each not in named]
            for code, fillings in (("suggest.by_name", named), ("suggest.by_values", unnamed)):
                why = message(code, description=description)
                yield from (slots.make_draft(template, each, why) for each in fillings if slots.fits(template, each))

    def _match_by_meaning(self, survey: Survey, matches: Sequence[SlotMatch], filled: set[str]) -> Iterator[Draft]:
        """Fill slots with columns of a similar name. That is weak evidence, so no row may break the rule."""
        for match in matches:
            template, column = self.templates[match.template], survey.by_name[match.column]
            if match.score < MIN_COSINE or match.column in filled or len(template.slots) > 1:
                continue
            alone = {match.slot: column}
            if slots.fits(template, alone) and not slots.is_vetoed(template.slots[match.slot], column):
                filled.add(match.column)
                description = template.describe(self.ctx.settings.language)
                why = message("suggest.by_likeness", description=description, score=match.score)
                yield replace(slots.make_draft(template, alone, why), exceptions="none")

    def _choose_for_llm(self, survey: Survey, matches: Sequence[SlotMatch] | None) -> list[Template]:
        """Choose the retrieved templates, or without retrieval all, less those that no column could fill."""
        ids = self.templates if matches is None else dict.fromkeys(match.template for match in matches)
        return [self.templates[each] for each in ids if _is_fillable(self.templates[each], survey)][:MAX_JUDGED]


def _is_fillable(template: Template, survey: Survey) -> bool:
    if len(template.slots) == 1:
        return any(slots.fits(template, dict.fromkeys(template.slots, column)) for column in survey.columns)
    bases = {column.base for column in survey.columns if column.values}
    return all(bases & BASES[slot.type] for slot in template.slots.values())
