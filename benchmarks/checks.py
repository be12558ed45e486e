"""Time first looks of `dqops check` beside its peers, as whole processes, in interleaved rounds.

    python benchmarks/checks.py DSN KIT VENVS [--rounds N] [--only WORKLOAD]

KIT holds the workloads' SQL (load it into DSN first), their expected counts, and a runner for each peer. VENVS holds
a virtual environment for each peer: soda, dc, dbt. dqops stores its results, and its counts are verified each time.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import Timing, timed

DQOPS = [sys.executable, "-m", "dqops"]
KINDS = {"required": "notnull", "pattern": "regex", "relationship": "fk"}


def failing_counts(output: str) -> dict[str, int]:
    """dqops' failing checks, under the kit's names. In these workloads a repeated key has exactly one surplus row."""
    counts = {}
    for check in json.loads(output)["checks"]:
        if check["status"] != "pass":
            generated = f"{KINDS.get(check['kind'], check['kind'])}_{check['column']}"
            counts[f"{check['table']}.{check['id'] if check['origin'] == 'authored' else generated}"] = check["value"]
    return counts


def contenders(dsn: str, kit: Path, venvs: Path) -> dict[str, dict[str, list[str]]]:
    def ours(data: str, samples: int) -> list[str]:
        return [*DQOPS, "--dsn", dsn, "check", f"{data}.odcs.yaml", "--samples", str(samples), "--whole", "--json"]

    def peer(venv: str, runner: str, *arguments: str) -> list[str]:
        python = venvs / venv / "bin/python" if venv else sys.executable
        return [str(python), str(kit / f"{runner}.py"), dsn, *arguments]

    return {
        "w1": {
            "dqops": ours("w1", 0),
            "datacontract-cli": peer("dc", "peers/run_datacontract", "w1"),
            "soda": peer("soda", "peers/run_soda", "w1"),
            "reference sql": peer("", "limit/run_best", "w1"),
        },
        "w1-rows": {
            "dqops": ours("w1", 100),
            "dbt": peer("dbt", "peers/run_dbt", "w1", "--samples"),
            "datacontract-cli": peer("dc", "peers/run_datacontract", "w1", "--samples"),
            "reference sql": peer("", "limit/run_best", "w1", "--samples"),
        },
        "w2": {
            "dqops": ours("w2", 20),
            "soda": peer("soda", "peers/run_soda", "w2"),
            "airflow operators": peer("", "peers/run_airflow", "w2"),
            "reference sql": peer("", "limit/run_best", "w2"),
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dsn")
    parser.add_argument("kit", type=Path)
    parser.add_argument("venvs", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["w1", "w1-rows", "w2"])
    options = parser.parse_args()
    kit = options.kit.absolute()
    expected = json.loads((kit / "expected.json").read_text())
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*DQOPS, "--dsn", options.dsn, "db", "upgrade"], cwd=folder, check=True)
        for data in ("w1", "w2"):
            contract = subprocess.check_output([sys.executable, kit / "contracts/generate.py", data])
            Path(folder, f"{data}.odcs.yaml").write_bytes(contract)
        for workload, commands in contenders(options.dsn, kit, options.venvs.absolute()).items():
            if options.only in (None, workload):
                report(workload, race(commands, folder, options.rounds, expected[workload[:2]]))


def race(commands: dict[str, list[str]], folder: str, rounds: int, expected: dict[str, int]) -> dict[str, list[Timing]]:
    timings = defaultdict(list)
    for _ in range(rounds):
        for name, command in commands.items():
            timing = timed(command, folder)
            is_right = failing_counts(timing.output) == expected if name == "dqops" else "RESULT " in timing.output
            if not is_right:
                sys.exit(f"{name} gave a wrong result, or none")
            timings[name].append(timing)
    return timings


def report(workload: str, timings: dict[str, list[Timing]]) -> None:
    medians = {name: statistics.median(each.seconds for each in runs) for name, runs in timings.items()}
    for name, runs in timings.items():
        each = " ".join(f"{run.seconds:.2f}" for run in runs)
        memory = max(run.megabytes for run in runs)
        ratio = medians[name] / medians["dqops"]
        print(f"{workload:8} {name:18} {medians[name]:6.2f} s {ratio:5.1f}x {memory:5.0f} MB  ({each})", flush=True)


if __name__ == "__main__":
    main()
