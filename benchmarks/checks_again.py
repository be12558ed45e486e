"""Time first and later looks of `dqops check` beside its peers, as whole processes, in interleaved rounds.

    python benchmarks/checks_again.py DSN KIT VENVS [--rounds N] [--only TABLE]

KIT and VENVS are those of checks.py. Each table is a variant of its 2M rows with 39 checks, in a database of its own.
A round adds 1% of rows, and runs dqops on them, then on the unchanged table, then with --whole, and then the peers.
dqops keeps 20 failing rows a check and stores its results. Each of its counts must equal datacontract-cli's.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from checks import failing_counts, report
from harness import scratch, timed

ROWS = 2_000_000
PARTITIONS, PARTITION_ROWS = 100, 200_000
SERIES = f"generate_series(1, {ROWS})"
LOOKS = {"1% new": [], "unchanged": [], "first look": ["--whole"]}
PEERS = {"datacontract-cli": ("dc", "run_datacontract"), "soda": ("soda", "run_soda")}

# Ranges of numbers make no sense on these two columns, so 37 checks are left.
OTHER_KEYS = {
    "sql/w1.sql": {
        "order_id bigint": "order_id uuid",
        "customer_id bigint": "customer_id text",
        "select i, 'Customer '": "select 'CUS-' || i, 'Customer '",
        "case when i % 100000 = 11 then i - 1 else i end": "md5((i - (i % 100000 = 11)::int)::text)::uuid",
        "case when i % 40000 = 17": "'CUS-' || case when i % 40000 = 17",
    },
    "workloads.py": {'Check("range", "order_id", (1, 10**9)),': "", 'Check("range", "customer_id", (1, 10**7)),': ""},
    "contracts/generate.py": {"order_id customer_id ": "", '"logicalType": "integer"': '"logicalType": "string"'},
}
# Ten times the rows cover the same dates, and as many rows of each customer.
PARTITIONED = {
    "sql/w1.sql": {
        "shipped_at timestamptz)": "shipped_at timestamptz) partition by range (order_id)",
        "interval '10 seconds'": "interval '1 second'",
        "generate_series(1, 100000)": "generate_series(1, 1000000)",
        "h / 11 % 100000": "h / 11 % 1000000",
        "900000 + i": "2000000 + i / 1000",
    }
}
TABLES = {"plain": {}, "other-keys": OTHER_KEYS, "partitions": PARTITIONED}


def copy_kit(kit, folder, edits):
    shutil.copytree(kit, folder, ignore=shutil.ignore_patterns("incidents", "files", "__pycache__"))
    for name, replacements in edits.items():
        text = (folder / name).read_text()
        for old, new in replacements.items():
            assert old in text, (name, old)
            text = text.replace(old, new)
        (folder / name).write_text(text)
    return folder


class Orders:
    """The table, which grows by a hundredth of its full size at a time."""

    def __init__(self, db, kit, is_partitioned):
        self.db, self.is_partitioned, self.rows = db, is_partitioned, 0
        create, start, rest = (kit / "sql/w1.sql").read_text().partition("insert into w1.orders")
        self.insert = start + rest.partition(";")[0]
        db.execute(create)
        for _ in range(PARTITIONS - 1 if is_partitioned else 100):
            self.grow()
        db.execute("vacuum (freeze, analyze) w1.orders, w1.customers")

    def grow(self):
        first = self.rows + 1
        self.rows += PARTITION_ROWS if self.is_partitioned else ROWS // 100
        if self.is_partitioned:
            bounds = f"from ({first}) to ({self.rows + 1})"
            self.db.execute(f"create table w1.orders_{first} partition of w1.orders for values {bounds}")
        self.db.execute(self.insert.replace(SERIES, f"generate_series({first}, {self.rows})"))


def race(bench, kit, venvs, orders, rounds):
    def look(*options):
        return bench.dqops("check", "w1.odcs.yaml", "--json", *options, exit_codes=(1,))

    def peer(venv, runner):
        timing = timed([venvs / venv / "bin/python", kit / f"peers/{runner}.py", bench.dsn, "w1"], bench.root)
        assert "RESULT " in timing.output, f"{runner} gave no result"
        return timing

    contract = subprocess.check_output([sys.executable, kit / "contracts/generate.py", "w1"], text=True)
    bench.write("w1.odcs.yaml", contract)
    look()
    timings = defaultdict(list)
    for _ in range(rounds):
        orders.grow()
        looks = {name: look(*options) for name, options in LOOKS.items()}
        peers = {name: peer(*where) for name, where in PEERS.items()}
        counts = json.loads(peers["datacontract-cli"].output.partition("RESULT ")[2])["counts"]
        for name, timing in looks.items():
            if failing_counts(timing.output) != {check: count for check, count in counts.items() if count}:
                sys.exit(f"{name}: the counts differ from datacontract-cli's")
        for name, timing in (looks | peers).items():
            timings[name].append(timing)
    return timings


def main(dsn, kit, venvs, rounds, only):
    for table in [only] if only else TABLES:
        with scratch(dsn) as bench:
            own_kit = copy_kit(kit, bench.root / "kit", TABLES[table])
            orders = Orders(bench.db, own_kit, is_partitioned=table == "partitions")
            timings = race(bench, own_kit, venvs, orders, rounds)
        for look in LOOKS:
            report(f"{table + ', ' + look:22}", {"dqops": timings[look]} | {name: timings[name] for name in PEERS})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dsn")
    for argument in ("kit", "venvs"):
        parser.add_argument(argument, type=lambda path: Path(path).absolute())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=TABLES)
    main(**vars(parser.parse_args()))
