"""The time that suggestions and the expectations stage take on a wide table, a long one, and many small ones.

    python benchmarks/suggest_scale.py DSN

The data is generated. No embedding model is used.
"""

import sys
import time

from dqops.core.context import open_context
from dqops.core.database import Warehouse
from dqops.quality.suggest.run import suggest_tables
from dqops.sql.names import Relation
from harness import scratch

KINDS = (
    "{h} % 5000",
    "round({h} % 100000 / 100.0, 2)",
    "(array['open', 'closed', 'held', 'void'])[1 + {h} % 4]",
    "'K-' || lpad(({h} % 90000)::text, 5, '0')",
    "date '2020-01-01' + {h} % 1500",
    "nullif({h} % 9, 0) * sqrt({h})",
)
NAMES = ("units", "price", "stage", "label", "seen_on", "reading")


class NoServices:
    def model(self):
        return None


def rows(count, columns, seed=0):
    cells = (
        f"{KINDS[n % len(KINDS)].format(h=f'(hashint8(i * 1000::int8 + {n + seed}) & 1073741823)')}"
        f" as {NAMES[n % len(NAMES)]}_{n}"
        for n in range(columns - 1)
    )
    return f"select i as id, {', '.join(cells)} from generate_series(1, {count}) as i"


def load(db, schema, tables, count, columns):
    db.execute(f"create schema {schema}")
    for n in range(tables):
        db.execute(f"create table {schema}.t{n} as {rows(count, columns, n)}")
        db.execute(f"vacuum analyze {schema}.t{n}")


def suggest_seconds(bench, schema, tables):
    """One table as `dqops suggest` takes it, or many as the operator does."""
    if tables == 1:
        return bench.dqops("suggest", f"{schema}.t0").seconds
    started = time.perf_counter()
    with open_context(Warehouse.from_dsn(bench.dsn), bench.root, NoServices()) as ctx:
        summary = suggest_tables(ctx, [Relation(schema, f"t{n}") for n in range(tables)], "benchmark")
    assert summary["tables"] == tables, summary
    return time.perf_counter() - started


def main(dsn):
    with scratch(dsn) as bench:
        for schema, tables, count, columns in (
            ("wide", 1, 50_000, 300),
            ("long", 1, 5_000_000, 8),
            ("some", 20, 2_000, 12),
            ("many", 200, 2_000, 12),
        ):
            load(bench.db, schema := f"{schema}_tables", tables, count, columns)
            bench.write("dqops.yaml", f"{{watch: [{schema}], suggest: {{embedding_model: null}}}}")
            suggest, expect = suggest_seconds(bench, schema, tables), bench.dqops("run", "expectations").seconds
            print(
                f"{tables} x {count:,} rows x {columns} columns: suggest {suggest:.1f} s, expectations {expect:.1f} s"
            )
            bench.db.execute(f"drop schema {schema} cascade")
        bench.write("dqops.yaml", "")
        for first, last in ((0, 71), (71, 710)):
            for n in range(first, last):
                expectations = "{min_rows: 500, not_null: [id, price_1], business_key: id}"
                bench.write(f"marts/m{n}.yaml", f'id: m{n}\nsql: "{rows(1000, 12, n)}"\nexpectations: {expectations}')
            bench.dqops("build", *(f"m{n}" for n in range(first, last)))
            print(f"{last} marts of 1,000 rows: expectations {bench.dqops('run', 'expectations').seconds:.1f} s")


if __name__ == "__main__":
    main(sys.argv[1])
