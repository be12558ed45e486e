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
from dqops.marts.audit.facts import MartFacts, gather, missing_schemas, traffic
from dqops.marts.definition import mart_paths
from dqops.messages import message
from dqops.messages.errors import describe
from dqops.settings import Checks

log = logging.getLogger(__name__)
SQL = queries("marts/audit/sweep")
MODE = "mart_audit"


@dataclass(frozen=True)
class Audit:
    seen: Evaluation
    hits: Mapping[str, int]
    """The traffic of each resource that was audited."""
    gone: Sequence[str]
    traffic_error: str | None

    @property
    def summary(self) -> Summary:
        counts = {"evaluated": len(self.hits), "clean": len(self.hits.keys() - self._not_clean())}
        return self.seen.summary | counts | ({"traffic_error": self.traffic_error} if self.traffic_error else {})

    def _not_clean(self) -> set[str]:
        return {each.resource_id for each in self.seen.findings} | {each.resource_id for each in self.seen.unevaluated}


def auditable(ctx: Context) -> list[str]:
    """The marts, the watched relations, and what was either when it was last audited."""
    with ctx.warehouse.read() as tx:
        known = [row.resource_id for row in tx.execute(SQL["resources"], {"watch": list(ctx.settings.watch)})]
    files = [resource_id("mart", path.stem) for path in mart_paths(ctx.root)]
    return sorted({*known, *files, *(f"watch::{schema}" for schema in ctx.settings.watch)})


def audit(ctx: Context, resources: Sequence[str]) -> Audit:
    wanted = set(resources)
    hits, traffic_error = traffic(ctx)
    if traffic_error:
        log.warning("Auditing without traffic: %s", traffic_error)
    marts = sorted((m for m in gather(ctx) if m.resource_id in wanted), key=lambda m: (-hits[m.resource_id], m.name))
    results = [result for mart in marts for result in examine(mart, ctx.settings.checks)]
    results += [
        Finding(f"watch::{schema}", "mart_missing", "warn", message("audit.schema_missing", schema=schema))
        for schema in missing_schemas(ctx)
        if f"watch::{schema}" in wanted
    ]
    found = [result for result in results if isinstance(result, Finding)]
    gaps = [result for result in results if isinstance(result, Unevaluated)]
    return Audit(
        findings.evaluation(ctx, MODE, resources, found, gaps),
        hits={mart.resource_id: hits[mart.resource_id] for mart in marts if not mart.busy},
        gone=list(wanted - {mart.resource_id for mart in marts}),
        traffic_error=traffic_error,
    )


def examine(mart: MartFacts, settings: Checks) -> list[Finding | Unevaluated]:
    if mart.busy:
        return [Unevaluated(mart.resource_id, "busy: it or one of its sources is under an exclusive lock")]
    results: list[Finding | Unevaluated] = []
    for name, check in CHECKS.items():
        try:
            problems = check(mart, getattr(settings, name)) if settings.enabled(name) else ()
            results += [Finding(mart.resource_id, name, **vars(problem)) for problem in problems]
        except Exception as error:  # one check must not stop the others
            log.info("Check %s failed on %s", name, mart.resource_id, exc_info=True)
            results.append(Unevaluated(mart.resource_id, describe(error), name))
    return results


def record_audit(ctx: Context, done: Audit) -> Summary:
    with ctx.warehouse.write() as tx:
        changes = findings.record(tx, done.seen)
        audited = {"resources": list(done.hits), "hits": list(done.hits.values()), "gone": done.gone}
        tx.execute(SQL["record"], audited)
    return done.summary | changes
