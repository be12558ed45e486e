"""Suggest rules for tables, by running the framework with a table as its target and the queue as its store."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, reason_of
from dqops.core.giving_way import retry_when_locked
from dqops.core.progress import progress
from dqops.core.queries import queries
from dqops.core.summary import Summary, merge
from dqops.messages import Message
from dqops.messages.errors import DqopsError, failure
from dqops.quality.checks import rules
from dqops.quality.contracts.flags import is_flag
from dqops.quality.dbt.nodes import is_dbt_relation
from dqops.quality.suggest import existing_rules, framework, retrieval, store, templates, trial
from dqops.quality.suggest.engines import FromTemplates, suggest_from_flags, suggest_from_profile
from dqops.quality.suggest.framework import SuggestResult
from dqops.quality.suggest.model import Draft, Suggestion
from dqops.quality.suggest.odcs_forms import rule_id
from dqops.quality.suggest.references import SchemaKeys
from dqops.quality.suggest.survey import Survey, survey
from dqops.quality.suggest.target import OpenTable, open_table, valid_contracts
from dqops.sql.names import Relation, parse_table_name

SQL = queries("quality/suggest/survey")

OWN_SCHEMAS = ("mart", "raw")
KINDS_ABOUT_VALUES = ("values", "pattern", "range", "length")
KINDS_ABOUT_ALL_ROWS = ("row_count", "freshness")


@dataclass(frozen=True)
class TableAdapter:
    ctx: Context
    source: OpenTable

    @property
    def name(self) -> str:
        return str(self.source.table.relation)

    def load(self) -> Survey:
        return retry_when_locked(lambda: survey(self.source.engine.read, self.source.table, self.source.sensitive))

    def vet(self, target: Survey, drafts: Sequence[Draft]) -> Iterator[Suggestion | Message]:
        with self.ctx.warehouse.read() as tx:
            decided = store.find_decided(tx, target.table.relation, drafts)
        covered = existing_rules.find_covered(target, self.source.checks, drafts)
        if self.source.object and self.source.object.row_filter:  # its runs see a part of the rows
            covered |= {(each.kind, frozenset(each.columns)) for each in drafts if each.kind in KINDS_ABOUT_ALL_ROWS}
        # Compare by rule too: another suggester may draft a decided rule under a different topic.
        ids = {check.id for check in self.source.checks}
        name = target.table.relation.name
        known = {draft.rule for draft in drafts if draft in decided or rule_id(name, draft) in ids}
        known |= {check.rule for check in self.source.checks if isinstance(check.rule, rules.Expect)}  # if renamed
        fresh = [
            draft
            for draft in drafts
            if draft.rule not in known
            if draft.source == "schema" or (draft.kind, frozenset(draft.columns)) not in covered
        ]
        with_parent = {frozenset(draft.columns) for draft in drafts if draft.kind == "foreign_key"}
        with_parent |= {columns for kind, columns in covered if kind == "foreign_key"}
        tried = trial.try_drafts(self.source.engine, self.source.suite, target, fresh)
        return (each for each in tried if isinstance(each, Message) or not _overrules_parent(each, with_parent))

    def queue(self, tx: Tx, run: int, items: Sequence[Suggestion], *, complete: bool) -> list[Suggestion]:
        return store.enqueue(tx, run, self.source.table.relation, items, complete=complete)


def _overrules_parent(suggestion: Suggestion, with_parent: set[frozenset[str]]) -> bool:
    """Whether a guess calls some values of a foreign key wrong. Only the parent table can say which are."""
    is_guess = suggestion.source != "schema" and suggestion.kind in KINDS_ABOUT_VALUES
    return is_guess and not suggestion.holds and frozenset(suggestion.columns) in with_parent


def suggest_table(ctx: Context, relation: Relation, user: str) -> SuggestResult[Suggestion]:
    """Queue suggestions for a table, and return all that wait. A dry run queues nothing and asks no LLM."""
    return _prepare_suggesters(ctx, user)(relation)


def suggest_tables(ctx: Context, relations: Sequence[Relation], user: str) -> Summary:
    """Queue suggestions for several tables. One that cannot be read does not stop the others."""
    outcomes, errors = suggest_each(ctx, relations, user)
    items = [each for outcome in outcomes.values() for each in outcome.items]
    language = ctx.settings.language
    warnings = [f"{table}: {each.text(language)}" for table, outcome in outcomes.items() for each in outcome.warnings]
    counts = {"tables": len(outcomes), "suggestions": len(items), "failing_today": sum(not s.holds for s in items)}
    return merge({**counts, "failed": len(errors), "warnings": warnings, "errors": errors})


def suggest_each(
    ctx: Context, relations: Sequence[Relation], user: str
) -> tuple[dict[Relation, SuggestResult[Suggestion]], list[str]]:
    """Return the outcome for each table that could be read, and why each of the others could not."""
    outcomes, errors = {}, []
    suggest = _prepare_suggesters(ctx, user)
    for done, relation in enumerate(relations, start=1):
        try:
            outcomes[relation] = suggest(relation)
        except (DqopsError, psycopg.Error) as error:
            reason = reason_of(error) if isinstance(error, psycopg.Error) else error.message.text(ctx.settings.language)
            errors.append(f"{relation}: {reason}")
        progress("Tables", done, len(relations))
    return outcomes, errors


def list_schema(ctx: Context, schema: str) -> list[Relation]:
    """Return the tables and views of a schema of the warehouse. It must have some."""
    with ctx.warehouse.read() as tx:
        if relations := fetch(tx, Relation, SQL["schema_tables"], {"schema": schema}):
            return relations
    raise failure("ci.empty_schema", schema=schema)


def declared_tables(ctx: Context, named: Sequence[str]) -> list[Relation]:
    """Return the named tables, which the project must declare; with no name, every table of its contracts."""
    contracted = list(dict.fromkeys(each.relation for contract in valid_contracts(ctx) for each in contract.objects))
    relations = [parse_table_name(name) for name in named]
    for relation in relations:
        is_declared = relation in contracted or relation.schema in (*ctx.settings.watch, *OWN_SCHEMAS)
        if not is_declared and not is_dbt_relation(ctx, relation):
            raise failure("suggest.undeclared", table=str(relation))
    return relations or contracted


def _prepare_suggesters(ctx: Context, user: str) -> Callable[[Relation], SuggestResult[Suggestion]]:
    """Read once what does not depend on the table, and return a function that suggests for one table."""
    contracts = valid_contracts(ctx)
    parents: SchemaKeys = {}
    suggests_flags = ctx.settings.schema_checks == "suggest"
    library, embedder = templates.library(ctx), retrieval.embedder(ctx)
    retriever = retrieval.CosineRetriever(ctx, embedder, library) if embedder else None

    def suggest(relation: Relation) -> SuggestResult[Suggestion]:
        with open_table(ctx, contracts, relation) as source:
            flags = [check for check in source.checks if suggests_flags and is_flag(check)]
            from_profile = partial(suggest_from_profile, source.engine, parents)
            suggesters = partial(suggest_from_flags, flags), FromTemplates(ctx, library, retriever), from_profile
            return framework.suggest(ctx, TableAdapter(ctx, source), suggesters, user)

    return suggest
