"""Report the progress of long work. A task logs it, and a terminal shows it on one line."""

import logging

log = logging.getLogger(__name__)


def progress(what: str, done: int, total: int) -> None:
    if total > 1:
        log.info("%s: %d of %d", what, done, total, extra={"finished": done == total})
