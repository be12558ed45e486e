"""Turn pending findings into the messages of one run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dqops.findings.triage import OpenFinding
from dqops.messages import Language, message

MAX_UNITS = 4096  # Telegram's limit, which it counts in UTF-16
MAX_SHOWN = 4  # findings spelt out in one item
MAX_CHARACTERS = 8000  # of one finding
MARKS = {"critical": "🔴", "warn": "🟡"}


@dataclass
class Part:
    """One message, with the findings that it reports and those that it only counts as withheld."""

    text: str
    reported: list[OpenFinding] = field(default_factory=list)
    withheld: list[OpenFinding] = field(default_factory=list)


def digest(pending: Sequence[OpenFinding], cap: int, language: Language, link: str | None) -> list[Part]:
    """Write the messages for at most `cap` causes, the most severe and most queried first."""
    if not pending:
        return []
    items = _group_by_cause(pending)
    withheld = [finding for item in items[cap:] for finding in item]
    critical = sum(finding.severity == "critical" for finding in withheld)
    closing = [
        message("alerts.withheld", count=len(withheld), critical=critical) if withheld else None,
        message("alerts.see_board", link=link) if link else message("alerts.see_command"),
    ]
    blocks = [
        Part(message("alerts.title", count=len(pending)).text(language)),
        *(Part(_item_text(item, language), reported=item) for item in items[:cap]),
        Part("\n".join(line.text(language) for line in closing if line), withheld=withheld),
    ]
    return _pack(blocks)


def _group_by_cause(findings: Sequence[OpenFinding]) -> list[list[OpenFinding]]:
    items = defaultdict(list)
    for finding in sorted(findings, key=lambda each: (each.severity != "critical", -each.hits_30d, each.id)):
        items[finding.cause].append(finding)
    return list(items.values())


def _item_text(item: Sequence[OpenFinding], language: Language) -> str:
    worst = item[0]
    title = [f"{MARKS[worst.severity]} {worst.cause}"]
    if worst.hits_30d:
        title.append(message("alerts.traffic", hits=worst.hits_30d).text(language))
    if owners := sorted({finding.owner for finding in item if finding.owner}):
        title.append(message("alerts.owner", owners=owners).text(language))
    lines = [" · ".join(title)]
    for finding in item[:MAX_SHOWN]:
        subject = "" if finding.resource_id == finding.cause else f"{finding.resource_id}: "
        lines.append(f"• {subject}{finding.message[:MAX_CHARACTERS]} [{finding.check}]")
        lines.append(f"  → {finding.remediation[:MAX_CHARACTERS]}")
    if len(item) > MAX_SHOWN:
        lines.append(message("alerts.same_cause", count=len(item) - MAX_SHOWN).text(language))
    return "\n".join(lines)


def _pack(blocks: Sequence[Part]) -> list[Part]:
    parts: list[Part] = []
    for block in blocks:
        for piece in _split_text(block.text):
            if parts and _utf16_length(joined := f"{parts[-1].text}\n\n{piece}") <= MAX_UNITS:
                parts[-1].text = joined
            else:
                parts.append(Part(piece))
        parts[-1].reported += block.reported
        parts[-1].withheld += block.withheld
    return parts


def _split_text(text: str) -> Iterator[str]:
    while text:
        piece = text.encode("utf-16-le")[: 2 * MAX_UNITS].decode("utf-16-le", "ignore")  # not half of a pair
        text = text[len(piece) :]
        if piece.strip():  # Telegram refuses a blank message
            yield piece


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
