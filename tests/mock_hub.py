"""A stand-in for the model hub on this machine."""

import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub, token = self.server, self.headers["Authorization"]
        hub.requests.append((self.command, self.path, token))
        file = next((file for file in hub.files if self.path.endswith(file.name)), None)
        status = 401 if hub.is_private and token != "Bearer secret" else hub.status if file else 404
        self.content = hub.files[file] if status == 200 else b""
        self.send_response(status)
        if status == 200:
            self.send_header("X-Repo-Commit", file.revision)
            self.send_header("ETag", file.sha256)
        self.send_header("Content-Length", len(self.content))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.content)

    def log_message(self, *_):
        pass


@contextmanager
def mock_hub(files):
    """Serves {HubFile: bytes}, and notes each request's method, path and token."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.status, server.is_private, server.requests = files, 200, False, []
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()


def environment(home, port):
    """For a process with an empty cache, a token, and that hub."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
    hub = {"HF_HOME": str(home), "HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_TOKEN": "secret"}
    return env | hub | {"no_proxy": "127.0.0.1"}
