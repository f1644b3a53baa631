"""From whatever a caller pushes to blocks of mono 16 kHz audio that do not depend on how it was cut up."""

from collections.abc import Iterable, Iterator
from copy import replace
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Real

import numpy as np
import soxr
from numpy.typing import ArrayLike

from streamdiar.clock import FRAME_RATE, FRAME_SAMPLES, RESAMPLER_DELAY_FRAMES, SAMPLE_RATE
from streamdiar.errors import StreamdiarError

LOWEST_RATE, HIGHEST_RATE = 4_000, 768_000
MOST_CHANNELS = 64
LARGEST_SAMPLE = 1e10  # lets floats on the scale of 32-bit integers through, and keeps their power finite
LEAD_SAMPLES = 640  # 40 ms is a whole number of samples at every usual rate, so blocks join seamlessly
TRAIL_SAMPLES = RESAMPLER_DELAY_FRAMES * FRAME_SAMPLES
MOST_MIXED_VALUES = 1 << 20  # at a time: a whole block of the widest and fastest audio is 470 MB
COVARIANCE_DECAY = 0.95
INVERTED_CORRELATION = -0.5


@dataclass
class Intake:
    """Resamples with soxr's one-shot call on overlapping blocks, because its stream object cannot be saved."""

    rate: int
    block_samples: int
    received: int = 0  # at `rate`
    delivered: int = 0  # at SAMPLE_RATE
    held: list[np.ndarray] = field(default_factory=list)  # the last samples received, each (samples, channels)
    covariance: np.ndarray = field(default_factory=lambda: np.zeros((1, 1)))
    offset: np.ndarray | None = None
    skipped: int = 0  # at `rate`: samples that never came, which only the clock counts

    def __post_init__(self) -> None:
        if not isinstance(self.rate, Real) or not LOWEST_RATE <= self.rate <= HIGHEST_RATE or self.rate % 1:
            raise StreamdiarError(
                f"the sample rate must be a whole number from {LOWEST_RATE} to {HIGHEST_RATE} Hz, not {self.rate!r}"
            )
        self.rate = int(self.rate)

    def add(self, samples: ArrayLike) -> None:
        """Hold a copy of the samples. If they are refused, nothing has changed."""
        audio = as_samples(samples, self.seconds, self.rate)
        if not audio.size:
            return
        if self.held and audio.shape[1] != self.channels:
            raise StreamdiarError(f"the stream began with {self.channels} channels, not {audio.shape[1]}")
        self.held.append(audio)
        self.received += len(audio)

    def blocks(self, *, flush: bool = False) -> Iterator[np.ndarray]:
        """Every block that is ready. With `flush`, also those that the audio's end cuts short, padded."""
        while self.has_block(flush=flush):
            start, end = self._span()
            block = self._mix(self.held_from, min(end, self.received))
            if missing := end - start - len(block):
                lead = self.held_from - start
                block = np.pad(block, (lead, missing - lead))
            if self.rate != SAMPLE_RATE:
                block = soxr.resample(block, self.rate, SAMPLE_RATE)
            self.delivered += self.block_samples
            self.held = [self._samples(self.held_from, self.received)]
            if not self.has_block(flush=flush):
                self.held = [self.held[0].copy()]  # let go of a long recording
            yield block[LEAD_SAMPLES : LEAD_SAMPLES + self.block_samples]

    def read(self, chunks: Iterable[ArrayLike]) -> Iterator[np.ndarray]:
        """The blocks of a whole recording."""
        for chunk in chunks:
            self.add(chunk)
            yield from self.blocks()
        yield from self.blocks(flush=True)

    def copy(self) -> Intake:
        return replace(self, held=list(self.held))

    def before_next_block(self) -> Intake:
        """As it would be now, if it had been given no more audio than the last block needed."""
        received = min(self.received, self.heard_until)
        return replace(self, received=received, held=[self.held[0][: max(0, received - self.held_from)].copy()])

    def time_of(self, frame: int) -> float:
        """On the clock, for a frame since the last skip. One division, so that equal times are equal floats."""
        return (frame * self.rate + self.skipped * FRAME_RATE) / (self.rate * FRAME_RATE)

    @property
    def seconds(self) -> float:
        return (self.received + self.skipped) / self.rate

    @property
    def channels(self) -> int | None:
        return self.held[0].shape[1] if self.held else None

    @property
    def held_from(self) -> int:
        return max(0, self._span()[0])

    @property
    def heard_until(self) -> int:
        """The samples that the last block needed."""
        return (self.delivered + TRAIL_SAMPLES) * self.rate // SAMPLE_RATE

    @property
    def wanted(self) -> int:
        """How many more samples the next block needs."""
        return self._span()[1] - self.received

    def has_block(self, *, flush: bool) -> bool:
        if flush:
            return self.delivered * self.rate < self.received * SAMPLE_RATE
        return self.wanted <= 0

    def _span(self) -> tuple[int, int]:
        """The input samples behind the next block."""
        start, end = self.delivered - LEAD_SAMPLES, self.delivered + self.block_samples + TRAIL_SAMPLES
        return start * self.rate // SAMPLE_RATE, end * self.rate // SAMPLE_RATE

    def _samples(self, start: int, end: int) -> np.ndarray:
        """Those that are held between two positions."""
        parts, at = [], self.received - sum(map(len, self.held))
        for piece in self.held:
            parts.append(piece[max(0, start - at) : max(0, end - at)])
            at += len(piece)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _mix(self, start: int, end: int) -> np.ndarray:
        """Average the channels, turning over any that would cancel the ones before it."""
        count = self.held[0].shape[1]
        slices = list(pairwise([*range(start, end, MOST_MIXED_VALUES // count), end]))
        if self.offset is None:
            # Later stages remove a DC offset themselves, but would hear a step from the zeros before the stream.
            self.offset = self._samples(*slices[0]).mean(0)
        offset = self.offset[:, None]
        if count == 1:
            return self._samples(start, end)[:, 0] - offset[0]

        def centred() -> Iterator[np.ndarray]:
            return (np.ascontiguousarray(self._samples(*bounds).T) - offset for bounds in slices)

        self.covariance = covariance = COVARIANCE_DECAY * self.covariance + sum(rows @ rows.T for rows in centred())
        signs = np.zeros(count, np.float32)
        for channel in range(count):
            scale = np.sqrt(abs(signs @ covariance @ signs) * covariance[channel, channel])
            signs[channel] = -1 if signs @ covariance[channel] < INVERTED_CORRELATION * scale else 1
        return np.concatenate([signs / count @ rows for rows in centred()])


def as_samples(samples: ArrayLike, start: float = 0, rate: int = SAMPLE_RATE) -> np.ndarray:
    """A float32 copy shaped (samples, channels), with a full scale of 1. `start` and `rate` place a bad sample."""
    given = np.asarray(samples)
    if given.dtype.kind not in "fiu" or given.ndim not in (1, 2):
        raise StreamdiarError("samples must be numbers, shaped (samples,) or (samples, channels)")
    if given.size == 0:
        return np.zeros((0, 1), np.float32)
    audio = given.reshape(len(given), -1)
    if audio.shape[1] > MOST_CHANNELS:
        raise StreamdiarError(f"over {MOST_CHANNELS} channels: is the shape {given.shape} (samples, channels)?")
    if not -LARGEST_SAMPLE <= float(audio.min()) <= float(audio.max()) <= LARGEST_SAMPLE:
        first = int((np.abs(audio, dtype=float) <= LARGEST_SAMPLE).all(1).argmin())
        raise StreamdiarError(f"the sample at {start + first / rate:.2f} s is NaN, infinite or impossibly large")
    converted = audio.astype(np.float32)
    if audio.dtype.kind != "f":
        # Python's own integers arrive as 64 bits wide, which no audio is.
        converted /= 2.0 ** (8 * audio.itemsize - 1) if audio.itemsize < 8 else 2.0**15
        converted -= audio.dtype.kind == "u"
    return converted
