"""The canary: a few kB from one resource of each portal, to learn that a load will break before it does."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Literal

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import jsonb
from dqops.core.queries import queries
from dqops.core.resources import kind_of
from dqops.core.summary import Summary
from dqops.files.fetch import Fetcher, FetchError, hide_secrets
from dqops.files.reader.archives import unpack_start
from dqops.files.reader.health import is_html
from dqops.files.reader.options import Limits
from dqops.findings import Evaluation, Finding, Unevaluated
from dqops.loading.intake.catalogues.store import read_sources
from dqops.loading.intake.downloads import request_for
from dqops.loading.intake.evidence import temporary_file
from dqops.loading.intake.load_findings import portal_cause, read_states
from dqops.loading.intake.parsers import Parser, limits_of
from dqops.loading.intake.sources import Link, Source, is_same_site
from dqops.loading.intake.sweep import load_parsers
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, Refusal

log = logging.getLogger(__name__)
SQL = queries("loading/intake/canary")

MODE = "canary"
PROBE_BYTES = 16 * 2**10
PROBE_SECONDS = 20
THREADS = 32

ProbeStatus = Literal["ok", "serving_html", "unreachable", "header_changed"]


@dataclass(frozen=True)
class PortalProbe:
    portal: str
    resource: str
    verdict: ProbeStatus
    problem: Message | None = None
    failures: int = 0
    """How many times in a row the portal has now been unreachable or served HTML."""


@dataclass(frozen=True)
class CanaryPlan:
    probes: Sequence[PortalProbe]
    evaluation: Evaluation

    @property
    def summary(self) -> Summary:
        verdicts = Counter(probe.verdict for probe in self.probes)
        return {"portals": len(self.probes), "verdicts": dict(verdicts)} | self.evaluation.summary


def list_portals(ctx: Context) -> list[str]:
    """List the project's portals, and those that are gone but still have findings."""
    with ctx.warehouse.read() as tx:
        known = findings.resources_with_findings(tx, MODE)
    return sorted({kind_of(identity) for identity in (*read_sources(ctx).by_id, *known)})


def plan(ctx: Context, wanted: Sequence[str]) -> CanaryPlan:
    declared = read_sources(ctx)
    sources = [source for source in declared.by_id.values() if source.portal in wanted]
    chosen = _choose_one_per_portal(sources)
    identities = {"identities": [source.id for source in chosen]}
    with ctx.warehouse.read() as tx:
        layouts = {row.resource_identity: row.layout for row in tx.execute(SQL["last_headers"], identities)}
        problems = {name: state.problem for name, state in read_states(tx, identities["identities"]).items()}
        earlier = dict(tx.execute(SQL["earlier_failures"], {"run_id": ctx.run_id}).fetchall())
        ages = dict(tx.execute(SQL["deliveries"], {"identities": [s.id for s in sources if s.cadence]}).fetchall())
        known = [each for each in findings.resources_with_findings(tx, MODE) if kind_of(each) in wanted]

    parsers, limits = load_parsers(ctx, chosen), limits_of(ctx.settings)
    with closing(Fetcher(ctx, map(request_for, chosen))) as fetcher:
        answers = _probe_all(
            ctx.settings.intake.canary_seconds,
            chosen,
            lambda source: probe(source, fetcher, parsers[source.parser], limits, layouts.get(source.id, {})),
        )
    probes = [
        _count_failures(each, earlier.get(each.portal, 0), problems.get(each.resource)) for each in answers.values()
    ]
    found = [*_probe_findings(ctx, probes), *_late_findings(sources, ages)]
    gaps = [
        Unevaluated(s.id, "its probe did not run before the deadline, or crashed")
        for s in chosen
        if s.id not in answers
    ]
    gaps += [
        Unevaluated(each, "a source file is invalid", is_announced=True)
        for each in known
        if declared.problems and each not in declared.by_id
    ]
    # A portal that does not answer has not shown that what was found in it is mended.
    gaps += [
        Unevaluated(each.resource, each.verdict, check, is_announced=True)
        for each in probes
        for check in ("serving_html", "header_changed")
        if each.failures and each.resource in known and check != each.verdict
    ]
    return CanaryPlan(probes, findings.evaluation(ctx, MODE, {*known, *(s.id for s in sources)}, found, gaps))


def apply(ctx: Context, planned: CanaryPlan) -> Summary:
    with ctx.warehouse.write() as tx:
        tx.execute(SQL["record"], {"probes": jsonb(planned.probes), "run_id": ctx.run_id})
        return planned.summary | findings.record(tx, planned.evaluation)


def probe(
    source: Source, fetcher: Fetcher, parser: Parser | DqopsError, limits: Limits, last: Mapping[str, Any]
) -> PortalProbe:
    """Fetch the start of a file, and compare it with `last`, the layout of the file that was last loaded."""
    fine, location = PortalProbe(source.portal, source.id, "ok"), hide_secrets(source.location)
    try:
        start = fetcher.read_start(request_for(source), size=PROBE_BYTES, seconds=PROBE_SECONDS)
    except FetchError as error:
        return replace(fine, verdict="unreachable", problem=error.message)
    if not start:
        return replace(fine, verdict="unreachable", problem=message("reader.empty"))
    if is_html(start.decode(errors="ignore")) and last.get("format") != "parsed html":
        return replace(fine, verdict="serving_html", problem=message("intake.serving_html", location=location))
    before = [label for label in last.get("labels", ()) if label]
    now = _read_labels(start, source, parser, limits, last) if before and isinstance(parser, Parser) else None
    if now is None or now == before:
        return fine
    lost, gained = [name for name in before if name not in now], [name for name in now if name not in before]
    changed = message("intake.header_changed", lost=lost or "-", gained=gained or "-")
    return replace(
        fine, verdict="header_changed", problem=changed if lost or gained else message("intake.header_reordered")
    )


def _choose_one_per_portal(sources: Sequence[Source]) -> list[Source]:
    """Pick the one marked `canary`, or else the first by id, so that each probe can be compared with the last.

    A catalogue's link to another host comes last, because it says nothing of the portal.
    """

    def is_elsewhere(source: Source) -> bool:
        return isinstance(source, Link) and not is_same_site(source.location, source.catalogue)

    chosen: dict[str, Source] = {}
    for source in sorted(sources, key=lambda source: (not source.canary, is_elsewhere(source), source.id)):
        chosen.setdefault(source.portal, source)
    return list(chosen.values())


def _read_labels(
    start: bytes, source: Source, parser: Parser, limits: Limits, last: Mapping[str, Any]
) -> list[str] | None:
    """Read the header from a file's start. None where that cannot tell, as with a workbook or a very long header."""
    is_cut = len(start) == PROBE_BYTES
    if is_cut and not source.parser:
        start = unpack_start(start, PROBE_BYTES)
    if is_cut:
        end = max(start.rfind(b"\n"), start.rfind(b"\r")) + 1
        start = start[: end + (end % 2 if b"\0" in start else 0)]  # whole lines, and in UTF-16 whole characters
    with temporary_file(source.location) as path:
        path.write_bytes(start)
        try:
            table = parser.open(path, source, limits)
        except Refusal:
            return None
    labels, before = [label for label in table.labels if label], last["labels"]
    if not (is_cut and table.structure):
        return labels
    if table.layout["format"] != "json lines":
        return None
    # Keys may be optional, so the first records show only those that are new.
    new = [label for label in labels if not any(f"{known}.".startswith(f"{label}.") for known in before)]
    return [*before, *new]


def _probe_all(
    seconds: float, sources: Sequence[Source], ask: Callable[[Source], PortalProbe]
) -> dict[str, PortalProbe]:
    """Probe side by side until the deadline, on daemon threads: a server that trickles must not hold the process."""
    deadline = time.monotonic() + seconds
    waiting = deque(sources)
    answers: dict[str, PortalProbe] = {}

    def work() -> None:
        with suppress(IndexError):
            while time.monotonic() < deadline:
                source = waiting.popleft()
                late = message("intake.too_slow", location=hide_secrets(source.location), seconds=round(seconds))
                answers[source.id] = PortalProbe(source.portal, source.id, "unreachable", late)
                try:
                    answers[source.id] = ask(source)
                except Exception:
                    log.exception("The probe of %s crashed", source.id)
                    del answers[source.id]

    threads = [threading.Thread(target=work, daemon=True) for _ in sources[:THREADS]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return dict(answers)


def _count_failures(seen: PortalProbe, earlier: int, load_problem: Mapping[str, Any] | None) -> PortalProbe:
    """Add this failure to those in a row before it. A load that was just served HTML counts as one too."""
    if seen.verdict not in ("unreachable", "serving_html"):
        return seen
    seen_by_ingest = seen.verdict == "serving_html" and load_problem and load_problem["code"].endswith(".html")
    return replace(seen, failures=max(earlier, int(bool(seen_by_ingest))) + 1)


def _probe_findings(ctx: Context, probes: Sequence[PortalProbe]) -> Iterator[Finding]:
    for each in probes:
        if each.problem and each.verdict == "header_changed":
            yield Finding(each.resource, each.verdict, "warn", each.problem)
        elif each.problem and each.failures >= getattr(ctx.settings.checks, each.verdict).after:
            yield Finding(each.resource, each.verdict, "critical", each.problem, cause=portal_cause(each.resource))


def _late_findings(sources: Sequence[Source], ages: Mapping[str, timedelta | None]) -> Iterator[Finding]:
    for source in sources:
        if (age := ages.get(source.id)) and (longest := source.longest_silence) and age > longest:
            reason = message("intake.late", hours=age // timedelta(hours=1), cadence=source.cadence)
            yield Finding(source.id, "source_late", "warn", reason, cause=portal_cause(source.id))
