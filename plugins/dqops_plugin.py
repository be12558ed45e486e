"""Registers the board when this folder was copied into Airflow. An installed dqops registers by its entry point."""

from importlib.metadata import entry_points

if not entry_points(group="airflow.plugins", name="dqops"):
    from dqops.board.plugin import DqopsPlugin  # noqa: F401
