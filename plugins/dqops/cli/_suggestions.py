"""Suggestions laid out for a terminal."""

from collections import defaultdict
from collections.abc import Sequence
from textwrap import shorten

from dqops.cli._results import result_text
from dqops.cli._text import printable, table, truncate
from dqops.quality.suggest.model import Suggestion
from dqops.quality.suggest.odcs_forms import describe_rule

SHOWN_CHARACTERS = 64
SHOWN_ROWS = 2


def suggestions_text(suggestions: Sequence[Suggestion], status: str = "pending") -> str:
    """A block for each table: its rules, and then the rows that break some of them. `status` is what was listed."""
    by_table, blocks = defaultdict(list), []
    for each in suggestions:
        by_table[each.relation].append(each)
    header = ["id", "column", "rule", "source", "fails today", *([] if status == "pending" else ["status"])]
    for relation, own in by_table.items():
        rows = [_row(each)[: len(header)] for each in own]
        blocks.append(f"{printable(relation)}\n{table(header, rows)}")
        blocks += [evidence_text(each, SHOWN_ROWS) for each in own if each.samples]
    listed = {"pending": "waiting", "all": "stored"}.get(status, status)
    return "\n\n".join(blocks) or f"No suggestion is {listed}."


def evidence_text(suggestion: Suggestion, rows: int | None = None) -> str:
    columns = ", ".join(suggestion.columns)
    name = (f"#{suggestion.id} " if suggestion.id else "") + (columns or suggestion.table)
    counted = "" if suggestion.failing_rows is None else f" ({suggestion.failing_rows:,} of {suggestion.rows:,} fail)"
    status = "pass" if suggestion.holds else "fail"
    return result_text(status, "error", name, _rule_text(suggestion) + counted, columns, suggestion.samples[:rows])


def _row(suggestion: Suggestion) -> list[object]:
    source = f"{suggestion.source}:{suggestion.template}" if suggestion.template else suggestion.source
    uncounted = "" if suggestion.holds else "yes"
    failing = f"{suggestion.failing_rows:,}" if suggestion.failing_rows else uncounted
    columns = shorten(", ".join(suggestion.columns), 32, placeholder=" …")
    return [suggestion.id, columns, _rule_text(suggestion), source, failing, suggestion.status]


def _rule_text(suggestion: Suggestion) -> str:
    return truncate(describe_rule(suggestion.rule), SHOWN_CHARACTERS)
