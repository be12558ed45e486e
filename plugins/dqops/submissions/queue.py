"""Submissions that start from SQS. A message holds a job id and nothing more, and is deleted only after the work."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from dqops.core.context import Context
from dqops.core.summary import Summary, merge
from dqops.files.storage import aws_errors
from dqops.messages.errors import DqopsError, Refusal, describe, failure
from dqops.submissions import runner

log = logging.getLogger(__name__)

MAX_DELIVERIES = 3
"""A submission that meets a fault of ours stays on the queue for this many tries."""


def url_of(ctx: Context) -> str:
    if ctx.settings.submissions.queue is None:
        raise failure("submissions.no_queue")
    return ctx.settings.submissions.queue


def send(ctx: Context, job_id: int) -> None:
    with _queue(ctx) as (sqs, url):
        ordered = {"MessageGroupId": str(job_id), "MessageDeduplicationId": uuid4().hex}
        body = json.dumps({"job_id": job_id})
        sqs.send_message(QueueUrl=url, MessageBody=body, **(ordered if url.endswith(".fifo") else {}))


def depth(ctx: Context) -> int:
    """About how many messages wait."""
    with _queue(ctx) as (sqs, url):
        found = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["ApproximateNumberOfMessages"])
    return int(found["Attributes"]["ApproximateNumberOfMessages"])


def drain(ctx: Context) -> Summary:
    """Work until no message comes for a while. A dry run only counts them, since receiving one hides it."""
    if not ctx.persist:
        return {"messages": depth(ctx)}
    with _queue(ctx) as (sqs, url):
        summary: Summary = {"messages": 0}
        asked = {
            "MaxNumberOfMessages": 1,  # so that none waits here while another worker is idle
            "WaitTimeSeconds": ctx.settings.submissions.queue_wait_seconds,
            "MessageSystemAttributeNames": ["ApproximateReceiveCount"],
        }
        while received := sqs.receive_message(QueueUrl=url, **asked).get("Messages"):
            [message] = received
            status = _handle(ctx, message["Body"])
            if status != "error" or int(message["Attributes"]["ApproximateReceiveCount"]) >= MAX_DELIVERIES:
                sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
            summary = merge(summary, {"messages": 1, status: 1})
        return summary


def job_id_in(body: str) -> int | None:
    """From `17` or `{"job_id": 17}`. Whatever else a message says is not heeded."""
    try:
        said = json.loads(body)
    except (ValueError, RecursionError):
        return None
    text = str(said.get("job_id") if isinstance(said, dict) else said)
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else None


def _handle(ctx: Context, body: str) -> str:
    job_id = job_id_in(body)
    try:
        if job_id is not None:
            return runner.run(ctx, job_id).status
    except Refusal:
        pass
    log.warning("Discarded a message that names no job: %r", body[:200])
    return "discarded"


@contextmanager
def _queue(ctx: Context) -> Iterator[tuple[Any, str]]:
    url = url_of(ctx)
    try:
        yield ctx.clients.aws("sqs"), url
    except aws_errors() as error:
        raise DqopsError(f"{url}: {describe(error)}") from error
