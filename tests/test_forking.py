"""Airflow's workers fork after importing. A child has none of its parent's threads, and waits for them for ever."""

import subprocess
import sys

IMPORT_THEN_FORK = """
import importlib, os, pkgutil, signal, sys
import polars as pl

for package in ("cli", "files", "loading", "marts", "migrate", "quality", "stages", "submissions"):
    for module in pkgutil.walk_packages(importlib.import_module(f"dqops.{package}").__path__, f"dqops.{package}."):
        importlib.import_module(module.name)
if not os.fork():
    signal.alarm(20)
    os._exit(pl.DataFrame({"n": [1, 2]}).filter(pl.col("n") > 2).height)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_a_process_that_has_imported_dqops_can_fork():
    subprocess.run([sys.executable, "-c", IMPORT_THEN_FORK], check=True)
