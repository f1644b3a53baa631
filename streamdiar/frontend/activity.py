"""Voice activity: where speech is, where two people overlap, and which nearby frames are the same person's.

A detector gives weighted votes for each frame. Its three speakers are *local*: a column follows one person only while
they keep talking, and passes to someone else after a few seconds.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import batched, permutations

import numpy as np

from streamdiar.audio.ring import Ring
from streamdiar.clock import FRAME_SAMPLES, Timing
from streamdiar.frontend import segmenter, stillness
from streamdiar.frontend.segmenter import Context, Segmenter
from streamdiar.networks.segmenter_layout import FILTERS

LOCAL_SPEAKERS = 3
SPEECH, OVERLAP, WEIGHT = range(LOCAL_SPEAKERS, LOCAL_SPEAKERS + 3)  # the columns after the local speakers'
VOTE_COLUMNS = WEIGHT + 1

TAPER_FRAMES = 100  # the newest frames of a window have heard little of what follows, so their votes count less
REHEARD_FRAMES = 48  # so a pass that goes on hears them again
LEVEL_TOLERANCE = 0.2  # nats: when the window's level has moved further, the context's normalisation no longer fits
WINDOWS_TOGETHER = 4  # more no longer fit the processor's cache
DIGITAL_SILENCE = 1e-6  # a frame that moves less holds only what resampling leaves of a constant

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
    order: np.ndarray  # of the context's speakers among the votes'
    power: Ring  # of the sub-bands that tell stillness
    rows_after_context: int = 0
    frames_to_restart: int = 0
    is_resting: bool = False


class NeuralActivity:
    """segmentation-3.0 on a sliding window. Between whole windows, it hears only the newest audio, and goes on.

    Going on for ever would keep the first window's normalisation, and its three speakers, for the whole stream.
    """

    def __init__(self, network: Segmenter) -> None:
        self._network = network

    def start(self, timing: Timing) -> ActivityState:
        # Whole steps of audio, so that `refilter` can repeat each step's arithmetic exactly.
        samples = math.ceil(timing.activity_window / timing.step) * timing.step * FRAME_SAMPLES
        middle, half_range = (Ring.of_shape(_rows(timing.activity_window), FILTERS) for _ in range(2))
        audio = Ring.of_shape(samples + segmenter.FILTER_HISTORY)
        power = Ring.of_shape(stillness.STILL_FRAMES + timing.step, stillness.SUB_BANDS)
        return ActivityState(audio, middle, half_range, Context.blank(), np.arange(LOCAL_SPEAKERS), power)

    def vote(self, state: ActivityState, block: np.ndarray, features: np.ndarray, votes: Ring, timing: Timing) -> None:
        """Add this step's votes. `votes` already ends with the block's frames."""
        state.audio.append(block)
        state.power.append(stillness.sub_band_power(features))
        was_resting, state.is_resting = state.is_resting, stillness.is_still(state.power.last(len(state.power.rows)))
        if state.is_resting:
            state.frames_to_restart = 0
            return
        if was_resting:
            self.refilter(state, timing)
        else:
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

        new, earlier = _votes_of_pass(classes, samples[-frames * FRAME_SAMPLES :], count), votes.last(frames)
        if restart:
            state.order = _matching_order(earlier, new)
        new[:, :LOCAL_SPEAKERS] = new[:, state.order]
        votes.rewrite_last(earlier + new)

    def vote_on_all(self, samples: np.ndarray, features: np.ndarray, timing: Timing) -> np.ndarray:
        """Votes for a whole stretch, from overlapping windows. The last one ends where the stretch does."""
        votes, power = np.zeros((len(features), VOTE_COLUMNS), np.float32), stillness.sub_band_power(features)
        padded, frames = np.pad(samples, (segmenter.FILTER_HISTORY, 0)), min(timing.activity_window, len(features))

        @lru_cache(frames // timing.step)
        def filtered(start: int) -> list[np.ndarray]:
            step = padded[start * FRAME_SAMPLES :][: segmenter.FILTER_HISTORY + timing.step * FRAME_SAMPLES]
            return self._network.filter(step)

        def window(span: slice) -> np.ndarray:
            return samples[span.start * FRAME_SAMPLES : span.stop * FRAME_SAMPLES]

        def rows(span: slice) -> list[np.ndarray]:
            steps = map(filtered, range(span.start, span.stop, timing.step))
            return [np.concatenate(parts) for parts in zip(*steps, strict=True)]

        starts = *range(0, len(features) - frames, timing.activity_period), len(features) - frames
        spans = [slice(start, start + frames) for start in starts if not stillness.is_still(power[start:][:frames])]
        for some in batched(spans, WINDOWS_TOGETHER, strict=False):
            found = self._network.classify_together((window(span), rows(span)) for span in some)
            for span, classes in zip(some, found, strict=True):
                new = _votes_of_pass(classes, window(span), _rows(frames))
                new[:, :LOCAL_SPEAKERS] = new[:, _matching_order(votes[span], new)]
                new *= _taper(frames)[::-1]
                votes[span] += new
        return votes

    def refilter(self, state: ActivityState, timing: Timing) -> None:
        """Rebuild the filtered rows from the audio."""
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


def _votes_of_pass(classes: np.ndarray, samples: np.ndarray, rows: int) -> np.ndarray:
    """For the frames of `samples`, with which a pass over `rows` ends."""
    frames = samples.reshape(-1, FRAME_SAMPLES)
    votes = (classes @ _CLASS_VOTES).take(_nearest_outputs(len(frames), rows), 0, mode="clip")
    # The network normalises whatever it is given, and so can hear speech in nothing.
    votes[np.abs(frames[:, 1::8] - frames[:, :1]).max(1) < DIGITAL_SILENCE, :WEIGHT] = 0
    return votes * _taper(len(frames))


@cache
def _nearest_outputs(frames: int, rows: int) -> np.ndarray:
    centres = segmenter.FILTER_HISTORY + rows * segmenter.ROW_SAMPLES - np.arange(frames - 0.5, 0, -1) * FRAME_SAMPLES
    return np.rint((centres - segmenter.OUTPUT_FIELD / 2) / (segmenter.OUTPUT_ROWS * segmenter.ROW_SAMPLES)).astype(int)


@cache
def _taper(frames: int) -> np.ndarray:
    following = np.arange(frames, 0, -1, dtype=np.float32)[:, None]
    return (following / TAPER_FRAMES).clip(max=1)


def probabilities(votes: np.ndarray) -> np.ndarray:
    """(frames, VOTE_COLUMNS) of summed votes to their weighted mean."""
    weights = np.maximum(votes[:, WEIGHT:], 1e-6)
    return votes / weights


def _matching_order(earlier: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The network numbers its speakers afresh in each window: find the order that continues the earlier ones."""
    agreement = probabilities(earlier)[:, :LOCAL_SPEAKERS].T @ new[:, :LOCAL_SPEAKERS]
    return _ORDERS[agreement[np.arange(LOCAL_SPEAKERS), _ORDERS].sum(1).argmax()]
