"""Every benchmark, one after another. Run it on an idle machine.

    python benchmarks/all.py DSN [--kit KIT --venvs VENVS] [--data DATA]

It needs pandas and vega_datasets. KIT and VENVS are those of checks.py, and DATA is that of suggest_tables.py. A
benchmark whose inputs are not given is named as not run.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from harness import scratch

HERE = Path(__file__).parent
ON_THEIR_OWN_DATABASE = (
    "marts.py --tables 500 --marts 5 --rows 0",
    "marts.py --tables 2700 --marts 71 --rows 0",
    "marts.py --tables 27000 --marts 71",
    "marts.py --tables 27000 --marts 710 --rows 0",
    "intake.py",
    "submissions.py",
    "repair.py",
    "repair_scale.py sweep",
    "repair_scale.py large",
    "suggest_scale.py",
    "board.py",
)


def run(script, *arguments):
    print(f"\n== {script}", flush=True)
    return subprocess.run([sys.executable, HERE / script, *arguments], check=False).returncode


def main(dsn, kit, venvs, data):
    codes = [run("start_up.py")]
    codes += [run(script, dsn, *options) for script, *options in map(str.split, ON_THEIR_OWN_DATABASE)]
    with scratch(dsn) as bench:
        codes.append(run("checks_shapes.py", bench.dsn))
        if kit and venvs:
            subprocess.run(["psql", "-q", bench.dsn, "-f", kit / "sql/w1.sql", "-f", kit / "sql/w2.sql"], check=True)
            codes.append(run("checks.py", bench.dsn, kit, venvs))
            codes.append(run("suggest_speed.py", bench.dsn, kit / "contracts/w1.odcs.yaml"))
        else:
            print("\nNot run without --kit and --venvs: checks.py, suggest_speed.py")
    if data:
        codes.append(run("suggest.py", dsn, data))
    else:
        print("\nNot run without --data: suggest.py")
    return any(codes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dsn")
    for option in ("--kit", "--venvs", "--data"):
        parser.add_argument(option, type=lambda path: Path(path).resolve())
    sys.exit(main(**vars(parser.parse_args())))
