"""First-use downloads, from a stand-in for the hub on this machine."""

import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from command_line import run_process

from streamdiar.frontend.segmenter import SEGMENTATION


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, self.headers["Authorization"]))
        self.send_response(self.server.status if SEGMENTATION.name in self.path else 404)
        self.send_header("X-Repo-Commit", SEGMENTATION.revision)
        self.send_header("ETag", SEGMENTATION.sha256)
        self.send_header("Content-Length", len(self.server.content))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.status, server.content, server.requests = 200, SEGMENTATION.fetch().read_bytes(), []
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


@pytest.fixture
def stream(tmp_path):
    def run_against(port, *options):
        env = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
        env |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1"}
        return run_process("stream", "-", *options, env=env | {"HF_TOKEN": "expired"})

    return run_against


def test_the_pinned_model_is_downloaded_with_no_token_and_then_the_hub_is_left_alone(hub, stream):
    assert stream(hub.server_port).status == 0
    pinned = f"/{SEGMENTATION.repository}/resolve/{SEGMENTATION.revision}/{SEGMENTATION.name}"
    assert ("GET", pinned, None) in hub.requests
    hub.requests.clear()
    again = stream(hub.server_port)
    assert (again.status, again.err, hub.requests) == (0, "", [])


def test_a_wrong_checksum_is_refused_and_the_next_run_downloads_afresh(hub, stream):
    intact, hub.content = hub.content, hub.content[:-1] + b"?"
    stream(hub.server_port).failed_with("checksum")
    hub.content = intact
    assert stream(hub.server_port).status == 0


def test_a_refusal_names_the_cause_and_the_ways_out(hub, stream):
    hub.status = 403
    stream(hub.server_port).failed_with("403", "--activity-model", "--activity energy")


def test_an_unreachable_hub_names_the_cause_and_the_ways_out(stream):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        stream(deaf.getsockname()[1]).failed_with("refused", "--activity-model", "--activity energy")


def test_a_local_copy_needs_no_download(hub, stream):
    assert stream(hub.server_port, "--activity-model", SEGMENTATION.fetch()).status == 0
    assert hub.requests == []
