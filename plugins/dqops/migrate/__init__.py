"""Data migrations: move records through a transform, again and again, until none fails."""

from dqops.migrate.record import Record, RecordError

__all__ = ["Record", "RecordError"]
