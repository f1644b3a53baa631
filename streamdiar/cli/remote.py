"""`streamdiar stream --server`: the asynchronous client, on a thread of its own, standing in for a Diarizer."""

import asyncio
import math
import threading
from argparse import Namespace
from collections import deque
from collections.abc import AsyncGenerator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from copy import replace
from typing import Any, Self

import numpy as np

from streamdiar.audio.frames import CHUNK_SECONDS
from streamdiar.audio.intake import as_samples
from streamdiar.cli.engine_options import given_settings
from streamdiar.cli.messages import say
from streamdiar.errors import StreamdiarError
from streamdiar.server.access import read_token
from streamdiar.server.client import Client
from streamdiar.server.options import CLIENT_SETTINGS
from streamdiar.turns import Update


def client_options(arguments: Namespace) -> dict[str, Any]:
    """Only what the user gave, so that the server's own choices hold for the rest."""
    given = given_settings(arguments)
    for name in given:
        if name not in CLIENT_SETTINGS:
            raise StreamdiarError(
                f"--{name.replace('_', '-')} is the server's to choose: give it to `streamdiar serve`"
            )
    return {"token": read_token(arguments.token_file), **given}


class RemoteEngine:
    """`push` does not wait for its audio's labels. It gives those that have come, a step at a time."""

    def __init__(self, url: str, rate: int, channels: int, *, live: bool, **options: Any) -> None:
        self._rate = rate
        self._client = Client(
            url, sample_rate=rate, channels=channels, encoding="f32le", live=live, on_state=self._report, **options
        )
        self._audio: asyncio.Queue[bytes] = asyncio.Queue(1)
        self._updates: deque[Update] = deque()
        self._last = Update((), (), 0.0)
        self._samples = 0
        self._connected: Future[None] = Future()
        self._outcome: Future[None] = Future()
        self._has_raised = False

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._stream())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._wait_for(self._connected)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        async def wind_up() -> None:
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._loop.shutdown_asyncgens()

        asyncio.run_coroutine_threadsafe(wind_up(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def model(self) -> str | None:
        return None if self._client.model == "bic" else self._client.model

    def push(self, samples: np.ndarray) -> Update:
        audio = as_samples(samples, self._samples / self._rate, self._rate)  # refuses what a local run would
        self._samples += len(audio)
        self._put(audio.astype("<f4", copy=False).tobytes())
        return self._take(math.ceil(len(samples) / self._rate / CHUNK_SECONDS))

    def last_updates(self) -> Iterator[Update]:
        """A step at a time, so that turns are cut into the same lines as in a local run."""
        try:
            if not self._has_raised:
                self._loop.call_soon_threadsafe(self._audio.shutdown)
                self._wait_for(self._outcome)
        finally:
            while self._updates:
                yield self._take(1)

    def _put(self, audio: bytes) -> None:
        self._wait_for(asyncio.run_coroutine_threadsafe(self._audio.put(audio), self._loop))

    def _wait_for(self, future: Future[None]) -> None:
        while not wait([future, self._outcome], 1, FIRST_COMPLETED).done:
            pass  # on Windows, Ctrl-C cannot end a wait that has no timeout
        if self._outcome.done() and (error := self._outcome.exception()):
            self._has_raised = True
            raise error

    def _take(self, most: int) -> Update:
        taken = [self._updates.popleft() for _ in range(min(most, len(self._updates)))]
        self._last = replace(
            taken[-1] if taken else self._last,
            final=tuple(turn for update in taken for turn in update.final),
            aliases=tuple(alias for update in taken for alias in update.aliases),
            changes=tuple(change for update in taken for change in update.changes),
            events=tuple(event for update in taken for event in update.events),
        )
        return self._last

    async def _stream(self) -> None:
        async def audio() -> AsyncGenerator[bytes]:
            with suppress(asyncio.QueueShutDown):
                while True:
                    yield await self._audio.get()

        try:
            async for update in self._client.stream(audio()):
                self._updates.append(update)
            self._outcome.set_result(None)
        except Exception as error:
            self._outcome.set_exception(error)

    def _report(self, state: str) -> None:
        if not self._connected.done():
            self._connected.set_result(None)
        else:
            say("resumed" if state == "connected" else "lost the server; keeping the audio and trying again")
