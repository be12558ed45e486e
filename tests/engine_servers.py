"""A real Trino and a real Spark Connect server, on loopback. Each yields the `Address` of its connection."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from dqops.core.context import Address
from dqops.integrations.local.ports import free_port

START_SECONDS = 300
QUICK_START = ("-XX:TieredStopAtLevel=1",)  # on a few rows, Java's optimising compiler costs more than it saves


@contextmanager
def trino_server(folder, megabytes=1500, java_options=QUICK_START):
    """`trino-server` must be on the path, with its Java beside it, as conda-forge's package installs them."""
    launcher = shutil.which("trino-server")
    assert launcher, "trino-server is not on the path"
    prefix, port = Path(launcher).parents[1], free_port()
    (folder / "etc/catalog").mkdir(parents=True)
    (folder / "plugin").mkdir()
    for plugin in ("memory", "hive"):
        (folder / "plugin" / plugin).symlink_to(prefix / "opt/trino-server/plugin" / plugin)
    files = {
        "jvm.config": [
            f"-Xmx{megabytes}m",
            "-XX:+UseG1GC",
            "-Djdk.attach.allowAttachSelf=true",
            "-Dfile.encoding=UTF-8",
            *java_options,
        ],
        "node.properties": ["node.environment=test", "node.internal-address=127.0.0.1", "node.bind-ip=127.0.0.1"],
        "config.properties": [
            f"http-server.http.port={port}",
            f"discovery.uri=http://127.0.0.1:{port}",
            f"plugin.dir={folder / 'plugin'}",
        ],
        "catalog/memory.properties": ["connector.name=memory"],
        "catalog/hive.properties": [
            "connector.name=hive",
            "hive.metastore=file",
            f"hive.metastore.catalog.dir=file://{folder / 'hive'}",
            "hive.security=allow-all",
        ],
    }
    for name, lines in files.items():
        (folder / "etc" / name).write_text("\n".join(lines) + "\n")

    def is_ready():
        """It says that it has started some seconds before its one node takes work."""
        import trino

        cursor = trino.dbapi.connect("127.0.0.1", port, "tester", catalog="memory").cursor()
        with suppress(trino.exceptions.Error, trino.exceptions.HttpError):
            for sql in ("create schema if not exists ready", "create table if not exists ready.t as select 1 as n"):
                cursor.execute(sql).fetchall()
            return cursor.execute("select * from ready.t").fetchall()

    command = [sys.executable, prefix / "opt/trino-server/bin/launcher.py", "run"]
    command += ["--etc-dir", folder / "etc", "--data-dir", folder / "data"]
    with _running(command, folder, is_ready, PATH=f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"):
        yield Address("trino", "127.0.0.1", port, "tester", extra={"catalog": "memory"})


@contextmanager
def spark_server(folder, master="local[2]", megabytes=1500, java_options=QUICK_START):
    """It needs `java` on the path. The master `local-cluster[2,1,1024]` starts two executor processes."""
    import pyspark

    home, port = Path(pyspark.__file__).parent, free_port()
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.driver.extraJavaOptions": " ".join(java_options),
        "spark.executor.extraJavaOptions": " ".join(java_options),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": f"{megabytes}m",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.warehouse.dir": folder / "warehouse",
        "spark.local.dir": folder / "local",
        "spark.ui.enabled": "false",
    }
    command = [home / "bin/spark-submit", "--master", master]
    command += [part for name, value in settings.items() for part in ("--conf", f"{name}={value}")]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]

    def is_ready():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    local = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}
    with _running(command, folder, is_ready, SPARK_HOME=str(home), **local):
        yield Address("spark_connect", "127.0.0.1", port)


@contextmanager
def _running(command, folder, is_ready, **environment):
    log, deadline = folder / "server.log", time.monotonic() + START_SECONDS
    with log.open("wb") as output:
        options = {"stdout": output, "stderr": output, "cwd": folder, "start_new_session": True}
        process = subprocess.Popen(command, env=os.environ | environment, **options)
    try:
        while not is_ready():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
            time.sleep(0.5)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
