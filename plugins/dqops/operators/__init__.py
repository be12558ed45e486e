"""Operators for anyone's DAG. They hold no logic: each calls the same function as the command of its name."""

from dqops.operators.alerts import AlertOperator
from dqops.operators.contracts import ContractOperator, DispatchContractsOperator
from dqops.operators.dbt import DbtTestOperator
from dqops.operators.intake import IngestOperator, RegisterOperator
from dqops.operators.maintenance import MaintenanceOperator
from dqops.operators.marts import BuildMartsOperator
from dqops.operators.migrate import MigrationOperator
from dqops.operators.stage import StageOperator
from dqops.operators.submissions import SubmissionOperator
from dqops.operators.suggest import SuggestOperator

__all__ = [
    "AlertOperator",
    "BuildMartsOperator",
    "ContractOperator",
    "DbtTestOperator",
    "DispatchContractsOperator",
    "IngestOperator",
    "MaintenanceOperator",
    "MigrationOperator",
    "RegisterOperator",
    "StageOperator",
    "SubmissionOperator",
    "SuggestOperator",
]
