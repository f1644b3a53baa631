"""Audio, tokens and facts about the user go only where the user sent them."""

import asyncio
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnxruntime
import pytest
from command_line import run_process
from serving import TOKEN, collect

from streamdiar.networks.sessions import start_session
from streamdiar.server.protocol import ServerError


class Recorder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        self.server.requests.append((self.command, self.path))
        self.send_response(307 if self.server.redirect else 403)
        self.send_header("Location", self.server.redirect)
        self.send_header("Content-Length", 0)
        self.send_header("Connection", "close")
        self.end_headers()

    do_GET = do_HEAD = do_CONNECT = answer

    def log_message(self, *_):
        pass


@contextmanager
def listener(redirect=""):
    """Refuses or redirects every request, and keeps a list of them."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.requests, server.redirect, server.address = [], redirect, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def failure_at(url):
    with pytest.raises(ServerError) as caught:
        asyncio.run(collect(url, [], token=TOKEN))
    return str(caught.value)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "0.0.0.0"])
def test_a_server_on_this_machine_is_reached_past_the_systems_proxy(host, monkeypatch):
    with listener() as proxy, listener() as server:
        monkeypatch.setenv("https_proxy", f"http://{proxy.address}")
        failure_at(f"ws://{host}:{server.server_port}")
    assert (len(server.requests), proxy.requests) == (1, [])


def test_a_server_elsewhere_is_reached_through_the_systems_proxy(monkeypatch):
    with listener() as proxy:
        monkeypatch.setenv("https_proxy", f"http://{proxy.address}")
        failure_at("wss://diarize.invalid")
    assert proxy.requests == [("CONNECT", "diarize.invalid:443")]


def test_an_unusable_proxy_is_reported_without_its_password(monkeypatch):
    monkeypatch.setenv("https_proxy", "gopher://ana:secret@proxy.invalid")
    failure = failure_at("wss://diarize.invalid")
    assert "by the proxy: scheme gopher" in failure
    assert "secret" not in failure


def test_a_redirect_is_reported_and_not_followed():
    with listener() as other, listener(f"ws://{other.address}/v1/stream") as server:
        assert "HTTP 307" in failure_at(f"ws://{server.address}")
    assert other.requests == []


def test_a_download_asks_the_hub_for_nothing_but_the_model(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
    with listener() as hub:
        env |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://{hub.address}"}
        run_process("stream", "-", env=env).failed_with("403")
    assert {path.rpartition(".")[2] for _, path in hub.requests} == {"onnx"}


def test_onnxruntime_is_told_to_send_no_events_before_a_network_is_loaded(monkeypatch):
    calls = []
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("quiet"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: calls.append("load"))
    start_session(np.zeros(1, np.uint8), 1)
    assert calls == ["quiet", "load"]
