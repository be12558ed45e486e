"""Every benchmark, one after another. Run it on an idle machine.

    python benchmarks/all.py DSN [--kit KIT --venvs VENVS] [--data DATA]

It needs pandas and vega_datasets. KIT and VENVS are those of checks.py and engines.py, and DATA holds the data packages
that suggest_tables.py and monitors.py name. A benchmark whose inputs are not given is named as not run.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from harness import scratch

HERE = Path(__file__).parent
TIMED = (
    "intake.py",
    "formats.py",
    "portal.py",
    "submissions.py",
    "interfaces.py",
    "marts.py",
    "checks_shapes.py",
    "diff.py",
    "repair_scale.py sweep",
    "repair_scale.py large",
    "monitors.py large",
    "monitors.py unchanged",
    "suggest_scale.py",
    "incidents.py",
    "board.py",
)


def run(script, *arguments):
    print(f"\n== {script}, at {time.strftime('%H:%M')}", flush=True)
    return subprocess.run([sys.executable, HERE / script, *arguments], check=False).returncode


def beside_peers(dsn, kit, venvs):
    with scratch(dsn) as bench:
        subprocess.run(["psql", "-q", bench.dsn, "-f", kit / "sql/w1.sql", "-f", kit / "sql/w2.sql"], check=True)
        contract = kit / "contracts/w1.odcs.yaml"
        codes = [run("checks.py", bench.dsn, kit, venvs), run("suggest_speed.py", bench.dsn, contract)]
    return [*codes, *(run(script, dsn, kit, venvs) for script in ("checks_again.py", "dbt_tests.py"))]


def main(dsn, kit, venvs, data):
    codes = [run("start_up.py")]
    if kit and venvs:
        codes += [*beside_peers(dsn, kit, venvs), run("engines.py", kit, venvs)]
    else:
        print(
            "\nNot run without --kit and --venvs: checks.py, checks_again.py, suggest_speed.py,",
            "dbt_tests.py, engines.py",
        )
    codes += [run(script, dsn, *options) for script, *options in map(str.split, TIMED)]
    codes += [run("repair.py", dsn), run("repair.py", dsn, "4", "calibrate")]
    if data:
        codes += [run("suggest.py", dsn, data), run("holds.py", data)]
        codes += [run("monitors_replay.py", dsn, data, *start) for start in ((), ("--start", "2013-09-01"))]
    else:
        print("\nNot run without --data: suggest.py, holds.py, monitors_replay.py")
    if kit and data:
        os.environ["PYTHONPATH"] = str(data)
        codes.append(run("monitors.py", dsn, "trials", kit / "incidents", "flights,grocery,stops,cdnow,pets", "2"))
    else:
        print("\nNot run without --kit and --data: the trials of monitors.py")
    return any(codes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dsn")
    for option in ("--kit", "--venvs", "--data"):
        parser.add_argument(option, type=lambda path: Path(path).resolve())
    sys.exit(main(**vars(parser.parse_args())))
