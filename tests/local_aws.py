"""A local stand-in for S3 and SQS."""

import json
from contextlib import contextmanager

from moto.server import ThreadedMotoServer


@contextmanager
def local_aws(port=0):
    """Yields its endpoint."""
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    try:
        yield "http://{}:{}".format(*server.get_host_and_port())
    finally:
        server.stop()


def aws_connection(endpoint, **fields):
    """The value for AIRFLOW_CONN_DQOPS_AWS. Its clients give up soon."""
    patience = {"read_timeout": fields.pop("timeout", 60), "retries": {"total_max_attempts": 1}}
    extra = {"endpoint_url": endpoint, "region_name": "us-east-1", "config_kwargs": patience}
    return json.dumps({"conn_type": "aws", "extra": extra, **fields})
