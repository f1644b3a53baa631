"""From the frames of any codec, rate and layout to arrays of one form and size."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import av
import numpy as np

from streamdiar.audio.tracks import Sound

CHUNK_SECONDS = 0.1  # codecs give frames of 2 ms to a second; chunks of one size cost less, and pace evenly


def as_chunks(sounds: Iterable[Sound], rate: int, layout: av.AudioLayout) -> Iterator[np.ndarray]:
    """Each is (samples, channels), and all but the last are of one size."""
    size, held, count = max(1, round(CHUNK_SECONDS * rate)), [], 0
    for samples in _converted(sounds, rate, layout, size):
        held.append(samples)
        if (count := count + len(samples)) >= size:
            joined, count = np.concatenate(held) if len(held) > 1 else samples, count % size
            yield from (joined[start : start + size] for start in range(0, len(joined) - count, size))
            held = [joined[-count:]] if count else []
    if count:
        yield np.concatenate(held)


def _converted(sounds: Iterable[Sound], rate: int, layout: av.AudioLayout, size: int) -> Iterator[np.ndarray]:
    channels = layout.nb_channels
    for form, run in groupby(sounds, _form):
        if form is None:
            count = round(sum(seconds for seconds in run if not isinstance(seconds, av.AudioFrame)) * rate)
            yield from (np.zeros((min(size, count - done), channels), np.float32) for done in range(0, count, size))
            continue
        converter = av.AudioResampler("flt", layout, rate, threads=1)
        for frame in _pooled((frame for frame in run if isinstance(frame, av.AudioFrame)), size):
            yield from (converted.to_ndarray().reshape(-1, channels) for converted in converter.resample(frame))


def _form(sound: Sound) -> tuple[str, str, int] | None:
    return (sound.format.name, sound.layout.name, sound.rate) if isinstance(sound, av.AudioFrame) else None


def _pooled(frames: Iterable[av.AudioFrame], size: int) -> Iterator[av.AudioFrame | None]:
    """A conversion costs much the same for any size. The None at the end drains the converter."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None  # the queue would refuse a step in time
        queue.write(frame)
        while queue.samples >= size:
            yield queue.read(size)
    if queue.samples:
        yield queue.read()
    yield None
