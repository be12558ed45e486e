"""Remove the values that were stored before their column became sensitive."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from psycopg.rows import tuple_row

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.findings.redaction import without_values
from dqops.messages import Message
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.sensitive import Sensitive, certainly_sensitive_columns, read_remembered
from dqops.quality.contracts.stored_metrics import clean_anomaly, clear_monitors
from dqops.quality.profile.model import Profile

SQL = queries("quality/contracts/stored_values")

ABOUT_ANY_COLUMN = frozenset(
    {"checks.value_failed", "checks.on_bound", "checks.database_error", "marts.sql_failed"}
    | {"intake.not_storable", "intake.parser_failed", "registry.header_as_data", "drift.header_broken"}
)
"""The messages that may quote a value without naming its column."""
MESSAGES = (
    # The table, its key, the JSON column that holds messages, and the resource that a row is about.
    ("ingestion_findings", "id", "params", "resource_id"),
    ("holds", "id", "reasons", "resource_id"),
    ("raw_table_versions", "id", "rejection", "resource_identity"),
    ("raw_table_versions", "id", "doubts", "resource_identity"),
    ("source_states", "resource_identity", "problem", "resource_identity"),
    ("mart_build_history", "id", "error", "dqops.mart_resource(mart_id)"),
)


def clear_newly_sensitive(ctx: Context, also: Sequence[Contract] = ()) -> Summary:
    """Clear what is stored about each column that has become sensitive since the last call. A dry run only counts."""
    sensitive = certainly_sensitive_columns(ctx, also)
    with ctx.warehouse.change() as tx:
        if (remembered := read_remembered(tx)) == sensitive:
            return {"tables": 0}
        new = {table: names for table, names in sensitive.items() if not names <= remembered.get(table, frozenset())}
        if ctx.persist:
            lock(tx, "sensitive_columns")
            if new:
                _clear(tx, new, is_masking=ctx.settings.contracts.mask_sensitive)
            tx.execute(SQL["forget"])
            tx.execute(SQL["remember"], {"tables": _to_json(sensitive)})
    return {"tables": len(new)}


def _clear(tx: Tx, new: Sensitive, *, is_masking: bool) -> None:
    tables = {"tables": _to_json(new)}
    resources = {row.resource_id: set(row.columns) for row in tx.execute(SQL["resources"], tables)}
    resources = clear_monitors(tx, resources)
    by_resource = {"resources": jsonb({resource: sorted(names) for resource, names in resources.items()})}
    for name in ("repairs", "holds", "anomalies", "failure_sizes", "alerts"):
        tx.execute(SQL[name], by_resource)
    for name in ("decisions", "suggested_rules"):
        tx.execute(SQL[name], tables)
    if is_masking:
        for name in ("samples", "ages", "results", "suggested_samples"):
            tx.execute(SQL[name], tables)
    tx.cursor().executemany(SQL["set_profile"], list(_clean_profiles(tx, resources)))
    for table, key, column, resource in MESSAGES:
        code = "code" if column == "params" else "null"  # a finding keeps its code apart
        query = f"select {key}, {code}, {column}, {resource} from dqops.{table} where {resource} = any(%s)"
        for row_key, own_code, stored, about in tx.cursor(row_factory=tuple_row).execute(query, [list(resources)]):
            cleaned = _clean({"code": own_code, "params": stored} if own_code else stored, resources[about])
            if (cleaned := cleaned["params"] if own_code else cleaned) != stored:
                tx.execute(f"update dqops.{table} set {column} = %s where {key} = %s", [jsonb(cleaned), row_key])


def _clean_profiles(tx: Tx, resources: Mapping[str, set[str]]) -> Iterator[dict[str, Any]]:
    """Yield the snapshots that hold values."""
    for row in tx.execute(SQL["profiles"], {"resources": list(resources)}):
        profile, names = Profile.from_json(row.profile), resources[row.resource_id]
        if (cleaned := profile.without_values(names)) != profile:
            yield row._asdict() | {"profile": cleaned.to_json()}


def _clean(stored: Any, names: Collection[str]) -> Any:
    """Hide the values in each stored message that is about one of these columns, or may be."""
    match stored:
        case {"code": "monitors.anomaly", "params": dict(params)}:
            return {**stored, "params": clean_anomaly(params, names)}
        case {"code": str(code), "params": dict(params)}:
            if code in ABOUT_ANY_COLUMN or str(params.get("column")).lower() in names:
                hidden = asdict(without_values(Message(code, params)))["params"]
                return {"code": code, "params": hidden | {key: params[key] for key in params.keys() & {"column"}}}
            return {"code": code, "params": {key: _clean(value, names) for key, value in params.items()}}
        case list():
            return [_clean(item, names) for item in stored]
    return stored


def _to_json(sensitive: Sensitive) -> object:
    return jsonb([vars(table) | {"columns": sorted(names)} for table, names in sensitive.items()])
