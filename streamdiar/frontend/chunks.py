"""The front end for a whole recording. Each chunk of about a minute is heard by itself, so cores can share them."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from typing import NamedTuple

import numpy as np

from streamdiar.audio.intake import Intake
from streamdiar.clock import FRAME_SAMPLES, Timing
from streamdiar.frontend.features import Framer, log_bands
from streamdiar.frontend.pipeline import Detector, holds_speech
from streamdiar.frontend.segments import Encoder, Segments, cut_segments
from streamdiar.settings import Settings

STEP_FRAMES = 240
ACTIVITY_STEPS, PERIOD_STEPS = 4, 2  # in a window of the activity network, and between two of them
CHUNK_STEPS = 24
THRESHOLD_POWER = 1.35  # takes 0.6 to 0.5: a detector that has heard what follows raises fewer false alarms
HALF_PRECISION_PEAK = 30_000


class Chunk:
    """Segments whose positions count from the recording's start. Their statistics are held in half precision."""

    def __init__(self, segments: Segments) -> None:
        self._scale = np.abs(segments.statistics).max(0) / HALF_PRECISION_PEAK + np.float32(1e-30)
        self.outline = replace(segments, statistics=(segments.statistics / self._scale).astype(np.float16))

    def __len__(self) -> int:
        return len(self.outline.local)

    def segments(self) -> Segments:
        return replace(self.outline, statistics=self.outline.statistics * self._scale)


class _Excerpt(NamedTuple):
    """A chunk's blocks, with one more on each side where the recording has it."""

    blocks: list[np.ndarray]
    first: int  # the number of its first block in the recording
    own: range  # the numbers of the chunk's


def offline_timing(settings: Settings) -> Timing:
    segment = settings.timing.segment
    step = STEP_FRAMES // segment * segment
    ahead = ACTIVITY_STEPS * step
    return Timing(segment, step, ahead, step + ahead, ahead, PERIOD_STEPS * step)


def offline_intake(rate: int, settings: Settings) -> Intake:
    """Cuts audio into the blocks of one offline step that every offline method takes."""
    return Intake(rate, offline_timing(settings).step * FRAME_SAMPLES)


def read_chunks(
    blocks: Iterable[np.ndarray], detector: Detector, encoder: Encoder, settings: Settings, cores: int = 1
) -> Iterator[Chunk]:
    """Chunks with any speech, from blocks of one offline step."""
    settings = replace(settings, speech_threshold=settings.speech_threshold**THRESHOLD_POWER)

    def hear(excerpt: _Excerpt) -> Chunk | None:
        return _hear(excerpt, detector, encoder, settings)

    if cores == 1:
        yield from filter(None, map(hear, _excerpts(blocks)))
        return
    with ThreadPoolExecutor(cores) as pool:
        yield from filter(None, pool.map(hear, _excerpts(blocks), buffersize=cores + 1))


def _excerpts(blocks: Iterable[np.ndarray]) -> Iterator[_Excerpt]:
    held, first, own = [], 0, range(CHUNK_STEPS)
    for number, block in enumerate(blocks):
        held.append(block)
        if number == own.stop:
            yield _Excerpt(held, first, own)
            held, first, own = held[-2:], number - 1, range(number, number + CHUNK_STEPS)
    if held:
        yield _Excerpt(held, first, own)


def _hear(excerpt: _Excerpt, detector: Detector, encoder: Encoder, settings: Settings) -> Chunk | None:
    timing, framer, stride = offline_timing(settings), Framer(), encoder.stride
    features = np.concatenate([log_bands(framer.power(block)) for block in excerpt.blocks])
    votes = detector.vote_on_all(np.concatenate(excerpt.blocks), features, timing)
    outputs = np.zeros((len(features) // stride, encoder.channels), np.float32)
    side = encoder.context_frames // 2 // stride * stride
    for number, start in enumerate(range(0, len(features), timing.step), excerpt.first):
        if number in excerpt.own and holds_speech(votes[start : start + timing.step]):
            lead = min(side, start)
            heard = encoder.frame_outputs(features[start - lead : start + timing.step + side])
            outputs[start // stride :][: timing.step // stride] = heard[lead // stride :][: timing.step // stride]
    segments, each = cut_segments(votes, outputs, encoder, settings), timing.step // timing.segment
    segments = replace(segments, position=segments.position + excerpt.first * each)
    own = np.isin(segments.position // each, excerpt.own)
    return Chunk(segments.rows(own)) if own.any() else None
