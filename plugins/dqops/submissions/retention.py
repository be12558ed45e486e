"""Delete old reports and uploads. A submission's status, counts and ledger entries stay."""

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from dqops.core.context import Context
from dqops.core.database import jsonb
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.files.storage import open_store
from dqops.messages import message
from dqops.submissions import tracker
from dqops.submissions.inbox import UPLOADS

SQL = queries("submissions/retention")

_UPLOAD = re.compile(rf"({UPLOADS}/[0-9a-f]{{32}})/[^/]+")


def clear_reports(ctx: Context) -> Summary:
    """Delete the reports of submissions that have not changed for a while, including those that were replaced."""
    days = ctx.settings.submissions.keep_reports_days
    if days is None:
        return {"submissions": 0}
    with ctx.warehouse.read() as tx:
        old = [row.id for row in tx.execute(SQL["with_old_reports"], {"days": days, "id": None})]
    return {"submissions": sum(_clear_reports_of(ctx, old_id, days) for old_id in old) if ctx.persist else len(old)}


def clear_uploads(ctx: Context) -> Summary:
    """Delete old files that `inbox.upload` stored. Files that people put in the inbox themselves are left alone."""
    days = ctx.settings.submissions.keep_uploads_days
    if days is None:
        return {"files": 0}
    store, cutoff = open_store(ctx, ctx.settings.submissions.inbox), datetime.now(UTC) - timedelta(days=days)
    old = [key for key, written in store.list_files(UPLOADS).items() if written < cutoff]
    with ctx.warehouse.read() as tx:
        locations = [row.location for row in tx.execute(SQL["files_in_use"], {"days": days})]
    in_use = {match[0] for match in map(_UPLOAD.search, locations) if match}  # by key, as the inbox's path may vary
    folders = [upload[1] for key in old if key not in in_use and (upload := _UPLOAD.fullmatch(key))]
    for folder in folders if ctx.persist else ():
        store.remove(folder)
    return {"files": len(folders)}


def _clear_reports_of(ctx: Context, submission_id: int, days: int) -> bool:
    """Delete one submission's reports. The files go first, so that the next run can finish an interrupted one."""
    with ctx.warehouse.write() as tx:
        tracker.lock_submission(tx, submission_id)
        if not tx.execute(SQL["with_old_reports"], {"days": days, "id": submission_id}).fetchone():
            return False  # a correction has just come
        submission = tracker.load(tx, submission_id)
        for job in submission.jobs:
            if job.outcome.reports:
                location = job.outcome.reports.rpartition(f"/{submission.folder}/")[0]  # the setting may have changed
                open_store(ctx, location).remove(submission.folder)
                notes = (*job.outcome.notes, message("submissions.reports_cleared", days=days))
                cleared = replace(job.outcome, reports=None, notes=notes)
                tx.execute(SQL["set_outcome"], {"id": job.id, "outcome": jsonb(cleared)})
    return True
