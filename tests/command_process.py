"""Commands as processes of their own that start at once, because they are forked with everything imported."""

import multiprocessing
import os
from unittest import mock

from dqops.cli import main
from dqops.stages import CHAIN

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "airflow.providers.amazon.aws.hooks.base_aws",
        "airflow.providers.common.ai.hooks.pydantic_ai",
        "pydantic_ai.models.openai",
        "dqops.integrations.connections",
        "dqops.integrations.telegram",
        *(f"dqops.cli.{command}" for command in main.list_commands(None)),
        *(f"dqops.stages.{stage}" for stage in CHAIN),
    ]
)


def start(arguments, environment, run):
    """Commands that are given the same `run`, a UUID, share their run id, as the tries of an Airflow task do."""
    process = FORKS.Process(target=_run, args=([str(part) for part in arguments], environment, run))
    process.start()
    return process


def _run(arguments, environment, run):
    os.environ.update(environment)
    with mock.patch("dqops.core.context.uuid4", return_value=run):
        main(arguments)
