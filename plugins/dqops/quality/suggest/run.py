"""Suggest rules for a table: the framework, with tables as its targets and the queue as its store."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, reason_of
from dqops.core.progress import progress
from dqops.core.summary import Summary, merge
from dqops.messages import Message
from dqops.messages.errors import DqopsError, failure
from dqops.quality.suggest import existing_rules, framework, retrieval, store, templates, trial
from dqops.quality.suggest.engines import FromFlags, FromProfile, FromTemplates
from dqops.quality.suggest.framework import SuggestResult
from dqops.quality.suggest.model import Draft, Suggestion
from dqops.quality.suggest.odcs_forms import rule_id
from dqops.quality.suggest.references import SchemaKeys
from dqops.quality.suggest.survey import Survey, survey
from dqops.quality.suggest.target import Opened, opened, valid_contracts
from dqops.sql.names import Relation

OWN_SCHEMAS = ("mart", "raw")
_PART = r'"(?:[^"\0]|"")+"|[^".\0]+'


@dataclass(frozen=True)
class TableAdapter:
    ctx: Context
    source: Opened

    @property
    def name(self) -> str:
        return str(self.source.table.relation)

    def load(self) -> Survey:
        return survey(self.source.engine.read, self.source.table, self.source.sensitive)

    def vet(self, target: Survey, drafts: Sequence[Draft]) -> Iterator[Suggestion | Message]:
        with self.ctx.warehouse.read() as tx:
            settled = store.settled_topics(tx, target.table.relation)
        authored = existing_rules.find_covered(target, self.source.checks, drafts)
        if self.source.object and self.source.object.row_filter:  # its runs see a part of the rows
            authored.add(("row_count", frozenset()))
        # Another engine may come to a settled rule under a topic of its own.
        ids = {check.id for check in self.source.checks}
        name = target.table.relation.name
        known = {draft.rule for draft in drafts if draft.topic in settled or rule_id(name, draft) in ids}
        fresh = [
            draft
            for draft in drafts
            if draft.rule not in known
            if draft.source == "schema" or (draft.kind, frozenset(draft.columns)) not in authored
        ]
        return trial.tried(self.source.engine, self.source.suite, target, fresh)

    def queue(self, tx: Tx, run: int, items: Sequence[Suggestion], *, complete: bool) -> list[Suggestion]:
        return store.enqueue(tx, run, self.source.table.relation, items, complete=complete)


def suggest_table(ctx: Context, relation: Relation, user: str) -> SuggestResult[Suggestion]:
    """The table's waiting suggestions after this run. A dry run gives what it would queue, and uses no model."""
    return _suggesting(ctx, user)(relation)


def suggest_tables(ctx: Context, relations: Sequence[Relation], user: str) -> Summary:
    """One table that cannot be read does not stop the others."""
    summary: Summary = {"tables": 0, "suggestions": 0, "failing_today": 0, "failed": 0, "warnings": [], "errors": []}
    suggest = _suggesting(ctx, user)
    for done, relation in enumerate(relations, start=1):
        try:
            outcome = suggest(relation)
        except (DqopsError, psycopg.Error) as error:
            reason = reason_of(error) if isinstance(error, psycopg.Error) else error.message.text(ctx.settings.language)
            summary = merge(summary, {"failed": 1, "errors": [f"{relation}: {reason}"]})
        else:
            failing = sum(not each.holds for each in outcome.items)
            warnings = [f"{relation}: {each.text(ctx.settings.language)}" for each in outcome.warnings]
            counts = {"tables": 1, "suggestions": len(outcome.items), "failing_today": failing}
            summary = merge(summary, {**counts, "warnings": warnings})
        progress("Tables", done, len(relations))
    return summary


def declared_tables(ctx: Context, named: Sequence[str]) -> list[Relation]:
    """The named tables, if the project declares them; with no name, every table of its contracts."""
    contracted = list(dict.fromkeys(each.relation for contract in valid_contracts(ctx) for each in contract.objects))
    relations = [relation_named(name) for name in named]
    for relation in relations:
        if relation not in contracted and relation.schema not in (*ctx.settings.watch, *OWN_SCHEMAS):
            raise failure("suggest.undeclared", table=str(relation))
    return relations or contracted


def relation_named(name: str) -> Relation:
    """From `schema.table`. Double quotes go around a name that holds a dot."""
    found = re.fullmatch(rf"({_PART})\.({_PART})", name)
    if not found:
        raise failure("suggest.bad_name", name=repr(name))
    schema, table = (part[1:-1].replace('""', '"') if part[0] == '"' else part for part in found.groups())
    return Relation(schema, table)


def _suggesting(ctx: Context, user: str) -> Callable[[Relation], SuggestResult[Suggestion]]:
    """What does not depend on the table is read once."""
    contracts, parents = valid_contracts(ctx), SchemaKeys()
    library, embedder = templates.library(ctx), retrieval.embedder(ctx)
    retriever = retrieval.CosineRetriever(ctx, embedder, library) if embedder else None

    def suggest(relation: Relation) -> SuggestResult[Suggestion]:
        with opened(ctx, contracts, relation) as source:
            flags = (
                list(filter(existing_rules.is_flag, source.checks)) if ctx.settings.schema_checks == "suggest" else []
            )
            suggesters = FromFlags(flags), FromTemplates(ctx, library, retriever), FromProfile(source.engine, parents)
            return framework.suggest(ctx, TableAdapter(ctx, source), suggesters, user)

    return suggest
