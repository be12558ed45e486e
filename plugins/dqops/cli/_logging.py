"""The log of a command: warnings on standard error, and progress too when that is a terminal."""

import logging
import sys

from dqops.core import progress

CLEAR_LINE = "\r\x1b[K"


class _ProgressLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(CLEAR_LINE + ("" if getattr(record, "finished", False) else record.getMessage()))
        sys.stderr.flush()


def log_to_terminal(*, verbose: bool) -> None:
    interactive = sys.stderr.isatty() and not verbose
    logging.basicConfig(format=f"{CLEAR_LINE if interactive else ''}%(levelname)s %(message)s")
    logging.getLogger("dqops").setLevel(logging.INFO if verbose else logging.WARNING)
    if interactive:
        progress.log.setLevel(logging.INFO)
        progress.log.handlers, progress.log.propagate = [_ProgressLine()], False
