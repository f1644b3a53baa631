"""The worker processes, as the event loop sees them."""

import asyncio
import logging
import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, Self

from streamdiar.errors import StreamdiarError
from streamdiar.server import limits
from streamdiar.server.metrics import Metrics
from streamdiar.server.options import StreamRequest
from streamdiar.server.pipes import LENGTH, Reply, pack
from streamdiar.server.protocol import ServerError

type Order = Callable[[], tuple[Any, ...]]  # made when its turn comes, so that it holds the newest audio
LOST = Reply(error=ServerError("worker_lost", "the process that held this stream has ended; resume it"))

log = logging.getLogger(__name__)


class Worker:
    """Calls wait here, the most urgent first. Each stream has at most one waiting, which bounds the queue."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.streams = 0
        self.lost = asyncio.Event()
        self._process = process
        self._calls: asyncio.PriorityQueue[tuple[float, int, Order, asyncio.Future[Reply]]] = asyncio.PriorityQueue()
        self._order = count()

    @classmethod
    async def start(cls, usual: StreamRequest) -> Self:
        pipe, path = asyncio.subprocess.PIPE, {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = sys.executable, "-P", "-m", "streamdiar.server.worker"
        worker = cls(await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, env=os.environ | path))
        try:
            if error := (await worker._exchange((0, "warm_up", usual))).error:
                raise StreamdiarError(error.message)
        except BaseException as error:
            await worker._end()
            if isinstance(error, EOFError | OSError):
                raise StreamdiarError("a worker process ended as it started; is there enough memory?") from error
            raise
        return worker

    def call(self, call: Order, yields_seconds: float = 0) -> asyncio.Future[Reply]:
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        if self.lost.is_set():
            reply.set_result(LOST)
        else:
            self._calls.put_nowait((time.monotonic() + yields_seconds, next(self._order), call, reply))
        return reply

    async def run(self) -> None:
        """Until the process dies or hangs."""
        tasks = [asyncio.create_task(self._serve()), asyncio.create_task(self._process.wait())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self.lost.set()
            for task in tasks:
                task.cancel()
            while not self._calls.empty():
                _settle(self._calls.get_nowait()[-1], LOST)
            await self._end()

    async def _serve(self) -> None:
        with suppress(EOFError, OSError):  # which includes TimeoutError
            while True:
                *_, call, reply = await self._calls.get()
                if reply.cancelled():
                    continue
                try:
                    async with asyncio.timeout(limits.WORKER_SECONDS):
                        _settle(reply, await self._exchange(call()))
                finally:
                    _settle(reply, LOST)

    async def _exchange(self, call: tuple[Any, ...]) -> Reply:
        calls, replies = self._process.stdin, self._process.stdout
        assert calls and replies
        calls.write(pack(call))
        (size,) = LENGTH.unpack(await replies.readexactly(LENGTH.size))
        return pickle.loads(await replies.readexactly(size))

    async def _end(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()  # it holds nothing that is not elsewhere
        await self._process.wait()


class Pool:
    def __init__(self, size: int, usual: StreamRequest, metrics: Metrics) -> None:
        self._size, self._usual, self._metrics = size, usual, metrics
        self._workers: list[Worker] = []
        self._keepers: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        await self._add()  # alone, so that a model is downloaded once
        for outcome in await asyncio.gather(*(self._add() for _ in range(self._size - 1)), return_exceptions=True):
            if outcome:
                raise outcome

    async def stop(self) -> None:
        await asyncio.sleep(0)  # a keeper that has not begun could not end its worker
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)

    def least_busy(self) -> Worker | None:
        alive = (worker for worker in self._workers if not worker.lost.is_set())
        return min(alive, key=lambda worker: worker.streams, default=None)

    async def _add(self) -> None:
        self._workers.append(await Worker.start(self._usual))
        self._keepers.append(asyncio.create_task(self._keep(len(self._workers) - 1)))

    async def _keep(self, place: int) -> None:
        while True:
            await self._workers[place].run()
            self._metrics.worker_restarts.inc()
            log.warning("a worker has died; its clients will resume, and another is starting")
            while self._workers[place].lost.is_set():
                try:
                    self._workers[place] = await Worker.start(self._usual)
                except (StreamdiarError, OSError) as error:
                    log.warning("cannot start a worker: %s", error)
                    await asyncio.sleep(limits.RESPAWN_SECONDS)


def _settle(future: asyncio.Future[Reply], reply: Reply) -> None:
    if not future.done():
        future.set_result(reply)
