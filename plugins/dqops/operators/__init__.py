"""Operators for anyone's DAG. They hold no logic: each calls the same function as the command of its name."""

from dqops.operators.stage import StageOperator

__all__ = ["StageOperator"]
