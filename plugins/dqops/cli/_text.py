"""Results laid out for a terminal."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

import click

from dqops.core.summary import Summary
from dqops.findings.triage import OpenFinding

COLOURS = {"critical": "red", "warn": "yellow", "info": "blue"}


def printable(value: object) -> str:
    """Replace control characters, so that text from the data cannot move the cursor or start a new line."""
    return "" if value is None else re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", str(value))


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.splitlines()))


def print_error(text: str) -> None:
    click.echo(f"Error: {printable_lines(text)}", err=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "Nothing to show.") -> str:
    body = [[printable(value) for value in row] for row in rows]
    if not body:
        return empty
    lines = [[printable(name).upper() for name in header], *body]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def truncate(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def summary_line(summary: Summary) -> str:
    """The counts of a summary that are not zero."""
    counts = [_count_text(n, key) for key, n in summary.items() if type(n) is int and n]
    return ", ".join(counts) or "nothing to do"


def _count_text(count: int, key: str) -> str:
    """`1,200 findings`, `1 finding`, `3 opened`, or `2 with no statistics`."""
    label = key.replace("_", " ")
    if label.startswith("no "):
        return f"{count:,} with {label}"
    singular = re.sub("(?<!s)s$", "", re.sub("ies$", "y", label))
    return f"{count:,} {singular if count == 1 else label}"


def findings_text(findings: Sequence[OpenFinding], places: Mapping[int, object] | None = None) -> str:
    blocks = []
    for (resource, hits), group in groupby(findings, key=lambda finding: (finding.resource_id, finding.hits_30d)):
        title = click.style(printable(resource), bold=True) + (f"  {hits:,} queries in 30 days" if hits else "")
        blocks.append("\n".join([title, *(_finding_text(each, (places or {}).get(each.id)) for each in group)]))
    return "\n\n".join(blocks) or "No open findings."


def _finding_text(finding: OpenFinding, place: object) -> str:
    severity = click.style(f"{finding.severity:<8}", fg=COLOURS[finding.severity])
    paragraphs = [finding.message, finding.remediation and f"→ {finding.remediation}"]
    if finding.muted_until:
        paragraphs.append(f"Muted until {finding.muted_until:%Y-%m-%d}: {finding.mute_reason}")
    width, indent = min(shutil.get_terminal_size((110, 24)).columns, 110), " " * 11
    wrapper = textwrap.TextWrapper(width, indent, indent, break_long_words=False, break_on_hyphens=False)
    body = [wrapper.fill(printable(paragraph)) for paragraph in paragraphs if paragraph]
    return "\n".join([f"  {severity} {finding.check}  #{finding.id}  {printable(place)}".rstrip(), *body])
