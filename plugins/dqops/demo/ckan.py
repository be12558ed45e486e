"""A stand-in for a CKAN portal on the loopback interface, for the demo, the tests and the benchmarks.

It answers `package_search` with paging and filters by organisation and tag, and serves its files with ETags.
"""

import hashlib
import json
import re
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit
from uuid import NAMESPACE_URL, uuid5


class LocalCkan(ThreadingHTTPServer):
    def __init__(self, host: str) -> None:
        super().__init__((host, 0), _Handler)
        self.url = f"http://{host}:{self.server_port}"
        self.datasets: dict[str, dict[str, Any]] = {}
        self.files: dict[str, bytes] = {}
        """By the path of their address."""
        self.rows_max = 1000
        self.served: Counter[str] = Counter()
        """How many `pages`, `files` and `not_modified` it has answered with."""

    def publish(
        self, name: str, files: Mapping[str, bytes], organization: str = "city", tags: Sequence[str] = ()
    ) -> None:
        """Add or replace a dataset. Each file's format is its extension."""
        dataset_id, resources = str(uuid5(NAMESPACE_URL, name)), []
        for file_name, content in files.items():
            resource_id = str(uuid5(NAMESPACE_URL, f"{name}/{file_name}"))
            path = f"/dataset/{dataset_id}/resource/{resource_id}/download/{quote(file_name)}"
            self.files[path] = content
            title, _, extension = file_name.rpartition(".")
            resources.append({"id": resource_id, "name": title, "format": extension.upper(), "url": self.url + path})
        self.datasets[name] = {
            "id": dataset_id,
            "name": name,
            "title": name.replace("-", " ").capitalize(),
            "organization": {"name": organization},
            "tags": [{"name": tag} for tag in tags],
            "resources": resources,
        }

    def search(self, query: Mapping[str, str]) -> dict[str, Any]:
        found = sorted(self.datasets.values(), key=lambda dataset: dataset["id"])
        for field, values in re.findall(r'(organization|tags):("[^"]*"|\(.*?\))', query.get("fq", "")):
            wanted = re.findall(r'"([^"]*)"', values)
            found = [each for each in found if any(name in wanted for name in _names(each[field]))]
        start, rows = int(query.get("start", 0)), min(int(query.get("rows", 10)), self.rows_max)
        return {"success": True, "result": {"count": len(found), "results": found[start : start + rows]}}


@contextmanager
def serve_ckan(host: str = "127.0.0.1") -> Iterator[LocalCkan]:
    with LocalCkan(host) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: LocalCkan
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        if address.path == "/api/3/action/package_search":
            answer = self.server.search(dict(parse_qsl(address.query)))
            self._send("pages", HTTPStatus.OK, json.dumps(answer).encode(), {"Content-Type": "application/json"})
        elif (content := self.server.files.get(address.path)) is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        elif (etag := f'"{hashlib.sha256(content).hexdigest()}"') == self.headers["If-None-Match"]:
            self._send("not_modified", HTTPStatus.NOT_MODIFIED, b"", {"ETag": etag})
        else:
            self._send("files", HTTPStatus.OK, content, {"ETag": etag})

    def log_message(self, *_: Any, **__: Any) -> None:
        """It is quiet."""

    def _send(self, kind: str, status: HTTPStatus, body: bytes, headers: Mapping[str, str]) -> None:
        self.server.served[kind] += 1
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        if status == HTTPStatus.OK:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _names(field: Any) -> list[str]:
    return [each["name"] for each in (field if isinstance(field, list) else [field])]
