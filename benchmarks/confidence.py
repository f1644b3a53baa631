"""Does a turn's confidence tell how often its label is right?

A turn is right if, under the best pairing of labels with people, its person speaks for most of the time in it that
anyone does. Turns where the reference has no speech at all are left out.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.speech import speaking
from streamdiar import Turn
from streamdiar.clock import FRAME_RATE

EDGES = (0, 0.6, 0.75, 0.85, 0.95, 1.001)
COLUMNS = [f"{low:g} to {min(high, 1):g}" for low, high in zip(EDGES, EDGES[1:], strict=False)]


def pair_labels(reference: list[Turn], found: list[Turn]) -> dict[str, str]:
    """The person for each label that has one, such that the most speech agrees."""
    frames = round(max(turn.end for turn in (*reference, *found)) * FRAME_RATE)
    truth, given = speaking(reference, frames), speaking(found, frames)
    shared = np.array(list(given.values()), float).reshape(-1, frames) @ np.array(list(truth.values())).T
    pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
    return {list(given)[row]: list(truth)[column] for row, column in pairs}


def judge(reference: list[Turn], found: list[Turn], since: float = 0) -> list[tuple[float, bool]]:
    """The confidence of each turn that starts at that time or later, and whether it is right."""
    if not found:
        return []
    truth = speaking(reference, round(max(turn.end for turn in (*reference, *found)) * FRAME_RATE))
    person = {label: truth[name] for label, name in pair_labels(reference, found).items()}
    anyone, judged = np.any(list(truth.values()), 0), []
    for turn in found:
        span = slice(round(turn.start * FRAME_RATE), round(turn.end * FRAME_RATE))
        if (spoken := anyone[span].sum()) and turn.start >= since:
            judged.append((turn.confidence, turn.speaker in person and person[turn.speaker][span].sum() > spoken / 2))
    return judged


def cells(judged: list[tuple[float, bool]]) -> list[str]:
    confidence, right = np.array(judged).reshape(-1, 2).T
    bins = [np.digitize(confidence, EDGES) == number for number in range(1, len(EDGES))]
    return [f"{right[own].mean():.0%} of {own.sum()}" if own.any() else "" for own in bins]
