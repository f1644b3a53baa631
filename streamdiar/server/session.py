"""One connection: a task that reads the socket, and one that passes the audio to a worker and sends its answers."""

import asyncio
import base64
import time
from itertools import count
from typing import Any

from streamdiar.online.governor import Governor
from streamdiar.server import limits, messages
from streamdiar.server.backlog import Backlog
from streamdiar.server.connection import AudioConnection
from streamdiar.server.metrics import Metrics
from streamdiar.server.options import StreamRequest
from streamdiar.server.pipes import Reply
from streamdiar.server.pool import Worker
from streamdiar.server.protocol import ServerError, parse_message

SHUTTING_DOWN = "shutting_down", "the server is shutting down; resume on another"
_numbers = count(1)


class Session:
    is_diart = False

    def __init__(
        self, socket: AudioConnection, request: StreamRequest, worker: Worker, metrics: Metrics, idle_seconds: float
    ) -> None:
        self._socket, self._request, self._worker, self._metrics = socket, request, worker, metrics
        self._options, self._idle_seconds = request.options, idle_seconds
        self._number = next(_numbers)
        self._backlog = Backlog(self._options)
        self._may_fall_back = self._options.live and request.settings.method != "bic"
        self._governor = Governor()
        self._wanted = 0  # bytes before the next step
        self._arrived: float | None = None  # of the step that the worker has
        self._quiet_since: float | None = None  # None while we are not waiting for the client
        self._ended = self._stopping = False
        self._work, self._room = asyncio.Event(), asyncio.Event()

    def stop(self) -> None:
        """Send a last checkpoint, and close."""
        self._stopping = True
        self._work.set()

    async def run(self) -> None:
        """To the stream's end. Raises ServerError, or ConnectionClosed."""
        self._worker.streams += 1
        tasks: list[asyncio.Task[Any]] = []
        try:
            await self._open()
            jobs = self._label(), self._listen(), self._watch(), self._worker.lost.wait(), self._socket.wait_closed()
            tasks = [asyncio.create_task(job) for job in jobs]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if finished := next((task for task in tasks[:3] if task.done()), None):
                finished.result()
            else:
                await self._socket.ping()  # raises why the socket closed, if it did
                await self._ask("save")  # and this, that the worker is lost
        finally:
            self._worker.streams -= 1
            self._metrics.in_fallback.dec(self._governor.fallback)
            for task in tasks:
                task.cancel()
            number = self._number
            self._worker.call(lambda: (number, "close"))
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _open(self) -> None:
        try:
            async with asyncio.timeout(self._idle_seconds):
                saved = await self._socket.recv() if self._options.resume else None
        except TimeoutError:
            raise self._idleness() from None
        if isinstance(saved, bytes):
            raise ServerError("bad_message", "with resume=true, the first message must be a checkpoint")
        await self._ask("open", self._request, self.is_diart, saved)
        self._metrics.resumes.inc(self._options.resume)

    async def _listen(self) -> None:
        for number in count(1):
            while self._backlog.is_full:
                self._room.clear()
                await self._room.wait()
            self._quiet_since = time.monotonic()
            frame = await self._socket.recv_after_audio(None if self._ended or self.is_diart else self._add_at_once)
            self._quiet_since = None
            await self._handle(frame)
            if number % limits.FRAMES_A_TURN == 0:
                await asyncio.sleep(0)  # frames that are already here would otherwise keep the loop from other streams

    async def _watch(self) -> None:
        """One timer for the stream costs far less than one for each frame. A client that has ended only waits."""
        while True:
            quiet = 0 if self._ended or self._quiet_since is None else time.monotonic() - self._quiet_since
            if quiet >= self._idle_seconds:
                raise self._idleness()
            await asyncio.sleep(self._idle_seconds - quiet)

    def _idleness(self) -> ServerError:
        return ServerError("idle", f"nothing came for {self._idle_seconds:g} s; send audio or keep_alive")

    async def _handle(self, frame: str | bytes) -> None:
        match frame if isinstance(frame, bytes) else parse_message(frame):
            case messages.KeepAlive() as greeting:
                await self._send(messages.encode(greeting))
            case messages.End():
                self._ended = True
                self._work.set()
            case _ if self._ended:
                raise ServerError("bad_message", "audio or a call came after the end message")
            case bytes() as audio:
                self._add(audio)
            case call:
                self._backlog.add_call(call)
                self._work.set()

    def _add_at_once(self, audio: bytes) -> None:
        self._quiet_since = time.monotonic()
        self._add(audio)
        if self._backlog.is_full:
            self._socket.take_audio = None

    def _add(self, audio: bytes) -> None:
        self._backlog.add(audio, time.monotonic())
        if len(self._backlog) >= self._wanted:
            self._work.set()

    async def _label(self) -> None:
        while not self._stopping:
            if len(self._backlog) >= self._wanted or self._backlog.has_call:
                await self._feed()
            elif self._ended:
                return await self._finish()
            else:
                self._work.clear()
                await self._wait_for_work()
        if self.is_diart:
            await self._finish()  # it cannot resume
        elif self._options.checkpoint_every:
            await self._ask("save")
        raise ServerError(*SHUTTING_DOWN)

    async def _wait_for_work(self) -> None:
        await self._work.wait()

    async def _finish(self) -> None:
        await self._feed()
        await self._ask("finish")

    async def _feed(self) -> None:
        reply = await self._worker.call(self._next_feed, 0 if self._options.live else limits.RECORDING_YIELDS_SECONDS)
        if self._arrived is not None:
            self._metrics.lag.observe(time.monotonic() - self._arrived)
        await self._pass_on(reply)

    def _next_feed(self) -> tuple[Any, ...]:
        options, governor, now = self._options, self._governor, time.monotonic()
        has_step = len(self._backlog) >= self._wanted
        self._arrived = self._backlog.arrival(self._wanted) if options.live and has_step else None
        if self._may_fall_back and self._arrived is not None:
            change = -governor.fallback + governor.decide(now - self._arrived, now)
            self._metrics.in_fallback.inc(change)
            self._metrics.fallbacks.inc(change > 0)
        seconds = limits.CHEAP_TURN_SECONDS if governor.fallback else limits.TURN_SECONDS
        audio, call = self._backlog.take(max(self._wanted, int(seconds * options.bytes_a_second)))
        self._room.set()
        self._metrics.audio.inc(len(audio) / options.bytes_a_second)
        return self._number, "feed", audio, governor.fallback, call

    async def _ask(self, *call: Any) -> None:
        await self._pass_on(await self._worker.call(lambda: (self._number, *call)))

    async def _pass_on(self, reply: Reply) -> None:
        self._wanted = reply.wanted
        for message in reply.messages:
            await self._send(message)
        if reply.error:
            raise ServerError(reply.error.code, reply.error.message)

    async def _send(self, message: str) -> None:
        try:
            async with asyncio.timeout(self._idle_seconds):
                await self._socket.send(message)
        except TimeoutError:
            raise ServerError("idle", f"the client took no message for {self._idle_seconds:g} s") from None


class DiartSession(Session):
    """diart's client sends base64 text, and falls silent where ours would say that it has ended."""

    is_diart = True
    _has_unlabelled = False

    async def _handle(self, frame: str | bytes) -> None:
        try:
            if not isinstance(frame, str):
                raise ValueError
            self._add(base64.b64decode(frame, validate=True))
        except ValueError:
            raise ServerError("bad_message", "this path takes diart's base64 text; others use /v1/stream") from None
        self._has_unlabelled = True
        self._work.set()

    async def _wait_for_work(self) -> None:
        try:
            async with asyncio.timeout(limits.DIART_IDLE_SECONDS if self._has_unlabelled else None):
                await self._work.wait()
        except TimeoutError:
            self._has_unlabelled = False
            await self._finish()
