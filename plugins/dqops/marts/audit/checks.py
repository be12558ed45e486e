"""The audit's checks, each a pure function of one mart's facts. Those for causes furthest upstream come first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from dqops.findings import Severity
from dqops.marts.audit.amount_filter import find_amount_filters
from dqops.marts.audit.amounts import classify_column
from dqops.marts.audit.facts import MartFacts
from dqops.marts.audit.names import classify_name
from dqops.marts.template import write_to_numeric
from dqops.messages import Message, message
from dqops.settings.marts import AmountNames, Coverage, SourcesChanged
from dqops.settings.switch import Switch
from dqops.sql.user_sql import parse_query


@dataclass(frozen=True)
class Problem:
    severity: Severity
    message: Message
    key: str = ""
    cause: str | None = None


def missing(mart: MartFacts, _: Switch) -> Iterator[Problem]:
    if mart.watched and not mart.built:
        yield Problem("warn", message("audit.unpopulated", name=mart.quoted_name))
    elif not mart.built and mart.has_file and mart.last_status != "held":
        yield Problem("warn", message("audit.never_built", mart=mart.name))
    elif mart.built and not mart.exists:
        yield Problem("critical", message("audit.view_missing", mart=mart.name))
    if not mart.has_file:
        yield Problem("warn", message("audit.file_gone", mart=mart.name), key="file")


def hidden_despite_rows(mart: MartFacts, _: Switch) -> Iterator[Problem]:
    """Report a stored row count of zero on a mart that has rows, which hides it from discovery, or a failed build."""
    if mart.blocked:  # withheld on purpose, with its reason on record
        return
    if mart.stored_rows == 0 and mart.estimated_rows:
        yield Problem("critical", message("audit.hidden", mart=mart.name, rows=mart.estimated_rows), key="hidden")
    if mart.built and mart.last_status in ("build_failed", "refresh_failed"):
        yield Problem("warn", message("audit.stale_build", mart=mart.name), key="failed")


def built_empty(mart: MartFacts, _: Switch) -> Iterator[Problem]:
    if mart.built and mart.exists and not mart.blocked and mart.stored_rows == 0 and not mart.estimated_rows:
        yield Problem("warn", message("audit.watched_empty" if mart.watched else "audit.empty"))


def source_coverage(mart: MartFacts, limits: Coverage) -> Iterator[Problem]:
    for position, (kept, candidates) in enumerate(mart.coverage, start=1):
        share = kept / candidates if candidates else 1
        if not candidates and mart.stored_rows:  # an empty mart has a finding already
            yield Problem("warn", message("audit.matched_nothing"), key=f"macro {position}")
        if candidates > 1 and share < max(limits.warn_below, limits.critical_below):
            reason = message("audit.coverage", kept=kept, candidates=candidates, share=share)
            yield Problem("critical" if share < limits.critical_below else "warn", reason, key=f"macro {position}")


def sources_changed(mart: MartFacts, limits: SourcesChanged) -> Iterator[Problem]:
    for state, sources in mart.changed_sources.items():
        if sources and not (state == "superseded" and mart.last_status == "held"):  # its hold says why it is behind
            severe = state == "lost" and len(sources) / mart.sources > limits.critical_above
            examples = sources[:3]
            reason = message(f"audit.{state}", mart=mart.name, count=len(sources), total=mart.sources, names=examples)
            cause = sources[0] if len(sources) == 1 else None
            yield Problem("critical" if severe else "warn", reason, key=state, cause=cause)


def amount_filter_before_aggregation(mart: MartFacts, names: AmountNames) -> Iterator[Problem]:
    if not mart.sql:
        return
    served = {column.name for column in mart.columns if classify_column(column, names) == "amount"}
    pairs = find_amount_filters(
        parse_query(mart.sql), lambda name: name in served or classify_name(name, names) == "amount"
    )
    for left, right in {frozenset(pair): pair for pair in pairs}.values():
        # The row counts are shown for context only. They prove nothing, since a GROUP BY collapses rows by design.
        rows = message("audit.rows_in_out", rows_in=mart.source_rows, rows_out=mart.stored_rows)
        has_counts = mart.source_rows and mart.stored_rows is not None
        reason = message("audit.amount_filter", left=left, right=right, context=rows if has_counts else "")
        yield Problem("critical", reason, key=",".join(sorted((left, right))))


def amount_column_is_text(mart: MartFacts, names: AmountNames) -> Iterator[Problem]:
    for column in mart.columns:
        if column.is_text and not mart.is_raw and (kind := classify_column(column, names)):
            reason = message(f"audit.{kind}_is_text", column=column.name, type=column.type)
            if kind == "amount" and not mart.watched:
                macro = write_to_numeric(column.name)
                reason = message("audit.mart_amount_is_text", **reason.params, mart=mart.name, macro=macro)
            yield Problem("critical" if kind == "amount" else "warn", reason, key=column.name)


def columns_differ(mart: MartFacts, _: Switch) -> Iterator[Problem]:
    if not (mart.exists and mart.canonical_columns):
        return
    served = {column.name: column for column in mart.columns}
    for declared in mart.canonical_columns:
        column = served.pop(declared.name, None)
        if column is None:
            yield Problem("warn", message("audit.column_missing", column=declared.name), key=declared.name)
        elif declared.type and declared.type_oid != column.type_oid:
            reason = message("audit.column_type", column=column.name, declared=declared.type, served=column.type)
            yield Problem("warn", reason, key=column.name)
    for name in served:
        yield Problem("warn", message("audit.column_undeclared", column=name), key=name)


# A check's name is also its key under `checks:` in dqops.yaml.
CHECKS: dict[str, Callable[[MartFacts, Any], Iterator[Problem]]] = {
    "mart_missing": missing,
    "mart_hidden_despite_rows": hidden_despite_rows,
    "mart_built_empty": built_empty,
    "mart_source_coverage": source_coverage,
    "mart_sources_changed": sources_changed,
    "mart_amount_filter_before_aggregation": amount_filter_before_aggregation,
    "mart_amount_column_is_text": amount_column_is_text,
    "mart_columns_differ": columns_differ,
}
