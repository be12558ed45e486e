"""Operators for anyone's DAG. They hold no logic: each calls the same function as the command of its name."""

from dqops.operators.alerts import AlertOperator
from dqops.operators.contracts import ContractOperator, DispatchContractsOperator
from dqops.operators.intake import IngestOperator, RegisterOperator
from dqops.operators.marts import BuildMartsOperator
from dqops.operators.migration import MigrationOperator
from dqops.operators.stage import StageOperator

__all__ = [
    "AlertOperator",
    "BuildMartsOperator",
    "ContractOperator",
    "DispatchContractsOperator",
    "IngestOperator",
    "MigrationOperator",
    "RegisterOperator",
    "StageOperator",
]
