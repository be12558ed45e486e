"""Describe a submission's result: as a summary for an XCom, as a JSON document, and as lines for a person."""

from collections.abc import Iterator
from typing import Any

from dqops.core.summary import Summary
from dqops.messages import Language
from dqops.submissions.error_text import explain
from dqops.submissions.jobs import Job, Submission


def build_summary(submission: Submission) -> Summary:
    totals = {"errors": submission.errors, "warnings": submission.warnings}
    not_run = sum(len(job.outcome.not_run) for job in submission.jobs)
    return {"job_id": submission.id, "status": submission.status, **totals, "rules_not_run": not_run}


def build_document(submission: Submission, language: Language) -> dict[str, Any]:
    not_run = [
        {"job": job.name, "label": rule.label, "reason": rule.reason.text(language)}
        for job in submission.jobs
        for rule in job.outcome.not_run
    ]
    return build_summary(submission) | {
        "contract": submission.contract_id,
        "submitted_by": submission.submitted_by,
        "updated_at": submission.updated_at,
        "jobs": [_job_document(job, language) for job in submission.jobs],
        "not_run": not_run,
    }


def headline(submission: Submission) -> str:
    name = f"Submission {submission.id}" if submission.id else "The submission"
    totals = f"{_pluralize(submission.errors, 'error')}, {_pluralize(submission.warnings, 'warning')}"
    return f"{name} of {submission.contract_id}: {submission.status}, with {totals}."


def job_lines(submission: Submission, language: Language) -> Iterator[str]:
    for job in submission.jobs:
        outcome = job.outcome
        size = f", {_pluralize(outcome.rows, 'row')}, {outcome.staged_rows:,} staged" if outcome.table else ""
        yield f"{job.name}: {job.state}{size}. {explain(outcome.reason, language) or ''}".rstrip()
        for count in sorted(outcome.counts, key=lambda count: count.severity):
            if count.message != outcome.reason:
                where = f" ({count.field})" if count.field else ""
                yield f"  {count.findings:>7,} {count.severity:<7} {count.label}{where}: {count.message.text(language)}"
        for rule in outcome.not_run:
            why = "" if rule.reason == outcome.reason else f": {rule.reason.text(language)}"
            yield f"{'':10}not run {rule.label}{why}"
        for note in outcome.notes:
            yield f"{'':10}note    {note.text(language)}"


def _job_document(job: Job, language: Language) -> dict[str, Any]:
    outcome = job.outcome
    return {
        "id": job.id,
        "name": job.name,
        "prerequisites": job.prerequisites,
        "state": job.state,
        "reason": explain(outcome.reason, language),
        "file": job.location,
        "rows": outcome.rows,
        "staged_rows": outcome.staged_rows,
        "staging_table": outcome.table,
        "errors": outcome.errors,
        "warnings": outcome.warnings,
        "counts": [vars(count) | {"message": count.message.text(language)} for count in outcome.counts],
        "notes": [note.text(language) for note in outcome.notes],
    }


def _pluralize(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
