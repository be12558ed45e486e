"""Write check results as JUnit XML, and as a Markdown summary.

Whoever sees a pull request can read these, so they hold no sampled rows.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dqops.messages import Language, message

CheckDocument = Mapping[str, Any]
"""A check as `dqops check --json` gives it. It needs `id`, `status` and `severity`."""

OUTCOMES = ("failed", "not_evaluated", "warned", "skipped", "passed")  # the worst first
# GitHub refuses a comment of over 65,536 characters.
MAX_MARKDOWN = 60_000
MAX_TEXT = 400

_JUNIT_TAGS = {"fail": "failure", "error": "error", "skipped": "skipped"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Section:
    """The checks of one contract or project. `notes` say what a reader must know, such as where they ran."""

    name: str
    checks: Sequence[CheckDocument]
    notes: Sequence[str] = ()

    @classmethod
    def of_problems(cls, problems: Sequence[str]) -> Self:
        error = {"status": "error", "severity": "error"}
        return cls("dqops", [{"id": f"problem {n}", "message": text, **error} for n, text in enumerate(problems, 1)])


def junit_xml(sections: Sequence[Section]) -> str:
    """One suite for each section, and one case for each check. Only a check that passed is a bare case."""
    root = Element("testsuites", name="dqops", **_count_cases([each for part in sections for each in part.checks]))
    for section in sections:
        suite = SubElement(root, "testsuite", {"name": section.name, **_count_cases(section.checks)})
        for check in section.checks:
            group = ".".join(filter(None, (section.name, check.get("table"))))
            case = SubElement(suite, "testcase", classname=group, name=check["id"])
            if check["status"] != "pass":
                reason = check.get("message") or ""
                verdict = SubElement(case, _JUNIT_TAGS[check["status"]], message=reason)
                if check["status"] != "skipped":
                    verdict.set("type", check["severity"])
                    verdict.text = "\n\n".join(filter(None, (reason, check.get("query"))))
        if section.notes:
            SubElement(suite, "system-out").text = "\n".join(section.notes)
    indent(root)
    return _as_characters(f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n')


def markdown_summary(sections: Sequence[Section], language: Language = "en") -> str:
    """The totals, and then each check that did not pass. If that is too long, the sections that failed are kept."""
    everything = [check for section in sections for check in section.checks]
    text = f"## dqops: {_count_outcomes(everything, language)}\n"
    worst_first = sorted(sections, key=lambda section: min(map(_rank, section.checks), default=len(OUTCOMES)))
    for line in (line for section in worst_first for line in _list_lines(section, language)):
        if len(text) + len(line) > MAX_MARKDOWN:
            return f"{text}\n{message('ci.cut_short').text(language)}\n"
        text += f"{line}\n"
    return text


def _count_cases(checks: Sequence[CheckDocument]) -> dict[str, Any]:
    statuses = Counter(check["status"] for check in checks)
    counts = {"failures": statuses["fail"], "errors": statuses["error"], "skipped": statuses["skipped"]}
    return {name: str(count) for name, count in {"tests": len(checks), **counts}.items()}


def _outcome(check: CheckDocument) -> str:
    if check["status"] == "fail":
        return "warned" if check["severity"] == "warning" else "failed"
    return {"pass": "passed", "error": "not_evaluated", "skipped": "skipped"}[check["status"]]


def _rank(check: CheckDocument) -> int:
    return OUTCOMES.index(_outcome(check))


def _count_outcomes(checks: Sequence[CheckDocument], language: Language) -> str:
    counts = Counter(map(_outcome, checks))
    shown = [outcome for outcome in OUTCOMES if counts[outcome] or outcome == "passed"]
    return ", ".join(message(f"ci.count_{outcome}", count=counts[outcome]).text(language) for outcome in shown)


def _list_lines(section: Section, language: Language) -> Iterator[str]:
    yield f"\n### {_code(section.name)}: {_count_outcomes(section.checks, language)}\n"
    yield from (f"{_code(note)}\n" for note in section.notes)
    for check in sorted(section.checks, key=_rank):
        if check["status"] != "pass":
            reason = f": {_code(check['message'])}" if check.get("message") else ""
            yield f"- **{message(f'ci.{_outcome(check)}').text(language)}** {_code(check['id'])}{reason}"


def _code(text: str) -> str:
    """Text as a code span, the one place where Markdown makes no link, mention, image or HTML of it."""
    line = " ".join(_as_characters(text).split())
    line = line if len(line) <= MAX_TEXT else f"{line[: MAX_TEXT - 1]}…"
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line or not line else f"`{line}`"


def _as_characters(text: str) -> str:
    """Replace what XML cannot hold, even as an escape: control characters and halves of surrogate pairs."""
    return _NOT_XML.sub("\ufffd", text)
