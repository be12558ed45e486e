"""How long `dqops --help` takes, each DAG file's parse beyond the import of Airflow, and the whole demo.

python benchmarks/start_up.py
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from dqops.core.paths import DAGS
from harness import timed

# Airflow's DAG processor forks from a process that has the SDK and the DAG machinery loaded already.
PARSE = """
import runpy, sys, time
import airflow.dag_processing.processor
from airflow.sdk import DAG, Asset, BaseOperator
with DAG("warm"):
    BaseOperator(task_id="warm")
started = time.perf_counter()
runpy.run_path(sys.argv[1])
print(time.perf_counter() - started)
"""

if __name__ == "__main__":
    helps = [timed([Path(sys.executable).with_name("dqops"), "--help"]).seconds for _ in range(5)]
    print(f"{'dqops --help':<28}{statistics.median(helps) * 1000:6.0f} ms")
    demo = timed([sys.executable, "-m", "dqops", "demo", "--once"])
    assert demo.exit_code == 0
    print(f"{'dqops demo --once':<28}{demo.seconds:6.0f} s")
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"AIRFLOW_HOME": home, "DQOPS_PROJECT": str(DAGS.parent)}
        for path in sorted(DAGS.glob("*.py")):
            seconds = float(timed([sys.executable, "-c", PARSE, path]).output.splitlines()[-1])
            print(f"{path.name:<28}{seconds * 1000:6.0f} ms", flush=True)
