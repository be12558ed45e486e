"""What the benchmarks share: a scratch database with its project, and the timing of whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str
    exit_code: int
    cpu_seconds: float = 0


def timed(command, folder=None):
    """What it logs is shown only if it fails, or the figures would be lost among the findings."""
    arguments, started = [str(part) for part in command], time.perf_counter()
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        seconds, exit_code = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        if exit_code:
            log.seek(0)
            sys.stderr.buffer.write(log.read())
    return Timing(seconds, usage.ru_maxrss / 1024, output, exit_code, usage.ru_utime + usage.ru_stime)


def median_seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


@dataclass(frozen=True)
class Scratch:
    dsn: str
    root: Path
    db: psycopg.Connection

    def dqops(self, *arguments, exit_codes=(0,)):
        timing = timed([sys.executable, "-m", "dqops", "--project", self.root, "--dsn", self.dsn, *arguments])
        assert timing.exit_code in exit_codes, (arguments, timing.output[-2000:])
        return timing

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")


@contextmanager
def scratch(server_dsn):
    """A new, upgraded database on the server of that URL, and an empty project. Both are deleted on exit."""
    name = f"dqops_bench_{uuid4().hex[:8]}"
    dsn = urlsplit(server_dsn)._replace(path=name).geturl()
    with psycopg.connect(server_dsn, autocommit=True) as admin, tempfile.TemporaryDirectory() as root:
        admin.execute(f"create database {name}")
        try:
            with psycopg.connect(dsn, autocommit=True) as db:
                bench = Scratch(dsn, Path(root), db)
                bench.dqops("db", "upgrade")
                yield bench
        finally:
            admin.execute(f"drop database {name} with (force)")
