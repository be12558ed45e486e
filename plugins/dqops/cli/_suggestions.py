"""Suggestions laid out for a terminal."""

from collections.abc import Sequence
from textwrap import shorten

from dqops.cli._results import result_text
from dqops.cli._text import printable, table, truncate
from dqops.quality.suggest.model import Suggestion
from dqops.quality.suggest.odcs_forms import describe_rule

SHOWN_CHARACTERS = 64
SHOWN_ROWS = 2


def suggestions_text(suggestions: Sequence[Suggestion], *, statuses: bool = False) -> str:
    """A block for each table: its rules, and then the rows that break some of them."""
    blocks = []
    for relation in dict.fromkeys(each.relation for each in suggestions):
        own = [each for each in suggestions if each.relation == relation]
        header = ["id", "column", "rule", "source", "fails today", *(["status"] if statuses else [])]
        rows = [_row(each)[: len(header)] for each in own]
        blocks.append(f"{printable(relation)}\n{table(header, rows)}")
        blocks += [evidence_text(each, SHOWN_ROWS) for each in own if each.samples]
    return "\n\n".join(blocks) or "No suggestion is waiting."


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
