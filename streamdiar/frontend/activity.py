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
from streamdiar.frontend.segmenter import Context, Segmenter
from streamdiar.networks.segmenter_layout import FILTERS

LOCAL_SPEAKERS = 3
SPEECH, OVERLAP, WEIGHT = range(LOCAL_SPEAKERS, LOCAL_SPEAKERS + 3)  # the columns after the voices'
VOTE_COLUMNS = WEIGHT + 1

TAPER_FRAMES = 100  # the newest frames of a window have heard little of what follows, so their votes count less
REHEARD_FRAMES = 48  # so a pass that goes on hears them again
LEVEL_TOLERANCE = 0.2  # nats: when the window's level has moved further, the context's normalisation no longer fits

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
_ORDERS = np.array(list(permutations(range(LOCAL_SPEAKERS))))


@dataclass
class ActivityState:
    """The audio in the detector's window, its filtered rows, and where the next pass may go on from."""

    audio: Ring
    middle: Ring
    half_range: Ring
    context: Context
    order: np.ndarray  # of the context's voices among the votes'
    rows_after_context: int = 0
    frames_to_restart: int = 0


class NeuralActivity:
    """segmentation-3.0 on a sliding window. Between whole windows, it hears only the newest audio, and goes on.

    Going on for ever would keep the first window's normalisation, and its three voices, for the whole stream.
    """

    def __init__(self, network: Segmenter) -> None:
        self._network = network

    def start(self, timing: Timing) -> ActivityState:
        # Whole steps of audio, so that `refilter` can repeat each step's arithmetic exactly.
        samples = math.ceil(timing.activity_window / timing.step) * timing.step * FRAME_SAMPLES
        middle, half_range = (Ring.of_shape(_rows(timing.activity_window), FILTERS) for _ in range(2))
        audio = Ring.of_shape(samples + segmenter.FILTER_HISTORY)
        return ActivityState(audio, middle, half_range, Context.blank(), np.arange(LOCAL_SPEAKERS))

    def vote(self, state: ActivityState, block: np.ndarray, features: np.ndarray, votes: Ring, timing: Timing) -> None:
        """Add this step's votes. `votes` already ends with the block's frames."""
        state.audio.append(block)
        self._filter(state, state.audio.last(segmenter.FILTER_HISTORY + len(block)))
        samples = state.audio.last(timing.activity_window * FRAME_SAMPLES)
        restart = state.frames_to_restart <= 0 or _level_has_moved(samples, state.context)
        frames = timing.activity_window if restart else timing.step + REHEARD_FRAMES
        count = _rows(frames) if restart else state.rows_after_context + _rows(timing.step)
        rows = [state.middle.last(count), state.half_range.last(count)]
        passed = (count - _rows(REHEARD_FRAMES)) // segmenter.OUTPUT_ROWS
        if restart:
            classes, state.context = self._network.classify(samples, rows, passed)
            state.frames_to_restart = timing.activity_period
        else:
            classes = self._network.go_on(state.context, rows, passed)
        state.rows_after_context = count - passed * segmenter.OUTPUT_ROWS
        state.frames_to_restart -= timing.step

        nearest_output, weights = _frames_of_pass(frames, count)
        new, earlier = (classes @ _CLASS_VOTES).take(nearest_output, 0, mode="clip") * weights, votes.last(frames)
        if restart:
            state.order = _matching_order(earlier, new)
        new[:, :LOCAL_SPEAKERS] = new[:, state.order]
        votes.rewrite_last(earlier + new)

    def refilter(self, state: ActivityState, timing: Timing) -> None:
        """Rebuild the filtered rows from the audio: they are five times its size, and not worth saving."""
        samples, step = state.audio.last(len(state.audio.rows)), timing.step * FRAME_SAMPLES
        for start in range(0, len(samples) - segmenter.FILTER_HISTORY, step):
            self._filter(state, samples[start : start + segmenter.FILTER_HISTORY + step])

    def _filter(self, state: ActivityState, samples: np.ndarray) -> None:
        middle, half_range = self._network.filter(samples)
        state.middle.append(middle)
        state.half_range.append(half_range)


def _level_has_moved(samples: np.ndarray, context: Context) -> bool:
    return abs(math.log(segmenter.level(samples) / context.level)) > LEVEL_TOLERANCE


def _rows(frames: int) -> int:
    return frames * FRAME_SAMPLES // segmenter.ROW_SAMPLES


@cache
def _frames_of_pass(frames: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of the last `frames` of a pass over `rows`: the network's nearest output, and the weight of its vote."""
    frames_to_end = np.arange(frames, 0, -1, dtype=np.float32)
    centres = segmenter.FILTER_HISTORY + rows * segmenter.ROW_SAMPLES - (frames_to_end - 0.5) * FRAME_SAMPLES
    nearest = np.rint((centres - segmenter.OUTPUT_FIELD / 2) / (segmenter.OUTPUT_ROWS * segmenter.ROW_SAMPLES))
    return nearest.astype(int), np.minimum(frames_to_end / TAPER_FRAMES, 1)[:, None]


def probabilities(votes: np.ndarray) -> np.ndarray:
    """(frames, VOTE_COLUMNS) of summed votes to their weighted mean."""
    return votes / np.maximum(votes[:, WEIGHT:], 1e-6)


def _matching_order(earlier: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The network numbers its voices afresh in each window: find the order that continues the earlier ones."""
    agreement = probabilities(earlier)[:, :LOCAL_SPEAKERS].T @ new[:, :LOCAL_SPEAKERS]
    return _ORDERS[agreement[np.arange(LOCAL_SPEAKERS), _ORDERS].sum(1).argmax()]
