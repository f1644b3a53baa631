"""The live front end, run over a whole recording and kept as chunks of about a minute."""

from collections.abc import Iterable, Iterator
from copy import replace

import numpy as np

from streamdiar.audio.intake import Intake
from streamdiar.clock import FRAME_SAMPLES, Timing
from streamdiar.frontend.features import Framer, log_bands
from streamdiar.frontend.pipeline import Detector, FrontEnd
from streamdiar.frontend.segments import Encoder, Segments
from streamdiar.settings import Settings

STEP_FRAMES = 240
ACTIVITY_STEPS, PERIOD_STEPS = 4, 2  # in a window of the activity network, and between two whole ones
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


def offline_timing(settings: Settings) -> Timing:
    """The window is a chunk, a step before it, and the frames after it that are still being voted on."""
    segment = settings.timing.segment
    step = STEP_FRAMES // segment * segment
    ahead = ACTIVITY_STEPS * step
    return Timing(segment, step, ahead, (CHUNK_STEPS + 1) * step + ahead, ahead, PERIOD_STEPS * step)


def offline_intake(rate: int, settings: Settings) -> Intake:
    """Cuts audio into the blocks of one offline step that every offline method takes."""
    return Intake(rate, offline_timing(settings).step * FRAME_SAMPLES)


def read_chunks(
    blocks: Iterable[np.ndarray], detector: Detector, encoder: Encoder, settings: Settings
) -> Iterator[Chunk]:
    """Chunks with any speech, from blocks of one offline step."""
    timing, framer = offline_timing(settings), Framer()
    settings = replace(settings, speech_threshold=settings.speech_threshold**THRESHOLD_POWER)
    front_end, done = FrontEnd.start(detector, encoder, timing), 0

    def cut(until: int) -> Iterator[Chunk]:
        first = done - timing.step  # a pause may have begun on the last chunk
        segments = front_end.segments(front_end.votes.end - first, encoder, settings)
        segments = replace(segments, position=segments.position + first // timing.segment)
        starts = segments.position * timing.segment
        if (own := (starts >= done) & (starts < until)).any():
            yield Chunk(segments.rows(own))

    for block in blocks:
        front_end.advance(block, log_bands(framer.power(block)), detector, encoder, timing)
        if (settled := front_end.votes.end - timing.ahead) - done == CHUNK_STEPS * timing.step:
            yield from cut(settled)
            done = settled
    yield from cut(front_end.votes.end)
