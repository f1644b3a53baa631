"""Files and pipes as streams of sample arrays."""

import io
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from copy import replace
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, SupportsFloat

import numpy as np

from streamdiar.audio.gaps import LONGEST_GAP_SECONDS, GapFinder
from streamdiar.audio.intake import MOST_CHANNELS
from streamdiar.audio.raw import RawDecoder
from streamdiar.audio.truncation import container_kind, is_cut_short, lacks_index
from streamdiar.errors import StreamdiarError

if TYPE_CHECKING:
    from av import AudioStream
    from av.container import InputContainer

CHUNK_SECONDS = 0.1
LONGEST_PACKET_SECONDS = 10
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
def open_file(path: Path, warn: Callable[[str], None] = warnings.warn, track: int | None = None) -> Generator[Source]:
    """Any recording that FFmpeg's libraries decode."""
    import av

    try:
        # With a Path and the list, neither an odd name nor a playlist can make FFmpeg open a connection.
        container = av.open(path, options={"protocol_whitelist": "file"})
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not audio that can be decoded"
        if not isinstance(error, OSError) and lacks_index(path):
            cause = "its index is missing or damaged, as when a recording or a copy is cut short"
        raise StreamdiarError(f"cannot read {path}: {cause}") from error

    with container:
        if track is not None and not 1 <= track <= len(container.streams.audio):
            raise StreamdiarError(f"{path} has no sound track {track}")
        stream = container.streams.audio[track - 1] if track else container.streams.best("audio")
        if not isinstance(stream, av.AudioStream) or not stream.cctx or not stream.cctx.rate:
            raise StreamdiarError(f"cannot read {path}: it has no sound that can be decoded")
        rate, channels = stream.cctx.rate, stream.cctx.layout.nb_channels
        if channels > MOST_CHANNELS:
            raise StreamdiarError(f"cannot read {path}: it has {channels} channels, and the limit is {MOST_CHANNELS}")
        seconds = container.duration and container.duration / av.time_base
        start = _seconds(stream.start_time, stream.time_base) - (container.start_time or 0) / av.time_base
        start = max(0, start) if container.streams.video else 0
        try:
            chunks = _gathered(_decode(path, container, stream, warn), rate)
            yield Source(rate, chunks, seconds, channels=channels, start=start)
        except av.FFmpegError as error:
            raise StreamdiarError(f"cannot read all of {path}: {error.strerror}") from error


def _decode(
    path: Path, container: InputContainer, stream: AudioStream, warn: Callable[[str], None]
) -> Iterator[np.ndarray]:
    import av

    rate, layout, samples = stream.cctx.rate, stream.cctx.layout, 0

    def silence(seconds: float) -> Iterator[np.ndarray]:
        nonlocal samples
        count = round(min(seconds, LONGEST_GAP_SECONDS) * rate)
        for start in range(0, count, rate):
            yield np.zeros((min(rate, count - start), layout.nb_channels), np.float32)
        samples += max(0, count)

    if container.streams.video:  # times are the picture's, as a player shows them, if the sound starts later
        yield from silence(_seconds(stream.start_time, stream.time_base) - (container.start_time or 0) / av.time_base)
    converter, form, reached, heard = None, ("", "", 0), 0.0, False
    fault: av.FFmpegError | None = None  # the latest, until something after it decodes
    damaged_at, warned, gaps = 0.0, False, GapFinder(container_kind(container))
    try:
        for packet in container.demux():
            reached = max(reached, _seconds((packet.pts or 0) + (packet.duration or 0), packet.time_base))
            if packet.stream is not stream:
                continue
            try:
                frames = stream.decode(packet)
            except av.FFmpegError as error:  # decoders have many codes for bad data: AAC's include EPERM
                fault, damaged_at = error, damaged_at if fault else samples / rate
                yield from silence(min(_seconds(packet.duration, packet.time_base), LONGEST_PACKET_SECONDS))
                continue
            for frame in frames:
                if fault and not warned:
                    warn(f"{path} is damaged at {damaged_at:.1f} s; that is left silent")
                    warned = True
                if missing := gaps.missing_before(frame.time, samples / rate):
                    if not warned:
                        warn(f"{path} lacks {missing:.1f} s of sound at {samples / rate:.1f} s; that is left silent")
                        warned = True
                    yield from silence(missing)
                earlier_form, form, fault, heard = form, (frame.format.name, frame.layout.name, frame.rate), None, True
                if converter is None or form != earlier_form:
                    converter = av.AudioResampler("flt", layout, rate)
                for converted in converter.resample(frame):
                    samples += converted.samples
                    yield converted.to_ndarray().reshape(-1, layout.nb_channels)
    except (av.InvalidDataError, av.EOFError) as error:
        fault, damaged_at = error, samples / rate
    if fault and not heard:
        raise fault
    if fault or is_cut_short(path, container, reached):
        warn(f"{path} seems to be truncated: its sound ends at {damaged_at if fault else samples / rate:.1f} s")


def _seconds(ticks: int | None, time_base: SupportsFloat | None) -> float:
    return (ticks or 0) * float(time_base or 0)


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


def _gathered(frames: Iterator[np.ndarray], rate: int) -> Iterator[np.ndarray]:
    """Codecs give frames of 2 ms to a second. Chunks of one size cost less, and pace evenly."""
    size, held, count = max(1, round(CHUNK_SECONDS * rate)), [], 0
    for frame in frames:
        held.append(frame)
        count += len(frame)
        if count >= size:
            *whole, rest = np.split(np.concatenate(held), range(size, count + 1, size))
            yield from whole
            held, count = [rest], len(rest)
    if count:
        yield np.concatenate(held)
