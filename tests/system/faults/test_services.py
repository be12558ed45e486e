"""Telegram, S3 or the model is down, or slow."""

import socket
from contextlib import nullcontext
from dataclasses import replace

import boto3
import psycopg
import pytest

from dqops.integrations.local.ports import free_port
from local_aws import aws_connection, local_aws
from model_server import SLOW

pytestmark = pytest.mark.parametrize("fault", ["down", "slow"])


def test_telegram(world, fault):
    with world.copy() as dsn:
        world.bot.faults = [fault]
        world.night(dsn)
        assert world.told() == set()
        assert world.run(dsn, ["run", "alert"]) == 0
        world.assert_undisturbed(dsn)


def test_s3(world, fault, tmp_path):
    port = free_port()
    world = world.with_settings(tmp_path / "project", "intake: {evidence: 's3://dqops/evidence'}")
    world = replace(
        world, connections={"AIRFLOW_CONN_DQOPS_AWS": aws_connection(f"http://127.0.0.1:{port}", timeout=1)}
    )

    with world.copy() as dsn:
        before = world.outcome(dsn)["live tables"]
        with socket.create_server(("127.0.0.1", port)) if fault == "slow" else nullcontext():  # it never answers
            world.night(dsn)
        assert world.outcome(dsn)["live tables"] == before  # nothing is loaded without its evidence

        with local_aws(port) as endpoint:
            boto3.client("s3", endpoint_url=endpoint).create_bucket(Bucket="dqops")
            world.night(dsn)
        world.assert_undisturbed(dsn)


def test_the_model(world, fault, tmp_path):
    impatient = world.with_settings(tmp_path / "project", "model: {timeout_seconds: 0.5}")
    with world.copy() as dsn, psycopg.connect(dsn, autocommit=True) as db:
        assert world.run(dsn, ["consent", "grant", "suggest", "--yes"]) == 0
        healthy, world.model.answers = world.model.answers, [SLOW if fault == "slow" else 503] * 100
        impatient.night(dsn)
        assert impatient.run(dsn, ["suggest", "depot.shipments"]) == 0

        calls = db.execute("select distinct subject, error is null from dqops.model_calls order by 1").fetchall()
        assert calls == [("census::people", False), ("depot.shipments", False)]
        assert world.outcome(dsn)["repairs"] == [each for each in world.undisturbed["repairs"] if "model" not in each]
        assert db.execute("select count(*) > 10 from dqops.suggestions").fetchone() == (True,)

        world.model.answers = healthy
        world.night(dsn)
        world.assert_undisturbed(dsn)
