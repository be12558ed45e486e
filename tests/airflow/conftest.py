from contextlib import ExitStack

import pytest

from board_session import board_session
from real_airflow import airflow, airflow_home, bot, dsn, project_root, running_airflow, task_logs, xcom

__all__ = ["airflow", "airflow_home", "bot", "dsn", "project_root", "running_airflow", "task_logs", "xcom"]


@pytest.fixture
def session(airflow):
    """Open the board as a user."""
    with ExitStack() as stack:
        yield lambda user=None: stack.enter_context(board_session(airflow, user))
