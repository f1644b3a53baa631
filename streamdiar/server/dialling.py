"""Opening a client's connection, to the server that the user named and to no other, and again when it is lost."""

import asyncio
import os
import random
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode, urlsplit

import msgspec
from websockets import CloseCode, ConnectionClosed, InvalidHandshake, InvalidProxy, InvalidStatus
from websockets.asyncio.client import connect

from streamdiar.errors import StreamdiarError
from streamdiar.server import limits, messages
from streamdiar.server.access import is_loopback
from streamdiar.server.protocol import PATH, RETRIED, TOKEN_VARIABLE, ServerError
from streamdiar.server.sockets import socket_cause

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.1, 2.0
CONNECTION_FAULTS = ServerError, OSError, ConnectionClosed, InvalidHandshake, InvalidProxy, ImportError


class _ConnectWithoutRedirects(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """Following one would send the audio to a host that the user never named."""
        return exc


class Dialler:
    def __init__(
        self, url: str, token: str | None, tls: ssl.SSLContext | None, patience: float, on_state: Callable[[str], None]
    ) -> None:
        try:
            parts = urlsplit(url)
            host = parts.hostname
            if parts.scheme not in ("ws", "wss") or not host or parts.port == 0 or parts.query or parts.fragment:
                raise ValueError
        except ValueError:
            raise StreamdiarError(f"a server's address looks like ws://HOST:PORT or wss://HOST, not {url!r}") from None
        self.url = url.rstrip("/").removesuffix(PATH) + PATH
        token = (token or os.environ.get(TOKEN_VARIABLE, "")).strip()
        if not (token.isascii() and token.isprintable()):
            raise StreamdiarError("the token must be one line of ASCII")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._secure: dict[str, Any] = {"ssl": tls} if tls else {}
        self._is_local = is_loopback(host) or host in ("0.0.0.0", "::")  # as a server that listens everywhere prints it
        self._patience, self._on_state = patience, on_state
        self._was_ready, self._wait = False, FIRST_RETRY_SECONDS
        self._lost_at: float | None = None

    def dial(self, options: dict[str, Any]) -> connect:
        query = urlencode({name: str(value).lower() for name, value in options.items()})
        return _ConnectWithoutRedirects(
            f"{self.url}?{query}",
            additional_headers=self._headers,
            proxy=None if self._is_local else True,  # True: the system's, if any
            compression=None,
            ping_interval=None,  # a ping would queue behind a recording
            close_timeout=1,
            max_size=limits.MESSAGE_BYTES,
            **self._secure,
        )

    def note_ready(self) -> None:
        self._was_ready = True
        self._on_state("connected")

    def note_progress(self) -> None:
        """Being ready is not enough: a server that fails on the same audio each time must use up our patience."""
        self._lost_at = None

    async def wait_to_retry(self, error: Exception) -> None:
        """Raises, unless the stream had begun and the fault may pass."""
        error = self._as_server_error(error) or error
        if isinstance(error, ServerError) and not (error.code in RETRIED and self._was_ready):
            raise error from None
        cause = (socket_cause(error) if isinstance(error, ConnectionError) else str(error)) or "no answer"
        if not self._was_ready:
            raise ServerError("unreachable", f"cannot reach {self.url}: {cause}") from error
        self._wait = min(2 * self._wait, LONGEST_RETRY_SECONDS)
        if self._lost_at is None:
            self._lost_at, self._wait = time.monotonic(), FIRST_RETRY_SECONDS
            self._on_state("reconnecting")
        if time.monotonic() - self._lost_at >= self._patience:
            raise ServerError("unreachable", f"lost {self.url} for {self._patience:g} s: {cause}")
        await asyncio.sleep(self._wait * random.uniform(0.5, 1))  # so that a server's clients return apart

    def _as_server_error(self, error: Exception) -> ServerError | None:
        if isinstance(error, InvalidProxy | ImportError):  # SOCKS needs a package of its own
            cause = error.msg  # without the proxy's address, which may hold a password
            return ServerError("unreachable", f"cannot reach {self.url} by the proxy: {cause}")
        if isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == CloseCode.MESSAGE_TOO_BIG:
            return ServerError("too_large", "the checkpoint is larger than the server takes")
        if isinstance(error, InvalidStatus):
            with suppress(msgspec.DecodeError):
                refusal = msgspec.json.decode(error.response.body, type=messages.Error)
                return ServerError(refusal.code, refusal.message)
        return None
