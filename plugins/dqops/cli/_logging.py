"""The log of a command: warnings on standard error, and progress too when that is a terminal."""

import logging
import sys

from dqops.cli._text import printable, printable_lines
from dqops.core import progress

CLEAR_LINE = "\r\x1b[K"


class _ProgressLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(CLEAR_LINE + ("" if getattr(record, "finished", False) else printable(record.getMessage())))
        sys.stderr.flush()


class TerminalFormatter(logging.Formatter):
    """A logged cause may quote the data, so only `prefix` may move the cursor."""

    def __init__(self, prefix: str) -> None:
        super().__init__("%(levelname)s %(message)s")
        self.prefix = prefix

    def format(self, record: logging.LogRecord) -> str:
        return self.prefix + printable_lines(super().format(record))


def log_to_terminal(*, verbose: bool) -> None:
    interactive = sys.stderr.isatty() and not verbose
    handler = logging.StreamHandler()
    handler.setFormatter(TerminalFormatter(CLEAR_LINE if interactive else ""))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("dqops").setLevel(logging.INFO if verbose else logging.WARNING)
    if interactive:
        progress.log.setLevel(logging.INFO)
        progress.log.handlers, progress.log.propagate = [_ProgressLine()], False
