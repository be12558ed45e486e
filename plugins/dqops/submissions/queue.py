"""Start submissions from SQS. A message holds only a job id, and is deleted only after the work is done."""

import json
import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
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
HIDDEN_SECONDS = 60
"""How long a message stays hidden from other workers, at least. Its worker renews that until it is done."""
UNREAD_SECONDS = 900
"""How long a message that cannot be read is put aside. The queue's own redrive policy or retention ends it."""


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
        attributes = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["VisibilityTimeout"])["Attributes"]
        retry_seconds = int(attributes["VisibilityTimeout"])
        hidden_seconds = max(retry_seconds, HIDDEN_SECONDS)
        options = {
            "MaxNumberOfMessages": 1,  # so that none waits here while another worker is idle
            "WaitTimeSeconds": ctx.settings.submissions.queue_wait_seconds,
            "MessageSystemAttributeNames": ["ApproximateReceiveCount"],
            "VisibilityTimeout": hidden_seconds,
        }
        summary: Summary = {"messages": 0}
        while received := sqs.receive_message(QueueUrl=url, **options).get("Messages"):
            [message] = received
            hide = partial(_hide_message, sqs, url, message)
            try:
                with _repeat(partial(hide, hidden_seconds), every=hidden_seconds / 3):
                    status = _handle_message(ctx, message)
            except BaseException:
                hide(retry_seconds)
                raise
            if status == "unread":
                hide(UNREAD_SECONDS)
            elif status == "error" and int(message["Attributes"]["ApproximateReceiveCount"]) < MAX_DELIVERIES:
                hide(retry_seconds)
            else:
                sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
            summary = merge(summary, {"messages": 1, status: 1})
        return summary


def parse_job_id(body: str) -> int | None:
    """Read the job id from `17` or `{"job_id": 17}`, also as SNS wraps them. Anything else in it is ignored."""
    try:
        content = json.loads(body)
    except (ValueError, RecursionError):
        return None
    match content:
        case {"Type": "Notification", "Message": str(wrapped)}:
            return parse_job_id(wrapped)
        case {"job_id": job_id}:
            content = job_id
    return int(content) if re.fullmatch(r"[0-9]{1,18}", str(content)) else None


def _handle_message(ctx: Context, message: dict[str, Any]) -> str:
    job_id = parse_job_id(message["Body"])
    if job_id is None:
        log.warning("Message %s holds no job id, and is left in the queue", message["MessageId"])
        return "unread"
    try:
        return runner.run(ctx, job_id).status
    except Refusal:
        log.warning("Discarded message %s: there is no job %d to run", message["MessageId"], job_id)
        return "discarded"


def _hide_message(sqs: Any, url: str, message: dict[str, Any], seconds: int) -> None:
    """Hide a message from now on. If that fails it may be delivered twice, which gives one result all the same."""
    try:
        sqs.change_message_visibility(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"], VisibilityTimeout=seconds)
    except aws_errors() as error:
        log.warning("Message %s could not be hidden: %s", message["MessageId"], describe(error))


@contextmanager
def _repeat(action: Callable[[], None], *, every: float) -> Iterator[None]:
    """Call `action` in the background, every so many seconds, until the block ends."""
    ended = threading.Event()

    def keep_calling() -> None:
        while not ended.wait(every):
            action()

    thread = threading.Thread(target=keep_calling, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


@contextmanager
def _open_queue(ctx: Context) -> Iterator[tuple[Any, str]]:
    url = get_queue_url(ctx)
    try:
        yield ctx.clients.aws("sqs"), url
    except aws_errors() as error:
        raise DqopsError(f"{url}: {describe(error)}") from error
