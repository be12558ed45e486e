"""Time `dqops check` on tables of awkward shapes, beside one plain query for each check on one connection.

python benchmarks/checks_shapes.py DSN [SHAPE...]
"""

import json
import sys
import time
from typing import Any

from harness import scratch

MIXED = "i as id, md5(i::text) as code, (i % 1000)::numeric(9, 2) as amount"
HALF_BAD = "i / 2 as id, case when i % 2 = 0 then md5(i::text) end as code, (i % 2000)::numeric(9, 2) as amount"
KEYS = "md5(i::text)::uuid as id, 'https://example.com/items/' || md5(i::text) as code"
WIDE = ", ".join(f"nullif((i + {n}) % 1000, 1) as c{n}" for n in range(600))

KEY = {"required": True, "unique": True}
RANGE = {"logicalType": "number", "logicalTypeOptions": {"minimum": 0, "maximum": 999}}
HEX = {"logicalType": "string", "required": True, "logicalTypeOptions": {"pattern": "^[0-9a-f]{32}$"}}
USUAL: list[dict[str, Any]] = [{"name": "id", **KEY}, {"name": "code", **HEX}, {"name": "amount", **RANGE}]

SHAPES: dict[str, tuple[str, int, list[dict[str, Any]]]] = {
    "ten_rows": (MIXED, 10, USUAL),
    "clean": (MIXED, 1_000_000, USUAL),
    "clean_5m": (MIXED, 5_000_000, USUAL),
    "half_failing": (HALF_BAD, 1_000_000, USUAL),
    "text_and_uuid_keys": (KEYS, 1_000_000, [{"name": "id", **KEY}, {"name": "code", **KEY}]),
    "composite_key": (MIXED, 1_000_000, [{"name": name, "primaryKey": True} for name in ("code", "amount")]),
    "600_columns": (WIDE, 50_000, [{"name": f"c{n}", "required": True, **RANGE} for n in range(600)]),
}


def plain_queries(table: str, properties: list[dict[str, Any]]) -> list[str]:
    keys = [prop["name"] for prop in properties if prop.get("unique")]
    if primary := [prop["name"] for prop in properties if prop.get("primaryKey")]:
        keys.append(", ".join(primary))
    conditions = []
    for prop in properties:
        name, options = prop["name"], prop.get("logicalTypeOptions", {})
        if prop.get("required") or prop.get("primaryKey"):
            conditions.append(f"{name} is null")
        if "minimum" in options:
            conditions.append(f"{name} not between {options['minimum']} and {options['maximum']}")
        if "pattern" in options:
            conditions.append(f"{name} !~ '{options['pattern']}'")
    repeated = [f"select count(*) from (select from {table} group by {key} having count(*) > 1) as k" for key in keys]
    return repeated + [f"select count(*) from {table} where {condition}" for condition in conditions]


def measure(bench, name):
    db = bench.db
    columns, rows, properties = SHAPES[name]
    table = f'"{name}"'
    db.execute(f"create table {table} as select {columns} from generate_series(1, {rows}) as i")
    db.execute(f"vacuum analyze {table}")
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": name, "version": "1", "status": "active"}
    schema = [{"name": name, "properties": properties}]
    bench.write("contract.yaml", json.dumps(head | {"schema": schema}))
    ours = bench.dqops("check", "contract.yaml", "--json", exit_codes=(0, 1))
    started = time.perf_counter()
    expected = sum(db.execute(query).fetchall()[0][0] for query in plain_queries(table, properties))
    plain = time.perf_counter() - started
    if sum(check["value"] for check in json.loads(ours.output)["checks"]) != expected:
        sys.exit(f"{name}: the counts differ")
    print(
        f"{name:20} {rows:>10,} rows  dqops {ours.seconds:5.2f} s {ours.megabytes:4.0f} MB  plain {plain:6.2f} s",
        flush=True,
    )
    db.execute(f"drop table {table}")


def main(dsn: str, *names: str) -> None:
    with scratch(dsn) as bench:
        for name in names or SHAPES:
            measure(bench, name)


if __name__ == "__main__":
    main(*sys.argv[1:])
