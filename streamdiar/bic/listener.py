"""The front end of the methods that have no speaker model: which frames are speech, and a row of values for each."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from streamdiar.audio.ring import Ring
from streamdiar.clock import FRAME_RATE, Timing
from streamdiar.frontend.activity import VOTE_COLUMNS, probabilities
from streamdiar.frontend.chunks import offline_timing
from streamdiar.frontend.features import Framer, log_bands
from streamdiar.frontend.pipeline import Detector
from streamdiar.frontend.segments import active_speakers
from streamdiar.settings import Settings

type Describe = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From a block, its power spectra and its log mel features to (frames, size) values."""


@dataclass
class Listener:
    votes: Ring
    rows: Ring
    detector_state: Any

    @classmethod
    def start(cls, detector: Detector, size: int, timing: Timing, settings: Settings) -> Self:
        unsettled = timing.step + timing.ahead
        votes = Ring.of_shape(max(unsettled + _pause_frames(settings), timing.activity_window), VOTE_COLUMNS)
        return cls(votes, Ring.of_shape(unsettled, size), detector.start(timing))

    def advance(
        self, block: np.ndarray, features: np.ndarray, rows: np.ndarray, detector: Detector, timing: Timing
    ) -> None:
        self.rows.append(rows)
        self.votes.extend(len(features))
        detector.vote(self.detector_state, block, features, self.votes, timing)

    def speech(self, frames: int, settings: Settings) -> np.ndarray:
        """Booleans for the last `frames`."""
        chances = probabilities(self.votes.last(frames + _pause_frames(settings)))
        return active_speakers(chances, settings).max(0)[len(chances) - frames :]


def read_speech(
    blocks: Iterable[np.ndarray], detector: Detector, describe: Describe, size: int, settings: Settings
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A recording's speech, a little at a time: (N,) frame numbers and their (N, size) rows."""
    timing, framer = offline_timing(settings), Framer()
    listener = Listener.start(detector, size, timing, settings)

    def settle(oldest: int, count: int) -> tuple[np.ndarray, np.ndarray]:
        first = listener.rows.end - oldest
        speech = np.flatnonzero(listener.speech(oldest, settings)[:count])
        speech = speech[first + speech >= 0]
        return first + speech, listener.rows.last(oldest)[speech]

    for block in blocks:
        power = framer.power(block)
        features = log_bands(power)
        listener.advance(block, features, describe(block, power, features), detector, timing)
        yield settle(timing.step + timing.ahead, timing.step)
    yield settle(timing.ahead, timing.ahead)


def _pause_frames(settings: Settings) -> int:
    return round(settings.pause * FRAME_RATE) + 1
