"""Real servers on loopback, and talking to them by hand."""

import asyncio
import atexit
import contextlib
import json
import os
import re
import socket
import subprocess
import tempfile
import urllib.error
import urllib.request
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import psutil
from command_line import COMMAND, PATIENCE_SECONDS, wait_until
from helpers import cut, final_pieces, labels, stream
from websockets import ConnectionClosed
from websockets.sync.client import connect

from streamdiar import Update
from streamdiar.server.client import Client

TOKEN = "a-token/for+these=tests"
END = '{"type": "end"}'


class Server:
    def __init__(self, *options, port=0, token=None):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name) / "log"
        environment = {name: value for name, value in os.environ.items() if name != "STREAMDIAR_TOKEN"}
        environment |= {"STREAMDIAR_TOKEN": token} if token else {}
        with self._log.open("wb") as log:
            command = [*COMMAND, "serve", "--port", str(port), *map(str, options)]
            self.process = subprocess.Popen(command, stderr=log, env=environment)
        self._token = token

    def __enter__(self):
        try:
            wait_until(lambda: "ready" in self.log or self.process.poll() is not None)
            assert "ready" in self.log, self.log
        except BaseException:
            self.__exit__()
            raise
        self.url, port = re.search(r"(wss?://[^/]+:(\d+))/v1", self.log).groups()
        self.port = int(port)
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def workers(self):
        return psutil.Process(self.process.pid).children()

    def get(self, path, **headers):
        return get(f"http://127.0.0.1:{self.port}{path}", **headers)

    def metric(self, name):
        _, text = self.get("/metrics", **({"Authorization": f"Bearer {self._token}"} if self._token else {}))
        return float(re.search(rf"^streamdiar_{re.escape(name)} (\S+)$", text, re.MULTILINE)[1])

    def connect(self, query="", path="/v1/stream", **options):
        return connect(f"{self.url}{path}?{query}", max_size=None, ping_interval=None, proxy=None, **options)

    def exchange(self, query, *frames):
        """Send these frames, and read to the end: the messages, and the close code."""
        with self.connect(query) as websocket:
            with contextlib.suppress(ConnectionClosed):
                for frame in frames:
                    websocket.send(frame)
            return read_all(websocket), websocket.close_code


@cache
def usual_server():
    """One server with the default options, for all the tests that leave it as they found it."""
    server = Server().__enter__()
    atexit.register(server.__exit__)
    return server


def get(url, **headers):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(urllib.request.Request(url, headers=headers), timeout=PATIENCE_SECONDS)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.read().decode(errors="replace")


def read_all(websocket):
    messages = []
    with contextlib.suppress(ConnectionClosed):
        while True:
            messages.append(json.loads(websocket.recv(PATIENCE_SECONDS)))
    return messages


def read_until(websocket, kind):
    while (message := json.loads(websocket.recv(PATIENCE_SECONDS)))["type"] != kind:
        assert message["type"] != "error", message
    return message


def updates_in(messages):
    return [msgspec.convert(message, Update) for message in messages if message["type"] == "update"]


def finals(messages):
    return final_pieces(updates_in(messages))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def as_int16(samples):
    return (samples * 32767).astype(np.int16)


def two_speakers(demo):
    """Ten seconds of the demo, and the final pieces of a local run."""
    samples = as_int16(cut(demo[0], 0, 10))
    expected = final_pieces(stream([samples]))
    assert len(labels(expected)) == 2
    return samples, expected


def pieces(data, size):
    return (data[start : start + size] for start in range(0, len(data), size))


async def collect(url, audio, **options):
    async with asyncio.timeout(PATIENCE_SECONDS):
        return [update async for update in Client(url, **{"live": False} | options).stream(audio)]


def interrupted_stream(url, samples, rate, interrupt, **options):
    """The updates of a client that calls `interrupt` in mid-stream, with labels given out past its last checkpoint."""
    states, updates = [], []

    async def run():
        has_happened, data = asyncio.Event(), samples.tobytes()

        async def audio():
            yield data[: len(data) * 3 // 4 + 1]
            await has_happened.wait()
            yield data[len(data) * 3 // 4 + 1 :]

        client = Client(url, sample_rate=rate, live=False, checkpoint_every=5, on_state=states.append, **options)
        async with asyncio.timeout(PATIENCE_SECONDS):
            async for update in client.stream(audio()):
                updates.append(update)
                if update.final_until > 7 and not has_happened.is_set():
                    interrupt()
                    has_happened.set()
        return client.summary

    summary = asyncio.run(run())
    assert states == ["connected", "reconnecting", "connected"]
    return updates, summary
