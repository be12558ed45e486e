"""Time `dqops suggest` beside `dqops check`, as whole processes in interleaved rounds, on the W1 workload.

    python benchmarks/suggest_speed.py DSN CONTRACT [--rounds N]

DSN is an upgraded database that holds w1.orders, and CONTRACT is W1's, as for checks.py. The project is empty, so
the table is bare. The first run, which may download the embedding model, is shown apart.
"""

import argparse
import json
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import Scratch

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("dsn")
parser.add_argument("contract")
parser.add_argument("--rounds", type=int, default=3)
options = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    bench, times = Scratch(options.dsn, Path(folder), None), defaultdict(list)
    first = bench.dqops("suggest", "w1.orders", "--json")
    suggestions = json.loads(first.output)["suggestions"]
    broken = sum(not each["holds"] for each in suggestions)
    print(f"first run: {first.seconds:.1f} s, {first.megabytes:.0f} MB, {len(suggestions)} rules, {broken} fail today")
    for _ in range(options.rounds):
        times["check"].append(bench.dqops("check", options.contract, exit_codes=(1,)).seconds)
        for name, settings in {"suggest": "", "suggest, no embeddings": "suggest: {embedding_model: null}"}.items():
            bench.write("dqops.yaml", settings)
            times[name].append(bench.dqops("suggest", "w1.orders").seconds)
for name, seconds in times.items():
    ratio = statistics.median(seconds) / statistics.median(times["check"])
    print(f"{name:<24}{statistics.median(seconds):6.1f} s  {ratio:.2f}x  ({min(seconds):.1f} to {max(seconds):.1f})")
