"""The server: one event loop for every socket, in front of the worker processes."""

import asyncio
import logging
import ssl
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from websockets import CloseCode, ConnectionClosed, Subprotocol
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from streamdiar.heap import give_memory_back
from streamdiar.server import limits, web
from streamdiar.server.access import SUBPROTOCOL, Access
from streamdiar.server.connection import AudioConnection
from streamdiar.server.metrics import Metrics
from streamdiar.server.options import Offer
from streamdiar.server.pool import Pool
from streamdiar.server.protocol import CLOSE_CODES, PATH, ServerError
from streamdiar.server.session import SHUTTING_DOWN, DiartSession, Session
from streamdiar.server.uploads import DECODE_PATH, Uploads

DIART_QUERY = "encoding=f32le&live=false&checkpoint_every=0"  # it could not be told of a fallback, or resume
REASON_BYTES = 123  # the most that a close frame holds

log = logging.getLogger(__name__)
_unheard = logging.Logger("websockets", logging.CRITICAL + 1)  # it would log headers, and every stray connection


@dataclass(frozen=True)
class Config:
    host: str
    port: int
    workers: int
    max_streams: int
    idle_seconds: float
    access: Access
    offer: Offer
    tls: ssl.SSLContext | None = None


class Server:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._metrics = Metrics()
        self._pool = Pool(config.workers, config.offer.request(""), self._metrics)
        self._page = web.read_page()
        self._uploads = Uploads(config.idle_seconds)
        self._sessions: set[Session] = set()
        self._stopping = False
        self._release: asyncio.TimerHandle | None = None
        self._metrics.streams.set_function(self._sessions.__len__)

    @asynccontextmanager
    async def running(self) -> AsyncGenerator[int]:
        """Gives the port, once the workers are ready. On leaving, each client gets a last checkpoint."""
        listener = await serve(
            self._connected,
            self._config.host,
            self._config.port,
            ssl=self._config.tls,
            create_connection=AudioConnection,
            process_request=self._route,
            select_subprotocol=_select_subprotocol,
            compression=None,  # audio hardly compresses, and a compressed frame could hide a large one
            ping_interval=None,  # a pong would queue behind a recording; the idle limit finds dead clients
            close_timeout=limits.CLOSE_SECONDS,
            max_size=limits.MESSAGE_BYTES,
            max_queue=limits.QUEUED_FRAMES,
            server_header=None,
            logger=_unheard,
        )
        try:
            await self._pool.start()
            yield next(iter(listener.sockets)).getsockname()[1]
        finally:
            self._stopping = True
            listener.close(close_connections=False)
            for session in self._sessions:
                session.stop()
            self._uploads.stop()
            with suppress(TimeoutError):
                await asyncio.wait_for(listener.wait_closed(), limits.SHUTDOWN_SECONDS)
            await self._pool.stop()

    def _refusal(self) -> ServerError | None:
        if self._stopping:
            return ServerError(*SHUTTING_DOWN)
        if not self._pool.least_busy():
            return ServerError("busy", "the server is loading its models; try again later")
        if len(self._sessions) >= self._config.max_streams:
            return ServerError("busy", "the server has all the streams that it may take; try again later")
        return None

    def _route(self, _socket: ServerConnection, request: Request) -> Response | None:
        """An answer in plain HTTP, or None to open a websocket."""
        path, headers, access = request.path.partition("?")[0], request.headers, self._config.access
        if path == "/healthz":
            refusal = self._refusal()
            return web.respond(503, f"{refusal}\n".encode()) if refusal else web.respond(200, b"ok\n")
        try:
            access.check_host(headers)
            is_stream = path in (PATH, DECODE_PATH) or (path == "/" and "Sec-WebSocket-Key" in headers)
            if not is_stream and path in self._page:
                return web.respond(200, *self._page[path])
            if not is_stream and path != "/metrics":
                raise ServerError("not_found", f"there is nothing here; streams go to {PATH}")
            access.check_origin(headers)
            access.check_token(headers)
        except ServerError as error:
            self._metrics.errors.labels(error.code).inc()
            return web.refuse(error)
        return None if is_stream else web.respond(200, generate_latest(self._metrics.registry), CONTENT_TYPE_LATEST)

    async def _connected(self, socket: ServerConnection) -> None:
        assert socket.request and isinstance(socket, AudioConnection)
        path, _, query = socket.request.path.partition("?")
        kind, query = (DiartSession, DIART_QUERY) if path == "/" else (Session, query)
        try:
            await (self._uploads.serve(socket, query) if path == DECODE_PATH else self._stream(socket, kind, query))
            await _close(socket)
        except ConnectionClosed as closed:
            if closed.sent and closed.sent.code == CloseCode.MESSAGE_TOO_BIG:
                self._metrics.errors.labels("too_large").inc()
        except Exception as error:
            if not isinstance(error, ServerError):
                log.exception("a stream failed")
                error = ServerError("internal", "the server failed on this stream; its log has the cause")
            self._metrics.errors.labels(error.code).inc()
            await _close(socket, error, as_json=not kind.is_diart)
        finally:
            if self._release:
                self._release.cancel()
            self._release = asyncio.get_running_loop().call_later(limits.QUIET_SECONDS, self._rest)

    def _rest(self) -> None:
        if not self._sessions:
            give_memory_back()

    async def _stream(self, socket: AudioConnection, kind: type[Session], query: str) -> None:
        request = self._config.offer.request(query)
        if refusal := self._refusal():
            raise refusal
        worker = self._pool.least_busy()
        assert worker
        session = kind(socket, request, worker, self._metrics, self._config.idle_seconds)
        self._sessions.add(session)
        try:
            await session.run()
        finally:
            self._sessions.remove(session)


def _select_subprotocol(_socket: ServerConnection, offered: Sequence[Subprotocol]) -> Subprotocol | None:
    return Subprotocol(SUBPROTOCOL) if SUBPROTOCOL in offered else None


async def _close(socket: ServerConnection, error: ServerError | None = None, *, as_json: bool = False) -> None:
    """Audio that is still coming is read and dropped: unread, it would reset the connection and lose our last words."""

    async def drop_audio() -> None:
        with suppress(ConnectionClosed):
            while True:
                await socket.recv()

    dropping = asyncio.create_task(drop_audio())
    try:
        async with asyncio.timeout(2 * limits.CLOSE_SECONDS):
            if error is None:
                return await socket.close()
            if as_json:
                await socket.send(error.to_json())
            reason = f"{error.code}: {error}".encode(errors="replace")[:REASON_BYTES].decode(errors="ignore")
            await socket.close(CLOSE_CODES[error.code], reason)
    except TimeoutError, ConnectionClosed:
        socket.transport.abort()
    finally:
        dropping.cancel()
