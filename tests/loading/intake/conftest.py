import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from moto.server import ThreadedMotoServer

from dqops.stages import load_stage
from dqops.stages.runner import run_stage


class Portal(ThreadingHTTPServer):
    """Serves `files`: text, a status, or a function that is given the request."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.asked, self.url = {}, Counter(), f"http://127.0.0.1:{self.server_port}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:].partition("?")[0]
        self.server.asked[name] += 1
        answer = self.server.files.get(name, 404)
        if callable(answer):
            answer(self)
        elif isinstance(answer, int):
            self.send_error(answer)
        else:
            self.send(answer.encode())

    def send(self, body, length=None):
        self.send_response(200)
        self.send_header("Content-Length", length or len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def portal():
    with Portal() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def s3(project):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    project.clients.aws_endpoint = "http://{}:{}".format(*server.get_host_and_port())
    client = project.clients.aws("s3")
    client.create_bucket(Bucket="bucket")
    yield client
    server.stop()


@pytest.fixture
def run(project):
    return lambda stage, persist=True: run_stage(load_stage(stage), project.context(persist))


@pytest.fixture
def live(db):
    """The rows of a resource's live table."""

    def live(identity):
        found = db.execute("select table_name from dqops.live_tables where resource_identity = %s", [identity])
        return [tuple(row) for (table,) in found.fetchall() for row in db.execute(f"table raw.{table} order by 1")]

    return live


@pytest.fixture
def open_findings(db):
    query = "select resource_id, detector, severity::text from dqops.ingestion_findings where resolved_at is null"
    return lambda: sorted(tuple(row) for row in db.execute(query))
