"""The Python client. It keeps the audio since the last checkpoint, and resumes by itself when a connection is lost."""

import asyncio
import json
import os
import random
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import urlencode, urlsplit

from websockets import ConnectionClosed, InvalidHandshake, InvalidProxy, InvalidStatus
from websockets.asyncio.client import ClientConnection, connect

from streamdiar.errors import StreamdiarError
from streamdiar.server import limits
from streamdiar.server.access import is_loopback
from streamdiar.server.protocol import (
    PATH,
    RETRIED,
    TOKEN_VARIABLE,
    Options,
    ServerError,
    dumps,
    parse_message,
    update_from_json,
)
from streamdiar.server.sockets import socket_cause
from streamdiar.turns import Update

KEPT_SECONDS = 120  # with this much audio since the last checkpoint, the source is no longer read
FRAME_BYTES = 1 << 16
KEEP_ALIVE_SECONDS = 5
SILENT_SERVER_SECONDS = 20
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.1, 2.0

type Audio = AsyncIterable[bytes] | Iterable[bytes]


class _ConnectWithoutRedirects(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """Following one would send the audio, and with websockets 15 the token, to a host that the user never named."""
        return exc


class Client:
    """One stream. `options` are those of the protocol's query string, and `token` defaults to $STREAMDIAR_TOKEN.

    `patience` is for how many seconds it tries to resume. `on_state` hears "connected" and "reconnecting".
    """

    def __init__(
        self,
        url: str,
        *,
        token: str | None = None,
        patience: float = 60,
        tls: ssl.SSLContext | None = None,
        on_state: Callable[[str], None] = lambda state: None,
        **options: Any,
    ) -> None:
        self.summary: dict[str, Any] | None = None
        """The server's last message, once the stream has ended."""
        self._url, self._patience, self._tls, self._on_state = _stream_url(url), patience, tls, on_state
        token = (token or os.environ.get(TOKEN_VARIABLE, "")).strip()
        if not (token.isascii() and token.isprintable()):
            raise StreamdiarError("the token must be one line of ASCII")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._query = {name: str(value).lower() for name, value in options.items() if value is not None}
        form = Options(**{name: value for name, value in options.items() if name in Options.__annotations__})
        if not form.checkpoint_seconds:
            raise StreamdiarError("this client resumes from checkpoints, so checkpoint_every cannot be 0")
        self._most_kept = KEPT_SECONDS * form.bytes_a_second
        self._checkpoint: str | None = None
        self._kept = bytearray()
        self._kept_from = 0  # bytes of the stream before `_kept`
        self._sequence = -1  # of the last update given out
        self._started = self._ended = self._was_connected = False
        self._lost_at: float | None = None
        self._audio_came, self._room_came = asyncio.Event(), asyncio.Event()

    async def stream(self, audio: Audio) -> AsyncGenerator[Update]:
        """The updates for `audio`, which is bytes in pieces of any size. None is lost or given twice."""
        if self._started:
            raise StreamdiarError("a Client is for one stream; make another")
        self._started = True
        reading, wait = asyncio.create_task(self._read(audio)), FIRST_RETRY_SECONDS
        try:
            while self.summary is None:
                try:
                    async with aclosing(self._connection()) as updates:
                        async for update in updates:
                            yield update
                except (ServerError, OSError, ConnectionClosed, InvalidHandshake) as error:
                    wait = FIRST_RETRY_SECONDS if self._lost_at is None else min(2 * wait, LONGEST_RETRY_SECONDS)
                    self._consider_resuming(error)
                    await asyncio.sleep(wait * random.uniform(0.5, 1))  # so that a server's clients return apart
                except (InvalidProxy, ImportError) as error:  # SOCKS needs a package of its own
                    cause = error.msg  # without the proxy's address, which may hold a password
                    raise ServerError("unreachable", f"cannot reach {self._url} by the proxy: {cause}") from None
            await reading  # a fault of the source comes after the labels of all that it gave
        finally:
            reading.cancel()

    async def _read(self, audio: Audio) -> None:
        try:
            async for piece in audio if isinstance(audio, AsyncIterable) else _as_async(audio):
                self._kept += memoryview(piece).tobytes()
                self._audio_came.set()
                while len(self._kept) >= self._most_kept:
                    self._room_came.clear()
                    await self._room_came.wait()
        finally:
            self._ended = True
            self._audio_came.set()

    async def _connection(self) -> AsyncGenerator[Update]:
        query = urlencode(self._query | ({"resume": "true"} if self._checkpoint else {}))
        secure: dict[str, Any] = {"ssl": self._tls} if self._tls else {}
        async with _ConnectWithoutRedirects(
            f"{self._url}?{query}",
            additional_headers=self._headers,
            proxy=None if _is_on_this_machine(self._url) else True,  # True: the system's, if any
            compression=None,
            ping_interval=None,  # a ping would queue behind a recording
            close_timeout=1,
            max_size=limits.MESSAGE_BYTES,
            **secure,
        ) as socket:
            sending = asyncio.create_task(self._send(socket, self._checkpoint, self._kept_from))
            try:
                while self.summary is None:
                    async with asyncio.timeout(SILENT_SERVER_SECONDS):
                        text = await socket.recv(decode=True)
                    if update := self._take(text):
                        yield update
            finally:
                sending.cancel()
                if self.summary is None:
                    socket.transport.abort()  # a polite close would wait behind the audio

    async def _send(self, socket: ClientConnection, checkpoint: str | None, sent: int) -> None:
        with suppress(ConnectionClosed):  # the receiving side finds out why
            if checkpoint:
                await socket.send(checkpoint)
            said_end, greeted_at = False, time.monotonic()
            while True:
                self._audio_came.clear()
                if time.monotonic() - greeted_at >= KEEP_ALIVE_SECONDS:
                    greeted_at = time.monotonic()
                    await socket.send(dumps("keep_alive"))
                elif frame := self._kept[sent - self._kept_from : sent - self._kept_from + FRAME_BYTES]:
                    sent += len(frame)
                    await socket.send(frame)
                elif self._ended and not said_end:
                    said_end = True
                    await socket.send(dumps("end"))
                else:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                            await self._audio_came.wait()

    def _take(self, text: str) -> Update | None:
        try:
            message = parse_message(text)
        except ServerError:
            raise StreamdiarError(f"{self._url} does not speak streamdiar's protocol") from None
        kind = message["type"]
        if kind == "error":
            raise ServerError(message["code"], message["message"])
        if kind == "ready":
            self._was_connected = True
            self._on_state("connected")
        elif kind == "checkpoint":
            del self._kept[: message["offset"] - self._kept_from]
            self._checkpoint, self._kept_from = text, message["offset"]
            self._room_came.set()
        elif kind == "summary":
            self.summary = message
        elif kind == "keep_alive":
            self._lost_at = None
        elif kind == "update" and message["sequence"] > self._sequence:
            self._sequence, self._lost_at = message["sequence"], None
            return update_from_json(message)
        return None

    def _consider_resuming(self, error: Exception) -> None:
        """Raise, unless the stream had begun and the fault may pass."""
        if isinstance(error, InvalidStatus):
            with suppress(ValueError, KeyError, TypeError):
                refusal = json.loads(error.response.body)
                error = ServerError(refusal["code"], refusal["message"])
        elif isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == 1009:
            error = ServerError("too_large", "the checkpoint is larger than the server takes")
        if isinstance(error, ServerError) and (error.code not in RETRIED or not self._was_connected):
            raise error
        cause = socket_cause(error) if isinstance(error, ConnectionError) else str(error)
        if not self._was_connected:
            raise ServerError("unreachable", f"cannot reach {self._url}: {cause or 'no answer'}") from error
        if self._lost_at is None:
            self._lost_at = time.monotonic()
            self._on_state("reconnecting")
        if time.monotonic() - self._lost_at >= self._patience:
            raise ServerError("unreachable", f"lost {self._url} for {self._patience:g} s: {cause or 'no answer'}")


def _stream_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("ws", "wss") or not parts.hostname or parts.port == 0 or parts.query or parts.fragment:
            raise ValueError
    except ValueError:
        raise StreamdiarError(f"a server's address looks like ws://HOST:PORT or wss://HOST, not {url!r}") from None
    return url.rstrip("/").removesuffix(PATH) + PATH


def _is_on_this_machine(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return is_loopback(host) or host in ("0.0.0.0", "::")  # as a server that listens everywhere prints its address


async def _as_async(pieces: Iterable[bytes]) -> AsyncGenerator[bytes]:
    for piece in pieces:
        yield piece
        await asyncio.sleep(0)
