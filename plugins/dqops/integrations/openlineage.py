"""Describe contract runs, loads and builds as OpenLineage datasets. Only that provider's listener imports this."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import Dataset, InputDataset, OutputDataset
from openlineage.client.facet_v2 import data_quality_assertions_dataset as quality
from openlineage.client.facet_v2 import output_statistics_output_dataset as statistics

from dqops.core.database import Warehouse
from dqops.findings.lineage.written import Start, list_written
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.runs import ContractRun, ObjectResult
from dqops.quality.contracts.servers import fill_name
from dqops.sql.engines import Database
from dqops.sql.engines.postgres import PostgresEngine
from dqops.sql.names import Relation


def assertions(run: ContractRun) -> OperatorLineage[Dataset, Any]:
    """Return the run's datasets, named as the Postgres provider names them so that they join the rest of the graph."""
    by_object: dict[str, list[quality.Assertion]] = {checked.name: [] for checked in run.objects}
    for outcome in run.outcomes:
        if outcome.object and outcome.result.status != "skipped":
            by_object[outcome.object.name].append(_assertion(outcome))
    inputs: list[Dataset] = [
        InputDataset(
            namespace=run.database.namespace,
            name=_name_dataset(run.contract, run.database, checked.relation),
            inputFacets={"dataQualityAssertions": quality.DataQualityAssertionsDatasetFacet(by_object[checked.name])},
        )
        for checked in run.objects
        if run.database
    ]
    return OperatorLineage(inputs=inputs)


def publications(warehouse: Warehouse, start: Start, root: Path) -> OperatorLineage[Dataset, Any]:
    """Return the tables that a task published as outputs, and what it made them from as inputs."""
    database = PostgresEngine(warehouse.read).locate()
    with warehouse.read() as tx:
        written = list_written(tx, start)
    inputs: list[Dataset] = [_name_file(location, root) for location in written.files_read]
    inputs += [InputDataset(database.namespace, f"{database.name}.{table}") for table in written.tables_read]
    outputs: list[Dataset] = [
        OutputDataset(
            database.namespace,
            f"{database.name}.{table}",
            outputFacets={"outputStatistics": statistics.OutputStatisticsOutputDatasetFacet(rowCount=rows)},
        )
        for table, rows in written.rows.items()
    ]
    return OperatorLineage(inputs=inputs, outputs=outputs)


def _name_file(location: str, root: Path) -> InputDataset:
    """An address loses its login and its query, which may hold a token."""
    if "://" not in location:
        return InputDataset("file", str(root / location))
    address = urlsplit(location)
    return InputDataset(f"{address.scheme}://{address.netloc.rpartition('@')[2]}", address.path.lstrip("/"))


def _name_dataset(contract: Contract, database: Database, relation: Relation) -> str:
    if contract.other_engine and "files" in contract.other_engine:
        return fill_name(database.name, relation.name).removeprefix(f"{database.namespace}/")
    return f"{database.name}.{relation}"


def _assertion(outcome: ObjectResult) -> quality.Assertion:
    result, check = outcome.result, outcome.result.check
    return quality.Assertion(
        assertion=check.kind,
        success=result.status == "pass",
        column=outcome.column,
        severity="warn" if check.severity == "warning" else "error",
        name=check.id,
        description=check.description,
        expected=str(check.threshold),
        actual=None if result.value is None else f"{result.value:f}",
    )
