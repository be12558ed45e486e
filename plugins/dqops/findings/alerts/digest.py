"""Write the text of one run's alert."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from dqops.findings.alerts.folding import Folding
from dqops.findings.alerts.parts import Block
from dqops.findings.triage import OpenFinding
from dqops.messages import Language, message

MAX_SHOWN = 4  # findings spelt out in one item
MAX_CHARACTERS = 8000  # of one finding
MAX_STAND_IN = 200  # characters of its names
NAMES_PER_BLOCK = 10
MARKS = {"critical": "🔴", "warn": "🟡"}

Item = Sequence[OpenFinding]
"""The findings of one cause."""


def digest(
    pending: Sequence[OpenFinding],
    cap: int,
    language: Language,
    link: str | None,
    old: Collection[int] = (),
    folding: Folding | None = None,
) -> list[Block]:
    """Spell out at most `cap` causes, name the other new critical findings, and count the rest.

    `old` are the ids of the findings that an earlier run named. They come last.
    """
    if not pending:
        return []
    items = _group_by_cause(pending, old, folding)
    withheld = [finding for _, item in items[cap:] for finding in item]
    critical = [finding for finding in withheld if finding.severity == "critical"]
    named = [finding for finding in critical if finding.id not in old]
    counted = [finding for finding in withheld if finding.severity != "critical" or finding.id in old]
    closing = [
        message("alerts.withheld", count=len(withheld), critical=len(critical)) if withheld else None,
        message("alerts.see_board", link=link) if link else message("alerts.see_command"),
    ]
    return [
        Block(message("alerts.title", count=len(pending)).text(language)),
        *(_write_item(name, item, language, folding) for name, item in items[:cap]),
        *_write_names(named, language),
        Block("\n".join(line.text(language) for line in closing if line), withheld=counted),
    ]


def _group_by_cause(
    findings: Sequence[OpenFinding], old: Collection[int], folding: Folding | None
) -> list[tuple[str, Item]]:
    """Group the findings, each group with its name: new before old, then the most severe, then the most queried."""
    items = defaultdict(list)
    for each in sorted(
        findings, key=lambda each: (each.id in old, each.severity != "critical", -each.hits_30d, each.id)
    ):
        items[folding.name_item(each) if folding else (each.cause, None)].append(each)
    return [(name, sorted(item, key=folding.rank) if folding else item) for (name, _), item in items.items()]


def _write_item(name: str, item: Item, language: Language, folding: Folding | None) -> Block:
    worst = next((finding for finding in item if finding.severity == "critical"), item[0])
    title = [f"{MARKS[worst.severity]} {name}"]
    if worst.hits_30d:
        title.append(message("alerts.traffic", hits=worst.hits_30d).text(language))
    if owners := sorted({finding.owner for finding in item if finding.owner}):
        title.append(message("alerts.owner", owners=owners).text(language))
    before, after = (folding.introduce(item), folding.conclude(item)) if folding else ([], [])
    lines = [" · ".join(title), *(line.text(language)[:MAX_CHARACTERS] for line in before)]
    for finding in item[:MAX_SHOWN]:
        subject = "" if finding.resource_id == name else f"{finding.resource_id}: "
        lines.append(f"• {subject}{finding.message[:MAX_CHARACTERS]} [{finding.check}]")
        lines += [f"  → {finding.remediation[:MAX_CHARACTERS]}"] if finding.remediation else []
    if others := item[MAX_SHOWN:]:
        lines.append(message("alerts.same_cause", count=len(others)).text(language))
        lines += [f"  {_name(finding)}" for finding in others if finding.severity == "critical"]
    lines += [line.text(language) for line in after]
    stand_in = message("alerts.details_refused", item=title[0][:MAX_STAND_IN]).text(language)
    return Block("\n".join(lines), stand_in, reported=item)


def _write_names(findings: Sequence[OpenFinding], language: Language) -> Iterator[Block]:
    """Name the findings, a few to a block, so that a send that stops half-way does not start again."""
    for start in range(0, len(findings), NAMES_PER_BLOCK):
        group = findings[start : start + NAMES_PER_BLOCK]
        heading = [] if start else [message("alerts.also_critical").text(language)]
        stand_in = message("alerts.withheld", count=len(group), critical=len(group)).text(language)
        yield Block("\n".join([*heading, *(f"• {_name(finding)}" for finding in group)]), stand_in, withheld=group)


def _name(finding: OpenFinding) -> str:
    return " ".join(filter(None, (finding.resource_id, finding.key[:MAX_STAND_IN], f"[{finding.check}]")))
