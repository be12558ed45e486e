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

    def __init__(self, host):
        super().__init__((host, 0), Handler)
        self.files, self.asked, self.url = {}, Counter(), f"http://{host}:{self.server_port}"
        self.headers = {}  # of the last request for each file


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:].partition("?")[0]
        self.server.asked[name] += 1
        self.server.headers[name] = self.headers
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

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def redirect(self, location, headers=None):
        self.answer(302, {"Location": location} | (headers or {}))

    def log_message(self, *arguments):
        pass


def serve(host):
    with Portal(host) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def portal():
    yield from serve("127.0.0.1")


@pytest.fixture
def other_host():
    yield from serve("127.0.0.2")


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
