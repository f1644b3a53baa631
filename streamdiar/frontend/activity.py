"""Voice activity: where speech is, where two people overlap, and which nearby frames are the same voice.

A detector keeps a ring of weighted votes for each frame. Its three *voices* are local: a column follows one
person only while they keep talking, and passes to someone else after a few seconds.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np

from streamdiar.audio.ring import Ring
from streamdiar.clock import FRAME_SAMPLES, Timing
from streamdiar.frontend import segmenter
from streamdiar.frontend.segmenter import Segmenter

VOICES = 3
SPEECH, OVERLAP, WEIGHT = range(VOICES, VOICES + 3)  # the columns after the voices'
VOTE_COLUMNS = WEIGHT + 1

TAPER_FRAMES = 100  # the newest frames of a window have heard little of what follows, so their votes count less

_CLASS_VOTES = np.array(
    [
        # A  B  C  speech  overlap  weight
        [0, 0, 0, 0, 0, 1],
        [1, 0, 0, 1, 0, 1],
        [0, 1, 0, 1, 0, 1],
        [0, 0, 1, 1, 0, 1],
        [1, 1, 0, 1, 1, 1],
        [1, 0, 1, 1, 1, 1],
        [0, 1, 1, 1, 1, 1],
    ],
    np.float32,
)
_ORDERS = np.array(list(permutations(range(VOICES))))


@dataclass
class Heard:
    """The audio in the detector's window, and its filtered rows."""

    audio: Ring
    middle: Ring
    half_range: Ring


class NeuralActivity:
    """segmentation-3.0 on a sliding window. Every window votes on all of its frames."""

    def __init__(self, network: Segmenter) -> None:
        self._network = network

    def start(self, timing: Timing) -> Heard:
        # Whole steps of audio, so that `refilter` can repeat each step's arithmetic exactly.
        samples = math.ceil(timing.activity_window / timing.step) * timing.step * FRAME_SAMPLES
        rows = timing.activity_window * FRAME_SAMPLES // segmenter.ROW_SAMPLES
        filtered = (Ring.of_shape(rows, segmenter.FILTERS) for _ in range(2))
        return Heard(Ring.of_shape(samples + segmenter.FILTER_HISTORY), *filtered)

    def vote(self, state: Heard, block: np.ndarray, features: np.ndarray, votes: Ring) -> None:
        """Add this step's votes. `votes` already ends with the block's frames."""
        state.audio.append(block)
        self._filter(state, state.audio.last(segmenter.FILTER_HISTORY + len(block)))
        rows = len(state.middle.rows)
        samples = state.audio.last(rows * segmenter.ROW_SAMPLES)
        classes = self._network.classify(samples, state.middle.last(rows), state.half_range.last(rows))
        add_votes(classes, len(samples) // FRAME_SAMPLES, votes)

    def refilter(self, state: Heard, timing: Timing) -> None:
        """Rebuild the filtered rows from the audio: they are five times its size, and not worth saving."""
        samples, step = state.audio.last(len(state.audio.rows)), timing.step * FRAME_SAMPLES
        for start in range(0, len(samples) - segmenter.FILTER_HISTORY, step):
            self._filter(state, samples[start : start + segmenter.FILTER_HISTORY + step])

    def _filter(self, state: Heard, samples: np.ndarray) -> None:
        middle, half_range = self._network.filter(samples)
        state.middle.append(middle)
        state.half_range.append(half_range)


def add_votes(classes: np.ndarray, frames: int, votes: Ring) -> None:
    """Add the network's (outputs, 7) probabilities for a window of `frames` to the end of `votes`."""
    nearest_output, weights = _frames_of_window(frames)
    new = (classes @ _CLASS_VOTES).take(nearest_output, 0, mode="clip") * weights
    earlier = votes.last(frames)
    new[:, :VOICES] = new[:, _matching_order(earlier, new)]
    votes.rewrite_last(earlier + new)


@cache
def _frames_of_window(frames: int) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's nearest output of the network, and the weight of its vote."""
    centres = segmenter.FILTER_HISTORY + (np.arange(frames) + 0.5) * FRAME_SAMPLES
    nearest = np.rint((centres - segmenter.OUTPUT_FIELD / 2) / segmenter.OUTPUT_SAMPLES).astype(int)
    return nearest, np.minimum(np.arange(frames, 0, -1, dtype=np.float32) / TAPER_FRAMES, 1)[:, None]


def probabilities(votes: np.ndarray) -> np.ndarray:
    """(frames, VOTE_COLUMNS) of summed votes to their weighted mean."""
    return votes / np.maximum(votes[:, WEIGHT:], 1e-6)


def _matching_order(earlier: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The network numbers its voices afresh in each window: find the order that continues the earlier ones."""
    agreement = probabilities(earlier)[:, :VOICES].T @ new[:, :VOICES]
    return _ORDERS[agreement[np.arange(VOICES), _ORDERS].sum(1).argmax()]
