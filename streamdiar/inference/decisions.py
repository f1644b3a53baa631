"""From posteriors to turns."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamdiar.clock import FRAME_RATE
from streamdiar.turns import Turn

LARGEST_LOG_ODDS = 30
# A logistic regression of "the label is right" on the evaluation sets and on simulated conversations.
CONFIDENCE_BIAS, ODDS_WEIGHT, SECONDS_WEIGHT = -1.3, 0.73, 0.42


def choose_speakers(posteriors: np.ndarray, position: np.ndarray, active: np.ndarray) -> np.ndarray:
    """(M,): the most probable speakers, given that voices that sound together are different people."""
    chosen = posteriors.argmax(1)
    first, second = np.nonzero(np.triu((position[:, None] == position) & (chosen[:, None] == chosen), 1))
    for clash in set(position[first[(active[first] & active[second]).any(1)]].tolist()):
        together = np.flatnonzero(position == clash)
        rows, columns = linear_sum_assignment(np.log(posteriors[together] + 1e-300), maximize=True)
        chosen[together[rows]] = columns
    return chosen


def confidences(posteriors: np.ndarray, chosen: np.ndarray, speaker_seconds: np.ndarray) -> np.ndarray:
    """(M,): the chance that each chosen speaker is right.

    The posterior takes the speakers themselves as known, and is nearly always 1. So its odds are flattened, and a
    speaker who has hardly been heard, and may not exist, is trusted less.
    """
    own, least = posteriors[np.arange(len(chosen)), chosen], np.exp(-LARGEST_LOG_ODDS)
    log_odds = np.log(np.maximum(own, least) / np.maximum(1 - own, least))
    evidence = ODDS_WEIGHT * np.arcsinh(log_odds) + SECONDS_WEIGHT * np.log1p(speaker_seconds[chosen])
    return 1 / (1 + np.exp(-CONFIDENCE_BIAS - evidence))


def make_turns(
    sounding: np.ndarray, frames: np.ndarray, labels: np.ndarray, confidence: np.ndarray, name: Callable[[int], str]
) -> tuple[Turn, ...]:
    """Turns from the (M, frames in a segment) mask and clock of segments with (M,) labels and confidences."""
    rows, frames = np.nonzero(sounding)[0], frames[sounding]
    turns, labels_of = [], defaultdict(list)
    for label in set(labels[rows].tolist()):
        labels_of[name(label)].append(label)  # two labels may have one name
    for speaker, own_labels in labels_of.items():
        own = (labels[rows, None] == own_labels).any(1)
        times, first_seen = np.unique(frames[own], return_index=True)
        chances = confidence[rows[own][first_seen]]
        breaks = [0, *(np.flatnonzero(times[1:] - times[:-1] > 1) + 1).tolist(), len(times)]
        for first, stop in zip(breaks, breaks[1:], strict=False):
            start, end = int(times[first]) / FRAME_RATE, int(times[stop - 1] + 1) / FRAME_RATE
            turns.append(Turn(start, end, speaker, round(float(chances[first:stop].sum()) / (stop - first), 4)))
    return tuple(sorted(turns, key=lambda turn: (turn.start, turn.speaker)))
