"""S3 and SQS, on a local moto server."""

import io
import json
import sys
from uuid import uuid4

import pytest
from moto.server import ThreadedMotoServer

from dqops.messages.errors import Refusal
from dqops.submissions import desk, inbox, queue, retention, runner


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


class Aws:
    """A project whose inbox, reports and queue are in AWS."""

    def __init__(self, project, files):
        self.s3, self.sqs, self.bucket = project.clients.aws("s3"), project.clients.aws("sqs"), uuid4().hex
        self.s3.create_bucket(Bucket=self.bucket)
        self.url = self.sqs.create_queue(QueueName=self.bucket, Attributes={"VisibilityTimeout": "0"})["QueueUrl"]
        places = {"inbox": f"s3://{self.bucket}/in", "reports": f"s3://{self.bucket}/out", "queue": self.url}
        project.write("dqops.yaml", json.dumps({"submissions": places | {"queue_wait_seconds": 0}}))
        self.ctx = project.context()
        self.files = {name: inbox.upload(self.ctx, name, io.BytesIO(path.read_bytes())) for name, path in files.items()}

    def create(self):
        return desk.create_from_inbox(self.ctx, "budget", self.files, "tester").id

    def drain(self):
        return queue.drain(self.ctx)


@pytest.fixture
def aws(project, budget, endpoint):
    project.clients.aws_endpoint = endpoint
    return Aws(project, {name: budget / f"{name}.csv" for name in ("accounts", "lines")})


def test_a_message_delivered_twice_gives_one_result(aws, attempts):
    job_id = aws.create()
    queue.send(aws.ctx, job_id)
    aws.sqs.send_message(QueueUrl=aws.url, MessageBody=str(job_id))
    assert aws.drain() == {"messages": 2, "failed": 2}
    assert attempts() == ["accounts", "lines"]
    assert aws.s3.list_objects_v2(Bucket=aws.bucket, Prefix="out/")["KeyCount"] == 4
    report = desk.read_report(aws.ctx, desk.get_submission(aws.ctx, job_id), "lines_errors.csv")
    assert b"".join(report).count(b"\n") == 4


def test_a_message_names_a_job_and_grants_nothing(aws, budget):
    asks_for_more = {"contract": "budget", "files": {"lines": str(budget / "lines.csv")}}
    for body in ("hello", "404", "true", "9" * 30, json.dumps(asks_for_more)):
        aws.sqs.send_message(QueueUrl=aws.url, MessageBody=body)
    assert aws.drain() == {"messages": 5, "discarded": 1, "unread": 4}
    assert desk.list_submissions(aws.ctx) == []
    left = aws.sqs.get_queue_attributes(QueueUrl=aws.url, AttributeNames=["All"])["Attributes"]
    assert left["ApproximateNumberOfMessagesNotVisible"] == "4"


def test_a_message_may_come_through_sns(project, aws):
    sns = project.clients.aws("sns")
    topic = sns.create_topic(Name=aws.bucket)["TopicArn"]
    arn = aws.sqs.get_queue_attributes(QueueUrl=aws.url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn)
    sns.publish(TopicArn=topic, Message=json.dumps({"job_id": aws.create()}))
    assert aws.drain() == {"messages": 1, "failed": 1}


def test_a_long_job_keeps_its_message_from_other_workers(aws, monkeypatch):
    run, seen_by_another = runner.run, []

    def run_slowly(ctx, job_id):
        seen_by_another.extend(aws.sqs.receive_message(QueueUrl=aws.url, WaitTimeSeconds=3).get("Messages", ()))
        return run(ctx, job_id)

    monkeypatch.setattr(queue, "HIDDEN_SECONDS", 2)
    monkeypatch.setattr(runner, "run", run_slowly)
    queue.send(aws.ctx, aws.create())
    assert aws.drain() == {"messages": 1, "failed": 1}
    assert seen_by_another == []


def test_a_message_outlives_a_worker_that_dies(aws, monkeypatch):
    queue.send(aws.ctx, aws.create())
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(runner, "run", lambda *_: sys.exit(1))
        aws.drain()
    assert aws.drain() == {"messages": 1, "failed": 1}


def test_our_own_fault_is_tried_three_times(aws):
    queue.send(aws.ctx, aws.create())
    aws.s3.delete_object(Bucket=aws.bucket, Key=f"in/{aws.files['lines']}")
    assert aws.drain() == {"messages": 3, "error": 3}


def test_a_dry_run_takes_no_message(project, aws):
    queue.send(aws.ctx, aws.create())
    assert queue.drain(project.context(persist=False)) == {"messages": 1}
    assert aws.drain() == {"messages": 1, "failed": 1}


def test_names_stay_under_the_inboxs_prefix(aws):
    aws.s3.put_object(Bucket=aws.bucket, Key="inner/secret.csv", Body=b"line\n1\n")
    for name in (f"s3://{aws.bucket}/inner/secret.csv", "../inner/secret.csv"):
        with pytest.raises(Refusal, match="not a file in the inbox"):
            inbox.locate_in_inbox(aws.ctx, name)


def test_retention_clears_one_submission_s_reports_from_the_bucket(aws, db):
    old, recent = (runner.run(aws.ctx, aws.create()) for _ in range(2))
    db.execute("update dqops.submissions set updated_at = now() - interval '1 year' where id = %s", [old.id])
    assert retention.clear_reports(aws.ctx) == {"submissions": 1}
    left = [each["Key"] for each in aws.s3.list_objects_v2(Bucket=aws.bucket, Prefix="out/")["Contents"]]
    assert [key.split("/")[1] for key in left] == [recent.folder] * 4
