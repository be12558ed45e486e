"""Run every check on every mart, most used first."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dqops import findings
from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.core.summary import Summary
from dqops.findings import Evaluation, Finding, Unevaluated
from dqops.marts.audit.checks import CHECKS
from dqops.marts.audit.facts import MartFacts, count_traffic, find_missing_schemas, gather_facts
from dqops.marts.definition import mart_paths
from dqops.messages import message
from dqops.messages.errors import describe
from dqops.quality.monitors.servers import find_schema
from dqops.settings import Checks

log = logging.getLogger(__name__)
SQL = queries("marts/audit/sweep")
MODE = "mart_audit"


@dataclass(frozen=True)
class Audit:
    evaluation: Evaluation
    hits: Mapping[str, int]
    """The traffic of each resource that was audited."""
    gone: Sequence[str]
    traffic_error: str | None

    @property
    def clean(self) -> set[str]:
        not_clean = {result.resource_id for result in self.evaluation.findings}
        not_clean |= {result.resource_id for result in self.evaluation.unevaluated}
        return self.hits.keys() - not_clean

    @property
    def summary(self) -> Summary:
        summary = self.evaluation.summary | {"evaluated": len(self.hits), "clean": len(self.clean)}
        return summary | ({"traffic_error": self.traffic_error} if self.traffic_error else {})


def list_auditable(ctx: Context) -> list[str]:
    """List the marts and watched relations, and any audited earlier that are gone, so their findings can resolve."""
    with ctx.warehouse.read() as tx:
        known = [row.resource_id for row in tx.execute(SQL["resources"], {"watch": list(ctx.settings.watch)})]
    known = [each for each in known if not find_schema(ctx.settings, each)]  # the expectations stage keeps those
    files = [resource_id("mart", path.stem) for path in mart_paths(ctx.root)]
    return sorted({*known, *files, *(resource_id("watch", schema) for schema in ctx.settings.watch)})


def audit(ctx: Context, resources: Sequence[str]) -> Audit:
    wanted = set(resources)
    hits, traffic_error = count_traffic(ctx)
    if traffic_error:
        log.warning("Auditing without traffic: %s", traffic_error)
    marts = [mart for mart in gather_facts(ctx) if mart.resource_id in wanted]
    marts.sort(key=lambda mart: (-hits[mart.resource_id], mart.name))
    results = [result for mart in marts for result in _run_checks(mart, ctx.settings.checks)]
    results += [
        Finding(resource_id("watch", schema), "mart_missing", "warn", message("audit.schema_missing", schema=schema))
        for schema in find_missing_schemas(ctx)
        if resource_id("watch", schema) in wanted
    ]
    problems = [result for result in results if isinstance(result, Finding)]
    unevaluated = [result for result in results if isinstance(result, Unevaluated)]
    return Audit(
        findings.evaluation(ctx, MODE, resources, problems, unevaluated),
        hits={mart.resource_id: hits[mart.resource_id] for mart in marts if not mart.busy},
        gone=list(wanted - {mart.resource_id for mart in marts}),
        traffic_error=traffic_error,
    )


def _run_checks(mart: MartFacts, settings: Checks) -> list[Finding | Unevaluated]:
    if mart.busy:
        return [Unevaluated(mart.resource_id, "busy: it or one of its sources is under an exclusive lock")]
    results: list[Finding | Unevaluated] = []
    if mart.lacks_sql:
        reason = message("dbt.uncompiled", models=[mart.name])
        results.append(
            Unevaluated(mart.resource_id, reason, "mart_amount_filter_before_aggregation", is_announced=True)
        )
    for name, check in CHECKS.items():
        try:
            problems = check(mart, getattr(settings, name)) if settings.enabled(name) else ()
            results += [Finding(mart.resource_id, name, **vars(problem)) for problem in problems]
        except Exception as error:  # one check must not stop the others
            log.info("Check %s failed on %s", name, mart.resource_id, exc_info=True)
            results.append(Unevaluated(mart.resource_id, describe(error), name))
    return results


def record_audit(ctx: Context, result: Audit) -> Summary:
    with ctx.warehouse.write() as tx:
        changes = findings.record(tx, result.evaluation)
        audited = {"resources": list(result.hits), "hits": list(result.hits.values()), "gone": result.gone}
        tx.execute(SQL["record"], audited)
    return result.summary | changes
