"""Say what an anomaly is in a sentence: the change, the column and segment behind it, and a query for its rows."""

import math
from collections import defaultdict
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from dqops.core.resources import name_of
from dqops.messages import Message, message
from dqops.quality.monitors.anomalies import Anomaly, is_gross
from dqops.quality.monitors.arrivals import stops_early
from dqops.quality.monitors.measure import HOURS_PER_PART, SHAPES
from dqops.quality.monitors.model import Bucket, Metric, Monitor, Oddity, Plan
from dqops.quality.monitors.periods import GRAINS, join_spans
from dqops.sql.names import Relation, literal

# Causes come before their effects: a doubled load has twice the rows, and a zero default shifts the level.
ORDER = (
    *("silence", "repeats", "rows", "written", "new", "nulls", "blanks", "zeros", "level", "length", "share"),
    *("largest", "shape", "negatives", "spread", "custom", "hours"),
)
MAX_CLAUSES = 3
MAX_EXAMPLES = 5
BLANK = r"^(\s|$|(NaN|nan|-?Infinity|-?inf)$)"


def explain(monitor: Monitor, anomaly: Anomaly, resource: str, relation: Relation) -> Message:
    plan, grain = monitor.plan, GRAINS[monitor.plan.grain]
    first, last = anomaly.buckets[0], anomaly.buckets[-1]
    worst = max(anomaly.buckets, key=lambda bucket: max(odd.score for odd in anomaly.oddities_in(bucket)))
    told = _pick_causes(worst, anomaly.oddities_in(worst))
    lead, newest = told[0], monitor.last_row_at
    clauses = [_add_count(_describe(plan, oddity), oddity.metric, anomaly) for oddity in told]
    if plan.time_column and newest and newest < first.start and not lead.is_change:
        clauses = [message("monitors.stale", since=f"{newest:%Y-%m-%d %H:%M}", **_count_band(lead))]
    elif lead.metric.kind in ("rows", "hours") and stops_early(monitor, worst):
        clauses.insert(1, message("monitors.stops", at=f"{worst.last_row_at:%H:%M}"))
    if worst is not first or worst is not last:
        span = {"first": grain.label(first.start), "last": grain.label(last.start)}
        clauses.append(message("monitors.lasts", count=len(anomaly.buckets), **span))
    is_part = not plan.time_column and worst.condition != "true"
    if is_part and any(odd.metric.kind not in ("rows", "written", "silence") for odd in told):
        clauses.append(message("monitors.written_only", rows=worst.rows))
    if worst.sampled < 1:
        clauses.append(message("monitors.sampled", share=worst.sampled))
    alike = [each for each in anomaly.buckets if any(odd.metric == lead.metric for odd in anomaly.oddities_in(each))]
    table = monitor.syntax.rows or monitor.syntax.quote(relation.schema, relation.name)
    rows = f"from {table} where {_select_rows(monitor, alike)}"
    query = monitor.syntax.set_up + _write_query(monitor, rows, lead)
    facts = {"table": name_of(resource), "when": grain.label(worst.start), "clauses": clauses, "query": query}
    return message("monitors.anomaly", resource=resource, version=anomaly.version, is_gross=anomaly.is_gross, **facts)


def is_about(told: Message, clause: str, column: str | None = None) -> bool:
    """Whether an anomaly's message opens with this clause, on this column, so that another finding may stand for it.

    A warning of NULLs or repeats never stands for a critical anomaly.
    """
    if clause != "rows" and told.params.get("is_gross"):
        return False
    first = told.params["clauses"][0]
    first = first if isinstance(first, Message) else Message(**first)
    return first.key.startswith(clause) and first.params.get("column") == column


def _pick_causes(bucket: Bucket, oddities: Sequence[Oddity]) -> list[Oddity]:
    """Pick the oddity that best explains each column, and of those the first few."""
    by_column = defaultdict(list)
    for oddity in sorted(oddities, key=lambda odd: (bool(odd.metric.column) and not is_gross(odd), _rank(odd))):
        by_column[oddity.metric.column].append(oddity)
    causes = [
        _add_siblings(_narrow_to_segment(bucket, each), each) if each[0].metric.kind == "level" else each[0]
        for each in by_column.values()
    ]
    if causes[0].metric.kind == "repeats":
        causes += [odd for odd in oddities if odd.metric.kind == "rows" and odd not in causes]
    return sorted(causes, key=_rank)[:MAX_CLAUSES]


def _rank(oddity: Oddity) -> tuple[int, bool, float]:
    """Of a category's shares, a lost value comes first, because the others only grew to fill its place."""
    return ORDER.index(oddity.metric.kind), oddity.metric.kind == "share" and oddity.value > 0, -oddity.score


def _narrow_to_segment(bucket: Bucket, oddities: Sequence[Oddity]) -> Oddity:
    """Return the one segment whose level moved while its siblings' did not, or else the whole column's level."""
    levels = [odd for odd in oddities if odd.metric.kind == "level"]
    whole = next((odd for odd in levels if not odd.metric.segment), None)
    if levels[0].is_change:  # a past bucket may have no bands, so its segment is compared with the whole column
        largest = max(levels, key=_size)
        return whole if whole and _size(largest) < _size(whole) ** 2 else largest
    alone = []
    for oddity in (odd for odd in levels if odd.metric.segment):
        siblings = [metric for metric in bucket.bands if metric[:3] == oddity.metric[:3] and metric != oddity.metric]
        moved = (_times(bucket.readings[each].value, bucket.bands[each].usual) for each in siblings)
        if _size(oddity) >= (_size(whole) if whole else 1) and max(moved, default=_size(oddity)) ** 2 < _size(oddity):
            alone.append(oddity)
    return max(alone, key=_size) if alone else whole or levels[0]


def _add_siblings(level: Oddity, oddities: Sequence[Oddity]) -> Oddity:
    """Give a segment's level the values of all the segments that moved with it, as its examples."""
    moved = [odd for odd in oddities if odd.metric[:3] == level.metric[:3] and _size(odd) ** 2 >= _size(level)]
    return level._replace(examples=tuple(sorted(odd.metric.value for odd in moved)))


def _size(oddity: Oddity) -> float:
    return _times(oddity.value, oddity.band.usual)


def _times(value: float, usual: float) -> float:
    return max(value / usual, usual / value)


def _count_band(oddity: Oddity) -> dict[str, int]:
    return {"low": math.ceil(oddity.band.low), "high": math.floor(oddity.band.high)}


def _describe(plan: Plan, oddity: Oddity) -> Message:
    (kind, column, segment, value), usual = oddity.metric, oddity.band.usual
    shares = {"column": column, "share": oddity.value, "usual": usual}
    match kind:
        case "rows" if oddity.is_change:
            return message("monitors.rows_changed", rows=round(oddity.value), was=round(usual))
        case "rows" | "written":
            return message(f"monitors.{kind}", rows=round(oddity.value), **_count_band(oddity))
        case "silence":
            return message("monitors.silence", hours=round(usual))
        case "level" | "largest":
            ratio = float(f"{oddity.value / usual:.2g}")
            facts = {"column": column, "ratio": int(ratio) if ratio >= 10 else ratio}
            if kind == "largest":
                return message("monitors.largest", **facts)
            if segment:
                code = "monitors.segment_level" if len(oddity.examples) == 1 else "monitors.segments_level"
                return message(code, segment=segment, value=", ".join(map(literal, oddity.examples)), **facts)
            return message("monitors.level_changed" if oddity.is_change else "monitors.level", **facts)
        case "share":
            return message("monitors.share" if oddity.value else "monitors.lost", value=literal(value), **shares)
        case "new":
            return message("monitors.new", value=[literal(each) for each in oddity.examples[:MAX_EXAMPLES]], **shares)
        case "repeats":
            return message("monitors.repeated_keys" if column else "monitors.repeated_rows", **shares)
        case "hours":
            return message("monitors.hours", start=int(value), end=int(value) + HOURS_PER_PART, **shares)
        case "shape":
            return message(f"monitors.starts_{value}", **shares)
        case "custom" | "length" | "spread" if column in plan.sensitive:
            return message("monitors.custom_hidden", column=column)
        case "custom":
            low, _, high = (f"{each:.6g}" for each in oddity.band)  # as text, which viewers are not shown
            return message("monitors.custom", column=column, value=f"{oddity.value:.6g}", low=low, high=high)
    return message(f"monitors.{kind}", **shares)


def _add_count(clause: Message, metric: Metric, anomaly: Anomaly) -> Message:
    """Add how many rows are wrong, by which incidents tell whether a cause is large enough for its effect."""
    if metric.kind not in ("nulls", "blanks", "zeros", "negatives", "repeats"):
        return clause
    odd = [
        (bucket, each) for bucket in anomaly.buckets for each in anomaly.oddities_in(bucket) if each.metric == metric
    ]
    return message(
        clause.code, **clause.params, faulty_rows=round(sum(each.value * bucket.rows for bucket, each in odd))
    )


def _select_rows(monitor: Monitor, buckets: Sequence[Bucket]) -> str:
    """Return the condition for these buckets' rows. Its times have offsets, so it means the same in any session."""
    conditions = [bucket.condition for bucket in buckets]
    if column := monitor.plan.time_column:
        grain, zone = GRAINS[monitor.plan.grain], ZoneInfo(monitor.zone)
        spans = join_spans((bucket.start, grain.end(bucket.start)) for bucket in buckets)
        conditions = [monitor.syntax.between(column, *(at.replace(tzinfo=zone) for at in span)) for span in spans]
    return conditions[0] if len(conditions) == 1 else f"({' or '.join(conditions)})"


def _write_query(monitor: Monitor, rows: str, oddity: Oddity) -> str:
    syntax, (kind, name, segment, value) = monitor.syntax, oddity.metric
    column, text = syntax.quote(name or "_"), syntax.on("text", name or "_")
    if kind == "repeats":
        columns = syntax.quote_each([name] if name else monitor.plan.compared)
        return f"select {columns}, count(*) {rows} group by {columns} having count(*) > 1"
    if kind == "largest":
        return f"select * {rows} order by abs({column}) desc nulls last limit 20"
    if kind == "share" and not oddity.value:
        return f"select {column}, count(*) {rows} group by 1"
    examples = ", ".join(map(syntax.literal, oddity.examples)) or "null"
    conditions = {
        "nulls": f"{column} is null",
        "zeros": f"{column} = 0",
        "negatives": f"{column} < 0",
        "blanks": syntax.spell("matches", text, pattern=syntax.literal(BLANK)),
        "new": f"{text} in ({examples})",
        "share": f"{text} = {syntax.literal(value)}",
        "level": segment and f"{syntax.on('text', segment)} in ({examples})",
        "shape": f"{syntax.spell('first_code', text)} {SHAPES.get(value)}" if oddity.is_above else "",
    }
    return " and ".join(filter(None, [f"select * {rows}", conditions.get(kind)]))
