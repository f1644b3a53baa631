"""Bytes of a recording's file, to be opened by FFmpeg as if they were a whole file."""

import io
import os
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer


@dataclass(frozen=True)
class Span:
    file: BinaryIO  # which many spans may read by turns
    start: int
    size: int
    name: str  # FFmpeg knows formats that have no header by their suffix
    path: Path | None = None  # if FFmpeg may open the file itself
    correction: tuple[int, bytes] = 0, b""  # what is to be read at one position, in place of what is there

    def read(self, position: int, count: int) -> bytes:
        self.file.seek(self.start + position)
        data = self.file.read(max(0, min(count, self.size - position)))
        at, corrected = self.correction[0] - position, self.correction[1]
        if corrected and -len(corrected) < at < len(data):
            return (data[: max(0, at)] + corrected[max(0, -at) :] + data[at + len(corrected) :])[: len(data)]
        return data

    @contextmanager
    def open(self, **options: str) -> Generator[InputContainer]:
        """Neither an odd name nor a playlist makes FFmpeg open a connection, or a file that has no `path` another."""
        options["protocol_whitelist"] = "file" if self.path else "none"
        try:
            with av.open(self.path or _Reader(self), "r", options=options) as container:
                yield container
        except _Interrupted:
            raise KeyboardInterrupt from None


class _Interrupted(Exception):
    """PyAV passes on an Exception from a file, but takes KeyboardInterrupt for the file's end."""


class _Reader(io.RawIOBase):
    def __init__(self, span: Span) -> None:
        self._span, self._position, self.name = span, 0, span.name

    def read(self, count: int = -1) -> bytes:
        try:
            data = self._span.read(self._position, count)
            self._position += len(data)
            return data
        except KeyboardInterrupt:
            raise _Interrupted from None

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._span.size)[whence])
        return self._position

    def seekable(self) -> bool:
        return True

    def readable(self) -> bool:
        return True
