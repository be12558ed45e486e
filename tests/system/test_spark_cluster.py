"""Spark on two executor processes."""

from contextlib import closing

import psutil

from conformance import Lake
from dqops.quality.checks.rules import Duplicates, Missing
from dqops.sql.engines.spark import Spark
from engine_servers import spark_server


def test_spark_counts_across_processes(tmp_path):
    with spark_server(tmp_path, "local-cluster[2,1,1024]") as found, closing(Spark(found, None, "UTC")) as engine:
        lake = Lake("spark", "default", lambda sql: engine.query(sql, 300), lambda: engine, 1)
        lake.create("t", "select id % 99990 as id, nullif(id % 1000, 0) as n from range(0, 100000, 1, 8)")
        results = lake.run(Missing("n"), Duplicates(("id",)))
        assert [(each.value, len(each.samples)) for each in results] == [(100, 20), (10, 20)]
        # A child that an earlier test has not reaped has no command line, and `as_dict` does not raise on it.
        commands = [str(each.as_dict(["cmdline"])) for each in psutil.Process().children(recursive=True)]
        assert sum("CoarseGrainedExecutorBackend" in each for each in commands) == 2
