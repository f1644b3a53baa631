"""Voice activity: where speech is, where two people overlap, and which nearby frames are the same voice.

A detector keeps a ring of weighted votes for each frame. Its three *voices* are local: a column follows one
person only while they keep talking, and passes to someone else after a few seconds.
"""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from streamdiar.audio.ring import Ring
from streamdiar.clock import FRAME_SAMPLES
from streamdiar.frontend import segmenter
from streamdiar.frontend.segmenter import Segmenter

VOICES = 3
SPEECH, OVERLAP, WEIGHT = range(VOICES, VOICES + 3)  # the columns after the voices'
VOTE_COLUMNS = WEIGHT + 1

WINDOW_FRAMES = 480
WINDOW_SAMPLES = WINDOW_FRAMES * FRAME_SAMPLES
WINDOW_ROWS = WINDOW_SAMPLES // segmenter.ROW_SAMPLES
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
_VOTE_WEIGHTS = np.minimum(np.arange(WINDOW_FRAMES, 0, -1, dtype=np.float32) / TAPER_FRAMES, 1)[:, None]
_FRAME_CENTRES = segmenter.FILTER_HISTORY + (np.arange(WINDOW_FRAMES) + 0.5) * FRAME_SAMPLES
_NEAREST_OUTPUT = np.rint((_FRAME_CENTRES - segmenter.OUTPUT_FIELD / 2) / segmenter.OUTPUT_SAMPLES).astype(int)


@dataclass
class FilteredAudio:
    middle: Ring
    half_range: Ring


class NeuralActivity:
    """segmentation-3.0 on a sliding window. Every window votes on all of its frames."""

    tells_voices_apart = True

    def __init__(self, network: Segmenter) -> None:
        self._network = network

    def start(self) -> FilteredAudio:
        return FilteredAudio(*(Ring.of_shape(WINDOW_ROWS, segmenter.FILTERS) for _ in range(2)))

    def vote(self, state: FilteredAudio, audio: Ring, features: np.ndarray, votes: Ring) -> None:
        """Add this step's votes. `features` are its new frames, which `audio` and `votes` already end with."""
        middle, half_range = self._network.filter(audio.last(segmenter.FILTER_HISTORY + len(features) * FRAME_SAMPLES))
        state.middle.append(middle)
        state.half_range.append(half_range)
        classes = self._network.classify(
            audio.last(WINDOW_SAMPLES), state.middle.last(WINDOW_ROWS), state.half_range.last(WINDOW_ROWS)
        )
        new = (classes @ _CLASS_VOTES).take(_NEAREST_OUTPUT, 0, mode="clip") * _VOTE_WEIGHTS
        earlier = votes.last(WINDOW_FRAMES)
        new[:, :VOICES] = new[:, _matching_order(earlier, new)]
        votes.rewrite_last(earlier + new)


def probabilities(votes: np.ndarray) -> np.ndarray:
    """(frames, VOTE_COLUMNS) of summed votes to their weighted mean."""
    return votes / np.maximum(votes[:, WEIGHT:], 1e-6)


def _matching_order(earlier: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The network numbers its voices afresh in each window: find the order that continues the earlier ones."""
    agreement = probabilities(earlier)[:, :VOICES].T @ new[:, :VOICES]
    return _ORDERS[agreement[np.arange(VOICES), _ORDERS].sum(1).argmax()]
