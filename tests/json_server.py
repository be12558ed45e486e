"""The HTTP side of the stand-ins for outside services."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def json_server(answer):
    """The URL of a local server. `answer(path, body)` gives the status and the JSON document for each POST."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, document = answer(self.path, self.rfile.read(int(self.headers["Content-Length"])).decode())
            with suppress(OSError):  # the client may have timed out
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(document).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
