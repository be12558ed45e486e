"""Remove what the monitors stored of a column before it became sensitive.

The monitors build on this package, so their rows are edited as the JSON that `monitors.store` writes.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from dqops.core.database import Tx, jsonb, lock
from dqops.core.queries import queries
from dqops.quality.contracts.classification import pick_mentioned

SQL = queries("quality/contracts/stored_values")

KINDS_WITH_VALUES = ("share", "new", "level", "largest", "spread", "length", "custom")


def clear_monitors(tx: Tx, resources: Mapping[str, set[str]]) -> dict[str, set[str]]:
    """Clear the monitors, which then look again. Return the resources' names, with the custom metrics made of them."""
    lock(tx, "monitors")
    hidden = dict(resources)
    for row in tx.execute(SQL["monitors"], {"resources": list(resources)}).fetchall():
        plan, names = row.state["plan"], resources[row.resource_id]
        custom = [name for name, sql in plan["custom"].items() if pick_mentioned(names, sql)]
        hidden[row.resource_id] = names = names | {name.lower() for name in custom}
        columns = [name for name, _ in plan["roles"] if name.lower() in names]
        if new := [name for name in (*columns, *custom) if name not in plan["sensitive"]]:
            buckets = tx.execute(SQL["buckets"], {"resource": row.resource_id}).fetchall()
            cleaned = [_clean_bucket(each, new, can_measure_again=bool(plan["time_column"])) for each in buckets]
            tx.cursor().executemany(SQL["set_bucket"], cleaned)
            found = [_clean_finding(each, names) for each in row.findings]
            sensitive = jsonb([*plan["sensitive"], *new])
            tx.execute(SQL["set_monitor"], {"resource": row.resource_id, "sensitive": sensitive, "found": jsonb(found)})
    return hidden


def clean_anomaly(params: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Tell an anomaly without the clauses that quote a value of these columns, and then without its query."""

    def clean(clause: Any) -> Any:
        facts = clause["params"] if isinstance(clause, dict) else {}
        tells = "value" in facts or (facts and clause["code"] in ("monitors.length", "monitors.spread"))
        if tells and any(str(facts.get(key)).lower() in names for key in ("column", "segment")):
            return {"code": "monitors.custom_hidden", "params": {"column": facts["column"]}}
        return clause

    clauses = list(map(clean, params["clauses"]))
    return dict(params) if clauses == params["clauses"] else {**params, "clauses": clauses, "query": "***"}


def _clean_finding(finding: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    return finding | {"message": finding["message"] | {"params": clean_anomaly(finding["message"]["params"], names)}}


def _clean_bucket(row: Any, columns: Collection[str], *, can_measure_again: bool) -> dict[str, Any]:
    """Drop the readings with values, or all of these columns', since only a column without any is measured again.

    A bucket that loses an open oddity is judged again, so that its anomaly goes on.
    """

    def is_kept(entry: Sequence[Any]) -> bool:
        kind, column, segment, _ = entry[0]
        return segment not in columns and not (column in columns and (can_measure_again or kind in KINDS_WITH_VALUES))

    is_judged = row.details["is_judged"] and all(is_kept(oddity) or oddity[-1] for oddity in row.oddities)
    values = {name: list(filter(is_kept, row.details[name])) for name in ("settled", "unsettled")}
    details = row.details | values | {"is_judged": is_judged}
    lists = {name: jsonb(list(filter(is_kept, getattr(row, name)))) for name in ("readings", "bands", "oddities")}
    return lists | {"details": jsonb(details), "resource": row.resource_id, "bucket": row.bucket}
