"""Read from a finding's message what is wrong, in terms that lineage can follow: a kind of fault, a place and a column.

A message that is not listed here is a fault of the kind `other`, which nothing explains and which explains nothing.
So the findings of a new check stand alone until they are listed.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from dqops.core.resources import resource_id

Kind = Literal[
    "missing",  # a column is gone
    "retyped",
    "empty",  # a column has NULLs, blanks or zeros
    "amounts",  # its numbers are off
    "labels",  # its texts are new, or written otherwise
    "repeats",
    "fewer",  # rows
    "more",
    "invalid",  # some other check on its rows fails
    "stale",
    "stopped",  # it is held, or its load or build failed
    "unbuilt",  # its own last build is not served
    "absent",  # the relation does not exist
    "no_column",  # a query asked for a column that is not there
    "wrong_type",  # a query failed on the type of some column
    "check",  # a contract's check fails; `column` is its id
    "other",
]
OF_A_COLUMN = ("missing", "retyped", "empty", "amounts", "labels")


@dataclass(frozen=True)
class Fault:
    kind: Kind
    place: str
    """A resource, or `schema.table` until that is resolved."""
    column: str | None = None
    days: tuple[str, str] | None = None
    """The first and last day of the rows concerned, if it is about only some."""
    count: int | None = None
    """How many rows or repeated values are wrong, if that is known."""


def _by_name(**names: str) -> dict[str, Any]:
    return {name: kind for kind, listed in names.items() for name in listed.split()}


KIND_OF_MESSAGE: Mapping[str, Kind] = _by_name(
    missing="""drift.removed drift.renamed drift.ambiguous drift.reshaped drift.header_broken drift.moved_and_rescaled
        checks.absent checks.no_column expectations.no_column audit.column_missing marts.index_columns_missing""",
    retyped="drift.retyped checks.wrong_type checks.unsuitable_type audit.column_type",
    empty="""monitors.nulls monitors.blanks monitors.zeros expectations.not_null expectations.null_jump holds.emptied
        holds.added_rows_emptied holds.added_rows_zeroed holds.part_zeroed inputs.emptied inputs.zeroed""",
    amounts="""drift.rescaled monitors.level monitors.largest monitors.level_changed monitors.segment_level
        monitors.segments_level monitors.spread monitors.negatives holds.added_rows_rescaled inputs.rescaled
        inputs.added_rows_rescaled holds.part_rescaled""",
    labels="""drift.reformatted monitors.new monitors.lost monitors.share monitors.length monitors.starts_digit
        monitors.starts_upper monitors.starts_lower""",
    repeats="""monitors.repeated_rows monitors.repeated_keys expectations.business_key expectations.duplicate_rows
        marts.duplicate_key holds.copied holds.part_doubled inputs.copied""",
    fewer="""expectations.collapse expectations.min_rows holds.collapsed holds.shrank inputs.collapsed inputs.shrank
        marts.would_empty marts.no_rows audit.empty audit.watched_empty""",
    more="expectations.explosion",
    stale="monitors.stale monitors.silence checks.age_failed checks.too_old dbt.source_stale",
    unbuilt="audit.stale_build audit.never_built audit.superseded",
    absent="checks.no_table inputs.gone dbt.missing dbt.source_missing",
)
KIND_OF_CHECK: Mapping[str, Kind] = _by_name(
    empty="required nullValues missingValues not_null",
    repeats="unique primaryKey duplicateValues",
    amounts="range dbt_utils.accepted_range",
    labels="enum invalidValues pattern format length accepted_values",
)
# The messages that only wrap others, and the parameter that holds those.
WRAPPERS: Mapping[str, str] = _by_name(
    reason="""drift.changed drift.changed_unattributably drift.regressed dbt.model_drifted dbt.own_test_error
        holds.contract_broken""",
    changes="drift.verdict",
    reasons="holds.mart_held",
    loss="marts.source_changed",
    change="inputs.loss inputs.loss_in_version inputs.loss_with_repair inputs.loss_in_version_with_repair",
    clauses="monitors.anomaly monitors.gross_break",
)
REMARKS = frozenset(
    {"drift.added", "drift.reordered", "drift.widened", "monitors.lasts", "monitors.sampled", "monitors.stops"}
    | {"monitors.written_only"}
)
# The messages that quote PostgreSQL, and the parameter that does.
ERRORS: Mapping[str, str] = _by_name(
    error="marts.sql_failed dbt.failed dbt.test_error dbt.freshness_error", reason="checks.database_error"
)
NO_COLUMN = re.compile(r'column (?:"([^"]+)"|[^\s.]+\.(\S+))(?: of relation "[^"]+")? does not exist')
NO_RELATION = re.compile(r'relation "([^"]+\.[^"]+)" does not exist')
WRONG_TYPE = re.compile(
    r"operator does not exist|function \S+\(.*\) does not exist|cannot be matched|cannot cast type"
    r"|but expression is of type|must be type|invalid input syntax for type"
)

Stored = Mapping[str, Any]
"""A message, as JSON."""


def read_faults(stored: Stored, place: str) -> Iterator[Fault]:
    code, params = stored["code"], stored["params"]
    if code.startswith("inputs."):  # a mart is held for what it read
        place = params.get("resource") or params.get("table") or place
    if code in WRAPPERS:
        yield from _read_wrapped(params[WRAPPERS[code]], place, _read_days(params))
    elif code in ERRORS:
        yield _read_error(str(params[ERRORS[code]]), place)
    elif code in ("monitors.rows", "monitors.written", "monitors.rows_changed"):
        is_fewer = params["rows"] < params.get("was", params.get("high"))
        if is_fewer:
            yield Fault("fewer" if params["rows"] or "was" in params else "stale", place)
        else:
            yield Fault("more", place, count=params["rows"] - params.get("was", params.get("high")))
    elif code in ("dbt.test_failed", "dbt.own_test_failed"):
        kind = KIND_OF_CHECK.get(params.get("test"), "invalid")
        count = None if kind == "labels" else params.get("failures")  # `accepted_values` counts values, not rows
        yield from _for_columns(kind, place, params.get("column"), count)
    elif code in ("marts.upstream_not_built", "blocks.behind_view"):
        yield Fault("unbuilt", resource_id("mart", params["upstream"]))
    elif code == "inputs.contract_failed":
        yield from (Fault("check", place, check.lower()) for check in params["checks"])
    elif code not in REMARKS:
        columns = params.get("columns", params.get("column"))
        yield from _for_columns(KIND_OF_MESSAGE.get(code, "other"), place, columns, params.get("faulty_rows"))


def read_result(result: Mapping[str, Any], place: str) -> Iterator[Fault]:
    """Read a row of `dqops.check_results`. Its message tells unless it only counts rows, and then its kind does."""
    faults = list(read_faults(result["message"], place))
    if faults != [Fault("other", place)] or not result["message"]["code"].endswith("failed"):
        yield from faults
    else:
        columns = result["column"] and result["column"].split(", ")
        yield from _for_columns(KIND_OF_CHECK.get(result["kind"], "invalid"), place, columns, result["failed_rows"])


def _read_wrapped(inner: Any, place: str, days: tuple[str, str] | None) -> Iterator[Fault]:
    for each in inner if isinstance(inner, list) else [inner]:
        faults = read_faults(each, place) if isinstance(each, dict) else [Fault("other", place)]  # it was masked
        yield from (replace(fault, days=fault.days or days) for fault in faults)


def _read_days(params: Mapping[str, Any]) -> tuple[str, str] | None:
    """Read the days of an anomaly. Its labels begin with the date."""
    if "when" not in params:
        return None
    spans = [each["params"] for each in params["clauses"] if isinstance(each, dict) and "last" in each["params"]]
    first, last = (spans[0]["first"], spans[0]["last"]) if spans else (params["when"], params["when"])
    return first[:10], last[:10]


def _read_error(text: str, place: str) -> Fault:
    if found := NO_COLUMN.search(text):
        return Fault("no_column", place, (found[1] or found[2]).lower())
    if found := NO_RELATION.search(text):
        return Fault("absent", found[1])
    return Fault("wrong_type" if WRONG_TYPE.search(text) else "other", place)


def _for_columns(kind: Kind, place: str, columns: Any, count: int | None) -> list[Fault]:
    """One fault for each column. Without its column, a fault of a column's kind could be anything."""
    names = [columns] if columns and isinstance(columns, str) else columns if isinstance(columns, list) else []
    if names and kind in (*OF_A_COLUMN, "repeats", "invalid"):
        return [Fault(kind, place, name.lower(), count=count) for name in names]
    return [Fault("other" if kind in OF_A_COLUMN else kind, place, count=count)]
