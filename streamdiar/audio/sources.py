"""Files and pipes as streams of sample arrays."""

import io
import shutil
import tempfile
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from copy import replace
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from streamdiar.audio.raw import RawDecoder
from streamdiar.errors import StreamdiarError

PIPE_READ_BYTES = 1 << 16


@dataclass(frozen=True)
class Source:
    rate: int
    chunks: Iterator[np.ndarray]  # each (samples, channels)
    seconds: float | None = None  # as the file's header claims; for progress only
    backlog: Callable[[], float] = float  # seconds of audio that are waiting to be read
    stop: Callable[[], None] | None = None  # ends `chunks` after the backlog
    channels: int = 1
    start: float = 0.0  # the seconds of silence that `chunks` begins with, since the sound starts after the picture


@contextmanager
def open_file(
    audio: Path | BinaryIO, warn: Callable[[str], None] = warnings.warn, track: int | None = None, name: str = ""
) -> Generator[Source]:
    """Any recording that FFmpeg's libraries decode: all its sound tracks as channels, or the one counted from 1.

    An open file must be seekable. It is read from its beginning, and can lead to no other. Messages call it `name`.
    """
    import av

    from streamdiar.audio.decoding import decode

    name = name or str(audio)
    try:
        with ExitStack() as stack:
            yield Source(**decode(audio, name, track, warn, stack)._asdict())
    except av.FFmpegError as error:
        raise StreamdiarError(f"cannot read all of {name}: {error.strerror}") from error


def rereadable(audio: Path | BinaryIO, name: str, stack: ExitStack) -> Path | BinaryIO:
    """A pipe is copied to a file with no name: an MP4's index comes last, and a join is found by looking ahead."""
    try:
        if not audio.is_fifo() if isinstance(audio, Path) else getattr(audio, "seekable", bool)():
            return audio
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stack.enter_context(audio.open("rb")) if isinstance(audio, Path) else audio, copy)
    except OSError as error:
        raise StreamdiarError(f"cannot read {name} into a temporary file: {error.strerror or error}") from error
    return copy


@contextmanager
def reopen_file(path: Path, track: int | None = None) -> Generator[Source]:
    """A recording that has been read once, and warned about then."""
    if path.exists() and not path.is_file():
        raise StreamdiarError(f"{path} would have to be read twice, and a pipe cannot be: save it as a file")
    with open_file(path, lambda _: None, track) as source:
        yield source


def read_pcm(pipe: io.BufferedIOBase, rate: int, channels: int, encoding: str) -> Source:
    """Raw interleaved samples, passed on as soon as they arrive."""
    decoder = RawDecoder(encoding, channels)

    def chunks() -> Iterator[np.ndarray]:
        while data := pipe.read1(PIPE_READ_BYTES):
            yield decoder.decode(data)
        if decoder.held:
            warnings.warn("the PCM ended inside a sample; are --encoding and --channels right?", stacklevel=1)

    return Source(rate, chunks(), channels=channels)


def paced(source: Source) -> Source:
    """The same audio, arriving no faster than it was spoken."""
    due = time.monotonic()

    def chunks() -> Iterator[np.ndarray]:
        nonlocal due
        for chunk in source.chunks:
            due += len(chunk) / source.rate
            time.sleep(max(0, due - time.monotonic()))
            yield chunk

    return replace(source, chunks=chunks(), backlog=lambda: max(0, time.monotonic() - due))
