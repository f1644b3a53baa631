"""Ctrl-C ends the audio, not the program, so that the stream can finish and be saved."""

import signal
from collections.abc import Iterator
from contextlib import suppress
from types import FrameType
from typing import Self

import numpy as np

from streamdiar.audio.sources import Source


class _StopWaiting(BaseException):
    pass


class Interruptible:
    """A source's chunks until Ctrl-C or SIGTERM. The engine is never stopped mid-step, unless by a second signal."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._waiting = False
        self.interrupted = False

    def __enter__(self) -> Self:
        self._earlier = {number: signal.signal(number, self._handle) for number in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)

    def __iter__(self) -> Iterator[np.ndarray]:
        with suppress(_StopWaiting):
            while (chunk := self._wait_for_chunk()) is not None:
                yield chunk

    def _wait_for_chunk(self) -> np.ndarray | None:
        try:
            self._waiting = True
            return None if self.interrupted and not self._source.stop else next(self._source.chunks, None)
        finally:
            self._waiting = False

    def _handle(self, _number: int, _frame: FrameType | None) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True
        if self._source.stop:
            self._source.stop()
        elif self._waiting:
            raise _StopWaiting
