"""Describe a contract run as OpenLineage datasets with assertions. Only that provider's listener imports this."""

from typing import Any

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import Dataset, InputDataset
from openlineage.client.facet_v2 import data_quality_assertions_dataset as quality

from dqops.quality.contracts.runs import ContractRun, ObjectResult


def assertions(run: ContractRun) -> OperatorLineage[Dataset, Any]:
    """Return the run's datasets, named as the Postgres provider names them so that they join the rest of the graph."""
    by_object: dict[str, list[quality.Assertion]] = {checked.name: [] for checked in run.objects}
    for outcome in run.outcomes:
        if outcome.object and outcome.result.status != "skipped":
            by_object[outcome.object.name].append(_assertion(outcome))
    inputs: list[Dataset] = [
        InputDataset(
            namespace=run.database.namespace,
            name=f"{run.database.name}.{checked.relation}",
            inputFacets={"dataQualityAssertions": quality.DataQualityAssertionsDatasetFacet(by_object[checked.name])},
        )
        for checked in run.objects
    ]
    return OperatorLineage(inputs=inputs)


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
