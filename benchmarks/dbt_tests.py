"""Time `dqops dbt test` beside `dbt test`, as whole processes, in interleaved rounds.

    python benchmarks/dbt_tests.py DSN KIT VENVS [--rounds N] [--only WORKLOAD] [--share 0.1]

KIT and VENVS are those of checks.py. The kit's checks become dbt's built-in tests where it has one, and else singular
tests. dbt has two threads and its partial parse. dqops keeps failing rows and stores its results, and each of its
verdicts and counts is compared with dbt's. `--share` takes that part of the rows and of the tables, to try it out.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict

from checks import report
from harness import scratch, timed


def write_project(bench, schema, tables):
    sources = [{"name": "customers"}] if schema == "w1" else []
    for table, checks in tables.items():
        source, tests = f"{{{{ source('s', '{table}') }}}}", []
        for check in checks:
            generic = {
                "notnull": ("not_null", {}),
                "unique": ("unique", {}),
                "values": ("accepted_values", {"values": check.arg}),
                "fk": ("relationships", {"to": f"source('s', '{check.arg}')", "field": check.col}),
            }
            singular = {
                "sql": check.kind == "sql" and check.arg.replace(f"{schema}.{table}", source),
                "rowcount": f"select 1 as x from {source} having count(*) = 0",
                "fresh": f"select 1 as x from {source} having max({check.col}) < now() - interval '100 years'",
            }
            if check.kind in generic:
                test, arguments = generic[check.kind]
                tests.append({test: {"arguments": {"column_name": check.col, **arguments}}})
            else:
                sql = singular.get(check.kind) or f"select * from {source} where {check.bad()}"
                bench.write(f"tests/{table}_{check.name}.sql", sql)
        sources.append({"name": table, "data_tests": tests})
    login = {"password": "", **conninfo_to_dict(bench.dsn), "port": bench.db.info.port}
    output = {"type": "postgres", "schema": "dbt", "threads": 2, **login}
    bench.write("models/sources.yml", json.dumps({"sources": [{"name": "s", "schema": schema, "tables": sources}]}))
    bench.write("profiles.yml", json.dumps({"bench": {"target": "bench", "outputs": {"bench": output}}}))
    bench.write("dbt_project.yml", "{name: bench, profile: bench}")
    bench.write("dqops.yaml", "dbt: {target: target}")


def race(bench, dbt, rounds):
    compiled = timed([dbt, "compile", "--quiet"], bench.root)
    assert compiled.exit_code == 0, compiled.output
    print(f"dbt compile, which dqops needs once for each change of the project: {compiled.seconds:.2f} s", flush=True)
    timings = defaultdict(list)
    for _ in range(rounds):
        timings["dbt"].append(timed([dbt, "test", "--quiet"], bench.root))
        timings["dqops"].append(bench.dqops("dbt", "test", "--whole", "--json", exit_codes=(1,)))
        results = json.loads((bench.root / "target/run_results.json").read_text())["results"]
        theirs = {each["unique_id"]: (each["status"], each["failures"]) for each in results}
        checks = json.loads(timings["dqops"][-1].output)["checks"]
        if theirs != {each["id"]: (each["status"], each["value"]) for each in checks}:
            sys.exit("dqops and dbt disagree")
    return timings


def main(dsn, kit, venvs, rounds, only, share):
    os.environ["DO_NOT_TRACK"] = "1"
    for schema, tables in runpy.run_path(kit / "workloads.py")["TABLES"].items():
        if only in (None, schema):
            with scratch(dsn) as bench:
                sql = (kit / f"sql/{schema}.sql").read_text().replace("2000000", str(int(2_000_000 * share)))
                subprocess.run(["psql", "-q", "-v", "ON_ERROR_STOP=1", bench.dsn], input=sql, text=True, check=True)
                write_project(bench, schema, dict(list(tables.items())[: max(1, int(len(tables) * share))]))
                report(schema, race(bench, venvs / "dbt/bin/dbt", rounds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dsn")
    for argument in ("kit", "venvs"):
        parser.add_argument(argument, type=lambda path: Path(path).resolve())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["w1", "w2"])
    parser.add_argument("--share", type=float, default=1)
    main(**vars(parser.parse_args()))
