"""The suggesters. Each looks at a surveyed table, and all feed one queue."""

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
from dqops.quality.suggest.retrieval import Match, RuleRetriever
from dqops.quality.suggest.survey import Survey
from dqops.quality.suggest.templates import BASES, Template

MIN_ROWS = 10
SLOTS_PER_COLUMN = 3
MAX_JUDGED = 40
# A cosine above this fills a slot without a judge.
SURE = 0.75


@dataclass(frozen=True)
class FromProfile:
    engine: PostgresExecutor
    parents: references.SchemaKeys

    def __call__(self, survey: Survey) -> Iterator[Draft | Message]:
        if survey.sampled_rows < MIN_ROWS or not survey.columns:
            yield message("suggest.too_few_rows", rows=survey.rows, least=MIN_ROWS)
            return
        for column in survey.columns:
            yield from columns.of_column(survey, column)
        yield from keys.keys(survey)
        yield from relations.relations(survey)
        yield from columns.freshness(survey)
        yield columns.row_count(survey)
        yield from references.foreign_keys(self.engine, self.parents, survey)


@dataclass(frozen=True)
class FromFlags:
    """The contract's author stated these, so they are queued however many rows fail them."""

    flags: Sequence[Check]

    def __call__(self, survey: Survey) -> Iterator[Draft]:
        for check in self.flags:
            found = [survey.table.find(name) for name in rules.columns_of(check.rule)]
            if all(found) and not isinstance(check.rule, rules.Unsupported):
                named = tuple(column.name for column in found if column)
                why = message("suggest.flag", flag=check.kind)
                draft = Draft(
                    kind_of(check.rule) or check.kind, named, check.rule, why, exceptions="any", source="schema"
                )
                yield replace(draft, qualifier="format") if check.kind == "format" else draft


@dataclass(frozen=True)
class FromTemplates:
    """Names and values fill what they can. Of what is retrieved beyond that, a model judges if it may."""

    ctx: Context
    templates: Mapping[str, Template]
    retriever: RuleRetriever | None

    def __call__(self, survey: Survey) -> Iterator[Draft | Message]:
        plain = list(self._plain(survey))
        yield from plain
        taken = {(draft.template, column) for draft in plain for column in draft.columns}
        try:
            retrieved = self.retriever.retrieve(survey.columns, SLOTS_PER_COLUMN) if self.retriever else []
        except Refusal as refused:
            retrieved = []
            yield refused.message
        ranked = sorted(retrieved, key=lambda match: -match.score)
        matches = [match for match in ranked if (match.template, match.column) not in taken]
        unavailable = why_unavailable(self.ctx, "suggest")
        if unavailable is None:
            yield from llm_slots.judged(self.ctx, survey, self._worth_asking(survey, matches if retrieved else None))
            return
        yield from self._alike(survey, matches, {column for _, column in taken})
        if unavailable.code not in ("model.no_connection", "model.dry_run"):
            yield unavailable

    def _plain(self, survey: Survey) -> Iterator[Draft]:
        for template in self.templates.values():
            described = template.described(self.ctx.settings.language)
            named = list(slots.by_name(template, survey))
            unnamed = [each for each in slots.by_values(template, survey) if each not in named]
            for code, fillings in (("suggest.by_name", named), ("suggest.by_values", unnamed)):
                why = message(code, description=described)
                yield from (slots.draft(template, each, why) for each in fillings if slots.fits(template, each))

    def _alike(self, survey: Survey, matches: Sequence[Match], filled: set[str]) -> Iterator[Draft]:
        """Likeness is weak evidence: it speaks only for a column that has no template yet, and no row may fail."""
        for match in matches:
            template, column = self.templates[match.template], survey.by_name[match.column]
            if match.score < SURE or match.column in filled or len(template.slots) > 1:
                continue
            alone = {match.slot: column}
            if slots.fits(template, alone) and not slots.is_vetoed(template.slots[match.slot], column):
                filled.add(match.column)
                described = template.described(self.ctx.settings.language)
                why = message("suggest.by_likeness", description=described, score=match.score)
                yield replace(slots.draft(template, alone, why), exceptions="none")

    def _worth_asking(self, survey: Survey, matches: Sequence[Match] | None) -> list[Template]:
        """The retrieved templates, or without retrieval all, less those that no column could fill."""
        ids = self.templates if matches is None else dict.fromkeys(match.template for match in matches)
        return [self.templates[each] for each in ids if _is_fillable(self.templates[each], survey)][:MAX_JUDGED]


def _is_fillable(template: Template, survey: Survey) -> bool:
    if len(template.slots) == 1:
        return any(slots.fits(template, dict.fromkeys(template.slots, column)) for column in survey.columns)
    bases = {column.base for column in survey.columns if column.values}
    return all(bases & BASES[slot.type] for slot in template.slots.values())
