"""Audit the marts and the watched relations, all in one batch: more marts take no more statements."""

from dqops.audit.sweep import audit, auditable, record_audit
from dqops.core.stage import Stage

STAGE = Stage("mart_audit", units=auditable, plan=audit, apply=record_audit)
