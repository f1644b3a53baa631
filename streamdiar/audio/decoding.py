"""A whole recording's sound: its tracks side by side, and its parts end to end."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av.container import InputContainer

from streamdiar.audio.frames import as_chunks
from streamdiar.audio.intake import MOST_CHANNELS
from streamdiar.audio.joins import parts
from streamdiar.audio.spans import Span
from streamdiar.audio.tracks import Sound, Track
from streamdiar.audio.truncation import container_kind, lacks_index
from streamdiar.clock import SAMPLE_RATE
from streamdiar.errors import StreamdiarError

LIST_NO_TRACKS = frozenset(["flv", "mpeg"])  # FFmpeg learns of one when it meets it, and looks for a few seconds
LONG_SEARCH = {"probesize": str(200 * 10**6), "analyzeduration": str(3600 * 10**6)}


class Decoding(NamedTuple):
    rate: int
    chunks: Iterator[np.ndarray]
    seconds: float | None
    channels: int
    start: float


def decode(
    audio: Path | BinaryIO, name: str, track: int | None, warn: Callable[[str], None], stack: ExitStack
) -> Decoding:
    """What is opened is closed by `stack`."""
    spans = list(parts(_whole(audio, name, stack)))
    try:
        container, options = stack.enter_context(spans[0].open()), {}
        if spans[0].size and not container.streams.audio and container_kind(container) in LIST_NO_TRACKS:
            container, options = stack.enter_context(spans[0].open(**LONG_SEARCH)), LONG_SEARCH
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not audio that can be decoded"
        if not isinstance(error, OSError) and lacks_index(spans[0]):
            cause = "its index is missing or damaged, as when a recording or a copy is cut short"
        raise StreamdiarError(f"cannot read {name}: {cause}") from error

    indices, tracks = _chosen(container, name, track), {}
    if len(indices) > 1 and not spans[0].size:
        raise StreamdiarError(f"{name} has {len(indices)} sound tracks, and a pipe gives one: choose it with --track N")
    for index in indices:
        # Each track reads the file for itself, so that none waits in memory for another that starts late.
        own = container if index == indices[0] else stack.enter_context(spans[0].open(**options))
        try:
            tracks[index] = Track(spans[0], own, index)
        except av.FFmpegError:
            if len(indices) == 1:
                raise
    tracks = {index: found for index, found in tracks.items() if found.rate and found.layout.nb_channels}
    widths = [found.layout.nb_channels for found in tracks.values()]
    _check_channels(name, widths)
    if track is None and (count := len(container.streams.audio)) > 1:
        mixed = "which are mixed" if len(tracks) == count else f"of which {len(tracks)} can be decoded"
        warn(f"{name} has {count} sound tracks, {mixed}: --track N chooses one")

    rate = max(*(found.rate for found in tracks.values()), SAMPLE_RATE if len(spans) > 1 else 0)
    complain = _once(lambda what: warn(f"{name} {what}"))
    each = [as_chunks(_sounds(found, spans, index, complain), rate, found.layout) for index, found in tracks.items()]
    seconds = container.duration and container.duration / av.time_base * (spans[-1].start + spans[-1].size or 1)
    return Decoding(
        rate,
        each[0] if len(each) == 1 else _side_by_side(each, widths),
        seconds and seconds / (spans[0].size or 1),
        sum(widths),
        min(found.start for found in tracks.values()),
    )


def _whole(audio: Path | BinaryIO, name: str, stack: ExitStack) -> Span:
    path = audio if isinstance(audio, Path) else None
    try:
        if path and not os.path.isfile(path):
            return Span(io.BytesIO(), 0, 0, name, path)  # a pipe's bytes can be read once, and so by FFmpeg alone
        file = stack.enter_context(audio.open("rb")) if isinstance(audio, Path) else audio
        return Span(file, 0, file.seek(0, os.SEEK_END), name, path)
    except OSError as error:
        raise StreamdiarError(f"cannot read {name}: {error.strerror or error}") from error


def _chosen(container: InputContainer, name: str, track: int | None) -> list[int]:
    streams = container.streams.audio
    if streams and track is not None and (type(track) is not int or not 1 <= track <= len(streams)):
        raise StreamdiarError(f"{name} has no sound track {track!r}: it has {len(streams)}, counted from 1")
    indices = [index for index, stream in enumerate(streams) if stream.cctx and track in (None, index + 1)]
    _check_channels(name, [max(1, streams[index].cctx.layout.nb_channels) for index in indices])
    return indices


def _check_channels(name: str, widths: list[int]) -> None:
    if not widths:
        raise StreamdiarError(f"cannot read {name}: it has no sound that can be decoded")
    if sum(widths) > MOST_CHANNELS:
        cause = f"it has {sum(widths)} channels, and the limit is {MOST_CHANNELS}"
        raise StreamdiarError(f"cannot read {name}: {cause}" + ": choose one track with --track N" * (len(widths) > 1))


def _sounds(first: Track, spans: list[Span], index: int, warn: Callable[[str], None]) -> Iterator[Sound]:
    now = yield from first.sounds(0, warn, is_last=len(spans) == 1)
    for span in spans[1:]:
        try:
            with span.open() as container:
                if index < len(container.streams.audio) and container.streams.audio[index].cctx:
                    now = yield from Track(span, container, index).sounds(now, warn, is_last=span is spans[-1])
        except av.FFmpegError:
            warn(f"holds a part after {now:.1f} s that cannot be decoded; that is left out")


def _side_by_side(tracks: list[Iterator[np.ndarray]], widths: list[int]) -> Iterator[np.ndarray]:
    """As channels, which are mixed like any others. A track that has ended is silent."""
    for chunks in zip_longest(*tracks, fillvalue=np.zeros((0, 1))):
        joined = np.zeros((max(map(len, chunks)), sum(widths)), np.float32)
        for chunk, end, width in zip(chunks, np.cumsum(widths), widths, strict=True):
            joined[: len(chunk), end - width : end] = chunk
        yield joined


def _once(warn: Callable[[str], None]) -> Callable[[str], None]:
    """One warning for damage, however much there is, and one for truncation."""
    said: set[bool] = set()

    def first(message: str) -> None:
        if (kind := "truncated" in message) not in said:
            said.add(kind)
            warn(message)

    return first
