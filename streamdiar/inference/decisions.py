"""From posteriors to turns."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamdiar.clock import FRAME_RATE
from streamdiar.turns import Turn


def choose_speakers(posteriors: np.ndarray, position: np.ndarray, active: np.ndarray) -> np.ndarray:
    """(M,): the most probable speakers, given that voices that sound together are different people."""
    chosen = posteriors.argmax(1)
    first, second = np.nonzero(np.triu((position[:, None] == position) & (chosen[:, None] == chosen), 1))
    for clash in set(position[first[(active[first] & active[second]).any(1)]].tolist()):
        together = np.flatnonzero(position == clash)
        rows, columns = linear_sum_assignment(np.log(posteriors[together] + 1e-300), maximize=True)
        chosen[together[rows]] = columns
    return chosen


def make_turns(
    sounding: np.ndarray, frames: np.ndarray, labels: np.ndarray, confidence: np.ndarray, name: Callable[[int], str]
) -> tuple[Turn, ...]:
    """Turns from the (M, frames in a segment) mask and clock of segments with (M,) labels and confidences."""
    rows, frames = np.nonzero(sounding)[0], frames[sounding]
    turns = []
    for label in set(labels[rows].tolist()):
        own = labels[rows] == label
        times, first_seen = np.unique(frames[own], return_index=True)
        chances = confidence[rows[own][first_seen]]
        breaks = [0, *(np.flatnonzero(times[1:] - times[:-1] > 1) + 1).tolist(), len(times)]
        for first, stop in zip(breaks, breaks[1:], strict=False):
            start, end = int(times[first]) / FRAME_RATE, int(times[stop - 1] + 1) / FRAME_RATE
            turns.append(Turn(start, end, name(label), round(float(chances[first:stop].sum()) / (stop - first), 4)))
    return tuple(sorted(turns, key=lambda turn: (turn.start, turn.speaker)))
