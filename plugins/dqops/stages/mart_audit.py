"""Audit the marts and the watched relations, all in one batch: more marts take no more statements."""

from dqops.marts.audit.sweep import audit, list_auditable, record_audit
from dqops.stages.runner import Stage

STAGE = Stage("mart_audit", units=list_auditable, plan=audit, apply=record_audit)
