"""The Python client. It keeps all that it sent since the last checkpoint, and resumes by itself."""

import asyncio
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable
from contextlib import suppress
from copy import replace
from typing import Any

import msgspec
from numpy.typing import ArrayLike
from websockets import ConnectionClosed
from websockets.asyncio.client import ClientConnection

from streamdiar.audio.intake import as_samples
from streamdiar.errors import StreamdiarError
from streamdiar.server import limits, messages
from streamdiar.server.dialling import CONNECTION_FAULTS, Dialler
from streamdiar.server.messages import decode, encode
from streamdiar.server.options import Options
from streamdiar.server.outbox import Outbox
from streamdiar.server.protocol import ServerError
from streamdiar.turns import Update

KEPT_UPDATES = 256  # with this many that the caller has yet to take, the source is no longer read
KEEP_ALIVE_SECONDS = 5
SILENT_SERVER_SECONDS = 20

type Audio = AsyncIterable[bytes] | Iterable[bytes]


class Client:
    """One stream. `options` are those of the protocol's query string, and `token` defaults to $STREAMDIAR_TOKEN.

    `patience` is for how many seconds it tries to resume. `on_state` hears "connected" and "reconnecting".

    `rename`, `enroll`, `skip` and `flush` take effect after the audio that has been read so far, awaited or not.
    Awaiting one gives the update that answers it, which `stream` gives too, or raises why it was refused.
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
        self.model: str | None = None
        """The server's speaker model, once it has answered."""
        self.summary: dict[str, Any] | None = None
        """The server's last message, once the stream has ended."""
        self._dialler = Dialler(url, token, tls, patience, on_state)
        self._options = {name: value for name, value in options.items() if value is not None}
        checked = Options.checked({name: str(value).lower() for name, value in self._options.items()})
        if not checked.checkpoint_every:
            raise StreamdiarError("this client resumes from checkpoints, so checkpoint_every cannot be 0")
        self._most_kept, self._channels = limits.KEPT_SECONDS * checked.bytes_a_second, checked.channels
        self._outbox = Outbox()
        self._updates: asyncio.Queue[Update] = asyncio.Queue()
        self._answers: dict[int, asyncio.Future[Update]] = {}
        self._sequence = -1  # of the last update received
        self._running: asyncio.Task[None] | None = None
        self._started = self._ended = False
        self._work_came, self._room_came = asyncio.Event(), asyncio.Event()

    async def stream(self, audio: Audio) -> AsyncGenerator[Update]:
        """The updates for `audio`, which is bytes in pieces of any size. None is lost or given twice."""
        if self._started:
            raise StreamdiarError("a Client is for one stream; make another")
        self._started = True
        tasks = self._run_once(), asyncio.create_task(self._read(audio))
        try:
            with suppress(asyncio.QueueShutDown):
                while True:
                    yield await self._updates.get()
                    self._room_came.set()
            for task in tasks:  # a fault comes after the labels of all that went before it
                await task
        finally:
            self._ended = True
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def rename(self, label: str, name: str) -> asyncio.Future[Update]:
        return self._call(messages.Rename(label, name))

    def enroll(self, name: str, samples: ArrayLike | bytes, rate: int) -> asyncio.Future[Update]:
        """A voice for this stream alone: an array, or bytes like the stream's."""
        if isinstance(samples, bytes | bytearray):
            return self._call(messages.Enroll(name, bytes(samples), rate, self._channels))
        clip = as_samples(samples)
        return self._call(messages.Enroll(name, clip.astype("<f4").tobytes(), rate, clip.shape[1], "f32le"))

    def skip(self, seconds: float) -> asyncio.Future[Update]:
        return self._call(messages.Skip(seconds))

    def flush(self) -> asyncio.Future[Update]:
        return self._call(messages.Flush())

    def _call(self, call: messages.Call) -> asyncio.Future[Update]:
        if self._ended:
            raise ServerError("closed", "this stream's audio has ended, so it takes no more calls")
        if len(text := encode(call)) > limits.MESSAGE_BYTES:
            raise ServerError("refused", f"a message may hold {limits.MESSAGE_BYTES >> 20} MiB: send a shorter clip")
        self._answers[self._outbox.add_call(text)] = answer = self._run_once().get_loop().create_future()
        self._work_came.set()
        return answer

    def _run_once(self) -> asyncio.Task[None]:
        self._running = self._running or asyncio.create_task(self._run())
        return self._running

    async def _read(self, audio: Audio) -> None:
        try:
            async for piece in audio if isinstance(audio, AsyncIterable) else _as_async(audio):
                self._outbox.audio += memoryview(piece).tobytes()
                self._work_came.set()
                while len(self._outbox.audio) >= self._most_kept or self._updates.qsize() >= KEPT_UPDATES:
                    self._room_came.clear()
                    await self._room_came.wait()
        finally:
            self._ended = True
            self._work_came.set()

    async def _run(self) -> None:
        failure: StreamdiarError = ServerError("closed", "the stream was closed")
        try:
            while self.summary is None:
                try:
                    await self._connection()
                except CONNECTION_FAULTS as error:
                    await self._dialler.wait_to_retry(error)
        except StreamdiarError as error:
            failure = error
            raise
        finally:
            self._ended = True
            self._updates.shutdown()
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_exception(failure)
                    answer.exception()  # `stream` raises it too, so nobody has to await this

    async def _connection(self) -> None:
        async with self._dialler.dial(self._options | ({"resume": True} if self._outbox.checkpoint else {})) as socket:
            sending = asyncio.create_task(self._send(socket))
            try:
                while self.summary is None:
                    async with asyncio.timeout(SILENT_SERVER_SECONDS):
                        self._take(await socket.recv(decode=True))
            finally:
                sending.cancel()
                if self.summary is None:
                    socket.transport.abort()  # a polite close would wait behind the audio

    async def _send(self, socket: ClientConnection) -> None:
        sent, said_end, greeted_at = replace(self._outbox.start), False, time.monotonic()
        with suppress(ConnectionClosed):  # the receiving side finds out why
            if self._outbox.checkpoint:
                await socket.send(self._outbox.checkpoint)
            while True:
                self._work_came.clear()
                if time.monotonic() - greeted_at >= KEEP_ALIVE_SECONDS:
                    greeted_at = time.monotonic()
                    await socket.send(encode(messages.KeepAlive()))
                elif frame := self._outbox.next_frame(sent):
                    await socket.send(frame)
                elif self._ended and not said_end:
                    said_end = True
                    await socket.send(encode(messages.End()))
                else:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                            await self._work_came.wait()

    def _take(self, text: str) -> None:
        try:
            message = messages.from_server(text)
        except StreamdiarError as error:
            raise StreamdiarError(f"{self._dialler.url} does not speak streamdiar's protocol: {error}") from None
        match message:
            case messages.Error():
                raise ServerError(message.code, message.message)
            case messages.Ready():
                self.model = message.model
                self._dialler.note_ready()
            case messages.Checkpoint():
                self._outbox.keep(message, text)
                self._room_came.set()
            case messages.Summary():
                self.summary = msgspec.to_builtins(message)
            case messages.KeepAlive():
                self._dialler.note_progress()
            case messages.Refused() if answer := self._awaited(message.call):
                answer.set_exception(ServerError("refused", message.message))
            case messages.Step():
                update = decode(text, messages.UPDATE)
                if message.sequence > self._sequence:
                    self._sequence = message.sequence
                    self._dialler.note_progress()
                    self._updates.put_nowait(update)
                if message.call and (answer := self._awaited(message.call)):
                    answer.set_result(update)

    def _awaited(self, call: int) -> asyncio.Future[Update] | None:
        answer = self._answers.pop(call, None)
        return None if answer is None or answer.cancelled() else answer


async def _as_async(pieces: Iterable[bytes]) -> AsyncGenerator[bytes]:
    for piece in pieces:
        yield piece
        await asyncio.sleep(0)
