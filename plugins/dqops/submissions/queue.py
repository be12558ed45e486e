"""Start submissions from SQS. A message holds only a job id, and is deleted only after the work is done."""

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
"""How many times a submission that ends in an error is tried before its message is deleted."""


def get_queue_url(ctx: Context) -> str:
    if ctx.settings.submissions.queue is None:
        raise failure("submissions.no_queue")
    return ctx.settings.submissions.queue


def send(ctx: Context, job_id: int) -> None:
    with _open_queue(ctx) as (sqs, url):
        fifo_options = {"MessageGroupId": str(job_id), "MessageDeduplicationId": uuid4().hex}
        body = json.dumps({"job_id": job_id})
        sqs.send_message(QueueUrl=url, MessageBody=body, **(fifo_options if url.endswith(".fifo") else {}))


def depth(ctx: Context) -> int:
    """The approximate number of waiting messages."""
    with _open_queue(ctx) as (sqs, url):
        response = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["ApproximateNumberOfMessages"])
    return int(response["Attributes"]["ApproximateNumberOfMessages"])


def drain(ctx: Context) -> Summary:
    """Handle messages until the queue stays empty. A dry run only counts them, because receiving one hides it."""
    if not ctx.persist:
        return {"messages": depth(ctx)}
    with _open_queue(ctx) as (sqs, url):
        summary: Summary = {"messages": 0}
        options = {
            "MaxNumberOfMessages": 1,  # so that none waits here while another worker is idle
            "WaitTimeSeconds": ctx.settings.submissions.queue_wait_seconds,
            "MessageSystemAttributeNames": ["ApproximateReceiveCount"],
        }
        while received := sqs.receive_message(QueueUrl=url, **options).get("Messages"):
            [message] = received
            status = _handle_message(ctx, message["Body"])
            if status != "error" or int(message["Attributes"]["ApproximateReceiveCount"]) >= MAX_DELIVERIES:
                sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
            summary = merge(summary, {"messages": 1, status: 1})
        return summary


def parse_job_id(body: str) -> int | None:
    """Read the job id from `17` or `{"job_id": 17}`. Anything else in the message is ignored."""
    try:
        content = json.loads(body)
    except (ValueError, RecursionError):
        return None
    text = str(content.get("job_id") if isinstance(content, dict) else content)
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else None


def _handle_message(ctx: Context, body: str) -> str:
    job_id = parse_job_id(body)
    try:
        if job_id is not None:
            return runner.run(ctx, job_id).status
    except Refusal:
        pass
    log.warning("Discarded a message that names no job: %r", body[:200])
    return "discarded"


@contextmanager
def _open_queue(ctx: Context) -> Iterator[tuple[Any, str]]:
    url = get_queue_url(ctx)
    try:
        yield ctx.clients.aws("sqs"), url
    except aws_errors() as error:
        raise DqopsError(f"{url}: {describe(error)}") from error
