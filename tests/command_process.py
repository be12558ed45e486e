"""Commands as processes of their own that start at once, because they are forked with everything imported."""

import multiprocessing
import os

from dqops.cli import main
from dqops.stages import CHAIN

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        __name__,
        "dqops.operators.connections",
        "dqops.operators.telegram",
        *(f"dqops.stages.{stage}" for stage in CHAIN),
    ]
)


def start(arguments, environment):
    process = FORKS.Process(target=_run, args=([str(part) for part in arguments], environment))
    process.start()
    return process


def _run(arguments, environment):
    os.environ.update(environment)
    main(arguments)
